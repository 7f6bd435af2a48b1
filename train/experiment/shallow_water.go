package experiment

import (
	"context"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/shallowwater"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// The flows of [ShallowWater].
const (
	trainingFlows, testFlows = 200, 20
	flowHours                = 10
)

// ShallowWater forecasts random flows of package shallowwater, an hour at a time.
// It makes 200 flows of ten hours to train on, and 20 more to be scored on: for validation, others than the test's.
// The test's and the training's are those of [shallowwater.Solver.Random] with seed 1.
//
// Its metrics are "error_1h", and "error_10h" after ten steps of the model. Each is the norm of the error over that of
// the truth, with the geopotential less its mean, averaged over the variables and the samples. A forecast that blows up
// counts as 100. All families take part by default.
func ShallowWater(validation bool) Task {
	usual := Settings{Epochs: 8, Training: job.Training{BatchSize: 8}}
	return Task{everyFamily: true, keepsBaselines: true, usual: usual, open: func(
		ctx context.Context, s Settings,
	) (*task.Prepared, error) {
		const mostDegrees = 128
		solver := shallowwater.Solver{BandLimit: s.BandLimit}
		if s.BandLimit > mostDegrees {
			return nil, fmt.Errorf("the band limit of the flows goes up to %d, got %d", mostDegrees, s.BandLimit)
		}
		starts, err := solver.Random(1, trainingFlows+2*testFlows)
		if err != nil {
			return nil, err
		}
		size := 3 * solver.Band().Size()
		if validation {
			copy(starts.Data[trainingFlows*size:], starts.Data[(trainingFlows+testFlows)*size:])
		}
		starts, _, err = starts.Split(trainingFlows + testFlows)
		if err != nil {
			return nil, err
		}
		flows := graph.NewArray(make([]float32, len(starts.Data)*(flowHours+1)),
			append([]int{starts.Len() * (flowHours + 1)}, starts.Shape[1:]...)...)
		err = solver.Simulate(ctx, starts, flowHours, func(member, hour int, state []float64) error {
			for i, v := range state {
				flows.Data[(member*(flowHours+1)+hour)*size+i] = float32(v)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return s.examplesOf(hourlyFlows{}, task.Source{
			Samples: flows, Unroll: 1, Held: [2]int{0, testFlows * flowHours},
		})
	}}
}

// hourlyFlows is the task of [ShallowWater], on its flows one after another.
type hourlyFlows struct{}

func (hourlyFlows) Describe() task.About { return task.About{Name: "shallow-water"} }

func (hourlyFlows) Pose(data *task.Data) (task.Problem, error) {
	p := task.Problem{
		Forecasts: true,
		Isotropic: true,
		Step:      dataset.Step{Seconds: 3600},
		Baselines: []task.Baseline{{Name: "persistence", Fit: task.Unchanged}},
		Metrics:   []task.Metric{{Name: "error_1h", Of: relativeError}}, OnlyOwnMetrics: true,
		Rollout: task.Rollout{
			Steps: flowHours, Metric: task.Metric{Name: "error_10h", Of: relativeError},
			Title: "Error against lead", Amount: "hours", Measure: "relative error",
		},
	}
	for sample := range data.Input.Len() {
		hour := sample % (flowHours + 1)
		if hour == flowHours {
			continue
		}
		example := task.Example{Inputs: []int{sample}}
		for later := 1; hour+later <= flowHours; later++ {
			example.Targets = append(example.Targets, sample+later)
		}
		p.Examples = append(p.Examples, example)
	}
	return p, nil
}

func relativeError(output []float64, d *task.Draw) (mean float64) {
	const blownUp = 100
	size := d.Space.Size()
	for first := 0; first < len(output); first += size {
		var miss, truth float64
		for i, weight := range d.Space.Weights() {
			got, want := output[first+i], d.Target[first+i]
			miss, truth = miss+weight*(got-want)*(got-want), truth+weight*want*want
		}
		mean += math.Sqrt(miss/truth) * float64(size) / float64(len(output))
	}
	if !(mean < blownUp) {
		return blownUp
	}
	return mean
}
