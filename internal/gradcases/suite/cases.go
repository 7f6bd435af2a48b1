package suite

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// harderCases are those that central differences cannot check, or would take too long over.
func harderCases() []gradcases.Case {
	return slices.Concat(largerTransforms(), ignoredEntries(), edgeCases())
}

func random(s *graph.Scope, name string, shape ...int) *graph.Node {
	return s.Param(name, graph.Normal(1), shape...)
}

// largerTransforms have several blocks of orders, an odd and an even number of rings, and fields beyond their band.
func largerTransforms() (cases []gradcases.Case) {
	for i, kind := range sphere.Kinds() {
		grid, band := kind.Grid(21+i%2, 38), sphere.Band{LMax: 19, MMax: 18}
		if kind.Ragged() {
			band = sphere.BandLimit(10)
			grid = kind.GridFor(band)
		}
		cases = append(cases,
			gradcases.Case{Name: fmt.Sprint("there and back on a ", grid), Define: func(s *graph.Scope) *graph.Node {
				fields := random(s, "fields", slices.Concat([]int{3, 2}, grid.Shape())...)
				return graph.Stack(0,
					fields.SHT(grid, band).InverseSHT(grid),
					fields.VectorSHT(grid, band).InverseVectorSHT(grid),
					fields.SpinSHT(grid, band, 3).InverseSpinSHT(grid, 3))
			}})
	}
	return cases
}

// ignoredEntries give the ops on coefficients a NaN wherever they must not look.
func ignoredEntries() (cases []gradcases.Case) {
	band := sphere.Band{LMax: 5, MMax: 4}
	for name, op := range map[string]func(s *graph.Scope, x *gorgonia.Node) (*gorgonia.Node, error){
		"InverseSHT": func(_ *graph.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
			return ops.InverseSHT(x, band.Grid())
		},
		"SphereNorm": func(s *graph.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
			return ops.SphereNorm(x, random(s, "gain", 3).Raw())
		},
		"DegreeMix": func(s *graph.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
			return ops.DegreeMix(x, random(s, "filter", band.LMax, 2, 3).Raw())
		},
		"SpectralCorrelation": func(_ *graph.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
			return ops.SpectralCorrelation(x, x)
		},
	} {
		cases = append(cases, gradcases.Case{Name: name + " of ignored NaNs", Define: func(s *graph.Scope) *graph.Node {
			counts := s.Constant(ir.Entries(band, 1.0, 1), band.LMax, band.MMax, 2)
			x := graph.Where(counts, random(s, "x", 2, 3, band.LMax, band.MMax, 2), s.Scalar(math.NaN()))
			return s.Must(op(s, x.Raw()))
		}})
	}
	return cases
}

