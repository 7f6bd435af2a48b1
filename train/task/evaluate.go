package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A Skill is how the forecasts of one field do at one lead. Each number is weighted by area, over the file's own
// points where both the forecast and the truth exist.
type Skill struct {
	// Model is the one that was evaluated, or "persistence", or "climatology", or without a calendar "mean".
	Model    string `json:"model"`
	Variable string `json:"variable"`
	Level    string `json:"level,omitempty"`
	Units    string `json:"units,omitempty"`
	// Lead counts steps from 1, and LeadTime gives that in words.
	Lead      int    `json:"lead"`
	LeadTime  string `json:"lead_time"`
	Forecasts int    `json:"forecasts"`
	// RMSE is the root of the mean square error of all the forecasts, and Bias the mean of the forecast less the truth.
	RMSE float64 `json:"rmse"`
	Bias float64 `json:"bias"`
	// ACC is the mean of the forecasts' anomaly correlations, with anomalies from the climatology. It is nil where there are none.
	ACC *float64 `json:"acc"`
}

// An Evaluation judges a model's forecasts on a file.
type Evaluation struct {
	// Results go by field, then by lead, then by model.
	Results []Skill  `json:"results"`
	Notes   []string `json:"notes"`
}

// Evaluate forecasts from every sample of a file, and compares each step with the file's own field at that time. The
// model gets the given name. With unseen, it leaves out the fields that training or validation used. Otherwise a note counts those.
func (s *Scheme) Evaluate(ctx context.Context, predict Predictor, request Request, name string, unseen bool) (_ Evaluation, err error) {
	if s.made() && s.layout.History == 0 {
		return Evaluation{}, errors.New("only forecasts can be evaluated by lead: the scores of other models are in their reports")
	}
	r, err := s.newRollout(ctx, predict, request)
	if err != nil {
		return Evaluation{}, err
	}
	j := &judge{rollout: r, truth: r.series, points: gridSpace(r.frame().Grid())}
	defer func() { err = errors.Join(err, r.series.close(), j.truth.store.close()) }()
	pasts, err := j.findTruths(unseen)
	if err != nil {
		return Evaluation{}, err
	}
	if !s.layout.OnGrid() {
		onGrid := *r.series
		onGrid.store, j.truth = nil, &onGrid
		if err := j.truth.read(ctx, r.reading(j.points)); err != nil {
			return Evaluation{}, err
		}
	}
	if err := r.each(ctx, pasts, j.add); err != nil {
		return Evaluation{}, err
	}
	return Evaluation{j.skills(name), r.notes}, nil
}

// A judge compares forecasts with the truth, at the file's points.
type judge struct {
	*rollout
	truth  *Series
	points *Space
	// later has, for each step and each start, the sample of the truth or −1.
	later [][]int
	// sums has those of the model and its two baselines, for each step and channel.
	sums [][][3]skillSums
	// normal is the climatology of normalMonth, at the file's points.
	normal      []float64
	normalMonth int
}

type skillSums struct {
	forecasts, correlations   int
	square, bias, correlation float64
}

// findTruths returns the pasts of the forecasts that can be judged at some step.
func (j *judge) findTruths(unseen bool) ([][]int, error) {
	pasts, err := j.pasts()
	if err != nil {
		return nil, err
	}
	useful, seen, lastStep := make([][]int, len(pasts)), map[int]bool{}, 0
	for step := range j.Steps {
		later, err := j.series.shifted(j.layout.Step, step+1)
		if err != nil {
			return nil, err
		}
		for start, sample := range later {
			if sample < 0 || pasts[start] == nil {
				continue
			}
			if _, known := slices.BinarySearch(j.seen, float64(j.series.digests[sample])); known {
				seen[sample] = true
			}
			if seen[sample] && unseen {
				later[start] = -1
			} else {
				useful[start], lastStep = pasts[start], step+1
			}
		}
		j.later, j.sums = append(j.later, later), append(j.sums, make([][3]skillSums, j.layout.OutputChannels()))
	}
	switch {
	case lastStep == 0 && len(seen) > 0:
		return nil, fmt.Errorf("training or validation used every field of %s that a forecast could be compared with", j.Input.File)
	case lastStep == 0:
		return nil, fmt.Errorf("%s has no field that is up to %s after another, so no forecast can be compared with the truth", j.Input.File, j.layout.Step.Times(j.Steps))
	case len(seen) > 0 && !unseen:
		j.notef("Warning: training or validation used %d of the %d samples, which flatters the model. Ask for the unseen ones alone.", len(seen), j.series.Len())
	case unseen && j.seen == nil:
		return nil, errors.New("a model of format 1 does not record the samples that it has seen: select the later times")
	}
	if j.Steps > lastStep {
		j.notef("The file has no truth beyond step %d.", lastStep)
	}
	j.Steps = lastStep
	return useful, nil
}

