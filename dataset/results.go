package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/output"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A Variable describes one that is to be written, by [Fields.CreateResults] or [CreateVariables].
type Variable struct {
	Name, Units, Comment string
	// StandardName is one of CF's, and may be empty.
	StandardName string
	// Like, if set, gives a result its attributes and any single level. Otherwise Level may name that, such as "500".
	// One that has the name and the units of the fields that it comes from is like those.
	Like  *Fields
	Level string
	// Classes lists the values that it can have, if those are classes. A PNG then holds them as a mask.
	Classes []float64
}

func (v Variable) attributes() map[string]stored.Attribute {
	return stored.Texts("comment", v.Comment, "standard_name", v.StandardName)
}

// MaxForecastSteps bounds the Steps and the Members of a [Forecast].
const MaxForecastSteps = 100000

// A Forecast says how far results lie ahead of the times that some fields are valid for. Their file then has the valid
// time, the lead and the reference time, as the CF conventions define them.
//
// With one step the results keep the fields' axes, and the time axis has the valid times. With more, a new axis counts
// the leads, and the time axis has the starts. The results count through the leads first, though a NetCDF file has time
// as its first axis, and then has a single level as a scalar. If the fields have no times that the Step can be added
// to, leads count in steps.
type Forecast struct {
	Step  Step
	Steps int
	// Members, if there are several, make an axis of their own. The results count through that before the leads.
	Members int
	// Along names the axis of the starts, for fields that have no times.
	Along string
}

// Results describe a file for [Fields.CreateResults].
type Results struct {
	Variables []Variable
	// Drop lists the axes of the fields that the results lack, by their places in [Fields.Shape].
	Drop []int
	// Grid, unless it is the zero one, is that of the results in place of the fields' own, as for [CreateOn].
	Grid sphere.Grid
	// Longitude and UpsideDown say how that grid lies, as [Fields.Orientation] does.
	Longitude  float64
	UpsideDown bool
	// Forecast, if it has any Steps, labels the results as forecasts that start from the fields.
	Forecast Forecast
}

// CreateResults starts a file of variables that lie at the fields' points, and along their other axes.
// The name's ending chooses the format:
//
//   - .nc has the source's dimensions and coordinates, with time first.
//     For a source that names none, the grid's are those of [CreateFields].
//   - .npy has the source's shape and order. Several variables make a new first axis.
//   - .csv, for a source that is one table, has the source's rows.
//   - .png is a panorama of classes, or of colours if the source is one. It has the size of the source's picture.
//     Several go to a folder, whose name has no ending, under their stems.
func (f *Fields) CreateResults(path string, r Results) (*ResultWriter, error) {
	if f.orEmpty().read == nil || len(r.Variables) == 0 {
		return nil, errors.New("dataset: a file of results needs Fields from Open, and a variable")
	}
	if r.Forecast.Steps < 0 || max(r.Forecast.Steps, r.Forecast.Members) > MaxForecastSteps {
		return nil, fmt.Errorf("dataset: a forecast has up to %d steps and as many members, not %d and %d",
			MaxForecastSteps, r.Forecast.Steps, r.Forecast.Members)
	}
	format, _ := formatFor(path, "")
	var results []result
	var stamps axis.Stamps
	for _, v := range r.Variables {
		s := f.stackOf(v, r.Drop, format.Named)
		if r.Forecast.Steps > 0 {
			stamps = s.Ahead(r.Forecast.Step, r.Forecast.Steps, r.Forecast.Along)
		}
		if r.Forecast.Members > 1 {
			s.AddMembers(r.Forecast.Members)
			stamps.Members = r.Forecast.Members
		}
		if format.Named && stamps.Count() > 1 {
			s.Squeeze() // cdo reads no more than four axes
		}
		results = append(results, result{stack: s, from: f, classes: v.Classes, atOwnSize: true})
	}
	return newResultWriter(path, orientation{r.Grid, r.Longitude, r.UpsideDown}, results, stamps)
}

