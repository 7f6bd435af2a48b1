package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/sphaera/sphaera/internal/system/signals"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/mpi"
	"github.com/sphaera/sphaera/train/task"
)

type trainCommand struct {
	Files fileArguments `embed:""`
	Task  string        `required:"" enum:"${task_names}" placeholder:"TASK" help:"One of: {tasks}."`
	Out   string        `required:"" placeholder:"DIR" help:"The folder for the model, its checkpoint, its metrics, its report and its page."`
	Data  dataFlags     `embed:""`

	Model   string         `group:"The model" placeholder:"NAME" help:"One of: {models}. The default is {forecast_model} for a forecast or a finer target, and otherwise {default_model}."`
	From    string         `group:"The model" placeholder:"DIR" help:"Start from this trained run, with its family, sizes and normalisation."`
	Options models.Options `group:"The model" embed:""`

	Training        job.Training  `group:"The run" embed:""`
	Epochs          int           `group:"The run" placeholder:"N" positive:"" help:"The default gives the family's or the task's usual number of steps, in 5 to 500 epochs."`
	Patience        int           `group:"The run" placeholder:"N" positive:"" help:"Stop after N epochs without a better validation score. The default is a third of the epochs and at least 5, but a forecast goes on to its long rollouts unless single steps have only made it worse."`
	Resume          bool          `group:"The run" help:"Go on from the folder's checkpoint. It starts afresh if there is none, and does nothing if the run is complete."`
	Extend          bool          `group:"The run" help:"Go on from the folder's checkpoint for more --epochs than the run had, even if it is complete."`
	Overwrite       bool          `group:"The run" help:"Replace the run in the folder."`
	CheckpointEvery time.Duration `group:"The run" default:"1m" positive:"" help:"The longest time between checkpoints."`
	JSON            bool          `group:"The run" help:"Print JSON in place of the table."`
	deviceFlags     `embed:""`
}

func (cmd trainCommand) settings() (job.Settings, error) {
	chosen, err := task.Named(cmd.Task)
	if err != nil {
		return job.Settings{}, err
	}
	source, err := cmd.Data.source(cmd.Files.paths(), chosen)
	return job.Settings{
		OwnTask: chosen, Model: cmd.Model, From: cmd.From, Source: source, Options: cmd.Options, Training: cmd.Training,
		Epochs: cmd.Epochs, Patience: cmd.Patience,
		Folder:          cmd.Out,
		Resume:          cmd.Resume,
		Extend:          cmd.Extend,
		Overwrite:       cmd.Overwrite,
		CheckpointEvery: cmd.CheckpointEvery,
	}, err
}

func (cmd trainCommand) Run(ctx context.Context, c console) error {
	s, err := cmd.settings()
	if err != nil {
		return err
	}
	return onRanks(ctx, c, func(ctx context.Context, group train.Group, c console) error {
		s.Group, s.Command = group, commandLine(c.args)
		return cmd.train(ctx, s, c)
	})
}

// onRanks lets only rank 0 print.
// It reports every rank's error: if another failed too, mpirun could end the job before it has.
func onRanks(ctx context.Context, c console, work func(context.Context, train.Group, console) error) error {
	ctx, stop := signals.Gently(ctx)
	defer stop()
	return mpi.Run(func(group train.Group) error {
		if group.Rank() == 0 {
			return work(ctx, group, c)
		}
		_ = work(ctx, group, console{out: io.Discard, log: io.Discard, stopper: c.stopper})
		return nil
	})
}

func (cmd trainCommand) train(ctx context.Context, s job.Settings, c console) error {
	watcher, validation := newWatcher(c), ""
	s.OnNote = watcher.note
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
