// Package job goes from a file of global fields to a trained model, a report and
// predictions. It is what sphaera train and sphaera predict run. docs/training.md
// describes the tasks, and docs/checkpoints.md the folder that a job keeps.
package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// A Task is what a model learns.
type Task string

const (
	// Denoise removes white noise of unknown strength, which training adds to the fields.
	Denoise Task = "denoise"
	// Forecast predicts the next field in time.
	Forecast Task = "forecast"
	// Regress predicts other fields, sample by sample.
	Regress Task = "regress"
	// Classify predicts a label.
	Classify Task = "classify"
)

// An Input is fields in a file.
type Input struct {
	File string
	// More are the other files of a series, as for [dataset.OpenSeries].
	More []string
	// Variables become channels, and so do all their axes but that of time. They may be left out if the file has only one.
	Variables []string
	// Options are for every variable. Their Variable is not used.
	Options dataset.Options
}

// Settings describe a job. Input, Task and Folder are needed, and the rest has defaults.
type Settings struct {
	Input Input
	Task  Task
	// Target is what Regress predicts. Its File is the input's by default.
	Target Input
	// Labels is the file of Classify's labels, and LabelVariable their array or column. See [dataset.ReadLabels].
	Labels, LabelVariable string
	// Noise bounds Denoise's noise, relative to the fields' deviation from their mean: 0.1 and 3 by default.
	Noise [2]float64

	// Model is smha-equivariant (the default), smha, mha or static, or for Classify quaternion-transport or quaternion-consume.
	Model string
	// BandLimit is what the grid holds by default, up to 32.
	BandLimit           int
	Width, Depth, Heads int
	// Vectors gives a spherical model's blocks a layer of tangent vector fields. It is slower, and better on images.
	Vectors bool
	// Dtype is float32 (the default) or float64.
	Dtype string

	Epochs, BatchSize int
	// Patience is the number of epochs without a better validation score after which training stops.
	Patience int
	// Rate is the peak of the schedule.
	Rate float64
	Seed uint64
	// Split is "order", which holds out the last samples, or "random". The default is
	// "order", except for Classify on a file that has no time axis.
	Split string
	// Memory is the most bytes of coefficients that are kept: 1 GiB by default. Larger data streams from the file.
	Memory int64

	// Folder gets the model, the checkpoint, the metrics and the report.
	Folder string
	// A folder that holds a run is refused, unless Resume goes on with that run or Overwrite replaces it.
	Resume, Overwrite bool
	// Extend is Resume for more Epochs than the run had, whether it is complete or not.
	Extend bool
	// CheckpointEvery is the longest time between checkpoints: a minute by default.
	CheckpointEvery time.Duration

	// Group, if set, shares the work among processes, which must all read the files. Only rank 0 uses the Folder.
	Group train.Group

	// OnNote, OnStep and OnEpoch, if set, are told what happens, on every rank.
	OnNote  func(string)
	OnStep  func(train.Progress)
	OnEpoch func(Epoch)
}

// The limits of a job.
const (
	MaxBandLimit = 1024
	MaxWidth     = 4096
	MaxDepth     = 100
	MaxChannels  = 4096
	MaxClasses   = 10000
)

func (s Settings) notef(format string, args ...any) {
	if s.OnNote != nil {
		s.OnNote(fmt.Sprintf(format, args...))
	}
}

func (s Settings) validate() error {
	hasTarget := s.Target.File != "" || len(s.Target.Variables) > 0
	switch {
	case s.Input.File == "" || s.Folder == "":
		return errors.New("a job needs an input file and a folder")
	case (s.Resume || s.Extend) && s.Overwrite:
		return errors.New("a run can be resumed or overwritten, but not both")
	case hasTarget != (s.Task == Regress):
		return errors.New("the task regress, and only that, takes a target file or target variables")
	case (s.Labels != "" || s.LabelVariable != "") != (s.Task == Classify):
		return errors.New("the task classify, and only that, takes labels")
	case s.Noise != [2]float64{} && (s.Task != Denoise || !(s.Noise[0] > 0 && s.Noise[0] <= s.Noise[1] && s.Noise[1] < 1e6)):
		return fmt.Errorf("only the task denoise takes noise levels, which must be positive and in order, got %v", s.Noise)
	case min(s.BandLimit, s.Epochs, s.BatchSize, s.Patience) < 0 || s.Memory < 0 || s.CheckpointEvery < 0:
		return errors.New("the band limit, epochs, batch size, patience, memory and time between checkpoints cannot be negative")
	case !(s.Rate >= 0) || math.IsInf(s.Rate, 0):
		return fmt.Errorf("the rate must be positive and finite, got %v", s.Rate)
	case !slices.Contains([]string{"", "order", "random"}, s.Split) || s.Split == "random" && s.Task == Forecast:
		return fmt.Errorf("the split is order or random, and a forecast's is always order, got %q", s.Split)
	}
	c := s.config()
	c.BandLimit = cmp.Or(s.BandLimit, 1)
	return c.validateModel()
}

// config has all but what depends on the data.
func (s Settings) config() Config {
	c := Config{Task: s.Task, Model: cmp.Or(s.Model, zoo.SMHAEquivariant), Dtype: cmp.Or(s.Dtype, "float32"), Heads: cmp.Or(s.Heads, 4), Vectors: s.Vectors}
	width, depth := 16, 2
	switch {
	case c.isStacks():
		c.Dtype = "float64"
	case c.Model == zoo.MHA:
		width = 64
	case c.Task == Classify:
		width, depth = 32, 3
	}
	c.Width, c.Depth = cmp.Or(s.Width, (width+max(c.Heads, 1)-1)/max(c.Heads, 1)*c.Heads), cmp.Or(s.Depth, depth)
	return c
}

// training fills in the length and the rate of a run over that many samples.
func (s Settings) training(samples int) (settings train.Settings, patience int) {
	const leastEpochs, mostEpochs, warmUp = 5, 500, 20
	steps, rate := 600, 0.005
	if s.Task == Denoise {
		steps, rate = 1500, 0.01 // fresh noise on every step keeps it from overfitting
	}
	// Adam divides by this where a gradient is only rounding, as a bias before a norm has. The usual 1e-8 lets such weights drift.
	const epsilon = 1e-6
	size := min(cmp.Or(s.BatchSize, 32), samples)
	perEpoch := (samples + size - 1) / size
	settings = train.Settings{
		Epochs: cmp.Or(s.Epochs, min(max(steps/perEpoch, leastEpochs), mostEpochs)), BatchSize: size, Seed: s.Seed,
		Optimizer: train.AdamW{WeightDecay: 0.01, Epsilon: epsilon}, Rate: train.Cosine(cmp.Or(s.Rate, rate)).WarmUp(warmUp), ClipNorm: 1,
	}
	return settings, cmp.Or(s.Patience, max(leastEpochs, settings.Epochs/3))
}
