package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// fileArguments are one file, or the files of a series.
type fileArguments struct {
	File string   `arg:"" help:"NetCDF, Zarr, GRIB, FITS, .npy, .npz, CSV, TSV or IDX."`
	More []string `arg:"" optional:"" help:"More files of the series, in any order."`
}

func (in fileArguments) paths() []string { return append([]string{in.File}, in.More...) }

// readingFlags say what a file of fields does not, and which of its fields are wanted.
type readingFlags struct {
	Grid    string       `placeholder:"NAME" help:"The grid of an array without coordinates: ${grids}."`
	Values  valueFlags   `embed:""`
	Picking pickingFlags `embed:""`

	masked bool
	fit    fitFlags
}

type fitFlags struct {
	Fit        bool    `help:"Fit the band to the valid points by least squares. They may be masked, stations, or any global mesh."`
	Smoothness float64 `placeholder:"DEGREES" positive:"" help:"With --fit, penalise slopes over this distance, which bridges the gaps between the points."`
}

type valueFlags struct {
	Nested  bool      `help:"The HEALPix array is in nested order."`
	Fill    string    `placeholder:"VALUE|mean" help:"Replace missing values by a number, or by the mean of the rest of their field."`
	Missing []float64 `placeholder:"VALUE" help:"Values that stand for missing ones, if the file does not say."`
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

// remedy names the flag that would mend an error.
func remedy(err error, command *kong.Context) string {
	has := func(name string) bool {
		return slices.ContainsFunc(command.Flags(), func(flag *kong.Flag) bool { return flag.Name == name })
	}
	switch {
	case errors.Is(err, sphere.ErrUndetermined):
		return " with --bandlimit or --smoothness"
	case errors.Is(err, dataset.ErrNoGrid) && has("fit"):
		return " with --fit"
	case errors.Is(err, dataset.ErrNoGrid):
		return " onto a grid first, with sphaera regrid --fit"
	case errors.Is(err, dataset.ErrMissingValues) && has("masked"):
		return " with --fill VALUE or --fill mean, which loses power, or correct for the mask with --masked"
	case errors.Is(err, dataset.ErrMissingValues) && has("fit"):
		return " with --fill VALUE or --fill mean, or leave them out with --fit"
	case errors.Is(err, job.ErrExists):
		return " with --resume or --overwrite"
	case errors.Is(err, job.ErrTooLarge):
		return " with --batch, --bandlimit, --width or --depth"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, task.ErrInStatic):
		return " with --static-var"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, job.ErrInTarget):
		return " with --target-var"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, job.ErrInLabels):
		return " with --label-var"
	case errors.Is(err, dataset.ErrWhichVariable):
		return " with --var"
	case errors.Is(err, dataset.ErrWhichGrid):
		return " with --grid"
	case errors.Is(err, dataset.ErrWhichOrders):
		return " with --orders"
	case errors.Is(err, dataset.ErrWhichDateOrder):
		return " with --day-first or --month-first"
	case errors.Is(err, dataset.ErrMissingValues):
		return " with --fill VALUE or --fill mean"
	}
	return ""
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
		if axis = strings.TrimSpace(axis); !found || axis == "" {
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

func (in readingFlags) options() (options dataset.Options, err error) {
	options = dataset.Options{Grid: sphere.Kind(in.Grid), Nested: in.Values.Nested, Missing: in.Values.Missing, Dates: in.Picking.dates(), Masked: in.masked}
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

// checkDistinct keeps a command from replacing its own input.
func checkDistinct(output string, inputs ...string) error {
	out, err := os.Stat(output)
	for i := 0; i < len(inputs) && err == nil; i++ {
		if in, err := os.Stat(inputs[i]); err == nil && os.SameFile(in, out) {
			return fmt.Errorf("%s is the input: choose another name for the output", output)
		}
	}
	return nil
}
