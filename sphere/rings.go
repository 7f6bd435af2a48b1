package sphere

import (
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
)

// A Ring is the points of a grid at one latitude.
type Ring struct {
	// Colatitude is the angle θ from the north pole, in radians.
	Colatitude float64
	// Longitude is that of the first point, in radians. It is 0 except on some rings of HEALPix.
	Longitude float64
	// Start is the place of the first point in a field, and Points is their number.
	Start, Points int
	// Weight is the area that each point stands for. Over all points they sum to 4π.
	Weight float64

	cos, sin float64
}

// Rings returns the rings from north to south, or nil if the grid is not valid.
func (g Grid) Rings() []Ring {
	if g.Validate() != nil {
		return nil
	}
	return g.rings()
}

// rings also serves the completion of the largest grids, which has more than MaxRings.
func (g Grid) rings() []Ring {
	var rings []Ring
	switch g.kind {
	case KindHEALPix:
		return healpixRings(g.nside())
	case KindGauss, KindOctahedral, KindReducedGauss:
		rings = ringsAtNodes(legendre.Gauss(g.nlat))
	case KindLobatto:
		rings = ringsAtNodes(legendre.Lobatto(g.nlat))
	case KindEquiangularPoles:
		rings = equiangularRings(g.nlat-1, 0)
	case KindEquiangularCentres:
		rings = equiangularRings(g.nlat, 1)
	case KindDriscollHealy, KindEquiangularInterior:
		rings = g.completion().rings()
	}
	start := 0
	for j := range rings {
		rings[j].Start, rings[j].Points = start, g.ringLength(j)
		rings[j].Weight *= 2 * math.Pi / float64(rings[j].Points)
		start += rings[j].Points
	}
	return rings
}

func newRing(cos, sin, weight float64) Ring {
	return Ring{Colatitude: math.Atan2(sin, cos), Weight: weight, cos: cos, sin: sin}
}

func ringsAtNodes(nodes, weights []float64) []Ring {
	rings := make([]Ring, len(nodes))
	for j, cos := range nodes {
		rings[j] = newRing(cos, math.Sqrt((1-cos)*(1+cos)), weights[j])
	}
	return rings
}

// equiangularRings divides the way from pole to pole into steps, and begins 0 or 1 half steps from the north pole.
func equiangularRings(steps, first int) (rings []Ring) {
	weights, halfStep := legendre.CircleWeights(steps), math.Pi/float64(2*steps)
	for i := first; i <= 2*steps; i += 2 {
		if i%(2*steps) == 0 {
			weights[i] /= 2 // a pole is its own mirror image on the circle
		}
		// Both come from a sine, so that the poles and the equator get exact zeros.
		rings = append(rings,
			newRing(math.Sin(float64(steps-i)*halfStep), math.Sin(float64(min(i, 2*steps-i))*halfStep), weights[i]))
	}
	return rings
}
