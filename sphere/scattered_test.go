package sphere

import (
	"fmt"
	"math"
	"testing"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestTheNonUniformFFTHasItsStatedAccuracy(t *testing.T) {
	testkit.EachLevel(t, matchesTheDirectSum[float32], matchesTheDirectSum[float64])
}

func matchesTheDirectSum[T Float](t *testing.T) {
	points := append(randomPoints(60), Point{0, 1}, Point{math.Pi, -1e-300}, Point{1e-9, 2 * math.Pi}, Point{math.Pi / 2, -40})
	bands := []Band{{1, 1}, {2, 2}, {8, 8}, {33, 5}, {64, 64}, {100, 97}, {512, 512}}
	if testing.Short() {
		bands = bands[:5]
	}
	for _, band := range bands {
		coeffs, want := randomCoeffs[T](1, 1, band), make([]T, len(points))
		sumAtPoints(want, coeffs, band, points)
		got := must(must(NewPointPlan[T](points, band)).Evaluate(stale(want), withIgnored(coeffs, band, math.NaN())))
		t.Log(band, testkit.Distance(want, got))
		testkit.Close(t, want, got, testkit.Tolerance[T](1e-5, 1e-12), band)
	}
}

func TestCondensedWeightsGiveTheSameMatrix(t *testing.T) {
	for _, band := range []Band{{1, 1}, {9, 9}, {12, 5}} {
		points := randomPoints(500)
		atPoints := normalMatrix[float64]{newScattered[float64](points, band), testkit.Normal[float64](1, len(points))}
		onGrid := condenser[float64](points, band)(atPoints.weights)
		coeffs, want, got := randomCoeffs[float64](2, 1, band), make([]float64, band.Size()), make([]float64, band.Size())
		atPoints.apply(want, coeffs, make([]float64, len(points)))
		onGrid.apply(got, coeffs, make([]float64, len(onGrid.weights)))
		testkit.Close(t, want, got, 1e-12, band)
	}
}

func BenchmarkPoints(b *testing.B) {
	const count = 1_000_000
	band, points := BandLimit(512), randomPoints(count)
	plan, coeffs := must(NewPointPlan[float64](points, band)), randomCoeffs[float64](1, 1, band)
	values := must(plan.Evaluate(nil, coeffs))
	b.Run(fmt.Sprintf("evaluate/L=512/n=%d", count), func(b *testing.B) {
		for b.Loop() {
			must(plan.Evaluate(values, coeffs))
		}
	})
	b.Run(fmt.Sprintf("adjoint/L=512/n=%d", count), func(b *testing.B) {
		for b.Loop() {
			must(plan.AdjointEvaluate(coeffs, values))
		}
	})
}
