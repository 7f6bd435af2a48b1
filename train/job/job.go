package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// Training says how a model is trained. The tags make its settings the command's flags.
type Training struct {
	// BatchSize and Rate, the peak of the schedule, are by default the family's own, or else the task's.
	BatchSize int     `name:"batch" placeholder:"N" positive:"" help:"Samples in a step. The default is the family's own, or else 32, and fewer for a forecast's rollouts."`
	Rate      float64 `placeholder:"R" positive:"" help:"The peak learning rate. The default is the family's own, or else the task's."`
	// Optimizer is "adamw" or "muon". The default is AdamW, unless the family has a rate for Muon on the task.
	Optimizer string `placeholder:"adamw|muon" help:"The default is muon where a family validates better with it, and otherwise adamw."`
	// Seed sets the starting weights, the batches and the noise.
	Seed uint64 `default:"1" help:"Seed of the weights, batches, noise and rotations."`
}

// Settings describe a job. An Input, a task and a Folder are needed, and the rest has defaults.
type Settings struct {
	// Task and Model name one of [task.All] and one of [models.All]. OwnTask and OwnFamily stand in their places.
	Task      string
	OwnTask   task.Task
	Model     string
	OwnFamily models.Family
	// From, if set, is the folder of a trained run to start from.
	// The job takes its family, its sizes and its normalisation.
	From string

	task.Source
	models.Options
	Training

	Epochs int
	// TimeLimit, if set, takes the place of Epochs: training goes on for that long, and its rate follows the clock.
	// Such a run cannot be repeated to the bit.
	TimeLimit time.Duration
	// Patience is the number of epochs without a better validation score after which training stops.
	Patience int

	// Folder gets the model, the checkpoint, the metrics, the report and its page.
	Folder string
	// A folder that holds a run is refused, unless Resume goes on with that run or Overwrite replaces it.
	Resume, Overwrite bool
	// Extend is Resume for more Epochs than the run had, whether it is complete or not.
	Extend bool
	// CheckpointEvery is the longest time between checkpoints: a minute by default.
	CheckpointEvery time.Duration
	// Command, if set, is the one that repeats the job, for its page.
	Command string

	// Group, if set, shares the work among processes, which must all read the files. Only rank 0 uses the Folder.
	Group train.Group

	// OnStep and OnEpoch, if set, are told what happens, on every rank, as the source's OnNote is.
	OnStep  func(train.Progress)
	OnEpoch func(Epoch)
}

func (s Settings) notef(format string, args ...any) {
	if s.OnNote != nil {
		s.OnNote(fmt.Sprintf(format, args...))
	}
}

func (s Settings) inputFiles() []string {
	files := []string{s.Input.File, s.Target.File, s.Static.File, s.Forcing.File, s.Labels}
	if s.From != "" {
		files = append(files, modelPath(s.From))
	}
	return slices.Concat(files, s.Input.More, s.Target.More, s.Static.More, s.Forcing.More)
}

func (s Settings) validate() error {
	switch {
	case s.Resume && s.Overwrite:
		return errors.New("a run can be resumed or overwritten, but not both")
	case min(s.Epochs, s.BatchSize, s.Patience) < 0 || s.CheckpointEvery < 0:
		return errors.New("the epochs, batch size, patience and time between checkpoints cannot be negative")
	case s.TimeLimit < 0 || s.TimeLimit > 0 && (s.Epochs > 0 || s.Extend || s.Group != nil && s.Group.Size() > 1):
		return errors.New("a time limit must be positive, and goes with neither epochs, nor an extension, " +
			"nor several ranks")
	case !(s.Rate >= 0) || math.IsInf(s.Rate, 0):
		return fmt.Errorf("the rate must be positive and finite, got %v", s.Rate)
	case s.Optimizer != "" && s.Optimizer != adamW && s.Optimizer != muon:
		return fmt.Errorf("the optimiser is %s or %s, not %q", adamW, muon, s.Optimizer)
	case s.BFloat16 && s.Dtype == "float64":
		return errors.New("bfloat16 products go with float32, not float64")
	case s.Recompute && s.Unroll == 1:
		return errors.New("recomputation saves the memory of unrolled steps, so it needs two or more of those")
	case s.Task != "" && s.OwnTask != nil || s.Model != "" && s.OwnFamily != nil:
		return errors.New("a job has one task and one model: name it, or give your own, but not both")
	}
	_, err := s.family(task.About{})
	return err
}

func (s Settings) task() (task.Task, error) {
	if s.OwnTask != nil {
		return s.OwnTask, nil
	}
	return task.Named(s.Task)
}

func (s Settings) family(usual task.About) (models.Family, error) {
	if s.OwnFamily != nil {
		return s.OwnFamily, nil
	}
	if name := cmp.Or(s.Model, usual.Model); name != "" {
		return models.Named(name)
	}
	return models.Default(), nil
}
