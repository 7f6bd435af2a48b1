package job

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/problem"
)

// Export writes the model for batches of some samples, whole or not at all, and returns notes for the user.
// The path must end in .onnx. The file does all that [Model.PredictFile] does between reading and writing, for one
// step. docs/export.md describes its inputs and outputs. It is an error if the family is not a graph.
func (m *Model) Export(path string, batchSize int) (notes []string, err error) {
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case extension != ".onnx" && extension != ".mlir":
		return nil, fmt.Errorf("cannot write %s: the name of an exported model must end in .onnx, "+
			"or in .mlir for StableHLO", path)
	case batchSize < 1:
		return nil, fmt.Errorf("a batch needs at least one sample, got %d", batchSize)
	}
	c, err := m.complete()
	if err != nil {
		return nil, err
	}
	summary, err := m.model.Summary()
	if err != nil {
		return nil, err
	}
	// A weight is held by the model, and several times while it is encoded.
	const bytesPerWeight = 48
	bytes := c.Bytes(batchSize) + bytesPerWeight*float64(summary.Parameters)
	if err := memory.Require(bytes, fmt.Sprint("an export with a batch of ", batchSize)); err != nil {
		return nil, err
	}
	metadata := c.Metadata()
	metadata["task"], metadata["model"] = m.config.Task, m.config.Model
	err = atomicfile.Write(path, func(w io.Writer) error {
		if extension == ".mlir" {
			return c.network.ExportStableHLO(w, c.Shapes(batchSize), metadata)
		}
		return c.network.ExportONNX(w, c.Shapes(batchSize), metadata)
	})
	if err != nil {
		return nil, err
	}
	return c.Notes(), nil
}

// PredictFields runs the very network that [Model.Export] writes, on any number of samples. So its "input" is plain
// fields (samples, channels, the grid's axes), in the units and the order of the file of training, and its "output" is
// the same, or the probability of each class. docs/export.md has the further arrays of a forecast.
func (m *Model) PredictFields(inputs graph.Arrays[float64]) (graph.Arrays[float64], error) {
	c, err := m.complete()
	if err != nil {
		return nil, err
	}
	if err := c.Check(inputs.Shapes()); err != nil {
		return nil, err
	}
	count, err := inputs.Len()
	if err != nil {
		return nil, err
	}
	if err := memory.Require(c.Bytes(count), fmt.Sprintf("a prediction of %d samples", count)); err != nil {
		return nil, err
	}
	return c.network.predict(inputs)
}

// A completeModel is a model inside its pipeline.
type completeModel struct {
	*problem.Pipeline
	// network is in the model's own precision.
	network interface {
		ExportONNX(w io.Writer, inputs graph.Shapes, metadata map[string]string) error
		ExportStableHLO(w io.Writer, inputs graph.Shapes, metadata map[string]string) error
		predict(graph.Arrays[float64]) (graph.Arrays[float64], error)
	}
}

// complete makes it on the first call.
func (m *Model) complete() (completeModel, error) {
	if m.orEmpty().model == nil {
		return completeModel{}, errors.New("job: a Model must come from Load")
	}
	m.completion.Do(func() { m.completion.model, m.completion.err = m.newCompleteModel() })
	return m.completion.model, m.completion.err
}

type completion struct {
	sync.Once
	model completeModel
	err   error
}

func (m *Model) newCompleteModel() (c completeModel, err error) {
	runner := m.runner()
	if runner.Layer == nil {
		return c, fmt.Errorf(
			"the model %s is no graph that learns by gradient, so it can neither be exported nor take "+
				"plain fields: predict from a file, or train another family", m.config.Model)
	}
	c.Pipeline, err = m.scheme.Pipeline()
	if err != nil {
		return c, err
	}
	if runner.Double {
		c.network, err = newNetwork[float64](c.Around(runner.Layer), runner.BatchSize)
	} else {
		c.network, err = newNetwork[float32](c.Around(runner.Layer), runner.BatchSize)
	}
	return c, err
}

type network[T sphere.Float] struct{ *graph.Model[T] }

func newNetwork[T sphere.Float](forward graph.Network, batchSize int) (network[T], error) {
	model := graph.NewNamedModel[T](0, forward)
	return network[T]{model}, model.SetBatchSize(batchSize)
}

func (n network[T]) predict(inputs graph.Arrays[float64]) (graph.Arrays[float64], error) {
	outputs, err := n.PredictNamed(problem.Converted[T](inputs))
	if err != nil {
		return nil, err
	}
	return problem.Converted[float64](outputs), nil
}