func edgeCases() []gradcases.Case {
	term := func(x *graph.Node) ir.Term { return ir.Term{Node: x.Raw()} }
	return []gradcases.Case{
		{Name: "noise from any seeds", Define: func(s *graph.Scope) *graph.Node {
			seeds := s.Constant([]float64{0, 1, 2, 3, 1<<24 - 1, 1 << 23, -7, 0.375}, 8)
			return s.Must(ops.Noise(seeds.Raw(), 8, 5, 7))
		}},
		{Name: "comparisons", Define: func(s *graph.Scope) *graph.Node {
			x := s.Constant([]float64{-1, 0, 1, math.NaN(), math.Inf(1)}, 5, 1)
			y := s.Constant([]float64{0, math.NaN(), math.Inf(1)}, 3)
			return graph.Stack(0, x.Less(y), x.LessEqual(y), x.Equal(y), x.NotEqual(y), x.GreaterEqual(y))
		}},
		{Name: "functions far from zero", Define: func(s *graph.Scope) *graph.Node {
			x := random(s, "x", 4).Add(s.Constant([]float64{-200, -30, 30, 200}, 4))
			return graph.Stack(0, x.Sigmoid(), x.Softplus(), x.Tanh(), x.GELU(), s.Must(term(x).Floor().Node, nil))
		}},
		{Name: "functions near zero", Define: func(s *graph.Scope) *graph.Node {
			x := term(random(s, "x", 6).Scale(1e-9))
			return s.Must(ir.Concat(0, x.Log1p(), x.Expm1()).Node, nil)
		}},
		{Name: "the error function", Define: func(s *graph.Scope) *graph.Node {
			return s.Must(ir.New(ir.Erf{}, []int{6}, term(random(s, "x", 6))).Node, nil)
		}},
		{Name: "attention with a query that sees nothing", Define: func(s *graph.Scope) *graph.Node {
			x := random(s, "x", 1, 3, 4).Raw()
			options := ops.AttentionOptions{Causal: true, AllowedKeys: s.Constant([]float64{0, 1, 1}, 1, 3).Raw()}
			mixed := s.Must(ops.ScaledDotProductAttention(x, x, x, 2, options))
			weights := s.Must(ops.AttentionWeights(x, x, 2, options))
			return graph.Concat(0, mixed.Reshape(-1), weights.Reshape(-1))
		}},
		{Name: "attention over many tokens", Define: func(s *graph.Scope) *graph.Node {
			const tokens = 1100
			options := ops.AttentionOptions{
				Causal:  true,
				Bias:    random(s, "bias", tokens).Raw(),
				Dropout: 0.25,
				Seeds:   s.Seeds(1).Raw(),
			}
			return s.Must(ops.PackedSelfAttention(random(s, "x", 1, tokens, 6).Raw(), 1, options))
		}},
		{Name: "equivariant attention with far more channels than orders", Define: func(s *graph.Scope) *graph.Node {
			const degrees, channels = 3, 6
			x := random(s, "x", 2, channels, degrees, 2, 2).Scale(0.3).Raw()
			filter := func(name string) *gorgonia.Node { return random(s, name, degrees, channels, channels).Raw() }
			bias, projection := random(s, "bias", 2, 5).Raw(), random(s, "projection", 3, channels).Raw()
			return s.Must(ops.EquivariantAttention(x, filter("q"), filter("k"), filter("v"), bias, projection))
		}},
		{Name: "blocks that are computed again", Define: func(s *graph.Scope) *graph.Node {
			x := random(s, "x", 3, 4)
			for range 3 {
				s.Recompute(func() {
					x = x.Add(s.Dropout("dropout", s.Shared().Linear("step", x.Tanh(), 4), 0.25).Sin())
				})
			}
			return x
		}},
		{Name: "a long flip and pads", Define: func(s *graph.Scope) *graph.Node {
			return random(s, "x", 2, 40).Flip(1).Pad(1, 20, 3, ops.PadEdge).Pad(1, 2, 30, ops.PadReflect)
		}},
		{Name: "a batch norm that is used twice", Define: func(s *graph.Scope) *graph.Node {
			once := s.Shared().BatchNorm("norm", random(s, "x", 5, 3)).Exp()
			return s.Shared().BatchNorm("norm", once)
		}},
		{Name: "an op of a user's own, with a Formula", Define: func(s *graph.Scope) *graph.Node {
			x := random(s, "x", 4).Raw()
			if x.Dtype() == tensor.Float32 {
				return s.Must(cube[float32](x))
			}
			return s.Must(cube[float64](x))
		}},
	}
}

func cube[T sphere.Float](x *gorgonia.Node) (*gorgonia.Node, error) {
	return ops.Apply(ops.Definition[T]{
		Name: "Cube", Shape: x.Shape(),
		Forward: func(dst []T, in [][]T) error {
			for i, v := range in[0] {
				dst[i] = v * v * v
			}
			return nil
		},
		Gradients: []ops.GradientFunc[T]{func(dst []T, p ops.Pass[T]) {
			for i, v := range p.Inputs[0] {
				dst[i] = 3 * v * v * p.Upstream[i]
			}
		}},
		Formula: func(in ...*gorgonia.Node) (*gorgonia.Node, error) { return ops.PowScalar(in[0], 3) },
	}, x)
}
