package graph

import (
	"fmt"
	"slices"
)

// FirstNonFinite names the first op of the last run whose result held a NaN or an infinity,
// with its scope. A backward op's name starts with ∂. If there was none, it is empty.
//
// A run does not keep its inner values, so this repeats it. The parameters and the inputs' arrays must be as they were.
func (s *Step[T]) FirstNonFinite() string {
	if !s.compiled() {
		return ""
	}
	m, err := s.onCPU()
	if err != nil || len(s.given) < len(s.build.inputs) {
		return ""
	}
	defer s.holdState()()
	for _, g := range s.gradients { // which the caller may have changed
		defer copy(g.Data, slices.Clone(g.Data))
	}
	share := &s.build.share
	share.replayed = append([]float64{}, share.pooled...)
	op, leaf := m.FirstNonFinite()
	share.replayed = nil
	if op == nil {
		return ""
	}
	text := op.Name
	if op.Scope != "" {
		text += " of " + op.Scope
	}
	if leaf != nil {
		text += fmt.Sprintf(", which was given such values in %q", leaf.Name)
	}
	return text
}

// holdState returns a function that puts back the running statistics, which move on each run.
func (s *Step[T]) holdState() (restore func()) {
	before := map[*Parameter[T]][]T{}
	for _, p := range s.build.own {
		if p.state && s.build.training() {
			before[p.Parameter] = slices.Clone(p.Data)
		}
	}
	return func() {
		for p, values := range before {
			copy(p.Data, values)
		}
	}
}
