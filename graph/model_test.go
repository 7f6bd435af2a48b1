package graph_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
)

func batch(seed uint64, shape ...int) graph.Array[float64] {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return graph.NewArray(testkit.Normal[float64](seed, size), shape...)
}

// trained stands for a model whose weights no seed would give.
func trained(x graph.Array[float64]) *graph.Model[float64] {
	model := graph.NewModel[float64](7, perceptron)
	must(model.Predict(x))
	for _, p := range model.Parameters().All() {
		for i := range p.Data {
			p.Data[i] += 0.1 * float64(i+1)
		}
	}
	return model
}

func names(gradients []graph.Gradient[float64]) (names []string) {
	for _, g := range gradients {
		names = append(names, g.Parameter.Name)
	}
	return names
}

func TestAModelInsideAnotherKeepsItsWeights(t *testing.T) {
	x := batch(1, 5, 3)
	inner := trained(x)
	want := must(inner.Predict(x)).Data
	middle := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node { return inner.Apply(s.In("inner"), x) })
	require.Equal(t, want, must(middle.Predict(x)).Data)
	require.Equal(t, want, must(graph.NewModel[float64](2, inner.Apply).Predict(x)).Data)
	single := must(graph.NewModel[float32](2, inner.Apply).Predict(graph.NewArray(testkit.Convert[float32](x.Data), 5, 3)))
	testkit.Close(t, want, single.Data, 1e-5)

	// The copy is the outer model's own, and is what a third model gets.
	middle.Parameters().Get("inner.out.bias").Data[0]++
	require.Equal(t, want, must(inner.Predict(x)).Data)
	outer := graph.NewModel[float64](3, func(s *graph.Scope, x *graph.Node) *graph.Node { return middle.Apply(s.In("middle"), x) })
	require.InDelta(t, want[0]+1, must(outer.Predict(x)).Data[0], 1e-14)
	require.Len(t, must(outer.CompileLoss(graph.MeanSquare, x.Shape, []int{5, 2})).Gradients(), 6)
}

func TestAFrozenModelIsReadWhereItIs(t *testing.T) {
	x := batch(1, 5, 3)
	critic := trained(x)
	running := slices.Clone(critic.Parameters().Get("norm.running").Data)
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		moved := s.Input("x", 5, 3).Add(s.Param("shift", graph.Constant(0), 3))
		return critic.Frozen().Apply(s, moved).Add(critic.Frozen().Apply(s, moved)).Sum()
	}))
	require.Equal(t, []string{"shift"}, names(step.Gradients()))
	for range 2 {
		var want float64
		for _, v := range must(critic.Predict(x)).Data {
			want += 2 * v
		}
		require.InDelta(t, want, must(step.Run(x)).Data[0], 1e-12)
		critic.Parameters().Get("out.bias").Data[0]++
	}
	require.Equal(t, running, critic.Parameters().Get("norm.running").Data)
}

func TestTheGradientOfAPredictionForItsInput(t *testing.T) {
	x := batch(1, 3, 3)
	model := trained(x)
	slopes := must(graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return model.Frozen().Apply(s, x).Slice(1, 0, 1).Sum().Gradient(x)
	}).Predict(x))
	for i, slope := range slopes.Data {
		at := func(step float64) float64 {
			moved := graph.NewArray(slices.Clone(x.Data), 3, 3)
			moved.Data[i] += step
			return must(model.Predict(moved)).Data[i/3*2]
		}
		require.InDelta(t, (at(1e-6)-at(-1e-6))/2e-6, slope, 1e-7)
	}
}

func TestALossOnSlopesAloneMayLoseABias(t *testing.T) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		x := s.Input("x", 1, 1)
		return x.Mul(s.Param("weight", graph.Constant(3), 1)).Add(s.Param("bias", graph.Constant(1), 1)).Sum().Gradient(x).Square().Sum()
	}))
	must(step.Run(batch(1, 1, 1)))
	require.Equal(t, [][]float64{{6}, {0}}, [][]float64{step.Gradients()[0].Data, step.Gradients()[1].Data})
}

