package problem

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

func TestAStoredFrameTransformsAsItsRotatedFile(t *testing.T) {
	archive, err := zip.OpenReader("../../../dataset/testdata/meaning.zip")
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, errors.Join(os.CopyFS(folder, archive), archive.Close()))
	f, err := dataset.Open(filepath.Join(folder, "rotated.nc"), dataset.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	require.True(t, placementOf(f).isRotated())

	band, frame := sphere.BandLimit(3), earthFrame(placementOf(f))
	values := testkit.Normal[float64](1, f.Grid().Size())
	coeffs, _, analysisErr := f.AnalyzeValues(nil, values, band)
	smooth, synthesisErr := f.SynthesizeValues(nil, coeffs, band)
	require.NoError(t, errors.Join(analysisErr, synthesisErr))

	model := graph.NewNamedModel[float64](0, func(_ *graph.Scope, inputs graph.Named) graph.Named {
		own := frame.analyze(inputs.Get("values"), band)
		return graph.Named{"coeffs": own, "smooth": frame.synthesize(own)}
	})
	given := graph.NewArray(values, append([]int{1, 1}, f.Grid().Shape()...)...)
	got, err := model.PredictNamed(graph.Arrays[float64]{"values": given})
	require.NoError(t, err)
	testkit.Close(t, coeffs, got["coeffs"].Data, 1e-12)
	testkit.Close(t, smooth, got["smooth"].Data, 1e-12)

	_, known := placementAt(f.Grid(), pointsOf(f))
	require.False(t, known, "a run without a record must not take this grid for an upright one")
}

func TestAPointThatAFileLeavesOutIsMissing(t *testing.T) {
	a := standardArrangement(uprightPlacement(sphere.Gauss(2, 2), 0, false))
	a.Axes, a.places = []fileAxis{{Length: 3}}, sumTable{[]float64{0}, []float64{2, permute.Absent, 0, 1}}
	model := graph.NewModel[float64](0, func(_ *graph.Scope, x *graph.Node) *graph.Node { return a.toGrid(x) })
	got, err := model.Predict(graph.NewArray([]float64{5, 6, 7}, 1, 1, 3))
	require.NoError(t, err)
	require.Equal(t, "{[1 1 2 2] [7 NaN 5 6]}", fmt.Sprint(got))
}
