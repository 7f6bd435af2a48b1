package ir

import "github.com/sphaera/sphaera/sphere"

// A Gate is that of package ops.
type Gate struct {
	Spin, Channels int
	Linear, Paired bool
}

// Inner returns the spins of a channel's fields before the products.
func (g Gate) Inner() []int {
	if g.Paired && g.Spin > 0 {
		return []int{0, g.Spin, g.Spin}
	}
	return []int{0, g.Spin}
}

// Outer returns those after the products.
func (g Gate) Outer() []int {
	if g.Spin > 0 {
		return []int{g.Spin, 0}
	}
	return []int{0}
}

// PartsOf counts the maps of some fields, or their sets of coefficients: one at spin 0, and two above.
func PartsOf(spins ...int) (parts int) {
	for _, spin := range spins {
		parts += min(spin, 1) + 1
	}
	return parts
}

// A GatedFilter op takes coefficients, a filter, a bias and another filter.
// Between the filters it takes products on the grid.
type GatedFilter struct {
	allInputs
	Gates []Gate
	Grid  sphere.Grid
}

func (g GatedFilter) decompose(in []Term, shape []int) Term {
	sets, first := in[0].degreeMix(in[1]), 0
	var products []Term
	for _, gate := range g.Gates {
		// A field is (batch, channels, maps, points...).
		var fields []Term
		for _, spin := range gate.Inner() {
			last := first + gate.Channels*PartsOf(spin)
			field := g.synthesized(sets.Slice(1, first, last), spin)
			if spin == 0 {
				field = field.Add(in[2].Slice(0, first, last).Along(1, field.Dims()))
			}
			fields, first = append(fields, field), last
		}
		factor, z, w := fields[0], fields[1], fields[len(fields)-1]
		if !gate.Linear {
			factor = factor.GELU()
		}
		products = append(products, g.analyzed(factor.Mul(z), gate.Spin, BandOf(shape)))
		if gate.Spin > 0 {
			products = append(products, g.analyzed(z.Mul(w).SumTo(factor.Shape()), 0, BandOf(shape)))
		}
	}
	return Concat(1, products...).degreeMix(in[3])
}

func (g GatedFilter) synthesized(sets Term, spin int) Term {
	channels := sets.byHead(PartsOf(spin)).Transposed(0, 2, 1, 3, 4, 5)
	return Transform{Grid: g.Grid, Band: BandOf(sets.Shape()), Spin: spin}.Synthesize(channels)
}

func (g GatedFilter) analyzed(field Term, spin int, band sphere.Band) Term {
	parts := Transform{Grid: g.Grid, Band: band, Spin: spin}.Analyze(field).Transposed(0, 2, 1, 3, 4, 5)
	return parts.Reshape(field.Dim(0), field.Dim(1)*field.Dim(2), band.LMax, band.MMax, 2)
}
