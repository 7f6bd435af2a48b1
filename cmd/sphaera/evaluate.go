package main

import (
	"context"

	"github.com/sphaera/sphaera/train/task"
)

type evaluateCommand struct {
	modelInput   `embed:""`
	Unseen       bool `default:"true" negatable:"" help:"Leave out the fields that training or validation used, as is the default."`
	scoringFlags `embed:""`
	deviceFlags  `embed:""`
}

func (cmd evaluateCommand) Run(ctx context.Context, c console) error {
	model, request, err := cmd.open()
	if err != nil {
		return err
	}
	options, err := cmd.prepare(cmd.paths()...)
	if err != nil {
		return err
	}
	defer collectEagerly()()
	result, err := model.Evaluate(ctx, task.Evaluation{Request: request, Options: options, All: !cmd.Unseen})
	if err != nil {
		return err
	}
	return cmd.report(c, result)
}
