package train_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
)

func TestAFreshModelNeedsAllItsWeights(t *testing.T) {
	x := graph.NewArray([]float64{1}, 1)
	weights := train.NewArchive()
	weights.Tensors["a"] = train.TensorOf(graph.NewArray([]float64{5}))

	model, data, settings := sliding("a", "b", "c")
	require.NoError(t, train.Assign(model.Parameters(), "", weights))
	_, first := model.Predict(x)
	_, again := model.Predict(x)
	_, inside := graph.NewModel[float64](1, model.Frozen().Apply).Predict(x)
	for _, err := range []error{first, again, inside, train.Fit(t.Context(), model, data, settings)} {
		require.ErrorContains(t, err, `lack "b" "c"`)
	}

	built, _, _ := sliding("a", "b", "c")
	ok(built.Predict(x))
	require.ErrorContains(t, train.Assign(built.Parameters(), "", weights), `lack "b", "c"`)

	fresh, _, _ := sliding("a")
	require.ErrorContains(t, train.Assign(fresh.Parameters(), "", weights.Within("misspelt.")), "no tensors")

	inPart, _, _ := sliding("block.a", "block.b", "head")
	require.NoError(t, train.Assign(inPart.Parameters(), "block.", weights))
	_, err := inPart.Predict(x)
	require.ErrorContains(t, err, `lack "block.b":`)

	whole, _, _ := sliding("block.a", "head")
	require.NoError(t, train.Assign(whole.Parameters(), "block.", weights))
	require.Equal(t, []float64{6}, ok(whole.Predict(x)).Data)
}

func TestALossMayAddParametersToAssignedWeights(t *testing.T) {
	weights := train.NewArchive()
	weights.Tensors["a"] = train.TensorOf(graph.NewArray([]float64{5}))
	model, data, settings := sliding("a")
	settings.Loss = func(output, _ *graph.Node) *graph.Node {
		return output.Mul(output.Scope().Param("scale", graph.Constant(1))).Sum()
	}
	require.NoError(t, train.Assign(model.Parameters(), "", weights))
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
}

func TestPyTorchsBatchNormsLoad(t *testing.T) {
	file := ok(train.ReadArchive("../testdata/torch_batch_norm.safetensors"))
	x, weights := file.Tensors["x"].Array, file.Within("model.")
	for _, way := range []string{"fresh", "built", "in part"} {
		model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.BatchNorm("3", s.Linear("2", s.BatchNorm("0", x).Reshape(x.Dim(0), -1), 3))
		})
		if way != "fresh" {
			ok(model.Predict(x))
		}
		if way == "in part" {
			unused, missing, err := train.AssignPart(model.Parameters(), "", weights)
			require.NoError(t, err)
			require.Empty(t, append(unused, missing...))
		} else {
			require.NoError(t, train.Assign(model.Parameters(), "", weights))
		}
		got := ok(model.Predict(x)).Data
		testkit.Close(t, file.Tensors["y"].Data, got, 1e-6, way)
		t.Log(way, testkit.Distance(file.Tensors["y"].Data, got))
	}
}
