// Package onnxtest runs exported models in ONNX Runtime, for tests.
package onnxtest

import (
	"bufio"
	"cmp"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed serve.py
var script string

// A Runtime is one Python process. It serves one call at a time.
type Runtime struct {
	requests *json.Encoder
	replies  *json.Decoder
	folder   string
}

// Start skips the test unless there is a Python with onnx and onnxruntime. Under CI it fails instead.
// It looks at SPHAERA_ONNX_PYTHON, and then where .ci/run installs one.
func Start(t testing.TB) *Runtime {
	home, _ := os.UserHomeDir()
	python := cmp.Or(os.Getenv("SPHAERA_ONNX_PYTHON"), filepath.Join(home, ".cache/sphaera-onnx/bin/python"))
	if _, err := exec.LookPath(python); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs ONNX Runtime: see docs/internals.md")
	}
	command := exec.CommandContext(t.Context(), python, "-c", script)
	command.Stderr = os.Stderr
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	require.NoError(t, errors.Join(inErr, outErr, command.Start()))
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test has killed it
	return &Runtime{json.NewEncoder(in), json.NewDecoder(bufio.NewReader(out)), t.TempDir()}
}

// A Reply is what a model gave, and what it says of itself.
type Reply struct {
	// Inputs and Outputs have the shapes that the file declares.
	Inputs, Outputs map[string][]int
	Metadata        map[string]string
	Values          map[string]Floats
	Error           string
}

// Floats travel as their bytes, since JSON has no NaN.
type Floats []float32

// MarshalJSON is for package json.
func (f Floats) MarshalJSON() ([]byte, error) {
	raw, _ := binary.Append(nil, binary.LittleEndian, []float32(f))
	return json.Marshal(raw)
}

// UnmarshalJSON is for package json.
func (f *Floats) UnmarshalJSON(text []byte) error {
	var raw []byte
	if err := json.Unmarshal(text, &raw); err != nil {
		return err
	}
	*f = make(Floats, len(raw)/4)
	_, err := binary.Decode(raw, binary.LittleEndian, []float32(*f))
	return err
}

// Run passes a model through onnx.checker, makes sure that all its ops are standard, and runs it.
// With nil inputs it only describes it.
func (r *Runtime) Run(model []byte, inputs map[string]Floats) (reply Reply, err error) {
	path := filepath.Join(r.folder, "model.onnx")
	if err := os.WriteFile(path, model, 0o600); err != nil {
		return reply, err
	}
	request := struct {
		Path   string
		Inputs map[string]Floats
	}{path, inputs}
	if err := cmp.Or(r.requests.Encode(request), r.replies.Decode(&reply)); err != nil {
		return reply, err
	}
	if reply.Error != "" {
		return reply, fmt.Errorf("ONNX Runtime: %s", reply.Error)
	}
	return reply, nil
}
