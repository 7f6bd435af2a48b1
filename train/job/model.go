package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// A Model is what a job has trained. Any number of goroutines may use it at once.
type Model struct {
	config  Config
	in, out *normalization
	predict predictor
	layers  func() ([]ensemble.Layer, error)
}

// Load opens a job's folder, or the model's own file. It is an error if that is damaged, or comes from a later release.
func Load(path string) (*Model, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, ModelFile)
	}
	a, err := train.ReadArchive(path)
	if err != nil {
		return nil, err
	}
	m, err := modelOf(a)
	if err != nil {
		return nil, fmt.Errorf("%s is not a model that can be used: %w", path, err)
	}
	return m, nil
}

func modelOf(a train.Archive) (m *Model, err error) {
	m = &Model{layers: func() ([]ensemble.Layer, error) { return nil, nil }}
	if json.Unmarshal([]byte(a.Texts[configKey]), &m.config) != nil {
		return nil, errors.New("it has no configuration")
	}
	c := m.config
	if err := c.validate(); err != nil {
		return nil, err
	}
	if m.in, err = normalizationFrom(a.Within(inputPrefix), c.band(), channelsOf(c.Inputs)); err == nil && c.Task != Classify {
		m.out, err = normalizationFrom(a.Within(outputPrefix), c.band(), channelsOf(c.Outputs))
	}
	if err != nil {
		return nil, err
	}
	weights := a.Within("")
	maps.DeleteFunc(weights.Tensors, func(name string, _ train.Tensor) bool {
		return strings.HasPrefix(name, inputPrefix) || strings.HasPrefix(name, outputPrefix)
	})
	switch {
	case c.isStacks():
		return m, m.useStacks(weights)
	case c.Dtype == "float64":
		return m, useNetwork[float64](m, weights)
	}
	return m, useNetwork[float32](m, weights)
}

func useNetwork[T sphere.Float](m *Model, weights train.Archive) error {
	model := graph.NewModel[T](0, m.config.network())
	m.predict = predictWith(model)
	m.layers = func() ([]ensemble.Layer, error) {
		return ensemble.LayersOf(model, m.config.shapeOf(1, m.config.Inputs)[1:]...)
	}
	if err := build(model, m.config); err != nil {
		return err
	}
	return train.Assign(model.Parameters(), "", weights)
}

func (m *Model) useStacks(weights train.Archive) error {
	stacks, err := encodedStacksFrom(weights, m.config)
	var turn sync.Mutex
	m.predict = func(inputs graph.Array[float64]) (graph.Array[float64], error) {
		turn.Lock()
		defer turn.Unlock()
		return stacks.predict(inputs)
	}
	return err
}

var errNoModel = errors.New("job: a Model must come from Load")

// Config returns the model's description.
func (m *Model) Config() (c Config) {
	if m != nil {
		c = m.config
		c.Inputs, c.Outputs, c.Classes = slices.Clone(c.Inputs), slices.Clone(c.Outputs), slices.Clone(c.Classes)
	}
	return c
}

// Layers returns the heads of the model's standard or equivariant attention, if it has any.
func (m *Model) Layers() ([]ensemble.Layer, error) {
	if m == nil || m.predict == nil {
		return nil, errNoModel
	}
	return m.layers()
}

// Predict takes coefficients (samples, channels, BandLimit, BandLimit, 2) in the data's own units, and
// returns the same. For Classify it returns (samples, classes): the softmax of the model's scores.
func (m *Model) Predict(coeffs graph.Array[float64]) (graph.Array[float64], error) {
	if m == nil || m.predict == nil {
		return graph.Array[float64]{}, errNoModel
	}
	if want := m.config.shapeOf(coeffs.Len(), m.config.Inputs); coeffs.Validate() != nil || !slices.Equal(coeffs.Shape, want) {
		return graph.Array[float64]{}, fmt.Errorf("job: the model takes (samples, %d, %d, %[2]d, 2), got %d values of shape %v", want[1], want[2], len(coeffs.Data), coeffs.Shape)
	}
	inputs := convert[float64](nil, coeffs)
	m.in.apply(inputs.Data)
	outputs, err := m.predict(inputs)
	if err != nil {
		return outputs, err
	}
	if sum := floats.Sum(outputs.Data); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return graph.Array[float64]{}, fmt.Errorf("job: the prediction is %w: the input is not, or is far from the training data", train.ErrNotFinite)
	}
	if m.out != nil {
		m.out.undo(outputs.Data)
		return outputs, nil
	}
	for scores := range slices.Chunk(outputs.Data, len(m.config.Classes)) {
		total := floats.LogSumExp(scores)
		for i, score := range scores {
			scores[i] = math.Exp(score - total)
		}
	}
	return outputs, nil
}
