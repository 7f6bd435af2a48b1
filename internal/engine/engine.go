package engine

import (
	"math"
	"sync"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// Harmonics say which functions an engine sums.
// Above spin 0, an item is two maps Q and U, or two sets of coefficients E and B, with
//
//	Q + iU = −Σ_lm (E_lm + i·B_lm)·P_lms(cos θ)·exp(imφ),
//
// over orders of both signs, where P_lms is that of package legendre. These are the conventions of ducc0 and healpy.
type Harmonics struct {
	Spin int
	// Vector makes the maps of spin 1 eastward and northward, and the coefficients the vorticity and the divergence.
	// Then E = −vorticity/√(l(l+1)) and B = divergence/√(l(l+1)).
	Vector bool
}

// Components counts the maps of an item, or its sets of coefficients.
func (h Harmonics) Components() int { return min(h.Spin, 1) + 1 }

// gain is the factor of degree l in the sums, the same for both sets of coefficients but for the sign of secondSign.
// Under a quadrature it is the inverse, so that analysis undoes synthesis.
func (h Harmonics) gain(l int, quadrature bool) float64 {
	switch root := math.Sqrt(float64(l * (l + 1))); {
	case h.Spin == 0:
		return 1
	case !h.Vector:
		return -1
	case quadrature:
		return root
	default:
		return 1 / root
	}
}

func (h Harmonics) secondSign() float64 {
	if h.Vector {
		return -1
	}
	return 1
}

// Energies returns, for each degree, the integral of the squared field that has a_l0 = 1.
func (h Harmonics) Energies(band Band) []float64 {
	energies := make([]float64, band.LMax)
	for l := h.Spin; l < band.LMax; l++ {
		energies[l] = h.gain(l, false) * h.gain(l, false)
	}
	return energies
}

// An Engine computes the two sums that all transforms and adjoints are made of.
type Engine[T kernel.Float] interface {
	ToCoefficients(coeffs, fields []T, count int, w Weighting)
	ToFields(fields, coeffs []T, count int, w Weighting)
}

// A Weighting tells a transform from the adjoint of the opposite one.
type Weighting struct {
	Quadrature   bool    // whether rings are multiplied by their weights
	HigherOrders float64 // the factor at m > 0
}

// The weightings of the four transforms.
var (
	Analysis         = Weighting{true, 1}
	Synthesis        = Weighting{false, 1}
	AdjointAnalysis  = Weighting{true, 0.5}
	AdjointSynthesis = Weighting{false, 2}
)

// scales returns the factors at m = 0 and at m > 0.
func (w Weighting) scales(ring RingPair) (zeroth, higher float64) {
	if w.Quadrature {
		return ring.Weight, ring.Weight * w.HigherOrders
	}
	return 1, w.HigherOrders
}

// LeastTabled returns the smallest batch that goes to the tabled engine, or 0 if none does.
type LeastTabled func(lanes int, grid Grid, band Band) int

// New takes any band. What the grid cannot hold aliases.
func New[T kernel.Float](grid Grid, band Band, h Harmonics, least LeastTabled) Engine[T] {
	kernels, doubles := kernel.Active[T](), kernel.Active[float64]()
	return bySize[T]{
		tabled:      sync.OnceValue(func() *tabled[T] { return newTabled(kernels, doubles, grid, band, h) }),
		streamed:    sync.OnceValue(func() Engine[T] { return newStreamed[T](doubles, grid, band, h) }),
		leastTabled: least(kernels.Lanes, grid, band),
		lanes:       kernels.Lanes,
	}
}

// bySize picks an engine for each batch, and builds it when it is first needed.
type bySize[T kernel.Float] struct {
	tabled             func() *tabled[T]
	streamed           func() Engine[T]
	leastTabled, lanes int
}

func (e bySize[T]) ToCoefficients(coeffs, fields []T, count int, w Weighting) {
	e.pick(count).ToCoefficients(coeffs, fields, count, w)
}

func (e bySize[T]) ToFields(fields, coeffs []T, count int, w Weighting) {
	e.pick(count).ToFields(fields, coeffs, count, w)
}

func (e bySize[T]) picksTabled(count int) bool { return e.leastTabled > 0 && count >= e.leastTabled }

func (e bySize[T]) pick(count int) Engine[T] {
	if e.picksTabled(count) {
		return e.tabled()
	}
	return e.streamed()
}

// WhereTablesPay is the LeastTabled of every plan. It also keeps the tables from growing large.
func WhereTablesPay(lanes int, grid Grid, band Band) int {
	const mostValues, fewRings = 1 << 24, 32
	rings := int64(grid.NLat) * int64(band.MMax)
	switch {
	case rings*int64(2*band.LMax-band.MMax)/4 > mostValues || 2*rings*int64(lanes) > mostValues:
		return 0
	case grid.NLat <= fewRings:
		return 1
	}
	return lanes / 2
}

// A Handle is embedded in a plan. It gives this package the plan's engine, and adds nothing to the plan's API.
type Handle[T kernel.Float] struct{ engine Engine[T] }

// HandleOf returns the handle of an engine.
func HandleOf[T kernel.Float](e Engine[T]) Handle[T] { return Handle[T]{e} }

//nolint:unused // The linter cannot see calls through a generic interface.
func (h Handle[T]) held() Engine[T] { return h.engine }

// A Holder is a plan with a [Handle].
type Holder[T kernel.Float] interface{ held() Engine[T] }

// NeverTabled is the LeastTabled of an engine that is used too little to pay for tables.
func NeverTabled(int, Grid, Band) int { return 0 }
