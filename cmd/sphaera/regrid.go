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
	Vector    []string      `placeholder:"U,V" help:"Pairs of variables that are the eastward and northward parts of a vector, if the file does not tell."`
	Grid      string        `placeholder:"NAME" help:"The new grid: {grids}. By default, the input's kind."`
	Size      gridSize      `embed:""`
	Method    string        `placeholder:"NAME" help:"spectral, conservative, nearest or dominant. By default, what each variable's kind needs."`
	MinValid  *float64      `placeholder:"SHARE" help:"The share of a cell that valid values must cover, or else it is missing. The default is 0.5."`
	BandLimit *int          `name:"bandlimit" placeholder:"L" help:"Use the spectral method, and keep degrees 0 to L-1."`
	Smooth    float64       `placeholder:"DEGREES" positive:"" help:"Use the spectral method, and smooth by a Gaussian of this full width at half maximum."`
	Polarized bool          `help:"Take the first three variables as T, Q and U, or two as Q and U, if the file does not tell."`
	Fitting   fitFlags      `embed:""`
	FromGrid  string        `placeholder:"NAME" help:"The grid of an array without coordinates."`
	Values    valueFlags    `embed:""`
	Picking   pickingFlags  `embed:""`
	Output    string        `short:"o" required:"" placeholder:"FILE.nc" help:"NetCDF, a bare .npy array, .fits for a healpix grid, or for pictures .png or a folder."`

	overwriteFlag `embed:""`
}

func (cmd regridCommand) Run(ctx context.Context, c console) error {
	reading := readingFlags{
		Grid:          cmd.FromGrid,
		Values:        cmd.Values,
		Picking:       cmd.Picking,
		fit:           cmd.Fitting,
		masked:        true,
		residualEvery: residualEvery,
	}
	paths := cmd.Files.paths()
	names, err := cmd.variables(reading)
	err = errors.Join(err, cmd.checkOutputs(paths, cmd.Output))
	if err == nil {
		err = reading.opening(paths, names, func(all []*dataset.Fields) error { return cmd.regrid(ctx, c, all) })
	}
	if errors.Is(err, dataset.ErrWhichGrid) {
		//nolint:errorlint // The usual remedy, --grid, means the new grid here.
		return fmt.Errorf("%v with --from-grid", err)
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
	if cmd.Size.Nlat != nil && cmd.Size.Nlon == nil && !kind.Ragged() { // however fine the input is
		cmd.Size.Nlon = new(squareCells(kind, *cmd.Size.Nlat))
	}
	return cmd.Size.grid(kind, band)
}

// squareCells returns the longitudes of a grid whose cells are as wide at the equator as they are high.
func squareCells(kind sphere.Kind, nlat int) int {
	extraSteps := map[sphere.Kind]int{sphere.KindEquiangularPoles: -1, sphere.KindEquiangularInterior: 1}
	return 2 * (nlat + extraSteps[kind])
}

// pairs returns those that the flags name. The variables of --vector come first.
func (cmd regridCommand) pairs(all []*dataset.Fields) (pairs []dataset.Pair, err error) {
	for first := 0; first < len(cmd.Vector); first += 2 {
		if err := checkOrder(all[first], all[first+1]); err != nil {
			return nil, err
		}
		pairs = append(pairs, dataset.Pair{Kind: dataset.KindVector, First: first, Second: first + 1})
	}
	if !cmd.Polarized {
		return pairs, nil
	}
	others := all[len(cmd.Vector):]
	q, u, found, err := stokesAmong(others)
	switch {
	case err != nil || found:
	case len(others) < 2:
		err = errors.New("--polarized needs the variables Q and U, or T, Q and U")
	default:
		u = min(len(others)-1, 2)
		q = u - 1
	}
	stokes := dataset.Pair{Kind: dataset.KindStokes, First: len(cmd.Vector) + q, Second: len(cmd.Vector) + u}
	return append(pairs, stokes), err
}

func (cmd regridCommand) options(all []*dataset.Fields) (o dataset.RegridOptions, err error) {
	o = dataset.RegridOptions{Method: dataset.Method(cmd.Method), Smoothing: cmd.Smooth * math.Pi / 180}
	if cmd.MinValid != nil {
		o.LeastValid = *cmd.MinValid
		if o.LeastValid == 0 { // which in the options stands for the default
			o.LeastValid = math.SmallestNonzeroFloat64
		}
	}
	o.Grid, err = cmd.target(all[0])
	for i := 0; i < len(all) && cmd.BandLimit != nil && err == nil; i++ {
		o.BandLimit = *cmd.BandLimit
		_, err = bandFor(cmd.BandLimit, 0, all[i].Grid(), cmp.Or(o.Grid, all[i].Grid()))
	}
	if err == nil {
		o.Pairs, err = cmd.pairs(all)
	}
	return o, err
}

func (cmd regridCommand) regrid(ctx context.Context, c console, all []*dataset.Fields) error {
	options, err := cmd.options(all)
	if err != nil {
		return err
	}
	defer collectEagerly()()
	done, err := dataset.Regrid(ctx, cmd.Output, options, all...)
	if err != nil {
		return err
	}
	for _, r := range done {
		c.logRegridded(r, !cmd.Fitting.Fit)
	}
	c.logf("Wrote them on a %v.", cmp.Or(options.Grid, all[0].Grid()))
	return nil
}

func (c console) logRegridded(r dataset.Regridded, sampled bool) {
	for _, f := range r.Variables {
		c.logFound(f)
	}
	what := map[dataset.Kind]string{
		"":                 "it",
		dataset.KindVector: "them as one vector,",
		dataset.KindStokes: "them as one field of spin 2,",
	}[r.PairedAs]
	if r.Reason == "" {
		c.logf("Regridded %s by the %s method.", what, r.Method)
	} else {
		c.logf("Regridded %s by the %s method, since %s.", what, r.Method, r.Reason)
	}
	if r.Method == dataset.MethodSpectral {
		c.logFit(r.Band, r.Fit, sampled && r.Variables[0].Len() > 1)
	}
}
