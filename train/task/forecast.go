package task

import (
	"cmp"
	"slices"

	"github.com/sphaera/sphaera/train/internal/problem"
)

// Forecast predicts the fields one step later, from those of the last [Source.History] steps.
type Forecast struct{}

// Describe implements [Task].
func (Forecast) Describe() About {
	return About{
		Name:  "forecast",
		Help:  "predict the next field in time",
		Takes: []Option{StepsOption, ForecastOption},
		Model: "gated",
	}
}

// Pose makes examples within the input's [Series.Sequences]. Its baseline is "persistence".
func (Forecast) Pose(data *Data) (Problem, error) {
	if data == nil {
		return Problem{}, errNoData
	}
	sequences, step, err := data.Input.Sequences()
	p := Problem{
		Forecasts: true,
		Anomalies: true,
		Step:      step,
		Baselines: []Baseline{{Name: "persistence", Fit: Unchanged}},
	}
	history := max(data.Source.History, 1)
	unroll := cmp.Or(data.Source.Unroll, problem.UsualRollout)
	for _, samples := range sequences {
		for next := history; next < len(samples); next++ {
			past := slices.Clone(samples[next-history : next])
			slices.Reverse(past)
			p.Examples = append(p.Examples, Example{
				Inputs: past, Targets: samples[next : next+min(unroll, len(samples)-next)],
			})
		}
	}
	return p, err
}
