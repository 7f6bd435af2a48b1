package graph_test

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend/onnx/onnxtest"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

func TestAnExportPredictsWhatTheModelDoes(t *testing.T) {
	band := sphere.BandLimit(6)
	lender := graph.NewModel[float64](2, func(s *graph.Scope, x *graph.Node) *graph.Node { return s.ChannelMix("mix", x, 2) })
	model := graph.NewNamedModel[float64](1, func(s *graph.Scope, in graph.Named) graph.Named {
		x := s.Dropout("dropout", s.BatchNorm("norm", lender.Frozen().Apply(s, in.Get("fields"))), 0.5)
		filtered := s.DegreeMix("filter", x.SHT(band.Grid(), band), 3)
		return graph.Named{"fields out": filtered.InverseSHT(band.Grid()), "means": filtered.SphereMean().Mul(s.Constant([]float64{1, 2, 3}, 3))}
	})
	inputs := graph.Arrays[float64]{
		"fields": graph.NewArray(testkit.Normal[float64](1, 2*4*72), 2, 4, 6, 12), "unused": graph.NewArray([]float64{1, 2}, 2),
	}
	want, err := model.PredictNamed(inputs)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, model.ExportONNX(&file, inputs.Shapes(), map[string]string{"units": "°C"}))
	reply, err := onnxtest.Start(t).Run(file.Bytes(), map[string]onnxtest.Floats{
		"fields": testkit.Convert[float32](inputs["fields"].Data), "unused": {1, 2},
	})
	require.NoError(t, err)
	require.EqualValues(t, inputs.Shapes(), reply.Inputs, "dropout needs no seeds in a prediction")
	require.EqualValues(t, want.Shapes(), reply.Outputs)
	require.Equal(t, map[string]string{"units": "°C"}, reply.Metadata)
	for name, values := range want {
		testkit.Close(t, values.Data, reply.Values[name], 1e-5, name)
	}
}

func TestAnExportNamesWhatItCannotHold(t *testing.T) {
	model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return s.Linear("head", x, 2).Map("Sine", math.Sin, math.Cos)
	})
	require.EqualError(t, model.ExportONNX(io.Discard, graph.Shapes{"input": {1, 3}}, nil),
		`graph: Sine in "head" runs only on the CPU, since it has no Formula`)
	plain := graph.NewModel[float32](1, func(_ *graph.Scope, x *graph.Node) *graph.Node { return x.Exp() })
	require.ErrorContains(t, plain.ExportONNX(io.Discard, graph.Shapes{"output": {1, 3}}, nil), `the name "output"`)
}
