package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
)

// An Input is fields in a file.
type Input struct {
	File string
	// More are the other files of a series, as for [dataset.OpenSeries].
	More []string
	// Variables become channels, and so do all their axes but those of time and of members. They may be left out if the file has only one.
	Variables []string
	// Options are for every variable. Their Variable is not used.
	Options dataset.Options
}

func (in Input) given() bool { return in.File != "" || len(in.Variables) > 0 }

// orIn takes variables without a file to be in another input's.
func (in Input) orIn(other Input) Input {
	if in.File == "" {
		in.File, in.More = other.File, other.More
	}
	return in
}

// A Source is the data of a task. It needs an Input or Samples, and the rest has defaults.
type Source struct {
	Input Input
	// Samples are coefficients (samples, channels, LMax, MMax, 2), in place of the Input. Classes are then their labels.
	Samples graph.Array[float32]
	Classes []string

	// Target is the fields to predict, and Static fields that never change, such as the relief, which models get as more channels.
	// The File of either is the input's by default.
	Target, Static Input
	// Labels is a file of labels, by default the input's, and LabelVariable their array or column. See [dataset.Fields.Labels].
	Labels, LabelVariable string
	// Noise bounds the noise that is added, relative to the fields' deviation from their mean.
	Noise [2]float64
	// A forecast sees History steps of the past, and is trained on Unroll steps ahead. Both are 1 by default.
	History, Unroll int
	// Clock gives models the time of year and of day, as four more channels.
	Clock bool

	// BandLimit is what the grid holds by default, up to 32.
	BandLimit int
	// Split is "order", which holds out the latest examples, or "random". The task chooses the default.
	Split string
	// Held has the numbers of examples for validation and for the test. By default each gets 15%.
	Held [2]int
	// OnValidation scores on the validation examples in place of the test's, so that settings can be chosen without those.
	OnValidation bool
	// Memory is the most bytes of samples that are kept in memory: 1 GiB by default. More go to a temporary file.
	Memory int64
	// Format1, if set, is the layout of a run of that format which is being resumed. It ignored all coordinates, and so does this.
	Format1 *Layout

	// OnNote, if set, is told what was found and what is doubtful.
	OnNote func(string)
}

// Limits on the data.
const (
	MaxBandLimit = 1024
	MaxChannels  = 4096
	MaxClasses   = 10000
	// MaxSteps bounds History and Unroll.
	MaxSteps = 100
)

// These mark an error in opening another file than the input.
var (
	ErrInTarget = errors.New("the target")
	ErrInLabels = errors.New("the labels")
	ErrInStatic = errors.New("the static fields")
)

// Options returns the options that the source sets.
func (s Source) Options() (set []Option) {
	if s.Target.given() {
		set = append(set, TargetOption)
	}
	if s.Labels != "" || s.LabelVariable != "" || s.Classes != nil {
		set = append(set, LabelsOption)
	}
	if s.Noise != [2]float64{} {
		set = append(set, NoiseOption)
	}
	if s.History > 1 || s.Unroll > 1 {
		set = append(set, StepsOption)
	}
	return set
}

// Keeping returns the source without any other options than the given ones, so that one source can serve several tasks.
func (s Source) Keeping(options []Option) Source {
	if !slices.Contains(options, TargetOption) {
		s.Target.File, s.Target.Variables = "", nil
	}
	if !slices.Contains(options, LabelsOption) {
		s.Labels, s.LabelVariable, s.Classes = "", "", nil
	}
	if !slices.Contains(options, NoiseOption) {
		s.Noise = [2]float64{}
	}
	if !slices.Contains(options, StepsOption) {
		s.History, s.Unroll = 0, 0
	}
	return s
}

func (s Source) validate() error {
	switch {
	case (s.Input.File == "") == (s.Samples.Data == nil):
		return errors.New("a task needs an input file, or else samples")
	case s.Noise != [2]float64{} && !(s.Noise[0] > 0 && s.Noise[0] <= s.Noise[1] && s.Noise[1] < 1e6):
		return fmt.Errorf("noise levels must be positive and in order, got %v", s.Noise)
	case min(s.History, s.Unroll) < 0 || max(s.History, s.Unroll) > MaxSteps:
		return fmt.Errorf("the steps of the past and those that are unrolled go from 1 to %d, got %d and %d", MaxSteps, s.History, s.Unroll)
	case s.BandLimit < 0 || s.BandLimit > MaxBandLimit:
		return fmt.Errorf("the band limit must be from 1 to %d, got %d", MaxBandLimit, s.BandLimit)
	case s.Memory < 0 || min(s.Held[0], s.Held[1]) < 0 || s.Held[0] > 0 && s.Held[1] == 0:
		return fmt.Errorf("the memory and the held-out examples cannot be negative, and the test needs some: got %d and %v", s.Memory, s.Held)
	case s.Split != "" && s.Split != inOrder && s.Split != atRandom:
		return fmt.Errorf("the split is order or random, got %q", s.Split)
	}
	return nil
}

func (s Source) memory() int64 { return cmp.Or(s.Memory, 1<<30) }

func (s Source) notef(format string, args ...any) {
	if s.OnNote != nil {
		s.OnNote(fmt.Sprintf(format, args...))
	}
}

// Data is a [Source] whose files are open.
type Data struct {
	// Target is nil unless the source has one.
	Input, Target *Series
	Source        Source
}

// Notef tells the user something.
func (d *Data) Notef(format string, args ...any) {
	if d != nil {
		d.Source.notef(format, args...)
	}
}

var errNoData = errors.New("task: Data must come from Open")

// Labels returns the label of each sample of the input.
func (d *Data) Labels() ([]string, error) {
	switch {
	case d == nil || d.Input.Len() == 0:
		return nil, errNoData
	case d.Source.Classes != nil && len(d.Source.Classes) != d.Input.Len():
		return nil, fmt.Errorf("there are %d labels for %d samples", len(d.Source.Classes), d.Input.Len())
	case d.Source.Classes != nil:
		return d.Source.Classes, nil
	}
	var labels, keys []string
	var err error
	if first, path := d.Input.parts[0], cmp.Or(d.Source.Labels, d.Source.Input.File); d.Source.Format1 != nil || first.fields == nil {
		labels, err = dataset.ReadLabels(path, d.Source.LabelVariable, d.Input.Len())
	} else {
		labels, keys, err = first.fields.Labels(path, d.Source.LabelVariable, first.sampleAxes...)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrInLabels, err)
	case keys != nil:
		d.Notef("The labels are joined to the samples on %s.", strings.Join(keys, " and "))
	default:
		d.Notef("The labels go with the samples by position, since they have no key in common.")
	}
	return labels, nil
}

// LabelFields returns the target, or else opens the labels as fields and makes them the target.
func (d *Data) LabelFields() (_ *Series, err error) {
	switch {
	case d == nil:
		return nil, errNoData
	case d.Target != nil && slices.Contains(d.Source.Options(), LabelsOption):
		return nil, errors.New("give the classes either as the target or as labels, not as both")
	case d.Target != nil:
		return d.Target, nil
	}
	in := Input{File: d.Source.Labels, Variables: []string{d.Source.LabelVariable}, Options: d.Source.Target.Options}
	if d.Target, err = openSeries(in.orIn(d.Source.Input), d.Source.notef, byCoordinates); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInLabels, err)
	}
	return d.Target, nil
}