// stackOf labels a result. In a format without names all results need one shape.
func (f *Fields) stackOf(v Variable, drop []int, named bool) *axis.Stack {
	s := f.stack
	s.Name, s.Units, s.Attributes = v.Name, v.Units, stored.Texts()
	s.Drop(drop...)
	like := v.Like
	if like == nil && v.Level == "" && v.Name == f.Name() && v.Units == f.Units() {
		like = f
	}
	if like != f {
		s.SetLevels(levelsOf(v), named)
	}
	if like != nil && v.Name == like.Name() && v.Units == like.Units() {
		maps.Copy(s.Attributes, like.stack.Attributes)
	}
	maps.Copy(s.Attributes, v.attributes())
	return &s
}

// levelsOf returns the single level of a result, if it has one.
func levelsOf(v Variable) []axis.Axis {
	if v.Like != nil {
		return v.Like.stack.SingleLevels()
	}
	if v.Level == "" {
		return nil
	}
	level := axis.Axis{Name: "level", Role: Level, Len: 1, Labels: []string{v.Level}, StoredAs: stored.Float64}
	if number, err := strconv.ParseFloat(v.Level, 64); err == nil {
		level.Values, level.Labels = []float64{number}, nil
	}
	return []axis.Axis{level}
}

// CreateOn starts a file with a variable for each of the fields, which keeps their name, units, axes and attributes,
// and lies on another grid. The zero Grid stands for their own, in the order of their files. In NetCDF the variables
// may differ in their axes and in their own grids. The formats are those of [Fields.CreateResults].
func CreateOn(path string, grid sphere.Grid, fields ...*Fields) (*ResultWriter, error) {
	if len(fields) == 0 || slices.ContainsFunc(fields, func(f *Fields) bool { return f.orEmpty().read == nil }) {
		return nil, errors.New("dataset: CreateOn needs Fields from Open")
	}
	if err := checkFrames(fields); err != nil {
		return nil, err
	}
	var results []result
	for _, f := range fields {
		s := f.stack
		if grid != (sphere.Grid{}) && f.layout.IsRotated() {
			s.Attributes = withEarthsDirections(s.Attributes)
		}
		r := result{stack: &s, from: f}
		if asPictures(path, r) {
			var err error
			r.classes, err = f.classesOfMasks()
			if err != nil {
				return nil, err
			}
		}
		results = append(results, r)
	}
	return newResultWriter(path, orientation{grid: grid}, results, axis.Stamps{})
}

// A result is a variable that is to be written, with the fields whose points it has unless it gets a new grid.
type result struct {
	stack *axis.Stack
	from  *Fields
	// These are for a PNG: the classes of a mask, and whether it gets the size of its picture in place of the grid's.
	classes   []float64
	atOwnSize bool
}

// asRows reports whether results go to the rows of the table that they came from.
func asRows(path string, grid sphere.Grid, results []result, stamps axis.Stamps) bool {
	first := results[0].from
	differs := func(r result) bool { return r.from.table != first.table || r.stack.Len() != stamps.Count()*first.Len() }
	isTable := strings.EqualFold(filepath.Ext(path), ".csv") && first.table != nil
	return isTable && grid == sphere.Grid{} && !slices.ContainsFunc(results, differs)
}

// An orientation is a grid, and how it lies.
type orientation struct {
	grid       sphere.Grid
	longitude  float64
	upsideDown bool
}

// variablesOf finds how each result lies in a file of arrays.
func variablesOf(results []result, onto orientation, format stored.Format) (variables []output.Variable, err error) {
	grid := onto.grid
	standard := map[orientation]cf.Origin{}
	for _, r := range results {
		from, wanted := r.from, onto
		if grid == (sphere.Grid{}) {
			// Without coordinates, nothing would say that the variables lie differently.
			if !format.Named || format.OwnOrder {
				from = results[0].from
				err = r.from.liesAs(from)
			}
			wanted = orientation{from.Grid(), from.layout.Longitude, from.layout.UpsideDown}
		}
		if err := cmp.Or(err, wanted.grid.Validate()); err != nil {
			return nil, err
		}
		origin := from.origin
		if grid != (sphere.Grid{}) || origin.Grid == nil || format.OwnOrder ||
			format.Named && origin.Axes[0].Name == "" {
			if standard[wanted].Grid == nil {
				standard[wanted] = cf.StandardOrigin(wanted.grid, wanted.longitude, wanted.upsideDown)
			}
			origin = standard[wanted]
		}
		variables = append(variables, output.Variable{Stack: r.stack, Origin: origin})
	}
	return variables, nil
}
