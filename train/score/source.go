package score

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/units"
)

// A source reads samples from the variables of some files. Some of their axes count the samples, and the others,
// such as levels, make the channels.
type source struct {
	name      string
	variables []*dataset.Fields
	// axes count the samples. One that the files lack has the length 0.
	axes     []dataset.Axis
	channels []sourceChannel
}

type sourceChannel struct {
	Channel
	fields *dataset.Fields
	// levelUnits are those of its level's axis.
	levelUnits string
	// first is the number of the first sample's field, and strides lead on from it along the source's axes.
	first   int
	strides []int
}

// An axisTest picks out an axis that counts samples.
type axisTest func(of *dataset.Fields, a dataset.Axis) bool

func hasRole(role dataset.Role) axisTest {
	return func(_ *dataset.Fields, a dataset.Axis) bool { return a.Role == role }
}

// openSource finds an axis for each test, or else a coordinate that all the fields share.
func openSource(paths, names []string, options dataset.Options, tests ...axisTest) (*source, error) {
	options.Masked = true
	variables, err := dataset.OpenVariables(paths, names, options)
	if err != nil {
		return nil, err
	}
	s := &source{name: paths[0], variables: variables}
	for i, f := range variables {
		if err := s.add(f, names[i], tests); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

func (s *source) close() (err error) {
	for _, f := range s.variables {
		err = errors.Join(err, f.Close())
	}
	return err
}

func (s *source) add(f *dataset.Fields, name string, tests []axisTest) error {
	axes, strides := make([]dataset.Axis, len(tests)), make([]int, len(tests))
	channels := []sourceChannel{{Channel: Channel{Variable: name, Units: f.Units()}, fields: f}}
	stride := f.Len()
	for _, axis := range slices.Concat(f.Axes(), f.Scalars()) {
		stride /= axis.Len
		k := slices.IndexFunc(tests, func(test axisTest) bool { return test(f, axis) })
		switch {
		case k >= 0 && axes[k].Len > 1 && axis.Len > 1:
			return fmt.Errorf("%s has both %s and %s: select one place on either", s.name, axes[k], axis)
		case k >= 0 && (axis.Len > axes[k].Len || axis.Len == axes[k].Len && axes[k].IsStart):
			axes[k], strides[k] = axis, stride
		case k < 0 && (axis.Len > 1 || axis.Role == dataset.Level && (axis.Values != nil || axis.Labels != nil)):
			channels = alongLevels(channels, axis, stride)
		}
	}
	if s.axes == nil {
		s.axes = axes
	}
	first := s.variables[0]
	if !slices.EqualFunc(axes, s.axes, sameCoordinates) || !pointsOf(f).SamePoints(pointsOf(first)) {
		return fmt.Errorf("%q and %q of %s differ in their grid, times or members: score one variable at a time",
			first.Name(), f.Name(), s.name)
	}
	for _, c := range channels {
		c.strides = strides
		s.channels = append(s.channels, c)
	}
	return nil
}

func alongLevels(channels []sourceChannel, axis dataset.Axis, stride int) (more []sourceChannel) {
	for _, c := range channels {
		for place := range axis.Len {
			own := c
			own.Level = strings.TrimPrefix(c.Level+", "+axis.Label(place), ", ")
			own.levelUnits = axis.Units
			own.first += place * stride
			more = append(more, own)
		}
	}
	return more
}

func sameCoordinates(a, b dataset.Axis) bool {
	for place := range min(a.Len, b.Len) {
		if a.Len > 1 && a.Label(place) != b.Label(place) {
			return false
		}
	}
	return max(a.Len, 1) == max(b.Len, 1)
}

func pointsOf(f *dataset.Fields) Layout { return Layout{Grid: f.Grid(), ToGrid: f.ToGrid} }

func (s *source) layout() Layout {
	l := pointsOf(s.variables[0])
	for _, c := range s.channels {
		l.Channels = append(l.Channels, c.Channel)
	}
	return l
}

// field returns the number of a channel's field at a place on each of the source's axes.
func (c sourceChannel) field(places ...int) int {
	number := c.first
	for k, place := range places {
		number += place * c.strides[k]
	}
	return number
}

// read takes a place on each of the axes.
func (s *source) read(dst []float64, places ...int) error {
	points := len(dst) / len(s.channels)
	for i, c := range s.channels {
		if _, _, err := c.fields.ReadMasked(dst[i*points:][:points], c.field(places...), 1); err != nil {
			return err
		}
	}
	return nil
}

// variablesOf lists the names of some channels, once each.
func variablesOf(channels []Channel) (names []string) {
	for _, c := range channels {
		if !slices.Contains(names, c.Variable) {
			names = append(names, c.Variable)
		}
	}
	return names
}

// openLike is openSource for the channels of the forecasts, in their order and on their points.
func openLike(l Layout, paths []string, options dataset.Options, tests ...axisTest) (*source, error) {
	s, err := openSource(paths, variablesOf(l.Channels), options, tests...)
	if err != nil {
		return nil, err
	}
	if err := s.arrangeAs(l); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *source) arrangeAs(l Layout) error {
	if own := s.layout(); !own.SamePoints(l) {
		return otherPoints(s.name, own, l)
	}
	var arranged []sourceChannel
	for _, wanted := range l.Channels {
		other := func(c Channel) bool { return c.Variable == wanted.Variable && c != wanted }
		found, err := s.find(wanted, !slices.ContainsFunc(l.Channels, other))
		if err != nil {
			return err
		}
		if found.Units != "" && wanted.Units != "" && !units.Same(found.Units, wanted.Units) {
			return fmt.Errorf("%q is in %s in %s, and in %s in the forecasts: convert one of them",
				wanted.Variable, found.Units, s.name, wanted.Units)
		}
		arranged = append(arranged, found)
	}
	s.channels = arranged
	return nil
}

// find goes by the level, unless each side has one channel of the variable and at most one says where it lies.
func (s *source) find(wanted Channel, alone bool) (sourceChannel, error) {
	ofAnother := func(c sourceChannel) bool { return c.Variable != wanted.Variable }
	own := slices.DeleteFunc(slices.Clone(s.channels), ofAnother)
	if alone && len(own) == 1 && (own[0].Level == "" || wanted.Level == "") {
		return own[0], nil
	}
	var levels []string
	for _, c := range own {
		if sameLevel(c.Level, wanted.Level, 1) {
			return c, nil
		}
		levels = append(levels, cmp.Or(c.Level, "none"))
	}
	const pascalsPerHectopascal = 100
	for _, c := range own {
		if units.Same(c.levelUnits, "Pa") && sameLevel(c.Level, wanted.Level, pascalsPerHectopascal) ||
			units.Same(c.levelUnits, "hPa") && sameLevel(wanted.Level, c.Level, pascalsPerHectopascal) {
			return c, nil
		}
	}
	return sourceChannel{}, fmt.Errorf("the forecasts have %q at the level %s, and %s has %s: select levels of both",
		wanted.Variable, cmp.Or(wanted.Level, "none"), s.name, strings.Join(levels, "; "))
}

// sameLevel reports whether one label is another times a factor, as far as float32 tells.
func sameLevel(a, b string, factor float64) bool {
	x, errOfA := strconv.ParseFloat(a, 64)
	y, errOfB := strconv.ParseFloat(b, 64)
	if errOfA != nil || errOfB != nil {
		return a == b
	}
	return float32(x) == float32(y*factor)
}

// otherPoints names a command that puts both files on one grid. That is the coarser, so that no detail is made up.
func otherPoints(name string, own, forecasts Layout) error {
	coarser := forecasts.Grid
	if own.Grid.Size() < coarser.Size() {
		coarser = own.Grid
	}
	flags := fmt.Sprintf("--grid %s --nlat %d --nlon %d", coarser.Kind(), coarser.NLat(), coarser.NLon())
	if coarser.Ragged() {
		flags = fmt.Sprintf("--grid gauss --nlat %d", coarser.UsualBand().LMax)
	}
	difference := fmt.Sprintf("%s is on the %s, and the forecasts are on the %s", name, own.Grid, forecasts.Grid)
	if own.Grid == forecasts.Grid {
		difference = fmt.Sprintf("%s and the forecasts differ in their first longitude or their pole", name)
	}
	return fmt.Errorf("%s: put both on one grid with sphaera regrid FILE --method conservative %s -o NEW.nc",
		difference, flags)
}

// record describes the samples along the source's first axis, which has dates.
func (s *source) record(l Layout) (Record, error) {
	times := s.axes[0]
	runs, step, err := times.Runs()
	if err != nil {
		return Record{}, fmt.Errorf("%s: %w", s.name, err)
	}
	l.Calendar, l.Step = times.Calendar, step
	read := func(dst []float64, sample int) error { return s.read(dst, sample) }
	return Record{Layout: l, Runs: runs, Dates: middlesOf(times), Read: read}, nil
}

// middlesOf returns the dates that a climatology goes by. A mean over March is of March, wherever it is stamped.
func middlesOf(times dataset.Axis) (dates []dataset.Date) {
	for i := range times.Dates {
		dates = append(dates, times.Middle(i))
	}
	return dates
}

func hasDates(_ *dataset.Fields, a dataset.Axis) bool { return a.Dates != nil }
