package sphere

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// newEngine takes any band. What the grid cannot hold aliases.
func newEngine[T Float](grid Grid, band Band, h engine.Harmonics, least engine.LeastTabled) engine.Engine[T] {
	if grid.lacksPoles() {
		c := grid.completion()
		return completed[T]{c, newEngine[T](c.whole, band, h, least), kernel.Active[T](), grid, band, h.Components()}
	}
	return engine.New[T](engine.Grid{
		NLat: grid.nlat, NLon: grid.nlon, Size: grid.Size(), Ragged: grid.Ragged(),
		Spacing: grid.spacing(), RingPairs: grid.ringPairs,
	}, engine.Band(band), h, least)
}

func (g Grid) spacing() engine.Spacing {
	switch g.kind {
	case KindEquiangularPoles:
		return engine.PoleToPole
	case KindEquiangularCentres:
		return engine.Centres
	}
	return engine.Uneven
}

// ringPairs lists the pairs from the poles to the equator.
// Mirror rings of different lengths each go alone, the southern ones last.
func (g Grid) ringPairs() (pairs []engine.RingPair) {
	var alone []engine.RingPair
	rings := g.rings()
	for j, ring := range rings[:(g.nlat+1)/2] {
		pair, mirror := ring.alone(), rings[g.nlat-1-j]
		if mirror.Points != ring.Points {
			alone = append(alone, mirror.alone())
		} else if mirror.Start != ring.Start {
			pair.South = mirror.Start
		}
		if g.spacing() != engine.Uneven {
			pair.Weight = 2 * math.Pi / float64(g.nlon) // the meridian supplies the rest
		}
		pairs = append(pairs, pair)
	}
	slices.Reverse(alone)
	return append(pairs, alone...)
}

func (r Ring) alone() engine.RingPair {
	return engine.RingPair{
		Colatitude: r.Colatitude, Cos: r.cos, Sin: r.sin, Longitude: r.Longitude,
		Start: r.Start, South: engine.NoRing, Points: r.Points, Weight: r.Weight,
	}
}