func TestFreezingTakesEffectInTheNextRun(t *testing.T) {
	model, x, y := graph.NewModel[float64](1, perceptron), batch(1, 5, 3), batch(2, 5, 2)
	parameters := model.Parameters()
	require.NoError(t, parameters.Freeze("hidden."))
	step := must(model.CompileLoss(graph.MeanSquare, x.Shape, y.Shape))
	trainedNow := func() string {
		must(step.Run(x, y))
		return strings.Join(names(step.Gradients()), " ")
	}
	require.Equal(t, "norm.weight norm.bias out.weight out.bias", trainedNow())

	running := slices.Clone(parameters.Get("norm.running").Data)
	require.NoError(t, parameters.Freeze("norm"))
	require.NoError(t, parameters.Unfreeze("hidden.bias"))
	parameters.Get("out.weight").Trainable = false
	require.Equal(t, "hidden.bias out.bias", trainedNow())
	require.Equal(t, running, parameters.Get("norm.running").Data)
	require.NoError(t, parameters.Freeze(""))
	require.Empty(t, trainedNow())
	require.NoError(t, parameters.Unfreeze(""))
	require.Len(t, strings.Fields(trainedNow()), 6)
	require.NotEqual(t, running, parameters.Get("norm.running").Data)

	require.ErrorContains(t, parameters.Freeze("hid"), `no parameter in "hid" to freeze or unfreeze: the model has "hidden" "norm" "out"`)
	early := graph.NewModel[float64](1, perceptron)
	require.NoError(t, early.Parameters().Freeze("encoder"))
	_, err := early.Predict(x)
	require.ErrorContains(t, err, `no parameter in "encoder"`)
}

func TestNamedInputsAndOutputs(t *testing.T) {
	model := graph.NewNamedModel[float64](1, func(_ *graph.Scope, in graph.Named) graph.Named {
		return graph.Named{"sum": in.Get("state").Add(in.Get("terrain")), "both": graph.Concat(1, in.Get("state"), in.Get("terrain"))}
	})
	require.NoError(t, model.SetBatchSize(2))
	inputs := graph.Arrays[float64]{"state": graph.NewArray([]float64{1, 2, 3}, 3, 1), "terrain": graph.NewArray([]float64{10}, 1, 1)}
	require.Equal(t, graph.Arrays[float64]{
		"sum": graph.NewArray([]float64{11, 12, 13}, 3, 1), "both": graph.NewArray([]float64{1, 10, 2, 10, 3, 10}, 3, 2),
	}, must(model.PredictNamed(inputs)))

	failure := func(_ graph.Arrays[float64], err error) error { return err }
	require.ErrorContains(t, failure(model.PredictNamed(graph.Arrays[float64]{"state": inputs["state"]})), `there is no "terrain" among ["state"]`)
	inputs["terrain"] = batch(1, 2, 1)
	require.ErrorContains(t, failure(model.PredictNamed(inputs)), `"state" has 3 samples, but "terrain" has 2`)
	require.ErrorContains(t, failure(graph.NewModel[float64](1, perceptron).PredictNamed(graph.Arrays[float64]{"a": batch(1, 1, 1), "b": batch(1, 1, 1)})), "need one input")
}

func TestAResultCanBeTheNextInput(t *testing.T) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) *graph.Node { return s.Input("x", 3).Roll(0, 1) }))
	x := graph.NewArray([]float64{1, 2, 3}, 3)
	for range 2 {
		x = must(step.Run(x))
	}
	require.Equal(t, []float64{2, 3, 1}, x.Data)
}

func TestPredictKeepsToItsBatchSizeAndItsCores(t *testing.T) {
	var builds atomic.Int64
	model := graph.NewModel[float64](1, func(_ *graph.Scope, x *graph.Node) *graph.Node {
		builds.Add(1)
		assert.LessOrEqual(t, x.Dim(0), 5)
		return x.Map("Slow", func(v float64) float64 { runtime.Gosched(); return v }, func(float64) float64 { return 1 })
	})
	require.NoError(t, model.SetBatchSize(5))
	var callers sync.WaitGroup
	for i := range uint64(256) {
		callers.Go(func() {
			got, err := model.Predict(batch(i, 10, 4))
			assert.NoError(t, err)
			assert.Equal(t, batch(i, 10, 4), got)
		})
	}
	callers.Wait()
	const sketches = 2
	require.LessOrEqual(t, int(builds.Load()), (1+sketches)*runtime.GOMAXPROCS(0))
}

