package fused

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/testkit"
)

// plain is the twin of a plan: it stores every value whole, and finds each element by its indices.
func plain(program Program, inputs [][]float64) (outputs [][]float64) {
	values, shapes := slices.Clone(inputs), slices.Clone(program.Inputs)
	place := func(flat int, in, of []int) (offset int) {
		of = padded(of, len(in))
		for axis, stride := len(in)-1, 1; axis >= 0; axis-- {
			offset += flat % in[axis] % of[axis] * stride
			flat, stride = flat/in[axis], stride*of[axis]
		}
		return offset
	}
	for _, in := range program.Instructions {
		result, first, last := make([]float64, size(in.Shape)), in.Operands[0], in.Operands[len(in.Operands)-1]
		if in.Kind == Map {
			for i := range result {
				x, y := values[first][place(i, in.Shape, shapes[first]):][:1], values[last][place(i, in.Shape, shapes[last]):][:1]
				kernel.Active[float64]().Apply(in.Function, result[i:i+1], x, y)
			}
		} else {
			Fill(result, in.Kind.neutral())
			for i, v := range values[first] {
				if at := &result[place(i, shapes[first], in.Shape)]; in.Kind == Sum {
					*at += v
				} else {
					*at = max(*at, v)
				}
			}
		}
		values, shapes = append(values, result), append(shapes, in.Shape)
	}
	for _, i := range program.Outputs {
		outputs = append(outputs, values[i])
	}
	return outputs
}

func randomProgram(rng *rand.Rand) (program Program) {
	domain := []int{1 << 20}
	for size(domain) > 40000 {
		domain = make([]int, 1+rng.IntN(5))
		for i := range domain {
			domain[i] = []int{1, 2, 3, 5, 17, 70, 600, 2500}[rng.IntN(8)]
		}
	}
	thinned := func(shape []int) []int {
		thin := slices.Clone(shape)
		for i := range thin {
			if rng.IntN(2) == 0 {
				thin[i] = 1
			}
		}
		return thin
	}
	program.Inputs = [][]int{domain, thinned(domain), thinned(domain), thinned(domain)}
	shapes, chain := slices.Clone(program.Inputs), []int{0}
	read := map[int]bool{}
	for range 1 + rng.IntN(14) {
		x, y := chain[rng.IntN(len(chain))], rng.IntN(len(shapes))
		in := Instruction{Operands: []int{x}, Shape: shapes[x]}
		switch choice := rng.IntN(8); {
		case choice < 2 && (x > 0 || len(chain) == 1):
			in.Kind, in.Shape = Sum+Kind(choice), thinned(shapes[x])
		case choice == 2:
			in.Function, in.Shape = kernel.Copy, domain
		case choice == 3:
			in.Function = kernel.Tanh
		default:
			in.Function, in.Operands, in.Shape = []kernel.Function{kernel.Add, kernel.Sub, kernel.Mul}[rng.IntN(3)], []int{x, y}, slices.Clone(shapes[x])
			for i := range in.Shape {
				in.Shape[i] = max(in.Shape[i], shapes[y][i])
			}
			rng.Shuffle(2, func(i, j int) { in.Operands[i], in.Operands[j] = in.Operands[j], in.Operands[i] })
		}
		for _, operand := range in.Operands {
			read[operand] = true
		}
		program.Instructions, chain, shapes = append(program.Instructions, in), append(chain, len(shapes)), append(shapes, in.Shape)
	}
	for _, i := range chain[1:] {
		if !read[i] || rng.IntN(5) == 0 {
			program.Outputs = append(program.Outputs, i)
		}
	}
	return program
}

func TestPlansMatchTheirTwinOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(400) {
		program := randomProgram(rand.New(rand.NewPCG(seed, 0)))
		var inputs [][]float64
		for i, shape := range program.Inputs {
			inputs = append(inputs, testkit.Normal[float64](seed+uint64(i), size(shape)))
		}
		want := plain(program, inputs)
		var results [2][][]float64
		for i, cores := range []int{1, 7} {
			runtime.GOMAXPROCS(cores)
			for _, output := range want {
				results[i] = append(results[i], slices.Repeat([]float64{math.NaN()}, len(output)))
			}
			plan := NewPlan[float64](program)
			plan.Run(results[i], inputs)
			plan.Run(results[i], inputs)
		}
		for i := range want {
			testkit.Close(t, want[i], results[0][i], 1e-9, seed, program)
			require.True(t, slices.Equal(results[0][i], results[1][i]), "seed %d", seed)
		}
	}
}

func TestLongSumsKeepTheirDigitsInFloat32(t *testing.T) {
	const rows = 3_000_000
	x := slices.Repeat([]float32{0.1, 1, 3}, rows)
	for shape, want := range map[[2]int][]float64{{1, 3}: {0.1 * rows, rows, 3 * rows}, {1, 1}: {4.1 * rows}} {
		sums := make([]float32, len(want))
		NewPlan[float32](Program{[][]int{{rows, 3}}, []Instruction{{Kind: Sum, Operands: []int{0}, Shape: shape[:]}}, []int{1}}).Run([][]float32{sums}, [][]float32{x})
		testkit.Close(t, want, sums, 1e-6)
	}
}

func TestMaxKeepsANaN(t *testing.T) {
	for at := range 40 {
		x, largest := testkit.Normal[float32](1, 40), []float32{0}
		x[at] = float32(math.NaN())
		NewPlan[float32](Program{[][]int{{40}}, []Instruction{{Kind: Max, Operands: []int{0}}}, []int{1}}).Run([][]float32{largest}, [][]float32{x})
		require.True(t, math.IsNaN(float64(largest[0])))
	}
}
