package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var specials = []float64{
	0, math.Copysign(0, -1), 1, -1, 0.5, 2, math.Inf(1), math.Inf(-1), math.NaN(), 1e-40, -1e-40, 1e-310, 1e-20, 1e20, -1e20,
	math.MaxFloat32, -math.MaxFloat32, 88, 88.7, 89, -87, -100, -110, 700, 710, -700, -740, -750, math.Pi, math.Pi / 2, 32767, 32769, 1e9, 2e9,
}

// agree allows a few roundings of the result, and a result that is flushed to zero below the normal numbers.
func agree[T Float](want, got T, floor float64) bool {
	smallest := map[bool]float64{true: 0x1p-125, false: 0x1p-1021}[epsilon[T]() > 1e-10]
	return want == got || math.IsNaN(float64(want)) && math.IsNaN(float64(got)) ||
		!math.IsInf(float64(want), 0) && math.Abs(float64(want-got)) <= 4*epsilon[T]()*max(math.Abs(float64(want)), floor)+smallest
}

func TestFunctionsMatchTheirTwinsEverywhere(t *testing.T) {
	eachLevel(t, functionsEverywhere[float32], functionsEverywhere[float64])
}

func functionsEverywhere[T Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var x, y []T
	for _, a := range specials {
		for _, b := range specials {
			x, y = append(x, T(a)), append(y, T(b))
		}
	}
	special := len(x)
	for range 20000 {
		x, y = append(x, T(rng.NormFloat64()*math.Exp(4*rng.NormFloat64()))), append(y, T(rng.NormFloat64()))
	}
	for f := Abs; f < functionCount; f++ {
		if f == GELU {
			continue // TestExpAndGELUOverTheirRange has it
		}
		want, got := make([]T, len(x)), slices.Clone(x)
		plainFunction(f, want, x, y)
		Active[T]().Apply(f, got, got, y)
		for i := range want {
			floor := 0.0
			switch f {
			case Sin, Cos: // package math keeps no more digits than that near a zero
				floor = 1e-6 * min(1, math.Abs(float64(x[i])))
				if math.Abs(float64(x[i])) > 1e3 {
					floor = 1
				}
			case TanhSlope, SigmoidSlope, GELUSlope: // these subtract, and the twin is too precise to overflow alike
				if floor = math.Abs(float64(x[i])); i < special {
					continue
				}
			}
			if !agree(want[i], got[i], floor) {
				t.Fatalf("function %d of %v and %v is %v, its twin %v", f, x[i], y[i], got[i], want[i])
			}
		}
	}
}

func TestLoneOperandsAndTails(t *testing.T) {
	eachLevel(t, loneOperands[float32], loneOperands[float64])
}

func loneOperands[T Float](t *testing.T) {
	for f := range functionCount {
		for n := range 150 {
			r := &trial[T]{Rand: rand.New(rand.NewPCG(uint64(n), 0)), Set: Active[T]()}
			x, y, dst := r.buffer(n), r.buffer(n), r.buffer(n)
			before := slices.Clone(r.buffers[2])
			r.Apply(f, dst, x, y)
			copy(before[guard:], dst)
			require.True(t, slices.EqualFunc(before, r.buffers[2], func(a, b T) bool { return agree(a, b, 0) }), "function %d wrote outside %d values", f, n)
			if f.Operands() == 1 {
				continue
			}
			lone, want := []T{0.75}, make([]T, n)
			repeated := slices.Repeat(lone, n)
			for _, pair := range [][4][]T{{lone, y, repeated, y}, {x, lone, x, repeated}} {
				if n > 0 {
					r.Apply(f, dst, pair[0], pair[1])
					r.Apply(f, want, pair[2], pair[3])
					require.True(t, slices.EqualFunc(want, dst, func(a, b T) bool { return agree(a, b, 0) }), "function %d of %d values", f, n)
				}
			}
		}
	}
}

func TestCompensatedSums(t *testing.T) {
	eachLevel(t, compensatedSums[float32], compensatedSums[float64])
}

func compensatedSums[T Float](t *testing.T) {
	const count = 100000
	sums, lost, terms := make([]T, 3), make([]T, 3), []T{0.1, T(math.Inf(1)), -1}
	for range count {
		Active[T]().AddCompensated(sums, lost, terms)
	}
	require.InEpsilon(t, count*float64(terms[0]), sums[0], epsilon[T]())
	require.Equal(t, []T{terms[1], -count}, sums[1:])
}
