// Package experiment trains several models on one task, with the same data,
// splits, batches and number of steps, and compares them. docs/comparison.md
// describes the tasks and the models.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// The models, under their names on the command line. Each task has those that apply to it.
const (
	SMHA                = zoo.SMHA
	SMHAEquivariant     = zoo.SMHAEquivariant
	MHA                 = zoo.MHA
	Static              = zoo.Static
	Wiener              = "wiener"
	QuaternionConsume   = zoo.QuaternionConsume
	QuaternionTransport = zoo.QuaternionTransport
)

// A Task is a problem, its data and the models that compete on it. See [Classify], [Denoise] and [Orientation].
type Task struct {
	name   string
	models []string
	epochs int
	// prepare does the work that the models share.
	prepare func(s Settings, seed uint64) (contest, error)
}

// A contest trains and tests one model. It fills in the result's Parameters, Metrics, Note and details.
type contest func(ctx context.Context, model string, settings train.Settings) (Result, error)

// Settings chooses what to compare. The zero value runs every model once, at its task's usual size and length.
type Settings struct {
	// Models keeps only these. Each must belong to one of the tasks.
	Models []string
	// Seed sets the starting weights, the batches, the noise and the test rotations.
	Seed uint64
	// Seeds, if above 1, repeats everything with the seeds that follow.
	Seeds int
	// Epochs, if positive, replaces each task's own number.
	Epochs int
	// BandLimit, Width and Depth, if positive, replace the classifiers' own. Width and Depth are those of the spherical ones.
	BandLimit, Width, Depth int
	// Vectors gives the spherical classifiers' blocks a layer of tangent vector fields. It is slower, and better on images.
	Vectors bool
	// MatchParameters changes each gradient model's width, to bring its parameter count nearest to that of smha-equivariant.
	MatchParameters bool
	// TrainRotated gives each of Classify's training images a random rotation.
	TrainRotated bool
	// Details also measures, for the first seed, what only the HTML report shows.
	Details bool

	// OnStep, if set, is called after each training step. A gradient-free model's Loss is its error rate.
	OnStep func(task, model string, progress train.Progress)
	// OnResult, if set, is called as each model finishes.
	OnResult func(Result)
}

// A Result is one model's showing on one task, with one seed.
type Result struct {
	Task  string `json:"task"`
	Model string `json:"model"`
	Seed  uint64 `json:"seed"`
	// Parameters counts the stored numbers that were fitted.
	Parameters int `json:"parameters"`
	Steps      int `json:"steps"`
	// Seconds is the wall time of training and testing.
	Seconds float64            `json:"seconds"`
	Metrics map[string]float64 `json:"metrics"`
	// Note is what a reader must know to compare the model fairly.
	Note string `json:"note,omitempty"`

	losses []float64 // of each step
	// measureDetails adds the rest, off the clock.
	measureDetails func(*Result) error
	byTilt         []float64
	maps           []fieldMap
}

// Compare runs the models on the tasks, one at a time. With an error, it also returns the results so far.
func Compare(ctx context.Context, tasks []Task, settings Settings) ([]Result, error) {
	if ctx == nil {
		return nil, errors.New("experiment: the context is nil")
	}
	if err := settings.validate(tasks); err != nil {
		return nil, err
	}
	var results []Result
	for i := range max(settings.Seeds, 1) * len(tasks) {
		seed, task := settings.Seed+uint64(i/len(tasks)), tasks[i%len(tasks)]
		models := settings.modelsOf(task)
		if len(models) == 0 {
			continue
		}
		run, err := task.prepare(settings, seed)
		if err != nil {
			return results, fmt.Errorf("%s: %w", task.name, err)
		}
		for _, model := range models {
			result, err := settings.measure(ctx, task, model, seed, run)
			if err != nil {
				return results, fmt.Errorf("%s, %s: %w", task.name, model, err)
			}
			if results = append(results, result); settings.OnResult != nil {
				settings.OnResult(result)
			}
		}
	}
	return results, nil
}

func (s Settings) measure(ctx context.Context, task Task, model string, seed uint64, run contest) (Result, error) {
	var losses []float64
	watch := func(progress train.Progress) error {
		if losses = append(losses, progress.Loss); s.OnStep != nil {
			s.OnStep(task.name, model, progress)
		}
		return nil
	}
	start := time.Now()
	r, err := run(ctx, model, train.Settings{Epochs: cmp.Or(s.Epochs, task.epochs), Seed: seed, Hooks: []train.Hook{watch}})
	r.Task, r.Model, r.Seed, r.Steps, r.Seconds, r.losses = task.name, model, seed, len(losses), time.Since(start).Seconds(), losses
	if err == nil && s.Details && seed == s.Seed && r.measureDetails != nil {
		err = r.measureDetails(&r)
	}
	r.measureDetails = nil // which holds on to the model
	return r, err
}

func (s Settings) modelsOf(task Task) []string {
	return slices.DeleteFunc(slices.Clone(task.models), func(model string) bool {
		return len(s.Models) > 0 && !slices.Contains(s.Models, model)
	})
}

func (s Settings) validate(tasks []Task) error {
	const mostSeeds, mostDegrees, mostWidth, mostDepth = 1000, 128, 1024, 100
	switch {
	case len(tasks) == 0 || slices.ContainsFunc(tasks, func(task Task) bool { return task.prepare == nil }):
		return errors.New("experiment: need at least one task, from Classify, Denoise or Orientation")
	case s.Epochs < 0:
		return fmt.Errorf("experiment: the number of epochs cannot be %d", s.Epochs)
	case s.Seeds < 0 || s.Seeds > mostSeeds:
		return fmt.Errorf("experiment: the number of seeds must be from 1 to %d, got %d", mostSeeds, s.Seeds)
	case s.BandLimit < 0 || s.BandLimit > mostDegrees:
		return fmt.Errorf("experiment: the band limit goes up to %d, got %d", mostDegrees, s.BandLimit)
	case s.Depth < 0 || s.Depth > mostDepth:
		return fmt.Errorf("experiment: the depth goes up to %d, got %d", mostDepth, s.Depth)
	case s.Width < 0 || s.Width > mostWidth || s.Width%heads != 0:
		return fmt.Errorf("experiment: the width goes up to %d in steps of %d, got %d", mostWidth, heads, s.Width)
	}
	for _, model := range s.Models {
		if !slices.ContainsFunc(tasks, func(task Task) bool { return slices.Contains(task.models, model) }) {
			var choices []string
			for _, task := range tasks {
				choices = append(choices, task.name+" has "+strings.Join(task.models, ", "))
			}
			return fmt.Errorf("there is no model %q here: %s", model, strings.Join(choices, "; "))
		}
	}
	return nil
}
