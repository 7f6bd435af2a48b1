package sphere

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/internal/testkit"
)

func randomPoints(count int) []Point {
	rng, points := rand.New(rand.NewPCG(1, 2)), make([]Point, count)
	for i := range points {
		points[i] = Point{math.Acos(2*rng.Float64() - 1), 7 * rng.NormFloat64()}
	}
	return points
}

func TestEvaluateHasItsAdjoint(t *testing.T) {
	band, points := Band{40, 25}, append(randomPoints(300), Point{0, 1}, Point{math.Pi, 2})
	plan, coeffs, values := must(NewPointPlan[float64](points, band)), randomCoeffs[float64](1, 3, band), testkit.Normal[float64](2, 3*len(points))
	direct := make([]float64, len(values))
	sumAtPoints(direct, coeffs, band, points)
	testkit.Close(t, direct, must(plan.Evaluate(nil, coeffs)), 1e-13)
	require.InEpsilon(t, floats.Dot(direct, values), floats.Dot(coeffs, must(plan.AdjointEvaluate(stale(coeffs), values))), 1e-11)
}

// The fit is checked against the dense solution of its definition.
func TestWeightedFitIsTheLeastSquaresSolution(t *testing.T) {
	band, points := BandLimit(6), randomPoints(90)
	values, settings := testkit.Normal[float64](2, len(points)), WeightedFit{Weights: make([]float64, len(points)), Smoothness: 0.05}
	for i := range points {
		settings.Weights[i] = float64(i % 4)
	}
	values[1] = math.NaN()
	got, report, err := must(NewPointPlan[float64](points, band)).FitWeighted(nil, values, settings)
	require.NoError(t, err)

	values[1], settings.Weights[1] = 0, 0
	var free []int
	for i, v := range withIgnored(slices.Repeat([]float64{1}, band.Size()), band, 0) {
		if v != 0 {
			free = append(free, i)
		}
	}
	design, right := mat.NewDense(len(points)+len(free), len(free), nil), mat.NewVecDense(len(points)+len(free), nil)
	for column, at := range free {
		unit, l := make([]float64, band.Size()), at/(2*band.MMax)
		unit[at] = 1
		for row, v := range must(Evaluate(nil, unit, band, points)) {
			root := math.Sqrt(settings.Weights[row] / floats.Sum(settings.Weights))
			design.Set(row, column, root*v)
			right.SetVec(row, root*values[row])
		}
		design.Set(len(points)+column, column, settings.Smoothness*math.Sqrt(float64(l*(l+1))*degreeDot(unit, unit, band, l)/(4*math.Pi)))
	}
	var solution, misfit mat.VecDense
	require.NoError(t, solution.SolveVec(design, right))
	for column, at := range free {
		require.InDelta(t, solution.AtVec(column), got[at], 1e-10)
	}
	misfit.MulVec(design, &solution)
	misfit.SubVec(&misfit, right)
	require.InEpsilon(t, floats.Norm(misfit.RawVector().Data[:len(points)], 2)/right.Norm(2), report.Residual, 1e-9)
}

func TestAFitSaysWhenThePointsCannotDetermineTheBand(t *testing.T) {
	band, grid := BandLimit(16), EquiangularCentres(40, 80)
	plan, coeffs := must(NewPlan[float64](grid, band)), randomCoeffs[float64](1, 2, band)
	fields := must(plan.Synthesize(nil, coeffs))
	hide := func(rings int) { copy(fields[grid.Size():], stale(fields[:rings*80])) }
	hide(2)
	got, report, err := plan.FitWeighted(nil, fields, WeightedFit{})
	require.NoError(t, err)
	require.True(t, report.Converged && report.Residual < 1e-10)
	testkit.Close(t, coeffs, got, 1e-9)

	hide(14)
	_, _, err = plan.FitWeighted(nil, fields, WeightedFit{})
	require.ErrorIs(t, err, ErrUndetermined)
	_, report, err = plan.FitWeighted(nil, fields, WeightedFit{Smoothness: 0.01})
	require.NoError(t, err)
	require.True(t, report.Converged && report.Residual < 0.05, report)

	for count, want := range map[int]error{250: ErrUndetermined, 2000: nil} {
		_, _, err = must(NewPointPlan[float32](randomPoints(count), band)).FitWeighted(nil, make([]float32, count), WeightedFit{})
		require.ErrorIs(t, err, want)
	}
}

// Summed over the harmonics of one degree, the estimates are their own expectation for a spectrum with that degree alone.
func TestAMaskedSpectrumHasNoBias(t *testing.T) {
	band := BandLimit(9)
	for _, grid := range []Grid{Gauss(9, 18), HEALPix(4), DriscollHealy(18, 18)} {
		mask := sample(grid, func(theta, phi float64) float64 { return max(0, math.Cos(2*theta)+math.Sin(phi)+0.7) })
		s, plan := must(NewMaskedSpectrum(grid, mask, band.LMax, 1)), must(NewPlan[float64](grid, band))
		for l := range band.LMax {
			want, mean := make([]float64, band.LMax), make([]float64, band.LMax)
			want[l] = 1
			for at := band.Index(l, 0); at < band.Index(l, l+1); at++ {
				unit := make([]float64, band.Size())
				if unit[at] = math.Sqrt(0.5); at == band.Index(l, 0) {
					unit[at] = 1
				}
				floats.Add(mean, must(s.Power(nil, must(plan.Synthesize(nil, unit)))))
			}
			testkit.Close(t, want, mean, 1e-10, grid, l)
		}
	}
}

func TestASmallPatchGetsBins(t *testing.T) {
	grid := Gauss(64, 128)
	patch := sample(grid, func(theta, _ float64) float64 { return max(0, 0.5-theta) })
	_, err := NewMaskedSpectrum(grid, patch, 64, 1)
	require.ErrorContains(t, err, "widen them")
	s := must(NewMaskedSpectrum(grid, patch, 64, 0))
	require.Greater(t, s.Edges()[2], 4)
	fields := must(must(NewPlan[float64](grid, BandLimit(64))).Synthesize(nil, must(RandomCoefficients[float64](1, 100, BandLimit(64), slices.Repeat([]float64{3}, 64)))))
	power := mat.NewDense(100, len(s.Edges())-1, must(s.Power(nil, fields)))
	for bin := range len(s.Edges()) - 1 {
		mean, deviation := stat.MeanStdDev(mat.Col(nil, bin, power), nil)
		require.InDelta(t, 3, mean, 3*deviation/10, bin)
	}
}
