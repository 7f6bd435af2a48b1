package sphere

import (
	"errors"
	"fmt"
	"math"
	"unique"
)

// The largest grid.
const (
	MaxRings      = 16384
	MaxLongitudes = 65536
	MaxNSide      = 4096
)

// A Grid is a set of points on rings of constant latitude, equally spaced along
// each. Grids compare with ==. A size out of range is reported where the grid is used.
type Grid struct {
	kind       Kind
	nlat, nlon int
	// lengths has those of the rings of KindReducedGauss. It is a handle, so that grids still compare, and quickly.
	lengths unique.Handle[ringLengths]
}

func gridOf(kind Kind, nlat, nlon int) Grid { return Grid{kind: kind, nlat: nlat, nlon: nlon} }

// Gauss returns the grid with nlat rings at the Gauss–Legendre nodes. It holds nlat degrees.
func Gauss(nlat, nlon int) Grid { return gridOf(KindGauss, nlat, nlon) }

// EquiangularPoles returns the grid with rings at θ = π·j/(nlat−1), from pole to pole. It holds nlat−1 degrees.
func EquiangularPoles(nlat, nlon int) Grid { return gridOf(KindEquiangularPoles, nlat, nlon) }

// EquiangularCentres returns the grid with rings at θ = π·(j+½)/nlat. It holds nlat degrees.
func EquiangularCentres(nlat, nlon int) Grid { return gridOf(KindEquiangularCentres, nlat, nlon) }

// EquiangularInterior returns the grid with rings at θ = π·(j+1)/(nlat+1), which is [EquiangularPoles] without
// the poles. It holds nlat degrees.
func EquiangularInterior(nlat, nlon int) Grid { return gridOf(KindEquiangularInterior, nlat, nlon) }

// DriscollHealy returns the grid with rings at θ = π·j/nlat, which has the north pole but not the south.
// It holds nlat degrees.
func DriscollHealy(nlat, nlon int) Grid { return gridOf(KindDriscollHealy, nlat, nlon) }

// Lobatto returns the grid with nlat rings at the Gauss–Lobatto nodes, which include the poles.
// It holds nlat−1 degrees.
func Lobatto(nlat, nlon int) Grid { return gridOf(KindLobatto, nlat, nlon) }

// HEALPix returns the grid of 12·nside² pixels of equal area, in ring order. It has
// no exact quadrature, so analysis is a least-squares fit: see [Plan.Fit].
func HEALPix(nside int) Grid {
	nside = min(max(nside, -1<<28), 1<<28)
	return gridOf(KindHEALPix, 4*nside-1, 4*nside)
}

// Kind returns the grid's family.
func (g Grid) Kind() Kind { return g.kind }

// NLat returns the number of rings.
func (g Grid) NLat() int { return g.nlat }

// NLon returns the number of points on the longest ring. Only a ragged grid has shorter ones.
func (g Grid) NLon() int { return g.nlon }

func (g Grid) nside() int { return g.nlon / 4 }

// Ragged reports whether the rings differ in length, so that a field is one list of points.
func (g Grid) Ragged() bool { return g.kind.Ragged() }

// Iterative reports whether the grid lacks an exact quadrature, so that analysis is a least-squares fit: see
// [Plan.Fit]. So far those are the ragged grids, whose short rings cannot tell the high orders apart.
func (g Grid) Iterative() bool { return g.Ragged() }

// Size returns the number of points.
func (g Grid) Size() int {
	switch g.kind {
	case KindHEALPix:
		return 12 * g.nside() * g.nside()
	case KindOctahedral:
		return g.nlat * (g.nlat + 18)
	case KindReducedGauss:
		return g.table().points
	}
	return g.nlat * g.nlon
}

// Shape returns the axes of a field: (NLat, NLon), or on a ragged grid (Size).
func (g Grid) Shape() []int {
	if g.Ragged() {
		return []int{g.Size()}
	}
	return []int{g.nlat, g.nlon}
}

