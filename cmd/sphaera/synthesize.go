package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/sphere"
)

type synthesizeCommand struct {
	File      string `arg:"" help:"A .npy or .npz file of complex (..., LMax, MMax), or of a list in healpy's order."`
	Var       string `placeholder:"NAME" help:"The array, if there are several."`
	Grid      string `placeholder:"NAME" help:"One of: ${grids}. The default is gauss."`
	Nlat      *int   `placeholder:"N" help:"Rings. By default, enough for the coefficients."`
	Nlon      *int   `placeholder:"N" help:"Points on a ring. By default, about twice the rings."`
	Nside     *int   `placeholder:"N" help:"The resolution of a healpix grid."`
	BandLimit *int   `name:"bandlimit" placeholder:"L" help:"Use degrees 0 to L-1 only."`
	Index     *int   `placeholder:"I" help:"Take only this field, counted from 0. A map shows the first by default."`
	Output    string `short:"o" required:"" placeholder:"FILE" help:"Fields as .npy or .nc, or a map as .png or .svg."`
}

func (cmd synthesizeCommand) Run(ctx context.Context, c console) error {
	if err := checkDistinct(cmd.File, cmd.Output); err != nil {
		return err
	}
	coeffs, band, leading, err := cmd.coefficients(c)
	if err != nil {
		return err
	}
	plan, err := cmd.plan(band)
	if err != nil {
		return err
	}
	if figure.Supports(cmd.Output) {
		return cmd.draw(plan, coeffs)
	}
	w, err := dataset.CreateFields(cmd.Output, plan.Grid(), leading...)
	if err != nil {
		return err
	}
	defer w.Close()
	for batch := batchSize(plan.Grid()) * band.Size(); len(coeffs) > 0; coeffs = coeffs[min(batch, len(coeffs)):] {
		fields, err := plan.Synthesize(nil, coeffs[:min(batch, len(coeffs))])
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = w.Write(fields)
		}
		if err != nil {
			return err
		}
	}
	c.logf("Wrote degrees 0 to %d on a %v.", band.LMax-1, plan.Grid())
	return nil
}

// coefficients returns the fields and degrees that were asked for.
func (cmd synthesizeCommand) coefficients(c console) (coeffs []float64, band sphere.Band, leading []int, err error) {
	array, err := dataset.ReadCoefficients(cmd.File, cmd.Var)
	if err != nil {
		return nil, band, nil, err
	}
	rank := len(array.Shape)
	coeffs, band, leading = array.Data, sphere.Band{LMax: array.Shape[rank-3], MMax: array.Shape[rank-2]}, array.Shape[:rank-3]
	switch count := len(coeffs) / band.Size(); {
	case cmd.Index != nil && (*cmd.Index < 0 || *cmd.Index >= count):
		return nil, band, nil, fmt.Errorf("--index must be from 0 to %d, not %d", count-1, *cmd.Index)
	case cmd.Index != nil:
		coeffs, leading = coeffs[*cmd.Index*band.Size():][:band.Size()], nil
	case count > 1 && figure.Supports(cmd.Output):
		c.logf("Drawing the first of %d fields. --index picks another.", count)
		coeffs = coeffs[:band.Size()]
	}
	if cmd.BandLimit == nil {
		return coeffs, band, leading, nil
	}
	if *cmd.BandLimit < 1 {
		return nil, band, nil, fmt.Errorf("--bandlimit must be positive, not %d", *cmd.BandLimit)
	}
	kept := sphere.Band{LMax: min(band.LMax, *cmd.BandLimit), MMax: min(band.MMax, *cmd.BandLimit)}
	coeffs, err = sphere.Resize(nil, coeffs, band, kept)
	return coeffs, kept, leading, err
}

func (cmd synthesizeCommand) plan(band sphere.Band) (*sphere.Plan[float64], error) {
	grid, err := cmd.grid(band)
	if err = errors.Join(err, grid.Validate()); err != nil {
		return nil, err
	}
	plan, err := sphere.NewPlan[float64](grid, band)
	if err != nil {
		return nil, fmt.Errorf("%w: choose a finer grid, or --bandlimit %d", err, grid.MaxBand().MMax)
	}
	return plan, nil
}

func (cmd synthesizeCommand) grid(band sphere.Band) (sphere.Grid, error) {
	kind, sized := sphere.Kind(cmd.Grid), cmd.Nlat != nil || cmd.Nlon != nil
	switch {
	case kind == "" && cmd.Nside != nil:
		kind = sphere.KindHEALPix
	case kind == "" && !sized && figure.Supports(cmd.Output):
		return sphere.EquiangularCentres(max(band.LMax, figure.MapRows), max(2*band.MMax, figure.MapColumns)), nil
	case kind == "":
		kind = sphere.KindGauss
	}
	usual := kind.GridFor(band)
	switch healpix := kind == sphere.KindHEALPix; {
	case healpix && sized || !healpix && cmd.Nside != nil:
		return usual, errors.New("a healpix grid takes --nside, and the others take --nlat and --nlon")
	case cmd.Nside != nil:
		return sphere.HEALPix(*cmd.Nside), nil
	}
	nlat, nlon := usual.NLat(), usual.NLon()
	if cmd.Nlat != nil {
		nlat = *cmd.Nlat
		nlon = max(nlon, 2*kind.Grid(nlat, 1).MaxBand().LMax)
	}
	if cmd.Nlon != nil {
		nlon = *cmd.Nlon
	}
	return kind.Grid(nlat, nlon), nil
}

func (cmd synthesizeCommand) draw(plan *sphere.Plan[float64], coeffs []float64) error {
	field, err := plan.Synthesize(nil, coeffs)
	if err != nil {
		return err
	}
	var rings []figure.Ring
	for _, ring := range plan.Grid().Rings() {
		rings = append(rings, figure.Ring{Colatitude: ring.Colatitude, Longitude: ring.Longitude, Values: field[ring.Start:][:ring.Points]})
	}
	picture, err := figure.Map(printable(fmt.Sprintf("%s, degrees 0 to %d", filepath.Base(cmd.File), plan.Band().LMax-1)), rings)
	if err != nil {
		return err
	}
	return picture.Save(cmd.Output)
}
