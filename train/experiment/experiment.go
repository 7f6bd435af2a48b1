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
)

// The models. Each task has those that apply to it.
const (
	SMHA                = "smha"
	SMHAEquivariant     = "smha-equivariant"
	MHA                 = "mha"
	Static              = "static"
	Wiener              = "wiener"
	QuaternionConsume   = "quaternion-consume"
	QuaternionTransport = "quaternion-transport"
)

// A Task is a problem, its data and the models that compete on it. See [Classify], [Denoise] and [Orientation].
type Task struct {
	name   string
	models []string
	epochs int
	// prepare does the work that the models share.
	prepare func(seed uint64) (contest, error)
}

// A contest trains and tests one model. It fills in the result's Parameters, Metrics and Note.
type contest func(ctx context.Context, model string, settings train.Settings) (Result, error)

// Settings chooses what to compare. The zero value runs every model for its task's usual length.
type Settings struct {
	// Models keeps only these. Each must belong to one of the tasks.
	Models []string
	// Seed sets the starting weights, the batches, the noise and the test rotations.
	Seed uint64
	// Epochs, if positive, replaces each task's own number.
	Epochs int
	// OnStep, if set, is called after each training step. A gradient-free model's Loss is its error rate.
	OnStep func(task, model string, progress train.Progress)
	// OnResult, if set, is called as each model finishes.
	OnResult func(Result)
}

// A Result is one model's showing on one task.
type Result struct {
	Task  string `json:"task"`
	Model string `json:"model"`
	// Parameters counts the stored numbers that were fitted.
	Parameters int `json:"parameters"`
	Steps      int `json:"steps"`
	// Seconds is the wall time of training and testing.
	Seconds float64            `json:"seconds"`
	Metrics map[string]float64 `json:"metrics"`
	// Note is what a reader must know to compare the model fairly.
	Note string `json:"note,omitempty"`
}

// Compare runs the models on the tasks, one at a time. With an error, it also returns the results so far.
func Compare(ctx context.Context, tasks []Task, settings Settings) ([]Result, error) {
	if err := settings.validate(tasks); err != nil {
		return nil, err
	}
	var results []Result
	for _, task := range tasks {
		models := settings.modelsOf(task)
		if len(models) == 0 {
			continue
		}
		run, err := task.prepare(settings.Seed)
		if err != nil {
			return results, fmt.Errorf("%s: %w", task.name, err)
		}
		for _, model := range models {
			result, err := settings.measure(ctx, task, model, run)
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

func (s Settings) measure(ctx context.Context, task Task, model string, run contest) (Result, error) {
	steps, start := 0, time.Now()
	watch := func(progress train.Progress) error {
		if steps++; s.OnStep != nil {
			s.OnStep(task.name, model, progress)
		}
		return nil
	}
	result, err := run(ctx, model, train.Settings{Epochs: cmp.Or(s.Epochs, task.epochs), Seed: s.Seed, Hooks: []train.Hook{watch}})
	result.Task, result.Model, result.Steps, result.Seconds = task.name, model, steps, time.Since(start).Seconds()
	return result, err
}

func (s Settings) modelsOf(task Task) []string {
	return slices.DeleteFunc(slices.Clone(task.models), func(model string) bool {
		return len(s.Models) > 0 && !slices.Contains(s.Models, model)
	})
}

func (s Settings) validate(tasks []Task) error {
	if len(tasks) == 0 || slices.ContainsFunc(tasks, func(task Task) bool { return task.prepare == nil }) {
		return errors.New("experiment: need at least one task, from Classify, Denoise or Orientation")
	}
	if s.Epochs < 0 {
		return fmt.Errorf("experiment: the number of epochs cannot be %d", s.Epochs)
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
