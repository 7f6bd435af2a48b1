package engine

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A Way says which transform is meant, of the two that go in one direction.
type Way int

// WayOfSynthesis goes to the points and its adjoint to the coefficients. For WayOfAnalysis it is the other way round.
const (
	WayOfSynthesis Way = iota
	WayOfAnalysis
)

// Lanewise is the tabled engine, with its steps handed out one by one. So a fused op goes from coefficients to
// the points of two rings, acts on those, and comes back, without a whole field ever being in memory. It is
// safe for concurrent use.
type Lanewise[T kernel.Float] struct {
	*tabled[T]
	// unfolding and folding have the scales of every ring pair, for each way.
	unfolding, folding [2][]T
}

// NewLanewise takes a plan on a Gauss grid with an even number of rings. One set of tables serves both ways there.
func NewLanewise[T kernel.Float](plan Holder[T]) *Lanewise[T] {
	e := &Lanewise[T]{tabled: plan.held().(bySize[T]).tabled()}
	scalesOf := func(w Weighting, factor float64) []T {
		scales := make([]T, len(e.pairs)*e.kernels.PacketSize())
		for j := range e.pairs {
			e.fillScales(item(scales, j, e.kernels.PacketSize()), j, w, factor)
		}
		return scales
	}
	e.unfolding[WayOfSynthesis] = scalesOf(Synthesis, 1)
	e.unfolding[WayOfAnalysis] = scalesOf(AdjointAnalysis, 1)
	e.folding[WayOfSynthesis] = scalesOf(AdjointSynthesis, 0.5)
	e.folding[WayOfAnalysis] = scalesOf(Analysis, 0.5)
	return e
}

// WorkSize is the number of floats that a ring pair is transformed in.
func (e *Lanewise[T]) WorkSize() int { return e.ffts.workSize() }

// Borrow lends the memory of one vector of fields.
func (e *Lanewise[T]) Borrow() *Fields[T] {
	f := &Fields[T]{block: block[T]{tabled: e.tabled, tables: e.plain}, engine: e}
	f.Buffer = f.borrowParts()
	return f
}

// Fields are on their way through a [Lanewise].
// Above spin 0 they have two parts: two sets of coefficients, or two maps.
//
// A ring pair's values are 2·NLon vectors, in an order that is the same for all bands and spins of one grid.
type Fields[T kernel.Float] struct {
	block[T]
	*scratch.Buffer[T]
	engine *Lanewise[T]
}

// Degrees has a row for each degree, with a vector for each of its real and imaginary parts.
// Rows below the spin are neither read nor written.
func (f *Fields[T]) Degrees(part int) (rows []T, stride int) {
	return f.parts[part].degrees, f.degreeStride
}

func (f *Fields[T]) degree(part, l int) []T {
	return f.degreeAt(part, l, 0)[:f.band.orders(l)*f.kernels.PacketSize()]
}

// FromDegrees comes before ToRings.
func (f *Fields[T]) FromDegrees() {
	for l := f.Spin; l < f.band.LMax && f.Spin > 0; l++ {
		f.turnSecond(f.degree(1, l), l, 1)
	}
	for m := range f.band.MMax {
		f.sumDegrees(m)
	}
}

// ToDegrees comes after FromRings has had every pair.
func (f *Fields[T]) ToDegrees() {
	for m := range f.band.MMax {
		f.sumRings(m)
	}
	for l := f.Spin; l < f.band.LMax && f.Spin > 0; l++ {
		f.turnSecond(f.degree(1, l), l, -1)
	}
}

// ToRings returns the values of a ring pair, somewhere in work.
func (f *Fields[T]) ToRings(part, pair int, way Way, work []T) []T {
	scales := item(f.engine.unfolding[way], pair, f.kernels.PacketSize())
	f.kernels.Unfold(f.orderAt(part, 0, pair, 0), f.orderStride, f.band.MMax, f.ffts.spectrum(work), scales)
	return f.ffts.toRing(f.ffts.ofPair[pair], work)
}

// FromRings takes them from the start of work.
func (f *Fields[T]) FromRings(part, pair int, way Way, work []T) {
	scales := item(f.engine.folding[way], pair, f.kernels.PacketSize())
	f.kernels.Fold(f.orderAt(part, 0, pair, 0), f.orderStride, f.band.MMax,
		f.ffts.toSpectrum(f.ffts.ofPair[pair], work, true), scales)
}
