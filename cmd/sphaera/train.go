package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/mpi"
)

type trainCommand struct {
	Files   fileArguments `embed:""`
	Var     []string      `placeholder:"NAME" help:"The variables, which become channels. Their time axis, or else their first, counts the samples."`
	Reading readingFlags  `embed:""`
	Task    string        `required:"" enum:"denoise,forecast,regress,classify" placeholder:"TASK" help:"One of: ${enum}."`
	Out     string        `required:"" placeholder:"DIR" help:"The folder for the model, its checkpoint, its metrics and its report."`

	Target       string    `group:"The tasks' data" placeholder:"FILE" help:"The fields that regress predicts. The default is the input file."`
	TargetVar    []string  `group:"The tasks' data" placeholder:"NAME" help:"Their variables."`
	TargetSelect []string  `group:"The tasks' data" sep:"none" placeholder:"AXIS=VALUES" help:"Their selection, if it is not that of --select."`
	Labels       string    `group:"The tasks' data" placeholder:"FILE" help:"The labels that classify predicts: text, CSV, .npy, NetCDF or IDX."`
	LabelVar     string    `group:"The tasks' data" placeholder:"NAME" help:"Their column or variable. The default file is the input."`
	Noise        []float64 `group:"The tasks' data" placeholder:"LEAST,MOST" help:"The noise that denoise learns, relative to the fields' variability. The default is 0.1,3."`
	Split        string    `group:"The tasks' data" placeholder:"order|random" help:"How samples are held out. The default is order, or random for classes without a time axis."`
	Memory       int64     `group:"The tasks' data" default:"1024" placeholder:"MIB" help:"Data with more coefficients than this streams from the file."`

	Model     string `group:"The model" placeholder:"NAME" help:"smha-equivariant (the default), smha, mha or static. For classify, also quaternion-transport and quaternion-consume."`
	BandLimit int    `name:"bandlimit" group:"The model" placeholder:"L" positive:"" help:"Use degrees 0 to L-1. The default is what the grid holds, up to 32."`
	Width     int    `group:"The model" placeholder:"N" positive:"" help:"Channels. The default is 16, or 32 for classify, or 64 for mha."`
	Depth     int    `group:"The model" placeholder:"N" positive:"" help:"Blocks. The default is 2, or 3 for the spherical classifiers."`
	Heads     int    `group:"The model" placeholder:"N" positive:"" help:"Attention heads. The default is 4."`
	Vectors   bool   `group:"The model" help:"Give each spherical block a layer of tangent vector fields: slower, and better on images."`
	Dtype     string `group:"The model" default:"float32" enum:"float32,float64" help:"One of: ${enum}."`

	Epochs          int           `group:"The run" placeholder:"N" positive:"" help:"The default gives about 600 steps, or 1500 for denoise, in 5 to 500 epochs."`
	Batch           int           `group:"The run" placeholder:"N" positive:"" help:"Samples in a step. The default is 32."`
	Rate            float64       `group:"The run" placeholder:"R" positive:"" help:"The peak learning rate. The default is 0.005, or 0.01 for denoise."`
	Patience        int           `group:"The run" placeholder:"N" positive:"" help:"Stop after N epochs without a better validation score. The default is a third of the epochs, and at least 5."`
	Seed            uint64        `group:"The run" default:"1" help:"Seed of the weights, batches and noise."`
	Resume          bool          `group:"The run" help:"Go on from the folder's checkpoint. It starts afresh if there is none, and does nothing if the run is complete."`
	Extend          bool          `group:"The run" help:"Go on from the folder's checkpoint for more --epochs than the run had, even if it is complete."`
	Overwrite       bool          `group:"The run" help:"Replace the run in the folder."`
	CheckpointEvery time.Duration `group:"The run" default:"1m" positive:"" help:"The longest time between checkpoints."`
	JSON            bool          `group:"The run" help:"Print JSON in place of the table."`
}

func (cmd trainCommand) settings() (job.Settings, error) {
	options, err := cmd.Reading.options()
	s := job.Settings{
		Input: job.Input{File: cmd.Files.File, More: cmd.Files.More, Variables: cmd.Var, Options: options}, Task: job.Task(cmd.Task), Folder: cmd.Out,
		Target: job.Input{File: cmd.Target, Variables: cmd.TargetVar, Options: options}, Labels: cmd.Labels, LabelVariable: cmd.LabelVar,
		Split: cmd.Split, Memory: max(min(cmd.Memory, 1<<40)<<20, 1),
		Model: cmd.Model, BandLimit: cmd.BandLimit, Width: cmd.Width, Depth: cmd.Depth, Heads: cmd.Heads, Vectors: cmd.Vectors, Dtype: cmd.Dtype,
		Epochs: cmd.Epochs, BatchSize: cmd.Batch, Rate: cmd.Rate, Patience: cmd.Patience, Seed: cmd.Seed,
		Resume: cmd.Resume, Extend: cmd.Extend, Overwrite: cmd.Overwrite, CheckpointEvery: cmd.CheckpointEvery,
	}
	if cmd.TargetSelect != nil && err == nil {
		s.Target.Options.Select, err = selectionOf(cmd.TargetSelect)
	}
	switch {
	case len(cmd.Noise) > 2 || slices.Contains(cmd.Noise, 0):
		return s, fmt.Errorf("--noise takes one positive level, or the least and the most, got %v", cmd.Noise)
	case cmd.Memory < 0:
		return s, fmt.Errorf("--memory cannot be %d", cmd.Memory)
	case s.Task == job.Regress && cmd.Target == "" && cmd.TargetVar == nil:
		return s, errors.New("regress needs --target FILE, or --target-var NAME for the input file")
	case s.Task == job.Classify && cmd.Labels == "" && cmd.LabelVar == "":
		return s, errors.New("classify needs --labels FILE, or --label-var NAME for the input file")
	case len(cmd.Noise) > 0:
		s.Noise = [2]float64{cmd.Noise[0], cmd.Noise[len(cmd.Noise)-1]}
	}
	return s, err
}

func (cmd trainCommand) Run(ctx context.Context, c console) error {
	s, err := cmd.settings()
	if err != nil {
		return err
	}
	return mpi.Run(func(group train.Group) error {
		if s.Group = group; group.Rank() == 0 {
			return cmd.lead(ctx, s, c)
		}
		// Rank 0 reports every rank's error. If this one failed too, mpirun could end the job before it has.
		_, _ = job.Train(ctx, s)
		return nil
	})
}

func (cmd trainCommand) lead(ctx context.Context, s job.Settings, c console) error {
	watcher, validation := newWatcher(c), ""
	s.OnNote = func(note string) {
		watcher.clear()
		c.logf("%s", printable(note))
	}
	s.OnEpoch = func(e job.Epoch) {
		if names := slices.Sorted(maps.Keys(e.Validation)); len(names) > 0 {
			validation = fmt.Sprintf(", validation %s %.4g", names[0], e.Validation[names[0]])
		}
	}
	s.OnStep = func(p train.Progress) { watcher.show(cmd.Task, p, validation) }
	report, err := job.Train(ctx, s)
	watcher.clear()
	switch {
	case err != nil:
		return err
	case cmd.JSON:
		return writeJSON(c.out, report)
	}
	return report.WriteTable(c.out)
}
