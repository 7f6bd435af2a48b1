package main

import (
	"cmp"
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"
)

type analyzeCommand struct {
	Input  fieldInput `embed:""`
	Radius float64    `placeholder:"R" positive:"" help:"With --vector, the sphere's radius, such as 6.371e6. The default is 1."`
	Output string     `short:"o" required:"" placeholder:"COEFFS.npy" help:"Where to write complex128 (..., L, L), by degree and then order. A .nc file also keeps the coordinates."`

	overwriteFlag `embed:""`
}

func (cmd analyzeCommand) Run(ctx context.Context, c console) error {
	if cmd.Radius != 0 && cmd.Input.Vector == nil {
		return errors.New("--radius needs --vector")
	}
	if err := cmd.checkOutputs(cmd.Input.paths(), cmd.Output); err != nil {
		return err
	}
	return cmd.Input.analyzing(func(a analysis) error {
		w, err := a.analyzer.CreateCoefficients(cmd.Output, a.band)
		if err != nil {
			return err
		}
		defer w.Close()
		err = a.each(ctx, c, func(coeffs []float64) error {
			if cmd.Radius != 0 {
				floats.Scale(1/cmd.Radius, coeffs)
			}
			return w.Write(coeffs)
		})
		if err == nil && cmd.Input.Polarized {
			c.logf("Each field has its T, E and B.")
		}
		if err == nil && cmd.Input.Vector != nil {
			c.logf("Each field has its vorticity and then its divergence, on a sphere of radius %g.",
				cmp.Or(cmd.Radius, 1))
		}
		return err
	})
}