func (g Grid) String() string {
	if g.kind == KindHEALPix {
		return fmt.Sprintf("healpix grid of nside %d", g.nside())
	}
	if g.Ragged() {
		return fmt.Sprintf("%d-ring %s grid of %d points", g.nlat, g.kind, g.Size())
	}
	return fmt.Sprintf("%d × %d %s grid", g.nlat, g.nlon, g.kind)
}

// Validate returns an error for an empty grid, or one past [MaxRings], [MaxLongitudes] or [MaxNSide].
func (g Grid) Validate() error {
	least := 1 + g.kind.spareRings()
	switch {
	case g.kind == KindHEALPix && (g.nlon%4 != 0 || g.nlat != g.nlon-1):
		return fmt.Errorf("sphere: a healpix grid has 4·nside − 1 rings of up to 4·nside points, got %d × %d",
			g.nlat, g.nlon)
	case g.kind == KindHEALPix && (g.nside() < 1 || g.nside() > MaxNSide):
		return fmt.Errorf("sphere: a healpix grid needs an nside from 1 to %d, got %d", MaxNSide, g.nside())
	case g.kind == KindOctahedral && (g.nlat%2 != 0 || g.nlon != 2*g.nlat+16):
		return fmt.Errorf("sphere: an octahedral grid has an even number n of rings, "+
			"of up to 2n + 16 points, got %d × %d", g.nlat, g.nlon)
	case g.kind == KindReducedGauss && g.table().points == 0:
		return fmt.Errorf("sphere: a reduced Gauss grid needs the lengths of 1 to %d rings, each from 1 to %d",
			MaxRings, MaxLongitudes)
	case g.nlat < least || g.nlat > MaxRings || g.nlon < 1 || g.nlon > MaxLongitudes:
		return fmt.Errorf("sphere: a grid needs %d to %d rings of 1 to %d points, got %d × %d",
			least, MaxRings, MaxLongitudes, g.nlat, g.nlon)
	}
	return g.kind.validate()
}

// MaxBand returns the largest band that the grid holds: analysis gives back any coefficients within it.
func (g Grid) MaxBand() Band {
	if g.kind == KindHEALPix {
		// Past degree √6·nside the polar rings alias, and soon the fit is too ill-conditioned to converge.
		return BandLimit(min(3*g.nside(), int(math.Sqrt(6)*float64(g.nside()))+12, MaxBandLimit))
	}
	if g.Ragged() {
		return BandLimit(g.mostOnShortRings())
	}
	lmax := min(g.nlat-g.kind.spareRings(), MaxBandLimit)
	return Band{lmax, min(lmax, (g.nlon+1)/2)}
}

// UsualBand returns the band to use when nothing else is known. It is MaxBand,
// except on HEALPix, where the fit is far quicker and steadier up to degree 2·nside, and on an octahedral grid, which
// is made for NLat/2 degrees.
func (g Grid) UsualBand() Band {
	if g.kind == KindHEALPix {
		return BandLimit(min(2*g.nside()+1, MaxBandLimit))
	}
	if g.kind == KindOctahedral {
		return BandLimit(min(g.nlat/2, MaxBandLimit))
	}
	return g.MaxBand()
}

// mostSynthesized returns the largest LMax of a plan on an iterative grid. For HEALPix that is healpy's usual one.
func (g Grid) mostSynthesized() int {
	if g.kind == KindHEALPix {
		return 3 * g.nside()
	}
	return g.nlat
}

// CheckBand returns an error unless both are valid and the band is within MaxBand.
func (g Grid) CheckBand(band Band) error {
	if err := errors.Join(g.Validate(), band.Validate()); err != nil {
		return err
	}
	if most := g.MaxBand(); band.LMax > most.LMax || band.MMax > most.MMax {
		return fmt.Errorf("sphere: a %v holds at most LMax %d and MMax %d, not LMax %d and MMax %d",
			g, most.LMax, most.MMax, band.LMax, band.MMax)
	}
	return nil
}
