package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
)

// A part is one variable of a series.
// The field of a sample and a channel is number samples[sample] + channels[channel].
type part struct {
	Variable
	// The fields are in a file, or else they are coefficients in memory.
	fields   *dataset.Fields
	inMemory graph.Array[float32]
	// constants stand in for both, in a plain series.
	constants []float64

	sampleAxes        []int
	samples, channels []int
	levels            []string
	// relabelled says that the user gave the units.
	relabelled bool
	mover      mover
	movesTo    placement
}

// An arranger tells the samples of variable number i from its channels.
type arranger func(f *dataset.Fields, i int) (*Series, error)

func byCoordinates(f *dataset.Fields, _ int) (*Series, error) {
	if err := f.PadLevels(); err != nil {
		return nil, err
	}
	s := seriesOf(f, sampleAxesOf(f))
	s.byInterval = true
	return s, nil
}

func asTrained(l Layout, origin Origin) arranger {
	return func(f *dataset.Fields, i int) (*Series, error) {
		if err := f.PadLevels(); err != nil {
			return nil, err
		}
		s, err := seriesLike(f, l.Inputs[i], levelsOf(l.InputLevels, i))
		if err == nil {
			s.byInterval = !origin.Earlier
		}
		// Format 1 has no levels. A lone axis of time is still not taken for channels.
		if err != nil && origin.Positions != nil && len(f.Shape()) > 1 {
			if s, positionErr := byPosition(origin.Positions.InputAxes)(f, i); positionErr == nil {
				return s, nil
			}
		}
		return s, err
	}
}

