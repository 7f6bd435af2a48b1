package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// fileArguments are one file, or the files of a series.
type fileArguments struct {
	File string   `arg:"" help:"NetCDF, Zarr, GRIB, FITS, .npy, .npz, CSV, TSV, IDX, PNG, JPEG, or a folder of pictures."`
	More []string `arg:"" optional:"" help:"More files of the series, in any order."`
}

func (in fileArguments) paths() []string { return append([]string{in.File}, in.More...) }

// readingFlags say what a file of fields does not, and which of its fields are wanted.
type readingFlags struct {
	Grid    string       `placeholder:"NAME" help:"The grid of an array without coordinates: {grids}."`
	Values  valueFlags   `embed:""`
	Picking pickingFlags `embed:""`

	masked        bool
	residualEvery int
	fit           fitFlags
}

type fitFlags struct {
	Fit        bool    `help:"Fit the band to the valid points by least squares. They may be masked, stations, or any global mesh."`
	Smoothness float64 `placeholder:"DEGREES" positive:"" help:"With --fit, penalise slopes over this distance, which bridges the gaps between the points."`
}

type valueFlags struct {
	Nested  bool      `help:"The HEALPix array is in nested order."`
	Fill    string    `placeholder:"VALUE|mean" help:"Replace missing values by a number, or by the mean of the rest of their field."`
	Missing []float64 `placeholder:"VALUE" help:"Values that stand for missing ones, if the file does not say."`
	Genuine []float64 `placeholder:"VALUE" help:"Values that only look as if they did, such as a true 999 far above the rest."`

	Pictures pictureFlags `embed:""`
}

type pickingFlags struct {
	Select     []string `sep:"none" placeholder:"AXIS=VALUES" help:"Keep some coordinates, as in level=500,850 or time=2000-03..2000-06. Repeat it for each axis."`
	DayFirst   bool     `xor:"dates" help:"Read 01/02/2000 as 1 February."`
	MonthFirst bool     `xor:"dates" help:"Read 01/02/2000 as 2 January."`
}

// fieldInput is the arguments of the commands that analyse one variable, or one vector.
type fieldInput struct {
	fileArguments
	Var       string       `placeholder:"NAME" help:"The variable, array or column, if there are several."`
	Vector    []string     `placeholder:"U,V" help:"Take two variables as the eastward and northward parts of a vector."`
	Polarized bool         `help:"Take three variables as the temperature and the Stokes parameters Q and U: those of --var T,Q,U, or else the file's first three."`
	Fitting   fitFlags     `embed:""`
	BandLimit *int         `name:"bandlimit" placeholder:"L" help:"Keep degrees 0 to L-1. By default, all that the grid holds."`
	Reading   readingFlags `embed:""`
}

func (in pickingFlags) dates() dataset.DateOrder {
	switch {
	case in.DayFirst:
		return dataset.DayFirst
	case in.MonthFirst:
		return dataset.MonthFirst
	}
	return 0
}

// selectionOf takes an axis that is named twice to have the values of both.
func selectionOf(flags []string) (selection map[string]string, err error) {
	for _, flag := range flags {
		axis, values, found := strings.Cut(flag, "=")
		axis = strings.TrimSpace(axis)
		if !found || axis == "" {
			return nil, fmt.Errorf("a selection is AXIS=VALUES, as in level=500, not %q", flag)
		}
		if earlier, twice := selection[axis]; twice {
			values = earlier + "," + values
		} else if selection == nil {
			selection = map[string]string{}
		}
		selection[axis] = values
	}
	return selection, nil
}

// unitsFlag corrects the labels of the variables that a model takes.
type unitsFlag struct {
	Units []string `placeholder:"NAME=UNITS" help:"The true units of a variable whose label is wrong or absent. Nothing is converted. A lone variable needs no name."`
}

func (flag unitsFlag) byName() map[string]string {
	units := map[string]string{}
	for _, given := range flag.Units {
		name, label, named := strings.Cut(given, "=")
		if !named {
			name, label = "", given
		}
		units[strings.TrimSpace(name)] = strings.TrimSpace(label)
	}
	return units
}

func (in readingFlags) options() (options dataset.Options, err error) {
	options = dataset.Options{
		Grid:    sphere.Kind(in.Grid),
		Nested:  in.Values.Nested,
		Missing: in.Values.Missing,
		Dates:   in.Picking.dates(),
		Masked:  in.masked,
	}
	options.ResidualEvery = in.residualEvery
	options.Genuine, options.Pictures = in.Values.Genuine, in.Values.Pictures.options()
	options.Fit, options.Smoothness = in.fit.Fit, in.fit.Smoothness*math.Pi/180
	switch value, err := strconv.ParseFloat(in.Values.Fill, 64); {
	case in.Values.Fill == "mean":
		options.Fill = dataset.FillMean()
	case err == nil:
		options.Fill = dataset.FillValue(value)
	case in.Values.Fill != "":
		return options, fmt.Errorf("--fill takes a number or mean, not %q", in.Values.Fill)
	}
	options.Select, err = selectionOf(in.Picking.Select)
	return options, err
}

// opening opens the variables for as long as use runs.
func (in readingFlags) opening(paths, variables []string, use func([]*dataset.Fields) error) error {
	options, err := in.options()
	if err != nil {
		return err
	}
	all, err := dataset.OpenVariables(paths, variables, options)
	if err != nil {
		return err
	}
	err = use(all)
	for _, f := range all {
		err = errors.Join(err, f.Close())
	}
	return err
}
