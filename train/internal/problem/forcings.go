package problem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/permute"
)

// ErrNoForcing marks a step for which a forcing is not known.
var ErrNoForcing = errors.New("give a file of forcings that covers it")

// forcings are variables that change in time and are given, not predicted. A step gets them at its start and at its
// end. Each has times of its own, and is interpolated between those, so a yearly CO₂ can drive a daily forecast.
type forcings struct {
	all []*forcing
	// state has the samples that forecasts start from.
	state *Series
	step  dataset.Step
}

type forcing struct {
	*Series
	*normalization
	// times are in ascending order, and samples has the sample at each, for each member.
	times   []float64
	samples map[string][]int
	// interval is the usual time between two.
	interval float64
}

// openForcings takes a file's fields, or else a plain series of numbers, for each variable.
func openForcings(in Input, state *Series, step dataset.Step, notef func(string, ...any)) (_ *forcings, err error) {
	f := &forcings{state: state, step: step}
	names := in.Variables
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		own := in
		own.Variables, own.Units = []string{name}, nil
		own.Options.Fill = cmp.Or(in.Options.Fill, dataset.FillMean())
		series, err := openForcing(own, notef)
		if err == nil {
			f.all = append(f.all, &forcing{Series: series})
			err = f.all[len(f.all)-1].index(state)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%w: %w", ErrInForcing, err), f.close())
		}
	}
	return f, nil
}

func (f *forcing) index(state *Series) error {
	dated := f.along.Dates != nil
	if dated != (state.along.Dates != nil) {
		return fmt.Errorf("only one of %s and %s has dates, so nothing says which forcing goes with which field",
			f.path, state.path)
	}
	if _, _, err := f.along.Runs(); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	places := f.along.InOrder()
	var intervals []float64
	for i, place := range places {
		f.times = append(f.times, timeOn(f.along, place, state.along))
		if i > 0 {
			intervals = append(intervals, f.times[i]-f.times[i-1])
		}
	}
	if len(intervals) == 0 {
		return fmt.Errorf("%s has only one time: give it as a static field", f.path)
	}
	f.interval = slices.Sorted(slices.Values(intervals))[len(intervals)/2]
	f.samples = map[string][]int{}
	for _, member := range f.byMember() {
		name := f.memberOf[member[0]]
		for _, place := range places {
			f.samples[name] = append(f.samples[name], member[place])
		}
	}
	return nil
}

// timeOn counts seconds from the state's first date, in its calendar. Without dates it counts places.
func timeOn(axis dataset.Axis, place int, state dataset.Axis) float64 {
	if axis.Dates == nil {
		return float64(place)
	}
	return calendar.Calendar(state.Calendar).Between(state.Dates[0], axis.Dates[place])
}

func (f *forcings) variables() (variables []Variable) {
	for i := 0; f != nil && i < len(f.all); i++ {
		variables = append(variables, f.all[i].Variables()...)
	}
	return variables
}

func (f *forcings) series() (all []*Series) {
	for i := 0; f != nil && i < len(f.all); i++ {
		all = append(all, f.all[i].Series)
	}
	return all
}

func (f *forcings) close() (err error) {
	for _, series := range f.series() {
		err = errors.Join(err, series.close())
	}
	return err
}

func (f *forcings) read(ctx context.Context, r reading) error {
	r.allowMissing, r.measuredOnly = false, false
	for _, series := range f.series() {
		if err := series.read(ctx, r); err != nil {
			return fmt.Errorf("%w: %w", ErrInForcing, err)
		}
	}
	return nil
}

// A blend is a sample, and a share of the way to another.
type blend struct {
	before, after int
	share         float64
}

// blendAt finds the forcing for some steps after a sample. Before its first time and after its last, it holds for less
// than its own interval, as a year's value does for that year.
func (f *forcings) blendAt(own *forcing, sample, steps int) (blend, error) {
	const gap, rounding = 1.5, 0.01
	along := f.state.along
	place := f.state.placeOf[sample]
	time, label := float64(place+steps), fmt.Sprint("place ", place+steps)
	if date, dated := f.state.dateAfter(sample, f.step, steps); dated {
		time = timeOn(dataset.Axis{Dates: []dataset.Date{date}}, 0, along)
		label = date.String()
	}
	samples, found := own.samples[f.state.memberOf[sample]]
	if !found {
		samples = own.samples[""]
	}
	next, last := sort.SearchFloat64s(own.times, time), len(own.times)-1
	nearest := min(next, last)
	distance := math.Abs(own.times[nearest] - time)
	switch {
	case samples == nil:
		return blend{}, fmt.Errorf("%s lacks the member %s: %w", own.path, f.state.memberOf[sample], ErrNoForcing)
	case distance == 0, (next == 0 || next > last) && distance < (1-rounding)*own.interval && f.isFinerThan(own):
		return blend{samples[nearest], samples[nearest], 0}, nil
	case next > 0 && next <= last && own.times[next]-own.times[next-1] <= gap*own.interval:
		return blend{
			samples[next-1], samples[next], (time - own.times[next-1]) / (own.times[next] - own.times[next-1]),
		}, nil
	}
	return blend{}, fmt.Errorf("%s has no %s for %s: %w",
		own.path, cmp.Or(own.parts[0].Name, "forcing"), label, ErrNoForcing)
}

