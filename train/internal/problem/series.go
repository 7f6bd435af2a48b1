package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/permute"
)

// A Series is the samples of some variables. A sample is all their fields at one time, in one member of an ensemble.
// Samples are numbered in the order of the first variable's file.
type Series struct {
	path string
	// options are those that opened it, with whatever a model supplied.
	options dataset.Options
	parts   []*part
	// along is the axis that the samples follow each other on.
	// placeOf has each sample's place on it, and memberOf its other coordinates.
	along    dataset.Axis
	placeOf  []int
	memberOf []string
	// valid is set if the samples are valid for other times than those of the axis.
	valid *times
	// byInterval dates a long mean by its bounds. A run of an earlier format goes by the stamps, as it was trained.
	byInterval bool
	notef      func(format string, args ...any)

	// These are set when it is read.
	store   *store
	digests []uint64
	masked  bool
	// lastRead is how.
	lastRead reading
}

// Len returns the number of samples.
func (s *Series) Len() int {
	if s == nil {
		return 0
	}
	return len(s.placeOf)
}

// Variables returns the variables that each sample holds.
func (s *Series) Variables() (variables []Variable) {
	for i := 0; s != nil && i < len(s.parts); i++ {
		variables = append(variables, s.parts[i].Variable)
	}
	return variables
}

// Date returns the date that a sample is valid for, and reports whether it has one.
func (s *Series) Date(sample int) (dataset.Date, bool) {
	if sample < 0 || sample >= s.Len() || s.times().Dates == nil {
		return dataset.Date{}, false
	}
	t := s.times()
	stamp := t.Dates[t.placeOf[sample]]
	if !s.byInterval {
		return stamp, true
	}
	// A mean over March that is stamped on 1 April has the season of March. Shorter means keep their time of day.
	const nearlyHalfAMonth = 13 * 86400
	middle := t.Middle(t.placeOf[sample])
	if middle.Month != stamp.Month && calendar.Calendar(t.Calendar).Between(middle, stamp) >= nearlyHalfAMonth {
		return middle, true
	}
	return stamp, true
}

// IsTimed reports whether the samples lie along an axis of time.
func (s *Series) IsTimed() bool { return s != nil && s.along.Role == dataset.Time }

func (s *Series) followsTime() bool { return s.IsTimed() || s.along.Role == dataset.Lead }

// InOrder returns the samples from the earliest to the latest, or as they are if they have no times.
func (s *Series) InOrder() (samples []int) {
	if s.Len() == 0 {
		return nil
	}
	places := permute.Identity(s.along.Len)
	if s.followsTime() {
		places = s.along.InOrder()
	}
	atPlace := make([][]int, s.along.Len)
	for sample, place := range s.placeOf {
		atPlace[place] = append(atPlace[place], sample)
	}
	for _, place := range places {
		samples = append(samples, atPlace[place]...)
	}
	return samples
}

// byMember returns, for each member, its sample at each place along the axis.
func (s *Series) byMember() (members [][]int) {
	numbers := map[string]int{}
	for sample, member := range s.memberOf {
		if _, known := numbers[member]; !known {
			numbers[member] = len(members)
			members = append(members, make([]int, s.along.Len))
		}
		members[numbers[member]][s.placeOf[sample]] = sample
	}
	return members
}

// Sequences returns the runs of samples that follow each other at the usual step, within one member and with
// no gap. It is an error if a time is repeated, or if the samples lie along levels.
func (s *Series) Sequences() (sequences [][]int, step dataset.Step, err error) {
	if s.Len() == 0 {
		return nil, step, errNoData
	}
	if s.along.Role == dataset.Level || s.along.Role == dataset.Member {
		return nil, step, fmt.Errorf("%s has no axis of time, but only %v", s.path, s.along)
	}
	if s.valid != nil && !s.IsTimed() {
		return nil, step, fmt.Errorf("%s: %w", s.path, errListed)
	}
	runs, step, err := s.along.Runs()
	if err != nil {
		return nil, step, fmt.Errorf("%s: %w", s.path, err)
	}
	members := s.byMember()
	for _, samples := range members {
		for _, run := range runs {
			sequence := make([]int, len(run))
			for i, place := range run {
				sequence[i] = samples[place]
			}
			sequences = append(sequences, sequence)
		}
	}
	if len(members) > 1 {
		s.notef("There are %d series along %s, one for each member.",
			len(members), cmp.Or(s.along.Name, "the first axis"))
	}
	if len(runs) > 1 {
		s.notef("Left out %d pairs of times that span a gap, or another step than the usual one of %v.",
			len(runs)-1, step)
	}
	return sequences, step, nil
}

// With returns an example for each sample that has a target at the same time or key, in the same member.
// A target without members serves them all, and a single field serves every sample.
// Series without coordinates in common go by position, and must be equally long.
func (s *Series) With(target *Series) (examples []Example, err error) {
	if s.Len() == 0 || target.Len() == 0 {
		return nil, errNoData
	}
	for _, series := range []*Series{s, target} {
		if _, _, err := series.along.Runs(); err != nil && series.IsTimed() && s.sharesKeysWith(target) {
			return nil, fmt.Errorf("%s: %w", series.path, err)
		}
	}
	matches, err := s.match(target)
	if err != nil {
		return nil, fmt.Errorf("the input and the target do not match: %w", err)
	}
	for sample, match := range matches {
		if match >= 0 {
			examples = append(examples, Example{Inputs: []int{sample}, Targets: []int{match}})
		}
	}
	switch {
	case examples == nil:
		return nil, fmt.Errorf("the input has %v, and the target has %v, with no sample in common",
			s.times().Axis, target.times().Axis)
	case len(examples) < s.Len() && !s.followsTime() && s.valid == nil:
		lone := slices.Index(matches, -1)
		return nil, fmt.Errorf("the target has nothing for %s %s", s.along.Name, s.along.Label(s.placeOf[lone]))
	case len(examples) < max(s.Len(), target.Len()):
		s.notef("The input and the target share %d samples, of their %d and %d.", len(examples), s.Len(), target.Len())
	case !s.sharesKeysWith(target) && target.Len() > 1:
		s.notef("The targets go with the samples by position, since they have no coordinates in common.")
	}
	return examples, nil
}

func labelsOf(a dataset.Axis) []string {
	labels := make([]string, a.Len)
	for i := range labels {
		labels[i] = a.Label(i)
	}
	return labels
}

func (s *Series) levels() (levels [][]string) {
	for _, p := range s.parts {
		levels = append(levels, p.levels)
	}
	if !slices.ContainsFunc(levels, func(own []string) bool { return own != nil }) {
		return nil
	}
	return levels
}

func (s *Series) close() (err error) {
	for i := 0; s != nil && i < len(s.parts); i++ {
		err = errors.Join(err, s.parts[i].fields.Close())
	}
	if s != nil {
		err = errors.Join(err, s.store.close())
	}
	return err
}
