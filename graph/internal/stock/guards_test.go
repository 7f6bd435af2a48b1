package stock_test

import (
	"fmt"
	"hash"
	"math"
	"slices"
	"testing"

	"github.com/chewxy/hm"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/internal/testkit"
)

// at returns f's value, and in training the gradient of its sum, for a parameter with the given values.
func at(mode graph.Mode, f graph.Layer, values []float64, shape ...int) (result []float64, err error) {
	parameters := graph.NewParameters[float64](1)
	if err := parameters.Set("x", graph.NewArray(values, shape...)); err != nil {
		return nil, err
	}
	step, err := graph.Compile(parameters, mode, func(s *graph.Scope) node {
		y := f(s, s.Param("x", nil, shape...))
		if mode == graph.Training {
			return y.Sum()
		}
		return y
	})
	if err != nil {
		return nil, err
	}
	output, err := step.Run()
	if mode == graph.Training && err == nil {
		return step.Gradients()[0].Data, nil
	}
	return output.Data, err
}

func TestKnownFaults(t *testing.T) {
	mean := func(s *graph.Scope, x node) node { return s.Must(G.Mean(x.Raw(), 2, 3)) }
	require.Equal(t, []float64{5.5, 17.5, 29.5, 41.5}, must(at(graph.Evaluation, mean, floats.Span(make([]float64, 48), 0, 47), 2, 2, 3, 4)))
	inverseRoot := func(s *graph.Scope, x node) node { return s.Must(G.InverseSqrt(x.Raw())) }
	require.Equal(t, []float64{-0.0625}, must(at(graph.Training, inverseRoot, []float64{4}, 1)))

	// Reshaping a weight and adding to it must not change the weight.
	shifted := func(s *graph.Scope, x node) node {
		return s.Must(G.Add(G.Must(G.Reshape(x.Raw(), tensor.Shape{2, 1})), G.NewConstant(1.0))).Add(x.Reshape(2, 1))
	}
	require.Equal(t, []float64{3, 5}, must(at(graph.Evaluation, shifted, []float64{1, 2}, 2)))
}

func TestTheGradientOfAGradient(t *testing.T) {
	stockGradient := func(s *graph.Scope, cost, x node) node { return s.Must(must(G.Grad(cost.Raw(), x.Raw()))[0], nil) }
	for name, gradient := range map[string]func(s *graph.Scope, cost, x node) node{
		"ours": func(_ *graph.Scope, cost, x node) node { return cost.Gradient(x) }, "stock": stockGradient,
	} {
		penalised := func(s *graph.Scope, x node) node {
			cost := s.Must(G.Sum(G.Must(G.Square(x.Raw()))))
			return cost.Add(gradient(s, cost, x).Square().Sum())
		}
		require.Equal(t, []float64{20}, must(at(graph.Training, penalised, []float64{2}, 1)), name)
		twice := func(s *graph.Scope, x node) node { return gradient(s, penalised(s, x), x) }
		require.Equal(t, []float64{20}, must(at(graph.Evaluation, twice, []float64{2}, 1)), name)
	}

	// gorgonia.Grad on nodes that have not been translated uses the stock gradients.
	for name, f := range map[string]func(x *G.Node) (*G.Node, error){
		"sin": G.Sin, "cos": G.Cos, "exp": G.Exp, "ln": G.Log, "neg": G.Neg, "square": G.Square, "cube": G.Cube, "sqrt": G.Sqrt, "tanh": G.Tanh, "sigmoid": G.Sigmoid,
		"arithmetic": func(x *G.Node) (*G.Node, error) {
			return G.HadamardDiv(G.Must(G.Sub(G.Must(G.HadamardProd(x, x)), G.NewConstant(2.0))), G.Must(G.Add(x, G.NewConstant(3.0))))
		},
		"sum": func(x *G.Node) (*G.Node, error) {
			return G.Square(G.Must(G.Sum(G.Must(G.Reshape(x, tensor.Shape{1, 2, 3, 2})), 2)))
		},
	} {
		values := floats.Span(make([]float64, 12), 0.5, 2)
		want := must(at(graph.Training, func(s *graph.Scope, x node) node { return s.Must(f(x.Raw())) }, values, 3, 4))
		got := must(at(graph.Evaluation, func(s *graph.Scope, x node) node {
			return s.Must(must(G.Grad(G.Must(G.Sum(G.Must(f(x.Raw())))), x.Raw()))[0], nil)
		}, values, 3, 4))
		testkit.Close(t, want, got, 1e-14, name)
	}
}

func large(middle float64) *G.Node {
	values := make([]float64, 101)
	values[50] = middle
	return G.NewConstant(tensor.New(tensor.WithBacking(values)))
}

