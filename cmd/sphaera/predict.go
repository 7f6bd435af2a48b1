package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// modelInput is a trained model, and the fields to give it.
type modelInput struct {
	Model     string        `arg:"" name:"dir" help:"The folder that train wrote. The fields may have any grid that holds its band limit, unless it works on its own."`
	Files     fileArguments `embed:""`
	Var       []string      `placeholder:"MODEL=FILE" help:"The file's name for each of the model's variables that it names otherwise."`
	unitsFlag `embed:""`
	Reading   readingFlags `embed:""`
	Forcings  forcingFlags `embed:""`
	Request   task.Request `embed:""`
}

func (in modelInput) paths() []string { return slices.Concat(in.Files.paths(), in.Forcings.Forcing) }

func (in modelInput) open() (*job.Model, task.Request, error) {
	request := in.Request
	options, err := in.Reading.options()
	if err != nil {
		return nil, request, err
	}
	request.Input = inputOf(in.Files.paths(), in.Var, options)
	request.Forcing = in.Forcings.input(options)
	request.Input.Units = in.byName()
	model, err := job.Load(in.Model)
	return model, request, err
}

type predictCommand struct {
	modelInput `embed:""`
	Output     string `short:"o" required:"" placeholder:"FILE" help:"Fields as .nc or .npy, or .csv for a table. Classes as .csv or .npy. Masks and pictures as .png, or as a folder for several."`

	overwriteFlag `embed:""`
	deviceFlags   `embed:""`
}

func (cmd predictCommand) Run(ctx context.Context, c console) error {
	model, request, err := cmd.open()
	err = cmp.Or(cmd.checkOutputs(cmd.paths(), cmd.Output), err)
	if err != nil {
		return err
	}
	defer collectEagerly()()
	notes, err := model.ForecastFile(ctx, request, cmd.Output)
	for i := 0; i < len(notes) && err == nil; i++ {
		c.logf("%s", table.Printable(notes[i]))
	}
	return err
}
