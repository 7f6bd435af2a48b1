package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

// Options say what a file does not. The zero value suits most files.
type Options struct {
	// Variable names the variable, array or column, if there are several.
	Variable string
	// Grid is the kind of grid of an array that has no coordinates. If it has some, they must agree.
	Grid sphere.Kind
	// Nested says that a HEALPix array without coordinates is in nested order.
	Nested bool
	// Missing lists values that mark a missing one, beside NaN and those that the file declares.
	Missing []float64
	// Genuine lists values that are measurements, although they look like such marks and lie far from the rest.
	// See [ErrSentinel].
	Genuine []float64
	// Fill replaces missing values. Without it they are an error.
	Fill Fill
	// Masked lets a table leave out the rows of missing points, for [Fields.ReadMasked].
	// Otherwise, without a Fill, it is taken as cut off.
	Masked bool
	// Fit makes Analyze a least-squares fit to the valid points, with the [sphere.WeightedFit] of this Smoothness. It
	// also accepts points that make no global grid, such as stations or a curvilinear or unstructured mesh. Their
	// Fields have the zero Grid, and can only be read and analysed.
	Fit        bool
	Smoothness float64
	// ResidualEvery, if above 1, makes Analyze measure the residual of only one field in so many,
	// since that costs a synthesis.
	ResidualEvery int
	// Select keeps some coordinates of the axes that it names, or whose role it names. Each text is a list such as
	// "500,850", of values and of ranges such as "2000-03..2000-06" or "100..". A date lasts as long as its last part,
	// and a range has both its ends.
	// "time" is the valid time, and "start" that of a forecast. A mean belongs to the period that its bounds lie in.
	// An axis without coordinates is counted from 0, and one without a name is "axis0", "axis1" and so on.
	Select map[string]string
	// Dates settles dates such as 01/02/2000, where the others do not.
	Dates DateOrder
	// Pictures are for PNG and JPEG files, and folders of them.
	Pictures PictureOptions
}

func (o Options) validate() error {
	if o.Grid != "" && !slices.Contains(sphere.Kinds(), o.Grid) {
		return fmt.Errorf("there is no grid of kind %q: the kinds are %v", o.Grid, sphere.Kinds())
	}
	if o.Fit && o.Fill.given || !o.Fit && o.Smoothness != 0 {
		return errors.New("missing values are either filled or left out of a fit, and only a fit takes a smoothness")
	}
	if math.IsNaN(o.Fill.value) || math.IsInf(o.Fill.value, 0) {
		return fmt.Errorf("missing values cannot be filled with %v", o.Fill.value)
	}
	return o.Pictures.validate()
}

// A DateOrder says whether the day or the month comes first. The zero DateOrder does not.
type DateOrder int

// The orders.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

func (d DateOrder) order() calendar.Order {
	return map[DateOrder]calendar.Order{DayFirst: calendar.DayFirst, MonthFirst: calendar.MonthFirst}[d]
}

// A Fill is a way to replace missing values. The zero Fill is none.
type Fill struct {
	given, mean bool
	value       float64
}

// FillValue replaces missing values by a constant.
func FillValue(value float64) Fill { return Fill{given: true, value: value} }

// FillMean replaces them by the area-weighted mean of the rest of their field.
func FillMean() Fill { return Fill{given: true, mean: true} }

// These mark the errors that an option would mend. Test for them with [errors.Is].
var (
	ErrWhichVariable  = choice.ErrWhich
	ErrWhichGrid      = geometry.ErrWhichGrid
	ErrMissingValues  = tabular.ErrMissingValues
	ErrNoGrid         = geometry.ErrNoGrid
	ErrWhichOrders    = cf.ErrWhichOrders
	ErrWhichDateOrder = calendar.ErrAmbiguous
)

// Limits on files. Grids have those of package sphere.
const (
	// maxTextBytes bounds a CSV or TSV file, after decompression.
	maxTextBytes = 2<<30 - 1
	// maxValuesInMemory bounds what must be read at once: coefficients, or a variable whose last axes are not its
	// grid's.
	maxValuesInMemory = cf.MaxValuesInMemory
)

// ErrNoFields marks a file that holds coefficients.
var ErrNoFields = cf.ErrNoFields