func TestLookAlikesStayApartOnceTheyHavePassedThroughMust(t *testing.T) {
	values := testkit.Normal[float64](1, 101)
	both := must(at(graph.Evaluation, func(s *graph.Scope, x node) node {
		return s.Must(G.SoftMax(x.Raw())).Log().Sub(s.Must(G.LogSoftMax(x.Raw())))
	}, values, 101))
	testkit.Close(t, make([]float64, 101), both, 1e-14)
	constants := must(at(graph.Evaluation, func(s *graph.Scope, x node) node {
		return s.Must(G.Add(x.Raw(), large(1))).Sub(s.Must(G.Add(x.Raw(), large(3)))).Sum()
	}, values, 101))
	require.InDelta(t, -2, constants[0], 1e-14)

	dropped := func(s *graph.Scope, x node) node {
		return s.Must(G.Dropout(x.Raw(), 0.2)).Add(s.Must(G.Dropout(x.Raw(), 0.2)))
	}
	require.Equal(t, []float64{0, 1.25, 2.5}, slices.Compact(slices.Sorted(slices.Values(must(at(graph.Training, dropped, values, 101))))))
	require.Equal(t, floats.ScaleTo(make([]float64, 101), 2, values), must(at(graph.Evaluation, dropped, values, 101)))
}

func TestWhatCannotBeToldApartIsRefused(t *testing.T) {
	unnamed := func(x *G.Node, v float64) *G.Node {
		return G.NewVector(x.Graph(), G.Float64, G.WithShape(101), G.WithInit(G.ValuesOf(v)))
	}
	grad := func(cost, x *G.Node) *G.Node { return must(G.Grad(G.Must(G.Sum(cost)), x))[0] }
	for want, f := range map[string]func(x *G.Node) (*G.Node, error){
		"appears twice in one expression.*LogSoftmax": func(x *G.Node) (*G.Node, error) { return G.Add(G.Must(G.SoftMax(x)), G.Must(G.LogSoftMax(x))) },
		"appears twice in one expression.*Dropout":    func(x *G.Node) (*G.Node, error) { return G.Add(G.Must(G.Dropout(x, 0.5)), G.Must(G.Dropout(x, 0.5))) },
		"appears twice in one expression.*Constant":   func(x *G.Node) (*G.Node, error) { return G.Add(G.Must(G.Add(x, large(1))), large(2)) },
		"made twice": func(x *G.Node) (*G.Node, error) { return G.Add(unnamed(x, 1), unnamed(x, 2)) },
		"may have turned the first": func(x *G.Node) (*G.Node, error) {
			p := G.Must(G.SoftMax(x))
			return G.HadamardProd(p, G.Must(G.Log(p)))
		},
		"went through the stock op invSqrt": func(x *G.Node) (*G.Node, error) { return grad(G.Must(G.InverseSqrt(x)), x), nil },
		"a second gorgonia.Grad":            func(x *G.Node) (*G.Node, error) { return grad(G.Must(G.Square(grad(G.Must(G.Cube(x)), x))), x), nil },
		"cannot change the precision":       func(x *G.Node) (*G.Node, error) { return G.ConvType(x, G.Float64, G.Float32) },
		"return the value as an output":     func(x *G.Node) (*G.Node, error) { return G.Read(x, new(G.Value)), nil },
		"running statistics.*Scope.BatchNorm": func(x *G.Node) (*G.Node, error) {
			y, _, _, _, err := G.BatchNorm(G.Must(G.Reshape(x, tensor.Shape{101, 1})), nil, nil, 0.1, 1e-5)
			return y, err
		},
	} {
		_, err := at(graph.Evaluation, func(s *graph.Scope, x node) node { return s.Must(f(x.Raw())) }, testkit.Normal[float64](1, 101), 101)
		require.Error(t, err, want)
		require.Regexp(t, want, err.Error())
	}
}

func requireRightGradient(t *testing.T, define func(*graph.Scope) node) {
	t.Helper()
	report, err := gradcheck.Layer(graph.NewParameters[float64](1), define, gradcheck.Settings{})
	require.NoError(t, err)
	require.True(t, report.Passed(), report)
}

func TestBatchNormInTraining(t *testing.T) {
	values := testkit.Normal[float64](1, 24)
	ours := func(s *graph.Scope, x node) node { return s.BatchNorm("", x).Sin() }
	stock := func(s *graph.Scope, x node) node {
		y, _, _, _, err := G.BatchNorm(x.Raw(), s.Constant([]float64{1, 1}, 1, 2, 1, 1).Raw(), s.Constant([]float64{0, 0}, 1, 2, 1, 1).Raw(), 0.1, 1e-5)
		return s.Must(y, err).Sin()
	}
	testkit.Close(t, must(at(graph.Training, ours, values, 3, 2, 2, 2)), must(at(graph.Training, stock, values, 3, 2, 2, 2)), 1e-12)
}

