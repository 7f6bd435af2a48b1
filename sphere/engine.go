package sphere

import (
	"sync"

	"github.com/sphaera/sphaera/internal/kernel"
)

// An engine computes the two sums that all transforms and adjoints are made of.
type engine[T Float] interface {
	toCoefficients(coeffs, fields []T, count int, w weighting)
	toFields(fields, coeffs []T, count int, w weighting)
}

// A weighting tells a transform from the adjoint of the opposite one.
type weighting struct {
	quadrature   bool    // whether rings are multiplied by their weights
	higherOrders float64 // the factor at m > 0
}

var (
	analysis         = weighting{true, 1}
	synthesis        = weighting{false, 1}
	adjointAnalysis  = weighting{true, 0.5}
	adjointSynthesis = weighting{false, 2}
)

// scales returns the factors at m = 0 and at m > 0.
func (w weighting) scales(ring Ring) (zeroth, higher float64) {
	if w.quadrature {
		return ring.Weight, ring.Weight * w.higherOrders
	}
	return 1, w.higherOrders
}

// leastTabled returns the smallest batch that goes to the tabled engine, or 0 if none does.
type leastTabled func(lanes int, grid Grid, band Band) int

// newEngine takes any band. What the grid cannot hold aliases.
func newEngine[T Float](grid Grid, band Band, least leastTabled) engine[T] {
	kernels, doubles := kernel.Active[T](), kernel.Active[float64]()
	if grid.kind == KindDriscollHealy {
		return withSouthPole[T]{newEngine[T](EquiangularPoles(grid.nlat+1, grid.nlon), band, least), kernels, grid, band}
	}
	return bySize[T]{
		tabled:      sync.OnceValue(func() engine[T] { return newTabled(kernels, doubles, grid, band) }),
		streamed:    sync.OnceValue(func() engine[T] { return newStreamed[T](doubles, grid, band) }),
		leastTabled: least(kernels.Lanes, grid, band),
	}
}

// bySize picks an engine for each batch, and builds it when it is first needed.
type bySize[T Float] struct {
	tabled, streamed func() engine[T]
	leastTabled      int
}

func (e bySize[T]) toCoefficients(coeffs, fields []T, count int, w weighting) {
	e.pick(count).toCoefficients(coeffs, fields, count, w)
}

func (e bySize[T]) toFields(fields, coeffs []T, count int, w weighting) {
	e.pick(count).toFields(fields, coeffs, count, w)
}

func (e bySize[T]) pick(count int) engine[T] {
	if e.leastTabled > 0 && count >= e.leastTabled {
		return e.tabled()
	}
	return e.streamed()
}

// whereTablesPay is the leastTabled of every plan. It also keeps the tables from growing large.
func whereTablesPay(lanes int, grid Grid, band Band) int {
	const mostValues, fewRings = 1 << 24, 32
	rings := int64(grid.nlat) * int64(band.MMax)
	switch {
	case rings*int64(2*band.LMax-band.MMax)/4 > mostValues || 2*rings*int64(lanes) > mostValues:
		return 0
	case grid.nlat <= fewRings:
		return 1
	}
	return lanes / 2
}
