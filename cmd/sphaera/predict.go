package main

import (
	"context"

	"github.com/sphaera/sphaera/train/job"
)

type predictCommand struct {
	Model   string        `arg:"" name:"dir" help:"The folder that train wrote. The fields may have any grid that holds its band limit."`
	Files   fileArguments `embed:""`
	Var     []string      `placeholder:"NAME" help:"The variables, if they are not named as in training."`
	Reading readingFlags  `embed:""`
	Output  string        `short:"o" required:"" placeholder:"FILE" help:"Fields as .nc or .npy, or .csv for a table. Classes as .csv or .npy."`
}

func (cmd predictCommand) Run(ctx context.Context, c console) error {
	options, err := cmd.Reading.options()
	if err == nil {
		err = checkDistinct(cmd.Output, cmd.Files.paths()...)
	}
	if err != nil {
		return err
	}
	model, err := job.Load(cmd.Model)
	if err != nil {
		return err
	}
	defer collectEagerly()()
	notes, err := model.PredictFile(ctx, job.Input{File: cmd.Files.File, More: cmd.Files.More, Variables: cmd.Var, Options: options}, cmd.Output)
	for i := 0; i < len(notes) && err == nil; i++ {
		c.logf("%s", printable(notes[i]))
	}
	return err
}
