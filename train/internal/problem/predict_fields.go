package problem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/outputs"
)

// ErrLeftRails marks forecasts that were written, although some left the range of the data and
// are missing from there on.
var ErrLeftRails = errors.New("left the range of the data")

// PredictFile writes a model's answer for every sample of a file, whole or not at all, and returns notes for the user.
//
// Fields are written as by [dataset.Fields.CreateResults], with the times of a [dataset.Forecast] if they are
// one. A class or numbers for each sample go to a .csv or a .npy file.
// With [ErrLeftRails] the file has been written too.
func (s *Scheme) PredictFile(
	ctx context.Context, model Runner, request Request, path string,
) (notes []string, err error) {
	inputs := slices.Concat([]string{request.Input.File, request.Forcing.File}, request.Input.More,
		request.Forcing.More)
	if err := outputs.CheckDistinct([]string{path}, inputs); err != nil {
		return nil, err
	}
	r, err := s.newRollout(ctx, model, request)
	if err != nil {
		return nil, err
	}
	defer func() { notes, err = r.notes, errors.Join(err, r.close()) }()
	pasts, err := r.pasts()
	if err != nil {
		return nil, err
	}
	starts, lack := r.startsOf(pasts)
	switch {
	case !slices.ContainsFunc(starts, func(own start) bool { return own.steps == r.Steps }):
		return nil, lack
	case lack != nil:
		r.notef("Forecasts are left missing from where the forcings end.")
	}
	if lacking := countLacking(pasts); lacking > 0 {
		r.notef("%d of the %d starts are left missing, since the model needs %d fields in a row.",
			lacking, len(pasts), r.layout.History)
	}
	if s.layout.GivesFields() {
		return nil, r.writeFields(ctx, starts, path)
	}
	return nil, r.writeRows(ctx, starts, path)
}

// A fieldWriter puts outcomes in their places in a file.
type fieldWriter struct {
	*rollout
	results dataset.Results
	file    *dataset.ResultWriter
	blank   []float64
	// lost has the first step at which a member left the rails, for each start at which one did.
	lost map[int]int
}

func (r *rollout) writeFields(ctx context.Context, starts []start, path string) (err error) {
	w := &fieldWriter{rollout: r, results: r.results(), lost: map[int]int{}}
	w.file, err = r.file().CreateResults(path, w.results)
	if err != nil {
		return err
	}
	defer w.file.Close()
	if err := cmp.Or(w.writeBlanks(starts), r.each(ctx, starts, w.add)); err != nil || len(w.lost) == 0 {
		return err
	}
	first := slices.Min(slices.Collect(maps.Keys(w.lost)))
	label := fmt.Sprint("sample ", first)
	if date, dated := r.series.Date(first); dated {
		label = date.String()
	}
	return fmt.Errorf("the forecast from %s %w at step %d, as did those from %d other starts: "+
		"%s has the steps before, and the rest is missing. Take fewer steps, or train the model again",
		label, ErrLeftRails, w.lost[first]+1, len(w.lost)-1, path)
}

func (w *fieldWriter) add(o outcome) error {
	_, known := w.lost[o.start.sample()]
	switch {
	case o.values == nil && !known:
		w.lost[o.start.sample()] = o.step
	case w.layout.Gives == PointClasses:
		o.values = w.codesOf(o.values)
	}
	return w.write(o.start.sample(), o.step, o.member, o.values)
}

// write takes nil for fields that are all missing.
func (w *fieldWriter) write(sample, step, member int, fields []float64) error {
	first := w.series.parts[0]
	size := w.frame.Grid().Size()
	channels := channelsOf(w.layout.Outputs)
	if fields == nil && w.blank == nil {
		w.blank = slices.Repeat([]float64{math.NaN()}, channels*size)
	}
	if fields == nil {
		fields = w.blank
	}
	perVariable, forecast := channels/len(w.results.Variables), member*w.Steps+step
	for c := range channels {
		index := forecast*w.series.Len() + sample
		if w.results.Drop == nil {
			index = forecast*first.fields.Len() + first.samples[sample] + first.channels[c%perVariable]
		}
		if err := w.file.WriteValues(c/perVariable, index, fields[c*size:][:size]); err != nil {
			return err
		}
	}
	return nil
}

// writeBlanks keeps the places of the steps that no start takes.
func (w *fieldWriter) writeBlanks(starts []start) error {
	taken := make([]int, w.series.Len())
	for _, own := range starts {
		taken[own.sample()] = own.steps
	}
	for sample, steps := range taken {
		for i := steps * w.Members; i < w.Steps*w.Members; i++ {
			if err := w.write(sample, i/w.Members, i%w.Members, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// codesOf turns probabilities (classes, points) into the code of the likeliest class at each point.
func (s *Scheme) codesOf(probabilities []float64) []float64 {
	codes, own := make([]float64, s.space.Size()), make([]float64, len(s.layout.Classes))
	for point := range codes {
		codes[point] = math.NaN()
		if !math.IsNaN(probabilities[point]) {
			codes[point], _ = strconv.ParseFloat(s.layout.Classes[floats.MaxIdx(scoresAt(own, probabilities, point))],
				64)
		}
	}
	return codes
}

// results gives the outputs all the axes of the first input if they have its levels. Otherwise
// each channel becomes a variable, along the axes that count samples.
func (r *rollout) results() dataset.Results {
	l, first := r.layout, r.series.parts[0]
	results, fits := dataset.Results{}, true
	for i, v := range l.Outputs {
		levels := levelsOf(l.OutputLevels, i)
		fits = fits && v.Channels == first.Channels &&
			(v.Channels == 1 || levels == nil || first.levels == nil || slices.Equal(levels, first.levels))
	}
	if !fits {
		results.Drop = append([]int{}, first.channelAxes()...)
	}
	if l.Coarse != "" {
		results.Grid = l.Grid
		results.Longitude, results.UpsideDown = r.target.orientation()
	}
	comment := ""
	if l.History > 0 {
		results.Forecast = dataset.Forecast{
			Step: l.Step, Steps: r.Steps, Members: r.Members, Along: r.series.along.Name,
		}
		if _, stamped := r.series.times().Later(l.Step, 1); stamped {
			r.notef("Each step is %v ahead, and the forecasts are stamped with the times that they are valid for.",
				l.Step)
		} else if r.Steps == 1 {
			comment = "The forecast for one step after each time."
			r.notef("Each field is the forecast for one step after the input's field in its place, " +
				"since the file or the model has no times.")
		}
	}
	for i, v := range l.Outputs {
		if l.Alike && i < len(l.Inputs) {
			v.Name, v.Units = r.series.parts[i].Name, cmp.Or(r.series.parts[i].Units, v.Units)
		}
		if fits || v.Channels == 1 {
			results.Variables = append(results.Variables, r.withLevel(dataset.Variable{
				Name: v.Name, Units: v.Units, Comment: comment, Classes: l.codes(),
			}, i))
			continue
		}
		for c := range v.Channels {
			own := dataset.Variable{Name: fmt.Sprint(cmp.Or(v.Name, "field"), "_", c), Units: v.Units, Comment: comment}
			if levels := levelsOf(l.OutputLevels, i); levels != nil {
				own.Comment = strings.TrimSpace(fmt.Sprintf("At %s. %s", levels[c], comment))
			}
			results.Variables = append(results.Variables, own)
		}
	}
	return results
}

func countLacking(pasts [][]int) (lacking int) {
	for _, past := range pasts {
		if past == nil {
			lacking++
		}
	}
	return lacking
}
