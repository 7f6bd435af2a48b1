package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sphaera/sphaera/internal/ir"
)

// A Profile lists where the time of a run goes, longest first. It prints as two tables: by scope, and by op.
type Profile []Timing

// A Timing is the time that one kind of op takes in one scope, in one run.
// A backward op's name starts with ∂.
// Ops that are fused have one Timing, which lists them, in the scope that holds them all.
type Timing struct {
	Scope, Op string
	Time      time.Duration
}

// Profile runs the step on the inputs once to warm up, and then the given number of times, and returns the mean times.
// It leaves the parameters as they were.
func (s *Step[T]) Profile(runs int, inputs ...Array[T]) (Profile, error) {
	const mostRuns = 1 << 16
	if runs < 1 || runs > mostRuns {
		return nil, fmt.Errorf("graph: a profile takes 1 to %d runs, got %d", mostRuns, runs)
	}
	if err := s.prepare(inputs); err != nil {
		return nil, err
	}
	m, err := s.onCPU()
	if err != nil {
		return nil, err
	}
	defer s.holdState()()
	times := map[Timing]time.Duration{}
	err = m.Run()
	for run := 0; run < runs && err == nil; run++ {
		err = m.Timed(func(nodes []*ir.Value, took time.Duration) { times[timingOf(nodes)] += took })
	}
	if _, err := s.finish(err); err != nil {
		return nil, err
	}
	for key := range times {
		times[key] /= time.Duration(runs)
	}
	return sortedTimings(times), nil
}

func timingOf(nodes []*ir.Value) Timing {
	var names []string
	scope := nodes[0].Scope
	for _, op := range nodes {
		if !slices.Contains(names, op.Name) {
			names = append(names, op.Name)
		}
		for !within(op.Scope, scope) {
			scope = scope[:max(strings.LastIndexByte(scope, '.'), 0)]
		}
	}
	return Timing{Scope: scope, Op: strings.Join(names, "+")}
}

func sortedTimings(times map[Timing]time.Duration) Profile {
	profile := slices.Collect(maps.Keys(times))
	for i := range profile {
		profile[i].Time = times[profile[i]]
	}
	slices.SortFunc(profile, func(a, b Timing) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), strings.Compare(a.Scope, b.Scope), strings.Compare(a.Op, b.Op))
	})
	return profile
}

func (p Profile) String() string {
	var total time.Duration
	byScope, byOp := map[Timing]time.Duration{}, map[Timing]time.Duration{}
	for _, t := range p {
		total += t.Time
		byScope[Timing{Scope: scopeLabel(t.Scope)}] += t.Time
		byOp[Timing{Op: t.Op}] += t.Time
	}
	table := func(heading string, times map[Timing]time.Duration) string {
		rows := []string{"ms\tshare\t" + heading}
		for _, t := range sortedTimings(times) {
			percent := 100 * float64(t.Time) / float64(max(total, 1))
			rows = append(rows, fmt.Sprintf("%.3f\t%.1f%%\t%s", 1e3*t.Time.Seconds(), percent, t.Scope+t.Op))
		}
		return aligned(rows)
	}
	return fmt.Sprintf("%s\n%s\n%.3f ms in all\n", table("scope", byScope), table("op", byOp), 1e3*total.Seconds())
}
