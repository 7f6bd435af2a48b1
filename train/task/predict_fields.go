package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
)

// PredictFile writes a model's answer for every sample of a file, whole or not at all, and returns notes for the user.
//
// Fields are written as by [dataset.Fields.CreateResults], with the times of a [dataset.Forecast] if they are
// one. A class or numbers for each sample go to a .csv or a .npy file.
func (s *Scheme) PredictFile(ctx context.Context, predict Predictor, request Request, path string) (notes []string, err error) {
	r, err := s.newRollout(ctx, predict, request)
	if err != nil {
		return nil, err
	}
	pasts, err := r.pasts()
	if err == nil && s.layout.GivesFields() {
		err = r.writeFields(ctx, pasts, path)
	} else if err == nil {
		err = r.writeRows(ctx, pasts, path)
	}
	return r.notes, errors.Join(err, r.series.close())
}

func (r *rollout) writeFields(ctx context.Context, pasts [][]int, path string) error {
	results, first := r.results(), r.series.parts[0]
	w, err := r.frame().CreateResults(path, results)
	if err != nil {
		return err
	}
	defer w.Close()
	size, channels := r.space.Size(), channelsOf(r.layout.Outputs)
	perVariable := channels / len(results.Variables)
	write := func(sample, step int, fields []float64, asValues bool) (err error) {
		size := len(fields) / channels
		for c := 0; c < channels && err == nil; c++ {
			index := step*r.series.Len() + sample
			if results.Drop == nil {
				index = step*r.frame().Len() + first.samples[sample] + first.channels[c%perVariable]
			}
			if field := fields[c*size:][:size]; asValues {
				err = w.WriteValues(c/perVariable, index, field)
			} else {
				err = w.Write(c/perVariable, index, field, r.layout.Band)
			}
		}
		return err
	}
	if err := r.writeBlanks(pasts, write); err != nil {
		return err
	}
	return r.each(ctx, pasts, func(sample, step int, output []float64) error {
		if r.layout.Gives == PointClasses {
			output = r.codesOf(output)
		}
		return write(sample, step, output[:channels*size], r.layout.OnGrid())
	})
}

// writeBlanks keeps the places of the forecasts whose past the file lacks.
func (r *rollout) writeBlanks(pasts [][]int, write func(sample, step int, fields []float64, asValues bool) error) (err error) {
	var blank []float64
	blanks := 0
	for sample, past := range pasts {
		if past != nil {
			continue
		}
		if blanks++; blank == nil {
			blank = slices.Repeat([]float64{math.NaN()}, channelsOf(r.layout.Outputs)*r.frame().Grid().Size())
		}
		for step := 0; step < r.Steps && err == nil; step++ {
			err = write(sample, step, blank, true)
		}
	}
	if blanks > 0 {
		r.notef("%d forecasts are left missing, since the model needs %d fields in a row and the file lacks the earlier ones.", blanks, r.layout.History)
	}
	return err
}

// codesOf turns probabilities (classes, points) into the code of the likeliest class at each point.
func (s *Scheme) codesOf(probabilities []float64) []float64 {
	codes, own := make([]float64, s.space.Size()), make([]float64, len(s.layout.Classes))
	for point := range codes {
		if codes[point] = math.NaN(); !math.IsNaN(probabilities[point]) {
			codes[point], _ = strconv.ParseFloat(s.layout.Classes[floats.MaxIdx(scoresAt(own, probabilities, point))], 64)
		}
	}
	return codes
}

// results gives the outputs all the axes of the first input if they have its levels. Otherwise
// each channel becomes a variable, along the axes that count samples.
func (r *rollout) results() dataset.Results {
	l, first := r.layout, r.series.parts[0]
	results, fits := dataset.Results{AtOwnPoints: l.OnGrid() || l.History > 1}, true
	for i, v := range l.Outputs {
		levels := levelsOf(l.OutputLevels, i)
		fits = fits && v.Channels == first.Channels && (v.Channels == 1 || levels == nil || first.levels == nil || slices.Equal(levels, first.levels))
	}
	if !fits {
		results.Drop = append([]int{}, first.channelAxes()...)
	}
	comment := ""
	if l.History > 0 {
		results.Forecast = dataset.Forecast{Step: l.Step, Steps: r.Steps, Along: r.series.along.Name}
		if _, stamped := r.series.along.Later(l.Step, 1); stamped {
			r.notef("Each step is %v ahead, and the forecasts are stamped with the times that they are valid for.", l.Step)
		} else if r.Steps == 1 {
			comment = "The forecast for one step after each time."
			r.notef("Each field is the forecast for one step after the input's field in its place, since the file or the model has no times.")
		}
	}
	for i, v := range l.Outputs {
		if l.Alike {
			v.Name, v.Units = r.series.parts[i].Name, cmp.Or(r.series.parts[i].Units, v.Units)
		}
		if fits || v.Channels == 1 {
			results.Variables = append(results.Variables, dataset.Variable{Name: v.Name, Units: v.Units, Comment: comment})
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
