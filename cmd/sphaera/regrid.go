package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

type regridCommand struct {
	Files     fileArguments `embed:""`
	Var       []string      `placeholder:"NAME" help:"The variables. By default, all that lie on the grid."`
	Vector    []string      `placeholder:"U,V" help:"Pairs of variables that are the eastward and northward parts of a vector."`
	Grid      string        `placeholder:"NAME" help:"The new grid: ${grids}. By default, the input's kind."`
	Size      gridSize      `embed:""`
	BandLimit *int          `name:"bandlimit" placeholder:"L" help:"Keep degrees 0 to L-1. By default, all that both grids hold."`
	Smooth    float64       `placeholder:"DEGREES" positive:"" help:"Smooth by a Gaussian of this full width at half maximum."`
	Polarized bool          `help:"Take the first three variables as T, Q and U. A lone HEALPix map whose variables are named so is taken as polarised in any case."`
	Fitting   fitFlags      `embed:""`
	FromGrid  string        `placeholder:"NAME" help:"The grid of an array without coordinates."`
	Values    valueFlags    `embed:""`
	Picking   pickingFlags  `embed:""`
	Output    string        `short:"o" required:"" placeholder:"FILE.nc" help:"NetCDF, a bare .npy array, or .fits for a healpix grid."`
}

func (cmd regridCommand) Run(ctx context.Context, c console) error {
	reading, paths := readingFlags{Grid: cmd.FromGrid, Values: cmd.Values, Picking: cmd.Picking, fit: cmd.Fitting}, cmd.Files.paths()
	names, err := cmd.variables(reading)
	if err = errors.Join(err, checkDistinct(cmd.Output, paths...)); err == nil {
		err = reading.opening(paths, names, func(all []*dataset.Fields) error { return cmd.regrid(ctx, c, all) })
	}
	if errors.Is(err, dataset.ErrWhichGrid) {
		return fmt.Errorf("%v with --from-grid", err) //nolint:errorlint // The usual remedy, --grid, means the new grid here.
	}
	return err
}

// variables lists the parts of vectors first.
func (cmd regridCommand) variables(reading readingFlags) ([]string, error) {
	if len(cmd.Vector)%2 == 1 {
		return nil, errors.New("--vector takes pairs of variables, as U,V")
	}
	options, err := reading.options()
	names := slices.Clone(cmd.Var)
	if names == nil && err == nil {
		names, err = dataset.Variables(cmd.Files.paths(), options)
	}
	return slices.Concat(cmd.Vector, slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(cmd.Vector, func(part string) bool { return strings.EqualFold(part, name) })
	})), err
}

// target returns the new grid, or the zero one if the fields keep their own.
func (cmd regridCommand) target(f *dataset.Fields) (sphere.Grid, error) {
	if cmd.Grid == "" && !cmd.Size.given() && f.Grid() != (sphere.Grid{}) {
		return sphere.Grid{}, nil
	}
	kind, band := f.Grid().Kind(), f.UsualBand()
	if cmd.Size.Nside != nil {
		kind = sphere.KindHEALPix
	} else if kind.Ragged() || kind == "" {
		kind = sphere.KindEquiangularCentres
	}
	kind = cmp.Or(sphere.Kind(cmd.Grid), kind)
	if cmd.BandLimit != nil && *cmd.BandLimit > 0 {
		band = sphere.BandLimit(*cmd.BandLimit)
	}
	if size := cmd.Size; size.Nlat != nil && size.Nlon == nil && !kind.Ragged() { // square cells, however fine the input is
		cmd.Size.Nlon = new(2 * *size.Nlat)
		if kind == sphere.KindEquiangularPoles {
			*cmd.Size.Nlon -= 2
		}
	}
	return cmd.Size.grid(kind, band)
}

// stokesAmong returns the place of T, Q and U among the variables, or −1. Q and U depend on the direction of north, so as scalars they would come out wrong.
func (cmd regridCommand) stokesAmong(all []*dataset.Fields) (int, error) {
	var names []string
	for _, f := range all[len(cmd.Vector):] {
		names = append(names, f.Name())
	}
	// In weather files, q and u are the humidity and a wind.
	isSky := all[0].Grid().Kind() == sphere.KindHEALPix && all[0].Len() == 1 && all[0].Attribute("standard_name") == ""
	switch first := stokesIn(names); {
	case cmd.Polarized && len(names) < 3:
		return 0, errors.New("--polarized needs three variables, T, Q and U")
	case cmd.Polarized || isSky && first >= 0:
		return len(cmd.Vector) + max(first, 0), nil
	}
	return -1, nil
}

func (cmd regridCommand) regrid(ctx context.Context, c console, all []*dataset.Fields) (err error) {
	grid, err := cmd.target(all[0])
	if err != nil {
		return err
	}
	var analyses []analysis
	stokes, err := cmd.stokesAmong(all)
	if err != nil {
		return err
	}
	for i := 0; i < len(all); {
		parts := 1
		if i < len(cmd.Vector) {
			parts = 2
		} else if i == stokes {
			parts = 3
		}
		onto := cmp.Or(grid, all[i].Grid())
		band, err := bandFor(cmd.BandLimit, min(all[i].UsualBand().MMax, onto.UsualBand().MMax), all[i].Grid(), onto)
		if err != nil {
			return err
		}
		a, err := newAnalysis(all[i:i+parts], band)
		if i += parts; err != nil {
			return err
		}
		analyses = append(analyses, a)
	}
	w, err := dataset.CreateOn(cmd.Output, grid, all...)
	if err != nil {
		return err
	}
	defer w.Close()
	variable := 0
	for _, a := range analyses {
		if err := cmd.write(ctx, c, a, w, variable); err != nil {
			return err
		}
		variable += len(a.parts)
	}
	c.logf("Wrote them on a %v.", cmp.Or(grid, all[0].Grid()))
	return nil
}

func (cmd regridCommand) write(ctx context.Context, c console, a analysis, w *dataset.Mirror, variable int) error {
	index := 0
	return a.each(ctx, c, func(coeffs []float64) (err error) {
		if cmd.Smooth != 0 {
			coeffs, err = sphere.Smooth(nil, coeffs, a.band, cmd.Smooth*math.Pi/180)
		}
		one := a.band.Size()
		for ; len(coeffs) > 0 && err == nil; coeffs, index = coeffs[len(a.parts)*one:], index+1 {
			if len(a.parts) == 2 {
				err = w.WriteVector(variable, variable+1, index, coeffs[:2*one], a.band)
			} else if err = w.Write(variable, index, coeffs[:one], a.band); err == nil && len(a.parts) == 3 {
				err = w.WriteStokes(variable+1, variable+2, index, coeffs[one:3*one], a.band)
			}
		}
		return err
	})
}
