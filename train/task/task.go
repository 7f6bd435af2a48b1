// Package task says what a model learns from a series of fields.
//
// A [Task] only poses a [Problem]: which samples make an example, and what is done to them. [Open] and [Prepared] do
// the rest, which is the same for every task: the split, the normalisation, the loss, the baselines and the scores.
// Packages job and experiment train on the result, and docs/families.md shows a task of your own.
package task

import (
	"errors"
	"fmt"
	"strings"
)

// All returns the tasks of this package.
func All() []Task {
	return []Task{Denoise{}, Forecast{}, Regress{}, Classify{}, Segment{}, Orientation{}}
}

// Named returns one of [All].
func Named(name string) (Task, error) {
	var names []string
	for _, t := range All() {
		if name == t.Describe().Name {
			return t, nil
		}
		names = append(names, t.Describe().Name)
	}
	return nil, fmt.Errorf("there is no task %q: the tasks are %s", name, strings.Join(names, ", "))
}

var errNoData = errors.New("task: Data must come from Open")
