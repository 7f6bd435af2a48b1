package sphere

import (
	"math"
	"sync"

	"github.com/sphaera/sphaera/internal/kernel"
)

// harmonics say which functions an engine sums. Above spin 0, an item is two maps Q and U, or two sets of coefficients E and B, with
//
//	Q + iU = −Σ_lm (E_lm + i·B_lm)·P_lms(cos θ)·exp(imφ),
//
// over orders of both signs, where P_lms is that of package legendre. These are the conventions of ducc0 and healpy.
type harmonics struct {
	spin int
	// vector makes the maps of spin 1 eastward and northward, and the coefficients the vorticity and the divergence. Then
	// E = −vorticity/√(l(l+1)) and B = divergence/√(l(l+1)).
	vector bool
}

func (h harmonics) components() int { return min(h.spin, 1) + 1 }

// gain is the factor of degree l in the sums, the same for both sets of coefficients but for the sign of secondSign.
// Under a quadrature it is the inverse, so that analysis undoes synthesis.
func (h harmonics) gain(l int, quadrature bool) float64 {
	switch root := math.Sqrt(float64(l * (l + 1))); {
	case h.spin == 0:
		return 1
	case !h.vector:
		return -1
	case quadrature:
		return root
	default:
		return 1 / root
	}
}

func (h harmonics) secondSign() float64 {
	if h.vector {
		return -1
	}
	return 1
}

// energies returns, for each degree, the integral of the squared field that has a_l0 = 1.
func (h harmonics) energies(band Band) []float64 {
	energies := make([]float64, band.LMax)
	for l := h.spin; l < band.LMax; l++ {
		energies[l] = h.gain(l, false) * h.gain(l, false)
	}
	return energies
}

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
func newEngine[T Float](grid Grid, band Band, h harmonics, least leastTabled) engine[T] {
	kernels, doubles := kernel.Active[T](), kernel.Active[float64]()
	if grid.lacksPoles() {
		c := grid.completion()
		return completed[T]{c, newEngine[T](c.whole, band, h, least), kernels, grid, band, h.components()}
	}
	return bySize[T]{
		tabled:      sync.OnceValue(func() *tabled[T] { return newTabled(kernels, doubles, grid, band, h) }),
		streamed:    sync.OnceValue(func() engine[T] { return newStreamed[T](doubles, grid, band, h) }),
		leastTabled: least(kernels.Lanes, grid, band),
		lanes:       kernels.Lanes,
	}
}

// bySize picks an engine for each batch, and builds it when it is first needed.
type bySize[T Float] struct {
	tabled             func() *tabled[T]
	streamed           func() engine[T]
	leastTabled, lanes int
}

func (e bySize[T]) toCoefficients(coeffs, fields []T, count int, w weighting) {
	e.pick(count).toCoefficients(coeffs, fields, count, w)
}

func (e bySize[T]) toFields(fields, coeffs []T, count int, w weighting) {
	e.pick(count).toFields(fields, coeffs, count, w)
}

func (e bySize[T]) picksTabled(count int) bool { return e.leastTabled > 0 && count >= e.leastTabled }

func (e bySize[T]) pick(count int) engine[T] {
	if e.picksTabled(count) {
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
