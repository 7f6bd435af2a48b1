package sphere

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
)

// The largest grid.
const (
	MaxRings      = 16384
	MaxLongitudes = 65536
)

// A Grid is a set of points on rings of constant latitude. Grids compare with ==.
type Grid struct{ nlat, nlon int }

// Gauss returns the grid with nlat rings at the Gauss–Legendre nodes, and nlon
// equally spaced points on each. A size out of range is reported where the grid is used.
func Gauss(nlat, nlon int) Grid { return Grid{nlat, nlon} }

// NLat returns the number of rings.
func (g Grid) NLat() int { return g.nlat }

// NLon returns the number of points on a ring.
func (g Grid) NLon() int { return g.nlon }

// Size returns the number of points.
func (g Grid) Size() int { return g.nlat * g.nlon }

func (g Grid) String() string { return fmt.Sprintf("%d × %d Gauss grid", g.nlat, g.nlon) }

// Validate returns an error for an empty grid, or one past [MaxRings] or [MaxLongitudes].
func (g Grid) Validate() error {
	if g.nlat < 1 || g.nlat > MaxRings || g.nlon < 1 || g.nlon > MaxLongitudes {
		return fmt.Errorf("sphere: a grid needs 1 to %d rings of 1 to %d points, got %d × %d", MaxRings, MaxLongitudes, g.nlat, g.nlon)
	}
	return nil
}

// MaxBand returns the largest band that the grid holds exactly.
func (g Grid) MaxBand() Band {
	lmax := min(g.nlat, MaxDegrees)
	return Band{lmax, min(lmax, (g.nlon+1)/2)}
}

// A Ring is the points of a grid at one latitude.
type Ring struct {
	// Colatitude is the angle θ from the north pole, in radians.
	Colatitude float64
	// Weight is the quadrature weight of each point. Over all points they sum to 4π.
	Weight float64

	cos, sin float64
}

// Rings returns the rings from north to south, or nil if the grid is not valid.
func (g Grid) Rings() []Ring {
	if g.Validate() != nil {
		return nil
	}
	nodes, weights := legendre.Gauss(g.nlat)
	rings := make([]Ring, g.nlat)
	for j, cos := range nodes {
		sin := math.Sqrt((1 - cos) * (1 + cos))
		rings[j] = Ring{math.Atan2(sin, cos), weights[j] * 2 * math.Pi / float64(g.nlon), cos, sin}
	}
	return rings
}

// A ringPair is a northern ring and its mirror image. The harmonics are even or
// odd between them, which halves the Legendre step.
type ringPair struct {
	Ring
	north, south int // south is noRing for the equator
}

const noRing = -1

// ringPairs lists the pairs from the poles to the equator.
func (g Grid) ringPairs() []ringPair {
	rings := g.Rings()
	pairs := make([]ringPair, (g.nlat+1)/2)
	for j := range pairs {
		pairs[j] = ringPair{rings[j], j, g.nlat - 1 - j}
		if pairs[j].south == j {
			pairs[j].south = noRing
		}
	}
	return pairs
}
