package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/permute"
)

// A PlainSeries is one number for each time, such as a concentration of CO₂.
type PlainSeries struct {
	Name, Units string
	Times       Axis
	Values      []float64
}

// ErrNoPlainSeries marks a file or a variable of another kind, such as fields, and not a plain series with a fault.
var ErrNoPlainSeries = errors.New("it has no variable with one number for each time")

// ReadPlainSeries reads an array with one axis, or a column of a table with dates. Times whose value is missing are
// left out. Of the options it takes the Variable, the Dates, and the values that are Missing or Genuine.
func ReadPlainSeries(path string, options Options) (PlainSeries, error) {
	source, err := openFile(path)
	if err != nil {
		return PlainSeries{}, fmt.Errorf("%s: %w", path, err)
	}
	s, err := plainSeriesIn(source, options)
	err = errors.Join(err, source.Close())
	if err != nil {
		return PlainSeries{}, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// A column is a plain series as it is stored: value i is at place places[i] of the times.
type column struct {
	name, units string
	times       axis.Axis
	places      []int
	values      []float64
}

func plainSeriesIn(source *file, options Options) (_ PlainSeries, err error) {
	var c column
	if source.arrays != nil {
		c, err = columnOfArrays(source.arrays, options)
	} else {
		c, err = columnOfTable(source, options)
	}
	if err != nil {
		return PlainSeries{}, err
	}
	s := PlainSeries{Name: c.name, Units: c.units}
	var known []int
	for i, v := range c.values {
		if !math.IsNaN(v) && !slices.Contains(options.Missing, v) {
			known, s.Values = append(known, c.places[i]), append(s.Values, v)
		}
	}
	// Without times the places are all that tells the values apart, so none may be left out.
	if len(known) == 0 || len(known) < len(c.values) && c.times.Dates == nil {
		return PlainSeries{}, fmt.Errorf("%d of the %d values of %q are missing",
			len(c.values)-len(known), len(c.values), c.name)
	}
	if sentinel, found := sentinelIn(s.Values, options.Genuine); found {
		return PlainSeries{}, &SentinelError{Value: sentinel, name: c.name}
	}
	s.Times = publicAxis(c.times.At(known))
	return s, nil
}

func columnOfArrays(contents *stored.File, options Options) (c column, err error) {
	candidates := slices.DeleteFunc(slices.Clone(contents.Variables), func(v *stored.Variable) bool {
		isAxis := len(v.Axes) > 0 && v.Axes[0].Name == v.Name && v.Name != ""
		isLine := len(v.Axes) > 0 && int64(slices.Max(v.Shape())) == v.Len() && v.Len() <= axis.MaxLen
		return isAxis || !isLine || cf.RoleOf(v) != stored.NoRole || v.Type.Kind == stored.Complex
	})
	named, _ := choice.Among(contents.Variables, cf.NameOf).Choose(options.Variable)
	if len(candidates) == 0 || named != nil && !slices.Contains(candidates, named) {
		return c, ErrNoPlainSeries
	}
	v, err := choice.Among(candidates, cf.NameOf).Choose(options.Variable)
	if err != nil {
		return c, err
	}
	long := slices.Index(v.Shape(), slices.Max(v.Shape()))
	stack, err := cf.NewCatalog(contents).StackOf(v, []int{long})
	if err != nil {
		return c, err
	}
	c = column{name: v.Name, units: stack.Units, times: stack.Axes[0], places: permute.Identity(int(v.Len()))}
	c.values, err = cf.ReadAll(cf.Physical(v, options.Missing), v.Len())
	return c, err
}

var errNoDates = errors.New("its times are no dates: write them as year-month-day, " +
	`or name the column "date" if they are a spreadsheet's numbers of days`)

func columnOfTable(source *file, options Options) (c column, err error) {
	stream, err := source.stream()
	if err != nil {
		return c, err
	}
	all, err := table.ParseSeries(&textLimit{stream: stream, known: source.Size})
	if errors.Is(err, table.ErrHasPlaces) {
		return c, fmt.Errorf("%w: %w", ErrNoPlainSeries, err)
	}
	if err != nil {
		return c, err
	}
	var labels, numbers []*table.Column
	for _, own := range all {
		isWanted := options.Variable != "" && strings.EqualFold(tabular.WithoutUnits(own.Name), options.Variable)
		switch {
		case own.Label:
			labels = append(labels, own)
		case isWanted && own.Numbers == 0:
			return c, cmp.Or(own.Err, fmt.Errorf("the column %q is empty", own.Name))
		case own.Numbers > 0 && !tabular.NamesIndex(own.Name):
			numbers = append(numbers, own)
		}
	}
	if numbers == nil {
		return c, errors.New("it has no column of numbers beside its times")
	}
	chosen, err := choice.Among(numbers, func(c *table.Column) string {
		return tabular.WithoutUnits(c.Name)
	}).Choose(options.Variable)
	if err != nil {
		return c, err
	}
	times, _, err := tabular.ColumnsOf(withMiddlesOfYears(labels), options.Dates.order())
	err = cmp.Or(chosen.Err, err)
	if err != nil {
		return c, err
	}
	dated := slices.IndexFunc(times, func(own axis.Column) bool { return own.Dates != nil })
	if dated < 0 {
		return c, errNoDates
	}
	c = column{name: tabular.WithoutUnits(chosen.Name), times: times[dated].Axis, values: chosen.Values}
	c.units = strings.Trim(strings.TrimPrefix(chosen.Name, c.name), " ()[]")
	for _, place := range times[dated].Places {
		c.places = append(c.places, int(place))
	}
	return c, nil
}

// withMiddlesOfYears dates a table that has only years, whose values stand for the whole of each.
func withMiddlesOfYears(labels []*table.Column) []*table.Column {
	if len(labels) != 1 || !strings.EqualFold(labels[0].Name, "year") {
		return labels
	}
	dates := &table.Column{Name: "date", Codes: labels[0].Codes, Values: labels[0].Values}
	for _, year := range labels[0].Texts {
		dates.Texts = append(dates.Texts, year+"-07-02")
	}
	return []*table.Column{dates}
}