// isFinerThan reports whether a step is no longer than a forcing's interval. A month counts as the shortest.
func (f *forcings) isFinerThan(own *forcing) bool {
	const shortestMonth = 28 * 86400
	return f.step.Seconds+shortestMonth*float64(f.step.Months) <= own.interval
}

// check returns an error unless the forcings cover a step, counted from 0, after a sample.
func (f *forcings) check(sample, step int) error {
	for i := 0; f != nil && i < len(f.all); i++ {
		for _, steps := range []int{step, step + 1} {
			if _, err := f.blendAt(f.all[i], sample, steps); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill sets the channels of a step's start, and then those of its end.
func (f *forcings) fill(dst []float64, sample, step int) error {
	for _, steps := range []int{step, step + 1} {
		for _, own := range f.all {
			b, err := f.blendAt(own, sample, steps)
			if err != nil {
				return err
			}
			fields, later := dst[:own.store.size], make([]float64, own.store.size)
			if err := cmp.Or(own.store.get(fields, b.before), own.store.get(later, b.after)); err != nil {
				return err
			}
			floats.AddScaled(fields, b.share, floats.SubTo(later, later, fields))
			own.apply(fields)
			dst = dst[len(fields):]
		}
	}
	return nil
}

// normalize fits each forcing to the times of some samples.
// It takes away only a constant, since a pattern such as the sunlight's is what a model needs.
func (f *forcings) normalize(space *Space, samples []int) (all []*normalization, err error) {
	for _, own := range f.all {
		var used []int
		for _, sample := range samples {
			b, err := f.blendAt(own, sample, 0)
			if err != nil {
				return nil, err
			}
			used = append(used, b.before, b.after)
		}
		n, err := fitNormalization(space, own.store.eachOf(slices.Compact(slices.Sorted(slices.Values(used)))), true)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInForcing, err)
		}
		all = append(all, n)
	}
	return all, nil
}

func (f *forcings) use(normalizations []*normalization) {
	for i, n := range normalizations {
		f.all[i].normalization = n
	}
}

// dateAfter returns the date that is some steps after a sample's, and reports whether it has one.
func (s *Series) dateAfter(sample int, step dataset.Step, steps int) (dataset.Date, bool) {
	date, dated := s.Date(sample)
	if !dated || steps == 0 {
		return date, dated
	}
	kind, now := calendar.Calendar(s.times().Calendar), date
	return kind.After(kind.MonthsAfter(now, steps*step.Months, now.Day), float64(steps)*step.Seconds), true
}

// openForcing takes the variable as fields if any file has those, and otherwise as a plain series.
func openForcing(in Input, notef func(string, ...any)) (*Series, error) {
	series, fieldsErr := openSeries(in, notef, byCoordinates)
	if fieldsErr == nil {
		return series, nil
	}
	options := in.Options
	options.Variable = in.Variables[0]
	var plainErr error
	for _, path := range append([]string{in.File}, in.More...) {
		plain, err := dataset.ReadPlainSeries(path, options)
		if err == nil {
			return plainSeries(path, plain, notef), nil
		}
		if plainErr == nil || lacksSeries(plainErr) && !errors.Is(err, dataset.ErrNoPlainSeries) {
			plainErr = err
		}
		in.File, in.More = path, nil
		if series, err := openSeries(in, notef, byCoordinates); err == nil {
			return series, nil
		}
	}
	// Of the two readings, only the one that the file is meant for has a remedy to offer.
	hasFields := errors.Is(fieldsErr, dataset.ErrWhichVariable) || errors.Is(fieldsErr, dataset.ErrWhichGrid)
	if errors.Is(plainErr, dataset.ErrNoPlainSeries) || hasFields && lacksSeries(plainErr) {
		return nil, fieldsErr
	}
	return nil, plainErr
}

// lacksSeries reports whether a plain series was not found, as opposed to found with a fault.
func lacksSeries(err error) bool {
	return errors.Is(err, dataset.ErrNoPlainSeries) || errors.Is(err, dataset.ErrWhichVariable)
}

// plainSeries makes a constant field of each number.
func plainSeries(path string, plain dataset.PlainSeries, notef func(string, ...any)) *Series {
	count := len(plain.Values)
	p := &part{
		Variable:  Variable{plain.Name, plain.Units, 1},
		constants: plain.Values,
		samples:   permute.Identity(count),
		channels:  []int{0},
	}
	return &Series{
		path:     path,
		parts:    []*part{p},
		along:    plain.Times,
		placeOf:  permute.Identity(count),
		memberOf: make([]string, count),
		notef:    notef,
	}
}
