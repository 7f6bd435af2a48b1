package problem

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
	// Variables become channels, and so do all their axes but those of time and of members.
	// They may be left out if the file has only one.
	Variables []string
	// Options are for every variable. Their Variable is not used.
	Options dataset.Options
	// Units has the true units of variables whose labels are wrong or absent, by their names in the file.
	// A lone one may be under "".
	Units map[string]string
	// Renamed is for a trained model: it has the file's name for each of the model's variables that
	// the file names otherwise.
	Renamed map[string]string
}

func (in Input) given() bool { return in.File != "" || len(in.Variables)+len(in.Renamed) > 0 }

// orIn takes variables without a file to be in another input's.
func (in Input) orIn(other Input) Input {
	if in.File == "" {
		in.File, in.More = other.File, other.More
	}
	return in
}

// A Source is the data of a task. It needs an Input or Samples, and the rest has defaults.
// The tags make its settings the command's flags.
type Source struct {
	Input Input `kong:"-"`
	// Samples are coefficients (samples, channels, LMax, MMax, 2), in place of the Input.
	// Classes are then their labels.
	Samples graph.Array[float32] `kong:"-"`
	Classes []string             `kong:"-"`
	// TargetSamples are the same for the Target, with one for each of the Samples.
	TargetSamples graph.Array[float32] `kong:"-"`

	// Target is the fields to predict. Static are fields that never change, such as the relief. Forcing are fields, or
	// plain series such as CO₂, that a forecast is given for each step. The File of each is the input's by default.
	Target, Static, Forcing Input `kong:"-"`

	// Labels is a file of labels, by default the input's, and LabelVariable their array or column.
	// See [dataset.Fields.Labels].
	Labels        string `placeholder:"FILE" help:"The labels: text, CSV, .npy, NetCDF or IDX."`
	LabelVariable string `name:"label-var" placeholder:"NAME" help:"Their column or variable. The default file is the input."`
	// Unlabelled are the labels that stand for none.
	Unlabelled []string `placeholder:"LABEL" help:"Labels that stand for none, such as n/a. Their samples are left out."`
	// LiteralLabels settles [ErrDoubtfulLabels].
	LiteralLabels bool `help:"Take each label as a class, even one that looks like a slip, a gap or a measurement."`
	// Noise bounds the noise that is added, relative to the fields' deviation from their mean.
	Noise [2]float64 `kong:"-"`

	// History is how many steps of the past a forecast sees: 1 by default.
	History int `placeholder:"N" positive:"" help:"Past steps that a forecast sees. The default is 1."`
	// Unroll is how many steps ahead it is trained on.
	// By default training starts with one, and lengthens its rollouts by itself.
	Unroll int `placeholder:"N" positive:"" help:"Train on rollouts of N steps throughout. By default they start with 1 step, and end with up to 8."`
	// Ensemble makes it learn a distribution.
	Ensemble bool `help:"Learn a distribution of forecasts, on the fair CRPS."`
	// Diagnostics are variables of the input's files that it predicts, and is not given.
	Diagnostics []string `name:"diagnostic-var" placeholder:"NAME" help:"Variables of the input file that a forecast predicts and is not given."`
	// Weights say how much the outputs of those names count in the loss, beside the 1 of the others.
	Weights map[string]float64 `mapsep:"," placeholder:"NAME=WEIGHT,..." help:"How much some variables count in the loss, beside the 1 of the others."`
	// Clock gives models the time of year and of day, as more channels.
	// A forecast then works on anomalies from the climatology.
	Clock bool `help:"Give models the time of year and of day."`

	// BandLimit is what the grid holds by default, up to 32.
	BandLimit int `name:"bandlimit" placeholder:"L" positive:"" help:"Use degrees 0 to L-1. The default is what the grid holds, up to 32, or for the embedded images 16."`
	// Split is "order", which holds out the last examples, "class", which holds out the last of each class, or
	// "random". The default is "class" for classes without a time axis, and otherwise "order".
	Split string `placeholder:"order|class|random" help:"Hold out the last samples, the last of each class, or any. The default is order, or class for classes without a time axis."`
	// SplitAt has the first date of validation and that of the test, such as "2015" and "2018-07".
	SplitAt []string `placeholder:"DATE,DATE" help:"The dates at which validation and the test start. By default each gets 15%."`
	// Held has the numbers of examples for validation and for the test. By default each gets 15%.
	Held [2]int `kong:"-"`
	// OnValidation scores on the validation examples in place of the test's, so that settings can
	// be chosen without those.
	OnValidation bool `name:"validation" help:"Score on the validation samples, to choose settings without the test's."`
	// Memory is the most bytes of samples that are kept in memory: 1 GiB by default. More go to a temporary file.
	Memory int64 `kong:"-"`

	// OnNote, if set, is told what was found.
	OnNote func(string) `kong:"-"`
}