func TestRandomNodesAreNewOnEachRunAndEachCall(t *testing.T) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) node {
		g := s.Scalar(0).Raw().Graph()
		normal := func() node { return s.Must(G.GaussianRandomNode(g, G.Float64, 0, 1, 5000), nil) }
		return graph.Stack(0, normal().Sub(normal()).Square().Over().Mean(),
			s.Must(G.UniformRandomNode(g, G.Float64, 1, 3, 5000), nil).Over().Mean(), s.Must(G.BinomialRandomNode(g, G.Float64, 4, 0.5, 5000), nil).Over().Mean())
	}))
	first := slices.Clone(must(step.Run()).Data)
	require.InDeltaSlice(t, []float64{2, 2, 2}, first, 0.4)
	require.NotEqual(t, first, must(step.Run()).Data)
}

func TestCTC(t *testing.T) {
	ctc := func(reduction G.Reduction) graph.Layer {
		return func(s *graph.Scope, x node) node {
			ints := func(name string, values []int, shape ...int) *G.Node {
				return G.NodeFromAny(x.Raw().Graph(), tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)), G.WithName(name))
			}
			labels, steps, lengths := ints("labels", []int{1, 2, 2, 1}, 2, 2), ints("steps", []int{2, 2}, 2), ints("lengths", []int{2, 1}, 2)
			return s.Must(G.CTCLoss(x.Over(-1).LogSoftmax().Raw(), labels, steps, lengths, reduction)).Scale(0.7)
		}
	}
	// Of the nine equally likely paths, one spells "1 2" and three spell "2".
	require.InDelta(t, 0.7*math.Log(9*3), must(at(graph.Evaluation, ctc(G.ReductionSum), make([]float64, 12), 2, 2, 3))[0], 1e-14)
	requireRightGradient(t, func(s *graph.Scope) node { return ctc(G.ReductionSum)(s, s.Param("x", graph.Normal(1), 3, 2, 3)) })
	_, err := at(graph.Training, ctc(G.ReductionMean), make([]float64, 12), 2, 2, 3)
	require.ErrorContains(t, err, "right only with ReductionSum")
}

// doubling is an op of a user's own, which overwrites its input as many stock ones do.
type doubling struct{ G.Iop }

func (doubling) String() string        { return "doubling" }
func (doubling) WriteHash(h hash.Hash) { _, _ = fmt.Fprint(h, "doubling") }
func (doubling) Type() hm.Type         { return hm.NewFnType(hm.TypeVariable('a'), hm.TypeVariable('a')) }

func (doubling) Do(values ...G.Value) (G.Value, error) {
	floats.Scale(2, values[0].Data().([]float64))
	return values[0], nil
}

type differentiableDoubling struct{ doubling }

func (differentiableDoubling) DiffWRT(int) []bool { return []bool{true} }

func (differentiableDoubling) SymDiff(_ G.Nodes, _, upstream *G.Node) (G.Nodes, error) {
	gradient, err := G.Add(upstream, upstream)
	return G.Nodes{gradient}, err
}

func TestAGorgoniaOpOfTheUsersOwn(t *testing.T) {
	with := func(op G.Op) graph.Layer {
		return func(s *graph.Scope, x node) node { return s.Must(G.ApplyOp(op, x.Raw())).Mul(x) }
	}
	require.Equal(t, []float64{2, 18}, must(at(graph.Evaluation, with(doubling{}), []float64{1, 3}, 2)))
	require.Equal(t, []float64{4, 12}, must(at(graph.Training, with(differentiableDoubling{}), []float64{1, 3}, 2)))
	_, err := at(graph.Training, with(doubling{}), []float64{1, 3}, 2)
	require.ErrorContains(t, err, "cannot pass through doubling, which is not a gorgonia.SDOp")
}

func TestALeafOfTheUsersOwnIsReadOnEachRun(t *testing.T) {
	var leaf *G.Node
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) node {
		leaf = G.NewScalar(s.Scalar(0).Raw().Graph(), G.Float64, G.WithName("mine"))
		return s.Must(G.Square(leaf))
	}))
	for _, v := range []float64{2, 3} {
		require.NoError(t, G.Let(leaf, v))
		require.Equal(t, []float64{v * v}, must(step.Run()).Data)
	}
}
