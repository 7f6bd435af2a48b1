package main

import (
	"context"

	"github.com/sphaera/sphaera/dataset"
)

type analyzeCommand struct {
	Input  fieldInput `embed:""`
	Output string     `short:"o" required:"" placeholder:"COEFFS.npy" help:"Where to write complex128 (..., L, L), by degree and then order."`
}

func (cmd analyzeCommand) Run(ctx context.Context, c console) error {
	if err := checkDistinct(cmd.Input.File, cmd.Output); err != nil {
		return err
	}
	return cmd.Input.analyzing(func(a analysis) error {
		w, err := dataset.CreateCoefficients(cmd.Output, a.band, a.Shape()...)
		if err != nil {
			return err
		}
		defer w.Close()
		return a.each(ctx, c, w.Write)
	})
}
