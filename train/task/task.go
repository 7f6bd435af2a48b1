// Package task says what a model learns from a series of fields.
//
// A [Task] only poses a [Problem]: which samples make an example, and what is done to them. [Open] and [Prepared.Read] do
// the rest, which is the same for every task: the split, the normalisation, the loss, the baselines and the scores.
// Packages job and experiment train on the result, and docs/families.md shows a task of your own.
package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Task is something to learn.
type Task interface {
	Describe() About
	// Pose makes the examples. The data's coordinates are known by then, but its values have not been read.
	Pose(data *Data) (Problem, error)
}

// All returns the tasks of this package.
func All() []Task {
	return []Task{Denoise{}, Forecast{}, Regress{}, Classify{}, Segment{}, Orientation{}}
}

// Named returns one of [All].
func Named(name string) (Task, error) {
	var names []string
	for _, t := range All() {
		if names = append(names, t.Describe().Name); name == t.Describe().Name {
			return t, nil
		}
	}
	return nil, fmt.Errorf("there is no task %q: the tasks are %s", name, strings.Join(names, ", "))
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
}

// An Option is a part of a [Source] that only some tasks use. Its value describes it.
type Option string

// The options.
const (
	TargetOption Option = "a target file or target variables"
	LabelsOption Option = "labels"
	NoiseOption  Option = "noise levels"
	StepsOption  Option = "several steps"
)

// Options returns the options that the task needs or takes.
func (a About) Options() []Option { return slices.Concat(a.Needs, a.Takes) }

func (a About) withDefaults() About {
	a.Steps, a.Rate, a.Width, a.Depth = cmp.Or(a.Steps, 600), cmp.Or(a.Rate, 0.005), cmp.Or(a.Width, 16), cmp.Or(a.Depth, 2)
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
	if len(a.Needs) > 0 && !slices.ContainsFunc(a.Needs, func(o Option) bool { return slices.Contains(s.Options(), o) }) {
		return fmt.Errorf("the task %s needs %s", a.Name, a.Needs[0])
	}
	return nil
}
