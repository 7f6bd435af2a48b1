package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// coefficientInput is the arguments that name some coefficients in a file.
type coefficientInput struct {
	File      string       `arg:"" help:"A file from analyze, or a .npy or .npz file of complex (..., LMax, MMax) or of a list in healpy's order."`
	Var       string       `placeholder:"NAME" help:"The array, if there are several."`
	Orders    int          `placeholder:"M" positive:"" help:"The orders in a list, if it has fewer than degrees: healpy's mmax + 1."`
	BandLimit *int         `name:"bandlimit" placeholder:"L" help:"Use degrees 0 to L-1 only."`
	Picking   pickingFlags `embed:""`
}

// opening opens the file for as long as use runs, which also gets the band that was asked for.
func (in coefficientInput) opening(use func(*dataset.Coefficients, sphere.Band) error) error {
	selection, err := selectionOf(in.Picking.Select)
	if err != nil {
		return err
	}
	if in.BandLimit != nil && *in.BandLimit < 1 {
		return fmt.Errorf("--bandlimit must be positive, not %d", *in.BandLimit)
	}
	file, err := dataset.OpenCoefficients(in.File, dataset.CoefficientOptions{Variable: in.Var, Orders: in.Orders, Select: selection, Dates: in.Picking.dates()})
	if err != nil {
		return err
	}
	band := file.Band()
	what := fmt.Sprint("coefficients of band limit ", band.LMax)
	if err := ofSynthesis.require(what, 0, band); err != nil {
		return errors.Join(err, file.Close())
	}
	if in.BandLimit != nil {
		band = sphere.Band{LMax: min(band.LMax, *in.BandLimit), MMax: min(band.MMax, *in.BandLimit)}
	}
	return errors.Join(use(file, band), file.Close())
}

// eachSet hands on the first count sets, cut to a band, in batches.
func eachSet(ctx context.Context, file *dataset.Coefficients, band sphere.Band, count, batch int, visit func([]float64) error) error {
	defer collectEagerly()()
	batch = min(max(batch, 1), count)
	memory := make([]float64, batch*file.Band().Size())
	for first := 0; first < count; first += batch {
		n := min(batch, count-first)
		coeffs, err := file.Read(memory[:n*file.Band().Size()], first, n)
		if err = errors.Join(err, ctx.Err()); err == nil && band != file.Band() {
			coeffs, err = sphere.Resize(nil, coeffs, file.Band(), band)
		}
		if err == nil {
			err = visit(coeffs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
