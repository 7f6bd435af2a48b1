package train

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// A ParameterGroup is some parameters that are trained in another way than the rest:
//
//	{Names: []string{"encoder"}, Rate: train.Constant(1e-4)}
//	{Names: []string{"*.bias", "*norm*"}, Optimizer: train.AdamW{}} // no decay
type ParameterGroup struct {
	// Names are those of parameters or of whole scopes, in which * stands for any text. Each must match one.
	Names []string
	// Rate and Optimizer are the run's own by default.
	Rate      Schedule
	Optimizer Optimizer
}

type parameterGroup[T sphere.Float] struct {
	ParameterGroup
	updater *Updater[T]
}

// parameterGroups ends with the group of all the other parameters.
type parameterGroups[T sphere.Float] struct {
	all   []parameterGroup[T]
	found map[*graph.Parameter[T]]int
}

func newParameterGroups[T sphere.Float](s Settings) (groups parameterGroups[T], err error) {
	groups.found = map[*graph.Parameter[T]]int{}
	for i, given := range append(slices.Clone(s.ParameterGroups), ParameterGroup{}) {
		if i < len(s.ParameterGroups) && len(given.Names) == 0 {
			return groups, fmt.Errorf("train: parameter group %d has no Names", i)
		}
		if given.Rate == nil {
			given.Rate = s.Rate
		}
		if given.Optimizer == nil {
			given.Optimizer = s.Optimizer
		}
		g := parameterGroup[T]{ParameterGroup: given}
		g.updater, err = NewUpdater[T](given.Optimizer)
		if err != nil {
			return groups, err
		}
		groups.all = append(groups.all, g)
	}
	return groups, nil
}

// matches is false for a pattern that is malformed, which check then reports.
func matches(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, ".")
	itself, _ := path.Match(pattern, name)
	inside, _ := path.Match(pattern+".*", name)
	return itself || inside
}

func (groups parameterGroups[T]) indexOf(name string) int {
	for i, g := range groups.all {
		if slices.ContainsFunc(g.Names, func(pattern string) bool { return matches(pattern, name) }) {
			return i
		}
	}
	return len(groups.all) - 1
}

func (groups parameterGroups[T]) check(parameters *graph.Parameters[T]) error {
	all := parameters.All()
	for _, g := range groups.all {
		for _, pattern := range g.Names {
			if !slices.ContainsFunc(all, func(p *graph.Parameter[T]) bool { return matches(pattern, p.Name) }) {
				return fmt.Errorf("train: the parameter group's name %q matches no parameter: "+
					"a step's Summary lists them", pattern)
			}
		}
	}
	return nil
}

func (groups parameterGroups[T]) update(gradients []graph.Gradient[T], batch Batch) error {
	own := make([][]graph.Gradient[T], len(groups.all))
	rates := make([]float64, len(groups.all))
	for _, g := range gradients {
		i, known := groups.found[g.Parameter]
		if !known {
			i = groups.indexOf(g.Parameter.Name)
			groups.found[g.Parameter] = i
		}
		own[i] = append(own[i], g)
	}
	// No group may move unless all can.
	for i, g := range groups.all {
		rates[i] = g.Rate(batch.Step, batch.Steps)
		if err := checkRate(rates[i]); err != nil {
			return err
		}
	}
	for i, g := range groups.all {
		if err := g.updater.Update(own[i], rates[i]); err != nil {
			return err
		}
	}
	return nil
}
