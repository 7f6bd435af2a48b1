package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/simd/parallel"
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
	file, err := dataset.OpenCoefficients(in.File, dataset.CoefficientOptions{
		Variable: in.Var, Orders: in.Orders, Select: selection, Dates: in.Picking.dates(),
	})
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

// eachSet hands on the first count sets in batches, cut to a band, while the next are read.
// With a plan, it hands on their fields.
func eachSet(
	ctx context.Context, file *dataset.Coefficients, band sphere.Band, count int, plan *sphere.Plan[float64],
	visit func([]float64) error,
) error {
	defer collectEagerly()()
	stored, points := file.Band().Size(), plan.Grid().Size()
	batch := min(batchSize(max(stored, points)), count)
	pipeline := parallel.NewPipeline(batch * (stored + points))
	type slot struct{ coeffs, fields, result []float64 }
	slots := make([]slot, pipeline.Slots())
	return pipeline.Run((count+batch-1)/batch, func(item, i int) (err error) {
		own, n := &slots[i], min(batch, count-item*batch)
		own.coeffs = withLength(own.coeffs, n*stored)
		own.fields = withLength(own.fields, n*points)
		own.result, err = file.Read(own.coeffs, item*batch, n)
		err = errors.Join(err, ctx.Err())
		if err == nil && band != file.Band() {
			own.result, err = sphere.Resize(nil, own.coeffs, file.Band(), band)
		}
		if err == nil && plan != nil {
			own.result, err = plan.Synthesize(own.fields, own.result)
		}
		return err
	}, func(_, i int) error { return visit(slots[i].result) })
}

// withLength uses the memory again if it is enough.
func withLength(memory []float64, length int) []float64 {
	return slices.Grow(memory[:0], length)[:length]
}