func openSeries(in Input, notef func(string, ...any), arrange arranger) (_ *Series, err error) {
	names := in.Variables
	if len(names) == 0 {
		names = []string{""}
	}
	all, err := dataset.OpenVariables(append([]string{in.File}, in.More...), names, in.Options)
	if err != nil {
		return nil, err
	}
	var s *Series
	for i, f := range all {
		own, err := arrange(f, i)
		if err == nil && s == nil {
			s = own
		} else if err == nil {
			err = s.add(own)
		}
		if err != nil {
			for _, f := range all {
				err = errors.Join(err, f.Close())
			}
			return nil, fmt.Errorf("%s: %w", in.File, err)
		}
	}
	s.path, s.options, s.notef = in.File, in.Options, notef
	if err := s.relabel(in.Units); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func seriesInMemory(source Source) (*Series, error) {
	shape := source.Samples.Shape
	if source.Samples.Validate() != nil || len(shape) != 5 || shape[3] > shape[2] || shape[4] != 2 {
		return nil, fmt.Errorf("need coefficients (samples, channels, LMax, MMax, 2), got %d values of shape %v",
			len(source.Samples.Data), shape)
	}
	p := &part{Variable: Variable{Channels: shape[1]}, inMemory: source.Samples, sampleAxes: []int{0}}
	p.samples, p.channels = offsets(shape[:2], []int{0}), permute.Identity(shape[1])
	return &Series{
		path: "the samples", parts: []*part{p}, notef: source.notef,
		along:    dataset.Axis{Role: dataset.Other, Len: shape[0]},
		placeOf:  permute.Identity(shape[0]),
		memberOf: make([]string, shape[0]),
	}, nil
}

// alongOf returns the axis that samples follow each other on, or −1: that of time, or else the first but for
// members and their levels.
func alongOf(f *dataset.Fields) int {
	axes := f.Axes()
	switch {
	case f.TimeAxis() >= 0 || len(axes) == 0:
		return f.TimeAxis()
	case isChannels(axes[0]):
		return -1
	case axes[0].Role != dataset.Member:
		return 0
	}
	return max(0, slices.IndexFunc(axes, func(a dataset.Axis) bool {
		return a.Role == dataset.Lead || a.Role == dataset.Other
	}))
}

func sampleAxesOf(f *dataset.Fields) (sampleAxes []int) {
	for k, axis := range f.Axes() {
		if k == alongOf(f) || axis.Role == dataset.Member || isLeadOfStarts(f, k, axis) {
			sampleAxes = append(sampleAxes, k)
		}
	}
	return sampleAxes
}

func memberAxesOf(f *dataset.Fields) []int {
	return slices.DeleteFunc(sampleAxesOf(f), func(k int) bool { return f.Axes()[k].Role != dataset.Member })
}

// offsets returns, for each combination of places on some axes, the number of the field that is
// at place 0 on the others.
func offsets(shape, axes []int) []int {
	all := []int{0}
	for _, k := range axes {
		stride := 1
		for _, n := range shape[k+1:] {
			stride *= n
		}
		var longer []int
		for _, offset := range all {
			for place := range shape[k] {
				longer = append(longer, offset+place*stride)
			}
		}
		all = longer
	}
	return all
}

// combinations is like offsets, but gives the coordinates. It leaves out those of the axes that are silent.
func combinations(axes []dataset.Axis, picked []int, silent func(k int) bool) []string {
	all := []string{""}
	for _, k := range picked {
		var longer []string
		for _, label := range all {
			for place := range axes[k].Len {
				if silent(k) {
					longer = append(longer, label)
				} else {
					longer = append(longer, strings.TrimPrefix(label+", "+axes[k].Label(place), ", "))
				}
			}
		}
		all = longer
	}
	return all
}

func (p *part) channelAxes() []int {
	return slices.DeleteFunc(permute.Identity(len(p.fields.Shape())), func(k int) bool {
		return slices.Contains(p.sampleAxes, k)
	})
}

func seriesOf(f *dataset.Fields, sampleAxes []int) *Series {
	axes, shape, along := f.Axes(), f.Shape(), alongOf(f)
	p := &part{fields: f, sampleAxes: sampleAxes, samples: offsets(shape, sampleAxes)}
	p.channels = offsets(shape, p.channelAxes())
	p.Variable, p.levels = Variable{f.Name(), f.Units(), len(p.channels)}, p.findLevels()

	s := &Series{
		parts:   []*part{p},
		along:   dataset.Axis{Role: dataset.Other, Len: 1},
		placeOf: make([]int, len(p.samples)),
	}
	s.memberOf = combinations(axes, sampleAxes, func(k int) bool { return k == along || axes[k].Len == 1 })
	if at := slices.Index(sampleAxes, along); at >= 0 {
		s.along = axes[along]
		inner := len(offsets(shape, sampleAxes[at+1:]))
		for sample := range s.placeOf {
			s.placeOf[sample] = sample / inner % s.along.Len
		}
	} else if valid, dated := f.ValidTimes(); dated && len(valid.Along) == 0 {
		s.along = valid.Axis
	} else if k := slices.IndexFunc(f.Scalars(), func(a dataset.Axis) bool { return a.Role == dataset.Time }); k >= 0 {
		s.along = f.Scalars()[k]
	}
	s.valid = validTimesOf(p, s.along)
	return s
}

// findLevels returns each channel's coordinates, such as "500", or nil unless the file has them all.
func (p *part) findLevels() []string {
	axes := p.fields.Axes()
	if len(p.channels) == 1 {
		if levels := levelsIn(p.fields); len(levels) == 1 {
			return levels
		}
		return nil
	}
	if slices.ContainsFunc(p.channelAxes(), func(k int) bool { return axes[k].Len > 1 && !hasCoordinates(axes[k]) }) {
		return nil
	}
	// A file may as well have an axis of one value as a scalar.
	return combinations(axes, p.channelAxes(), func(k int) bool { return axes[k].Len == 1 })
}

// levelsIn returns the coordinates of the fields' vertical axis, even if it has only one.
func levelsIn(f *dataset.Fields) []string {
	for _, a := range slices.Concat(f.Axes(), f.Scalars()) {
		if a.Role == dataset.Level && hasCoordinates(a) {
			return labelsOf(a)
		}
	}
	return nil
}

// seriesLike tells samples from channels by the channels that a model was trained on, and puts those in its order.
func seriesLike(f *dataset.Fields, trained Variable, levels []string) (*Series, error) {
	listed := func(levels []string) string { return fmt.Sprintf("%.200s", strings.Join(levels, "; ")) }
	if trained.Channels == 1 && !slices.ContainsFunc(f.Axes(), isChannels) {
		if own := levelsIn(f); own != nil && levels != nil && !slices.Equal(own, levels) &&
			!slices.Equal(inWholeHectopascals(f, own), levels) {
			return nil, fmt.Errorf("%q is at %s, and the model was trained on %s",
				f.Name(), listed(own), listed(levels))
		}
		return seriesOf(f, permute.Identity(len(f.Shape()))), nil
	}
	s := seriesOf(f, sampleAxesOf(f))
	found := s.parts[0].Channels
	if found != trained.Channels {
		var err error
		s, err = withLeadsAsChannels(f)
		if err != nil {
			return nil, err
		}
	}
	if timed := f.TimeAxis(); s.parts[0].Channels != trained.Channels && (timed < 0 || f.Shape()[timed] == 1) &&
		!slices.ContainsFunc(f.Axes(), isChannels) {
		s = seriesOf(f, memberAxesOf(f))
	}
	if p := s.parts[0]; levels != nil && slices.Equal(inWholeHectopascals(f, p.levels), levels) {
		p.levels = levels
	}
	switch p := s.parts[0]; {
	case p.Channels != trained.Channels && found == 1:
		return nil, fmt.Errorf("%q has no levels or other channels, and the model was trained on %s",
			f.Name(), cmp.Or(listed(levels), strconv.Itoa(trained.Channels)))
	case p.Channels != trained.Channels && (levels == nil || p.levels == nil):
		return nil, fmt.Errorf("%q has %d fields in each sample, and the model was trained on %d",
			f.Name(), found, trained.Channels)
	case levels != nil && p.levels != nil && !p.reorder(levels):
		return nil, fmt.Errorf("%q is at %s, and the model was trained on %s",
			f.Name(), listed(p.levels), listed(levels))
	}
	return s, nil
}

// reorder puts the channels in the order of some levels, and reports whether those are the ones that it has.
func (p *part) reorder(levels []string) bool {
	if slices.Equal(p.levels, levels) {
		return true
	}
	channels := make([]int, len(levels))
	for i, level := range levels {
		place := slices.Index(p.levels, level)
		if place < 0 || len(p.levels) != len(levels) {
			return false
		}
		channels[i] = p.channels[place]
	}
	p.channels, p.levels = channels, levels
	return true
}

// add takes in the variable of another series, which must have the same samples.
func (s *Series) add(other *Series) error {
	first, p := s.parts[0], other.parts[0]
	if slices.ContainsFunc(s.parts, func(earlier *part) bool { return earlier.Name == p.Name }) {
		return fmt.Errorf("%q is asked for twice", p.Name)
	}
	if other.Len() != s.Len() {
		return fmt.Errorf("%q has %d samples, but %q has %d: select those that both have, of %v and %v",
			p.Name, other.Len(), first.Name, s.Len(), other.along, s.along)
	}
	matches, err := s.match(other)
	if err != nil || slices.Contains(matches, -1) {
		return errors.Join(fmt.Errorf("%q and %q are not at the same times or members", p.Name, first.Name), err)
	}
	for sample, match := range matches {
		matches[sample] = p.samples[match]
	}
	p.samples, s.parts = matches, append(s.parts, p)
	return nil
}

// bands returns the largest band limit that all variables hold, and their usual one.
func (s *Series) bands() (most, usual int) {
	most, usual = maxBandLimit, maxBandLimit
	for _, p := range s.parts {
		if p.fields != nil {
			most = min(most, p.fields.Grid().MaxBand().MMax)
			usual = min(usual, p.fields.UsualBand().MMax)
		}
	}
	return most, usual
}
