package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/sphere"
)

type synthesizeCommand struct {
	Input  coefficientInput `embed:""`
	Grid   string           `placeholder:"NAME" help:"One of: {grids}. The default is gauss."`
	Size   gridSize         `embed:""`
	Index  *int             `placeholder:"I" help:"Take only this field, counted from 0. A map shows the first by default."`
	Output string           `short:"o" required:"" placeholder:"FILE" help:"Fields as .npy or .nc, or a map as .png or .svg."`

	overwriteFlag `embed:""`
}

func (cmd synthesizeCommand) Run(ctx context.Context, c console) error {
	if err := cmd.checkOutputs([]string{cmd.Input.File}, cmd.Output); err != nil {
		return err
	}
	return cmd.Input.opening(func(file *dataset.Coefficients, band sphere.Band) error {
		if cmd.Index != nil {
			if *cmd.Index < 0 || *cmd.Index >= file.Len() {
				return fmt.Errorf("--index must be from 0 to %d, not %d", file.Len()-1, *cmd.Index)
			}
			if err := file.Keep(*cmd.Index); err != nil {
				return err
			}
		}
		plan, err := cmd.plan(band)
		if err != nil {
			return err
		}
		if !figure.Supports(cmd.Output) {
			return cmd.write(ctx, c, file, plan)
		}
		if file.Len() > 1 {
			c.logf("Drawing the first of %d fields. --index picks another.", file.Len())
		}
		return eachSet(ctx, file, band, 1, plan, func(field []float64) error {
			return cmd.draw(plan, field, file.Units())
		})
	})
}

func (cmd synthesizeCommand) write(
	ctx context.Context, c console, file *dataset.Coefficients, plan *sphere.Plan[float64],
) error {
	w, err := file.CreateFields(cmd.Output, plan.Grid())
	if err != nil {
		return err
	}
	defer w.Close()
	err = eachSet(ctx, file, plan.Band(), file.Len(), plan, w.Write)
	if err == nil {
		c.logf("Wrote degrees 0 to %d on a %v.", plan.Band().LMax-1, plan.Grid())
	}
	return err
}

func (cmd synthesizeCommand) plan(band sphere.Band) (_ *sphere.Plan[float64], err error) {
	kind := sphere.Kind(cmd.Grid)
	if kind == "" && cmd.Size.Nside != nil {
		kind = sphere.KindHEALPix
	}
	grid := sphere.EquiangularCentres(max(band.LMax, figure.MapRows), max(2*band.MMax, figure.MapColumns))
	if kind != "" || cmd.Size.given() || !figure.Supports(cmd.Output) {
		grid, err = cmd.Size.grid(cmp.Or(kind, sphere.KindGauss), band)
		if err != nil {
			return nil, err
		}
	}
	if err := ofSynthesis.require(fmt.Sprint("a field on a ", grid), grid.Size(), band); err != nil {
		return nil, err
	}
	plan, err := sphere.NewPlan[float64](grid, band)
	if err != nil {
		return nil, fmt.Errorf("%w: choose a finer grid, or --bandlimit %d", err, grid.MaxBand().MMax)
	}
	return plan, nil
}

func (cmd synthesizeCommand) draw(plan *sphere.Plan[float64], field []float64, units string) error {
	title := fmt.Sprintf("%s, degrees 0 to %d", filepath.Base(cmd.Input.File), plan.Band().LMax-1)
	picture, err := figure.Map{
		Title:      table.Printable(title),
		Units:      table.Printable(units),
		Rings:      ringsOf(plan.Grid(), field),
		Projection: figure.Rectangular,
	}.Figure()
	if err != nil {
		return err
	}
	return picture.Save(cmd.Output)
}