func (j *judge) atPoints(fields []float64) ([]float64, error) {
	if j.layout.OnGrid() {
		return fields, nil
	}
	return j.frame().SynthesizeValues(nil, fields, j.layout.Band)
}

func (j *judge) hasCalendar() bool {
	_, dated := j.series.Date(0)
	return dated && slices.ContainsFunc(j.climate[:], func(mean []float64) bool { return mean != nil })
}

// normalAt returns the mean of a sample's calendar month in training, or else the mean of all.
func (j *judge) normalAt(sample int) (_ []float64, err error) {
	date, _ := j.series.Date(sample)
	if j.normal == nil || date.Month != j.normalMonth {
		mean := make([]float64, j.outputSize())
		if j.hasCalendar() {
			copy(mean, j.climate[date.Month-1])
			if note := "The climatology " + lacksMonths + "."; j.climate[date.Month-1] == nil && !slices.Contains(j.notes, note) {
				j.notes = append(j.notes, note)
			}
		}
		j.out.undo(mean)
		j.normalMonth = date.Month
		j.normal, err = j.atPoints(mean)
	}
	return j.normal, err
}

func (j *judge) add(start, step int, output []float64) error {
	sample := j.later[step][start]
	if sample < 0 {
		return nil
	}
	truth, first := make([]float64, j.truth.store.size), make([]float64, j.truth.store.size)
	forecast, err := j.atPoints(output)
	normal, normalErr := j.normalAt(sample)
	if err := cmp.Or(err, normalErr, j.truth.store.get(truth, sample), j.truth.store.get(first, start)); err != nil {
		return err
	}
	// All three are judged at the same points.
	for i, v := range forecast {
		if math.IsNaN(v) {
			truth[i] = v
		}
	}
	size := j.points.Size()
	for c := range j.sums[step] {
		for model, fields := range [3][]float64{forecast, first, normal} {
			j.sums[step][c][model].add(j.points, fields[c*size:][:size], truth[c*size:][:size], normal[c*size:][:size])
		}
	}
	return nil
}

func (s *skillSums) add(points *Space, forecast, truth, normal []float64) {
	var area, bias, square, product, forecastPower, truthPower float64
	for i, w := range points.weights {
		if f, t := forecast[i]-normal[i], truth[i]-normal[i]; !math.IsNaN(f + t) {
			area, bias, square = area+w, bias+w*(f-t), square+w*(f-t)*(f-t)
			product, forecastPower, truthPower = product+w*f*t, forecastPower+w*f*f, truthPower+w*t*t
		}
	}
	if area > 0 {
		s.forecasts, s.square, s.bias = s.forecasts+1, s.square+square/area, s.bias+bias/area
	}
	if forecastPower > 0 && truthPower > 0 {
		s.correlations, s.correlation = s.correlations+1, s.correlation+product/math.Sqrt(forecastPower)/math.Sqrt(truthPower)
	}
}

func (j *judge) skills(name string) (skills []Skill) {
	models, channel := [3]string{name, "persistence", "mean"}, 0
	if j.hasCalendar() {
		models[2] = "climatology"
	}
	for _, p := range j.series.parts {
		for c := range p.Channels {
			field := Skill{Variable: cmp.Or(p.Name, "field"), Units: p.Units}
			if p.levels != nil {
				field.Level = p.levels[c]
			} else if p.Channels > 1 {
				field.Level = strconv.Itoa(c)
			}
			for step, sums := range j.sums {
				for model, s := range sums[channel] {
					if s.forecasts > 0 {
						field.Model, field.Lead, field.LeadTime = models[model], step+1, j.layout.Step.Times(step+1)
						skills = append(skills, s.fill(field))
					}
				}
			}
			channel++
		}
	}
	return skills
}

func (s skillSums) fill(skill Skill) Skill {
	skill.Forecasts, skill.RMSE, skill.Bias = s.forecasts, math.Sqrt(s.square/float64(s.forecasts)), s.bias/float64(s.forecasts)
	if s.correlations > 0 {
		skill.ACC = new(s.correlation / float64(s.correlations))
	}
	return skill
}
