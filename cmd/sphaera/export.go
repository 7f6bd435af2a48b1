package main

import (
	"path/filepath"

	"github.com/sphaera/sphaera/train/job"
)

type exportCommand struct {
	Model  string `arg:"" name:"dir" help:"The folder that train wrote."`
	Batch  int    `default:"1" placeholder:"N" positive:"" help:"Samples that the model takes at once. The default is 1."`
	Output string `short:"o" required:"" placeholder:"MODEL.onnx" help:"The file to write: ONNX, or StableHLO if it ends in .mlir."`

	overwriteFlag `embed:""`
}

func (cmd exportCommand) Run(c console) error {
	if err := cmd.checkOutputs([]string{cmd.Model, filepath.Join(cmd.Model, job.ModelFile)}, cmd.Output); err != nil {
		return err
	}
	model, err := job.Load(cmd.Model)
	if err != nil {
		return err
	}
	notes, err := model.Export(cmd.Output, cmd.Batch)
	for _, note := range notes {
		c.logf("%s", note)
	}
	return err
}
