package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/score"
	"github.com/sphaera/sphaera/train/task"
)

// A Model is what a job has trained. Any number of goroutines may use it at once.
type Model struct {
	config Config
	scheme *problem.Scheme
	model  models.Model

	completion completion
}

// Load opens a job's folder, or the model's own file. It is an error if that is damaged, or comes from a later release.
func Load(path string) (*Model, error) { return LoadWith(path) }

// LoadWith is [Load] for a model that may be of one of your own families. A task of your own is not needed.
func LoadWith(path string, own ...models.Family) (*Model, error) {
	path = modelPath(path)
	a, err := train.ReadArchive(path)
	if err != nil {
		return nil, err
	}
	m, err := modelOf(a, own...)
	if err != nil {
		return nil, fmt.Errorf("%s is not a model that can be used: %w", path, err)
	}
	return m, nil
}

func modelPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, ModelFile)
	}
	return path
}

func modelOf(a train.Archive, own ...models.Family) (m *Model, err error) {
	m = &Model{}
	m.config, err = configOf(a)
	if err != nil {
		return nil, err
	}
	family, err := models.Named(m.config.Model, own...)
	if err != nil {
		return nil, fmt.Errorf("%w (a program opens one of its own with job.LoadWith)", err)
	}
	var weights train.Archive
	m.scheme, weights, err = problem.SchemeFrom(m.config.Design().Layout, a, m.config.origin())
	if err != nil {
		return nil, err
	}
	m.model, err = m.config.newModel(family, m.config.Design())
	if err != nil {
		return nil, err
	}
	if err := m.model.Assign(weights); err != nil {
		return nil, err
	}
	return m, checkProbe(m.model, m.config, a)
}

func (m *Model) orEmpty() *Model {
	if m == nil {
		return &Model{}
	}
	return m
}

// Config returns the model's description.
func (m *Model) Config() (c Config) {
	// By way of JSON it shares no memory with the model's own. Texts and finite numbers cannot fail.
	text, _ := json.Marshal(m.orEmpty().config)
	_ = json.Unmarshal(text, &c)
	return c
}

// Layers returns the heads of the model's standard or equivariant attention, if it has any.
func (m *Model) Layers() ([]ensemble.Layer, error) {
	switch model := m.orEmpty().model.(type) {
	case nil:
		return nil, errors.New("job: a Model must come from Load")
	case interface {
		Layers() ([]ensemble.Layer, error)
	}:
		return model.Layers()
	}
	return nil, nil
}

// Predictor returns the model as package task takes it, on normalised batches.
func (m *Model) Predictor() task.Predictor {
	if m.orEmpty().model == nil {
		return nil
	}
	return m.model.Predict
}

// Predict takes coefficients (samples, channels, BandLimit, BandLimit, 2) in the data's own units, or values on the
// grid if the model works on that, and returns the same. For classes it returns (samples, classes): the softmax of the
// model's scores. See [problem.Scheme.Predict].
func (m *Model) Predict(samples graph.Array[float64]) (graph.Array[float64], error) {
	return m.orEmpty().scheme.Predict(m.Predictor(), samples)
}

// PredictFile writes a prediction for every sample of the input, whole or not at all, and returns notes for the user.
func (m *Model) PredictFile(ctx context.Context, in task.Input, output string) (notes []string, err error) {
	return m.ForecastFile(ctx, task.Request{Input: in}, output)
}

// ForecastFile is [Model.PredictFile] for several steps or members, or with forcings. See [problem.Scheme.PredictFile].
func (m *Model) ForecastFile(ctx context.Context, request task.Request, output string) (notes []string, err error) {
	return m.orEmpty().scheme.PredictFile(ctx, m.runner(), request, output)
}

// Evaluate judges forecasts from the samples of a file, beside the baselines. See [problem.Scheme.Evaluate].
func (m *Model) Evaluate(ctx context.Context, e task.Evaluation) (score.Result, error) {
	return m.orEmpty().scheme.Evaluate(ctx, m.runner(), e)
}

// runner takes the largest batch that fits in half the memory, up to that of training.
func (m *Model) runner() problem.Runner {
	const mostTogether = 32
	c := m.orEmpty().config
	r := problem.Runner{
		Name:      c.Model,
		Predict:   m.Predictor(),
		BatchSize: min(cmp.Or(c.BatchSize, mostTogether), mostTogether),
	}
	if layer, isGraph := m.orEmpty().model.(interface {
		Apply(*graph.Scope, *graph.Node) *graph.Node
	}); isGraph {
		r.Layer, r.Double = layer.Apply, c.Dtype == "float64"
	}
	sized, knows := m.orEmpty().model.(interface{ PredictionMemory(int) (int64, error) })
	for ; knows; r.BatchSize /= 2 {
		r.Memory, _ = sized.PredictionMemory(r.BatchSize) // a model that cannot be built says so when it is run
		if r.BatchSize == 1 || memory.Require(2*r.Memory, "") == nil {
			break
		}
	}
	return r
}
