package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
)

// readingFlags say what a file of fields does not.
type readingFlags struct {
	Grid    string    `placeholder:"NAME" help:"The grid of an array without coordinates: ${grids}."`
	Nested  bool      `help:"The HEALPix array is in nested order."`
	Fill    string    `placeholder:"VALUE|mean" help:"Replace missing values by a number, or by the mean of the rest of their field."`
	Missing []float64 `placeholder:"VALUE" help:"Values that stand for missing ones, if the file does not say."`
}

// fieldInput is the arguments of the commands that analyse one variable.
type fieldInput struct {
	File      string       `arg:"" help:"NetCDF, .npy, .npz, CSV, TSV or IDX file."`
	Var       string       `placeholder:"NAME" help:"The variable, array or column, if there are several."`
	BandLimit *int         `name:"bandlimit" placeholder:"L" help:"Keep degrees 0 to L-1. By default, all that the grid holds."`
	Reading   readingFlags `embed:""`
}

func gridNames() string {
	var names []string
	for _, kind := range sphere.Kinds() {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}

// remedy names the flag that would mend an error.
func remedy(err error) string {
	switch {
	case errors.Is(err, job.ErrExists):
		return " with --resume or --overwrite"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, job.ErrInTarget):
		return " with --target-var"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, job.ErrInLabels):
		return " with --label-var"
	case errors.Is(err, dataset.ErrWhichVariable):
		return " with --var"
	case errors.Is(err, dataset.ErrWhichGrid):
		return " with --grid"
	case errors.Is(err, dataset.ErrMissingValues):
		return " with --fill VALUE or --fill mean"
	}
	return ""
}

func (in readingFlags) options() (dataset.Options, error) {
	options := dataset.Options{Grid: sphere.Kind(in.Grid), Nested: in.Nested, Missing: in.Missing}
	switch value, err := strconv.ParseFloat(in.Fill, 64); {
	case in.Fill == "mean":
		options.Fill = dataset.FillMean()
	case err == nil:
		options.Fill = dataset.FillValue(value)
	case in.Fill != "":
		return options, fmt.Errorf("--fill takes a number or mean, not %q", in.Fill)
	}
	return options, nil
}

// An analysis is an open file and the band that was asked of it.
type analysis struct {
	*dataset.Fields
	band sphere.Band
}

// analyzing opens the file for as long as use runs.
func (in fieldInput) analyzing(use func(analysis) error) error {
	options, err := in.Reading.options()
	if err != nil {
		return err
	}
	options.Variable = in.Var
	fields, err := dataset.Open(in.File, options)
	if err != nil {
		return err
	}
	degrees, most := fields.UsualBand().MMax, fields.Grid().MaxBand().MMax
	if in.BandLimit != nil {
		degrees = *in.BandLimit
	}
	if degrees < 1 || degrees > most {
		err = fmt.Errorf("a %v holds band limits from 1 to %d, so --bandlimit cannot be %d", fields.Grid(), most, degrees)
	} else {
		err = use(analysis{fields, sphere.BandLimit(degrees)})
	}
	return errors.Join(err, fields.Close())
}

// each hands on the coefficients batch by batch, and then says what was found.
func (a analysis) each(ctx context.Context, c console, visit func(coeffs []float64) error) error {
	batch := min(a.Len(), batchSize(a.Grid()))
	coeffs, iterations, residual := make([]float64, batch*a.band.Size()), 0, 0.0
	for first := 0; first < a.Len(); first += batch {
		count := min(batch, a.Len()-first)
		part, report, err := a.Analyze(coeffs[:count*a.band.Size()], first, count, a.band)
		if err == nil && !report.Converged {
			err = fmt.Errorf("the fit did not converge in %d iterations: lower --bandlimit", report.Iterations)
		}
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = visit(part)
		}
		if err != nil {
			return err
		}
		iterations, residual = max(iterations, report.Iterations), max(residual, report.Residual)
	}
	c.logf("Found %v.", a.Fields)
	if iterations > 0 {
		c.logf("The fit took %d iterations.", iterations)
	}
	c.logf("Degrees 0 to %d leave a residual of %.2g of the norm, at most.", a.band.LMax-1, residual)
	return nil
}

func batchSize(grid sphere.Grid) int { return max(1, 1<<22/grid.Size()) }

// checkDistinct keeps a command from replacing its own input.
func checkDistinct(input, output string) error {
	in, inErr := os.Stat(input)
	if out, outErr := os.Stat(output); inErr == nil && outErr == nil && os.SameFile(in, out) {
		return fmt.Errorf("%s is the input: choose another name for the output", output)
	}
	return nil
}
