// Package problem does for every task what is the same for all. It reads the samples, splits and normalises them, draws
// batches and scores models on them, and applies a trained model to other files. Package task has its public names.
//
// The files follow the data: source and series open and read it, prepared poses and splits it, draw and inputs make
// batches, score and reference judge a model, and scheme, rollout and evaluate use one that is trained.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A Task is something to learn.
type Task interface {
	Describe() About
	// Pose makes the examples. The data's coordinates are known by then, but its values have not been read.
	Pose(data *Data) (Problem, error)
}

// About describes a task. Only the Name is needed.
type About struct {
	Name string
	// Help says in a few words what is learnt.
	Help string
	// The task needs one of Needs, and may be given any of Takes. Another option is an error.
	Needs, Takes []Option

	// Steps and Rate are the usual length of a run and the peak of its rate: 600 and 0.005 by default.
	Steps int
	Rate  float64
	// Width and Depth are the usual size of a model that has none of its own: 16 and 2 by default.
	Width, Depth int
	// Model names the family that a job trains unless it is told another. By default it is that of package models.
	Model string
	// DownscalingModel, if set, takes its place where the target is on a finer grid than the input.
	DownscalingModel string
}

// An Option is a part of a [Source] that only some tasks use. Its value describes it.
type Option string

// The options.
const (
	TargetOption   Option = "a target file or target variables"
	LabelsOption   Option = "labels"
	NoiseOption    Option = "noise levels"
	StepsOption    Option = "several steps"
	ForecastOption Option = "an ensemble, forcings or diagnostics"
)

// Options returns the options that the task needs or takes.
func (a About) Options() []Option { return slices.Concat(a.Needs, a.Takes) }

func (a About) withDefaults() About {
	a.Steps = cmp.Or(a.Steps, 600)
	a.Rate = cmp.Or(a.Rate, 0.005)
	a.Width = cmp.Or(a.Width, 16)
	a.Depth = cmp.Or(a.Depth, 2)
	return a
}

func (a About) check(s Source) error {
	if a.Name == "" {
		return errors.New("a task needs a name")
	}
	for _, option := range s.Options() {
		if !slices.Contains(a.Options(), option) {
			return fmt.Errorf("the task %s does not take %s", a.Name, option)
		}
	}
	if !s.Meets(a.Needs) {
		return fmt.Errorf("the task %s needs %s", a.Name, a.Needs[0])
	}
	return nil
}