func TestOneOrthogonalInitServesConcurrentBuilds(t *testing.T) {
	shared := graph.Orthogonal(1, 40, 40)
	start := func(seed uint64, init graph.Init) []float64 {
		parameters := graph.NewParameters[float64](seed)
		must(graph.Compile(parameters, graph.Evaluation, func(s *graph.Scope) *graph.Node { return s.Param("w", init, 3, 40, 40) }))
		return parameters.Get("w").Data
	}
	var builders sync.WaitGroup
	for seed := range uint64(16) {
		builders.Go(func() { assert.True(t, slices.Equal(start(seed, graph.Orthogonal(1, 40, 40)), start(seed, shared))) })
	}
	builders.Wait()
}

func TestNoiseIsStandardNormalAndNewOnEachRun(t *testing.T) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		a, b := s.Noise("a", 4, 10000), s.Noise("b", 4, 10000)
		return graph.Stack(0, a.Over().Mean(), a.Square().Over().Mean(), a.Mul(b).Over().Mean(), a.Mul(a.Roll(0, 1)).Over().Mean())
	}))
	first := slices.Clone(must(step.Run()).Data)
	require.InDeltaSlice(t, []float64{0, 1, 0, 0}, first, 0.03)
	require.NotEqual(t, first, must(step.Run()).Data)
}

func TestANonFiniteValueIsTracedInsideAFusedChain(t *testing.T) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		return s.In("block").Input("x", 2).Exp().AddScalar(-2).Log().Tanh()
	}))
	must(step.Run(graph.NewArray([]float64{0, 1}, 2)))
	require.Equal(t, "Log of block", step.FirstNonFinite())
}

func TestGraphvizHasABoxForEachScope(t *testing.T) {
	drawing := must(graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return perceptron(s.In(`a "quoted\`), x)
	}).Compile(graph.Shapes{"input": {5, 3}})).Graphviz()
	require.Equal(t, 4, strings.Count(drawing, "subgraph cluster"))
	require.Equal(t, 7+4+1, strings.Count(drawing, " -> ")) // from the parameters, along the ops, and to the output
	require.Contains(t, drawing, `label="a \"quoted\\"`)
	if dot, err := exec.LookPath("dot"); err == nil {
		command := exec.CommandContext(t.Context(), dot, "-Tsvg")
		command.Stdin = strings.NewReader(drawing)
		require.Contains(t, string(must(command.Output())), "a &quot;quoted\\")
	}
}

func TestAProfileNamesScopesAndOpsAndLeavesTheModelAlone(t *testing.T) {
	model, x, y := graph.NewModel[float64](1, perceptron), batch(1, 5, 3), batch(2, 5, 2)
	step := must(model.CompileLoss(graph.MeanSquare, x.Shape, y.Shape))
	running := slices.Clone(model.Parameters().Get("norm.running").Data)
	profile := must(step.Profile(2, x, y))
	var rows []string
	for _, timing := range profile {
		rows = append(rows, timing.Scope+" "+timing.Op)
	}
	require.Subset(t, rows, []string{"hidden Linear", "hidden ∂Linear", "norm BatchNorm", "out ∂Linear", " MeanSquare"})
	require.Regexp(t, `(?s)scope\n.*% +hidden\n.*op\n.*% +∂Linear\n`, profile.String())
	require.Equal(t, running, model.Parameters().Get("norm.running").Data)
}

func ExampleStep_Summary() {
	model := graph.NewModel[float32](1, perceptron)
	fmt.Print(must(model.Compile(graph.Shapes{"input": {32, 3}})).Summary())
	// Output:
	// inputs: input (32, 3)
	// layer   output   values  parameters
	// hidden  (32, 4)  16      bias (4), weight (4, 3)
	// norm    (32, 4)  16      bias (4), running (2, 4), weight (4)
	// out     (32, 2)  10      bias (2), weight (2, 4)
	// outputs: output (32, 2)
	// 42 values, of which 34 are trained
}
