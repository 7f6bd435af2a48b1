package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/backend/onnx/onnxtest"
)

func TestTheManualsPythonGivesWhatPredictWrites(t *testing.T) {
	onnxtest.Start(t) // which skips the test without that Python
	home, _ := os.UserHomeDir()
	python := cmp.Or(os.Getenv("SPHAERA_ONNX_PYTHON"), filepath.Join(home, ".cache/sphaera-onnx/bin/python"))
	winds := windFile(t)
	blocks := regexp.MustCompile("(?s)```python\n(.*?)```").FindAllStringSubmatch(textOf(t, "../../docs/export.md"), -1)
	t.Chdir(t.TempDir())
	saveAs(t, "winds.npy", textOf(t, strings.Fields(winds)[0]))
	succeed(t, "train winds.npy --grid gauss --task forecast --out run"+tinyModel)
	succeed(t, "export run -o model.onnx")
	succeed(t, "predict run winds.npy -o one.npy")
	succeed(t, "predict run winds.npy --steps 4 -o four.npy")
	script := blocks[0][1] + "assert abs(forecast[0, 0] - np.load('one.npy')[-1]).max() < 1e-4 * abs(forecast).max()\n" +
		blocks[1][1] + "assert abs(np.array(steps)[:, 0, 0] - np.load('four.npy')[:, -1]).max() < 1e-4 * abs(forecast).max()"
	output, err := exec.CommandContext(t.Context(), python, "-c", script).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestExportKeepsTheRulesOfSafety(t *testing.T) {
	const runs = "../../train/job/testdata/format2/"
	path := t.TempDir() + "/model.onnx"
	saveAs(t, path, "my own notes")
	for args, want := range map[string]string{
		"masked -o " + path:                                     "--overwrite",
		"masked -o " + path + ".pt":                             "must end in .onnx",
		"masked --overwrite --batch 100000000000000 -o " + path: "smaller with --batch",
		"stacks --overwrite -o " + path:                         "learns by gradient",
		"nothing --overwrite -o " + path:                        "nothing",
	} {
		log := refuse(t, "export "+runs+args)
		assert.Contains(t, log, want)
		assert.Equal(t, 1, strings.Count(log, "\n"), log)
		assert.Equal(t, "my own notes", textOf(t, path))
	}
	succeed(t, "export "+runs+"masked -o "+path+".mlir")
	require.Contains(t, textOf(t, path+".mlir"), "func.func @main(%v1: tensor<1x1x7x12xf32>)")
	_, log := succeed(t, "export "+runs+"masked --overwrite --batch 3 -o "+path)
	require.Contains(t, log, "from north to south")
	reply, err := onnxtest.Start(t).Run([]byte(textOf(t, path)), nil)
	require.NoError(t, err)
	require.Equal(t, map[string][]int{"input": {3, 1, 7, 12}}, reply.Inputs)
}