// Limits on the data.
const (
	maxBandLimit = 1024
	maxChannels  = 4096
	maxClasses   = 10000
	// maxSteps bounds History and Unroll.
	maxSteps = 100
)

// These mark an error in opening another file than the input.
var (
	ErrInTarget  = errors.New("the target")
	ErrInLabels  = errors.New("the labels")
	ErrInStatic  = errors.New("the static fields")
	ErrInForcing = errors.New("the forcings")
)

// Options returns the options that the source sets.
func (s Source) Options() (set []Option) {
	if s.Target.given() || s.TargetSamples.Data != nil {
		set = append(set, TargetOption)
	}
	if s.Labels != "" || s.LabelVariable != "" || s.Classes != nil || s.Unlabelled != nil {
		set = append(set, LabelsOption)
	}
	if s.Noise != [2]float64{} {
		set = append(set, NoiseOption)
	}
	if s.History > 1 || s.Unroll > 1 {
		set = append(set, StepsOption)
	}
	if s.Ensemble || s.Forcing.given() || s.Diagnostics != nil {
		set = append(set, ForecastOption)
	}
	return set
}

// Keeping returns the source without any other options than the given ones, so that one source can serve several tasks.
func (s Source) Keeping(options []Option) Source {
	if !slices.Contains(options, TargetOption) {
		s.Target.File, s.Target.Variables, s.TargetSamples = "", nil, graph.Array[float32]{}
	}
	if !slices.Contains(options, LabelsOption) {
		s.Labels = ""
		s.LabelVariable = ""
		s.Classes = nil
		s.Unlabelled = nil
	}
	if !slices.Contains(options, NoiseOption) {
		s.Noise = [2]float64{}
	}
	if !slices.Contains(options, StepsOption) {
		s.History, s.Unroll = 0, 0
	}
	if !slices.Contains(options, ForecastOption) {
		s.Ensemble = false
		s.Forcing.File = ""
		s.Forcing.Variables = nil
		s.Diagnostics = nil
	}
	return s
}

func (s Source) validate() error {
	const mostNoise = 1e6
	switch {
	case (s.Input.File == "") == (s.Samples.Data == nil):
		return errors.New("a task needs an input file, or else samples")
	case s.Noise != [2]float64{} && !(s.Noise[0] > 0 && s.Noise[0] <= s.Noise[1] && s.Noise[1] < mostNoise):
		return fmt.Errorf("noise levels must be positive and in order, got %v", s.Noise)
	case min(s.History, s.Unroll) < 0 || max(s.History, s.Unroll) > maxSteps:
		return fmt.Errorf("the steps of the past and those that are unrolled go from 1 to %d, got %d and %d",
			maxSteps, s.History, s.Unroll)
	case s.BandLimit < 0 || s.BandLimit > maxBandLimit:
		return fmt.Errorf("the band limit must be from 1 to %d, got %d", maxBandLimit, s.BandLimit)
	case s.Memory < 0 || min(s.Held[0], s.Held[1]) < 0 || s.Held[0] > 0 && s.Held[1] == 0:
		return fmt.Errorf("the memory and the held-out examples cannot be negative, and the test needs some: "+
			"got %d and %v", s.Memory, s.Held)
	case s.SplitAt != nil && (len(s.SplitAt) != 2 || s.Held != [2]int{} || s.Split != "" && s.Split != inOrder):
		return errors.New("a split at dates takes two, and holds out the latest samples")
	case s.Samples.Data != nil && (s.Forcing.given() || s.Diagnostics != nil):
		return errors.New("forcings and diagnostics go with an input in files")
	case s.Split != "" && s.Split != inOrder && s.Split != byClass && s.Split != atRandom:
		return fmt.Errorf("the split is order, class or random, got %q", s.Split)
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

	// byPosition says that labels go by position in any case.
	byPosition bool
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
	case d.hasFolderLabels():
		return d.Input.parts[0].fields.FolderLabels()
	}
	var labels, keys []string
	var err error
	first, path := d.Input.parts[0], cmp.Or(d.Source.Labels, d.Source.Input.File)
	if d.byPosition || first.fields == nil {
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
	case d == nil || d.Input == nil || len(d.Input.parts) == 0:
		return nil, errNoData
	case d.Target != nil && slices.Contains(d.Source.Options(), LabelsOption):
		return nil, errors.New("give the classes either as the target or as labels, not as both")
	case d.Target != nil:
		return d.targetAsMasks()
	}
	in := Input{File: d.Source.Labels, Variables: []string{d.Source.LabelVariable}, Options: d.Source.Target.Options}
	d.Target, err = openBeside(d.Input, in.orIn(d.Source.Input).asMasks(), byCoordinates)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInLabels, err)
	}
	return d.Target, nil
}
