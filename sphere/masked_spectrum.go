package sphere

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/legendre"
)

// A MaskedSpectrum estimates the power spectrum of scalar fields that are known on a part of the sphere.
// It is safe for concurrent use.
//
// A mask spreads each degree's power over its neighbours.
// For an isotropic random field, the expected spectrum of the masked field is
//
//	Σ_l′ M_ll′·C_l′,   M_ll′ = (2l′+1)/2·∫ P_l(x)·P_l′(x)·ξ(x) dx,   ξ = Σ_k (2k+1)/4π·W_k·P_k,
//
// where W is the mask's own spectrum. Solving for C undoes that on average, so one field's estimate can be negative.
// This is the method known as MASTER. Here the mask is the grid's points with their areas, which makes M exact.
// The field must have no power above the band limit.
type MaskedSpectrum struct {
	engine  engine.Engine[float64]
	band    Band
	weights []float64
	// Bin b has the degrees from edges[b] to below edges[b+1].
	edges    []int
	coupling mat.Cholesky
}

// MaxMaskedBandLimit bounds a [MaskedSpectrum], whose matrix takes O(LMax³) time.
const MaxMaskedBandLimit = 4096

// NewMaskedSpectrum takes a weight for each point of the grid, which is 0 where the fields are not known, and covers
// the degrees below lmax. Degree 0 has a bin to itself, and the others have bins of the given width, within which the
// power is taken to be even. A width of 0 asks for the least power of two that the mask can resolve. It is an error if
// it cannot resolve another width.
func NewMaskedSpectrum(grid Grid, weights []float64, lmax, width int) (*MaskedSpectrum, error) {
	// These bound the condition number of the coupling, by which it may magnify the scatter of an estimate.
	const usualCondition, mostCondition = 30, 1e6
	if err := grid.CheckBand(Band{lmax, 1}); err != nil {
		return nil, err
	}
	s := &MaskedSpectrum{band: BandLimit(lmax), weights: grid.areas()}
	if err := weighBy(s.weights, weights); err != nil {
		return nil, err
	}
	if total := floats.Sum(s.weights); lmax > MaxMaskedBandLimit || width < 0 || total == 0 || math.IsInf(total, 0) {
		return nil, fmt.Errorf("sphere: a masked spectrum needs a point with a weight, a band limit of up to %d, "+
			"and bins whose width is not negative", MaxMaskedBandLimit)
	}
	floats.Scale(1/floats.Max(s.weights), s.weights)
	s.engine = newEngine[float64](grid, s.band, engine.Harmonics{}, engine.WhereTablesPay)
	coupling := s.couplingOf(grid)
	if width > 0 && !s.bin(coupling, min(width, lmax), mostCondition) {
		return nil, fmt.Errorf("sphere: the mask leaves too little of the sphere to resolve bins of %d "+
			"degrees: widen them", width)
	}
	for tried := 1; width == 0 && tried < 2*lmax; tried *= 2 {
		if s.bin(coupling, tried, usualCondition) {
			break
		}
	}
	if s.edges == nil {
		return nil, errors.New("sphere: the mask leaves too little of the sphere for a spectrum")
	}
	return s, nil
}

// couplingOf returns (2l+1)·M_ll′, which is symmetric.
// ξ matters up to degree 2·LMax − 2, so as many Gauss nodes integrate it exactly.
func (s *MaskedSpectrum) couplingOf(grid Grid) *mat.Dense {
	lmax, wide := s.band.LMax, BandLimit(2*s.band.LMax-1)
	mask := make([]float64, wide.Size())
	newEngine[float64](grid, wide, engine.Harmonics{}, engine.NeverTabled).
		ToCoefficients(mask, s.weights, 1, projection)
	terms, polynomials := make([]float64, wide.LMax), make([]float64, wide.LMax)
	for k := range terms {
		terms[k] = degreeDot(mask, mask, wide, k) / (4 * math.Pi)
	}
	nodes, areas := legendre.Gauss(2 * lmax)
	plain := mat.NewDense(len(nodes), lmax, nil)
	weighted := mat.NewDense(len(nodes), lmax, nil)
	for i, x := range nodes {
		legendre.Polynomials(polynomials, x)
		for l := range lmax {
			plain.Set(i, l, float64(2*l+1)*polynomials[l])
		}
		floats.ScaleTo(weighted.RawRowView(i), areas[i]/2*floats.Dot(terms, polynomials), plain.RawRowView(i))
	}
	var coupling mat.Dense
	coupling.Mul(plain.T(), weighted)
	return &coupling
}

// modes counts the coefficients of a bin.
func (s *MaskedSpectrum) modes(bin int) float64 {
	return float64(s.edges[bin+1]*s.edges[bin+1] - s.edges[bin]*s.edges[bin])
}

// bin sums the coupling over bins of a width, and reports whether that is conditioned well enough.
func (s *MaskedSpectrum) bin(coupling *mat.Dense, width int, mostCondition float64) bool {
	s.edges = []int{0}
	for l := 1; l < s.band.LMax; l += width {
		s.edges = append(s.edges, l)
	}
	s.edges = append(s.edges, s.band.LMax)
	binned := mat.NewSymDense(len(s.edges)-1, nil)
	for a := range len(s.edges) - 1 {
		for b := range a + 1 {
			binned.SetSym(a, b, mat.Sum(coupling.Slice(s.edges[a], s.edges[a+1], s.edges[b], s.edges[b+1]))/
				math.Sqrt(s.modes(a)*s.modes(b)))
		}
	}
	if !s.coupling.Factorize(binned) {
		s.edges = nil
	}
	return s.edges != nil && s.coupling.Cond() <= mostCondition
}

// Edges returns the first degree of each bin, and last the band limit.
func (s *MaskedSpectrum) Edges() []int {
	if s == nil {
		return nil
	}
	return slices.Clone(s.edges)
}

// Power returns, for each field, the C_l of [PowerSpectrum] in each bin.
// It takes a batch and a destination as a [Plan] does. Points without a weight may hold anything.
// A mean that is far from zero adds much scatter, so take it away first.
func (s *MaskedSpectrum) Power(dst, fields []float64) ([]float64, error) {
	if s == nil || s.edges == nil {
		return nil, errors.New("sphere: a MaskedSpectrum must come from NewMaskedSpectrum")
	}
	bins := len(s.edges) - 1
	dst, count, err := batchOf("Power", dst, bins, fields, len(s.weights))
	masked, coeffs := make([]float64, len(s.weights)), make([]float64, s.band.Size())
	for i := 0; i < count && err == nil; i++ {
		for at, v := range item(fields, i, len(masked)) {
			if s.weights[at] > 0 {
				masked[at] = s.weights[at] * v
			}
		}
		s.engine.ToCoefficients(coeffs, masked, 1, projection)
		power := item(dst, i, bins)
		for b := range power {
			power[b] = 0
			for l := s.edges[b]; l < s.edges[b+1]; l++ {
				power[b] += degreeDot(coeffs, coeffs, s.band, l) / math.Sqrt(s.modes(b))
			}
		}
		vector := mat.NewVecDense(bins, power)
		err = s.coupling.SolveVecTo(vector, vector)
		for b := range power {
			power[b] /= math.Sqrt(s.modes(b))
		}
	}
	return dst, err
}
