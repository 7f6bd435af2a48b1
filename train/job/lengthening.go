package job

import (
	"sync/atomic"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/task"
)

// A forecast learns most quickly from single steps, but then never meets its own errors. So the last part of its
// training is on long rollouts, with a second and lower cycle of the rate.
const (
	singleShare   = 0.6
	longRateShare = 0.25
	// workShare is the part of a family's usual work that such a run does. More only fits the weather of the training span.
	workShare = 0.75
	// rolloutDecay is the decay of the weights, which keeps long rollouts calm.
	rolloutDecay = 0.1
)

func twoCycles(peak float64) train.Schedule {
	first, second := train.OneCycle(peak), train.OneCycle(peak*longRateShare)
	return func(step, steps int) float64 {
		single := singleSteps(steps)
		if step < single {
			return first(step, single)
		}
		return second(step-single, steps-single)
	}
}

func singleSteps(steps int) int { return int(singleShare * float64(steps)) }

// costOfStep is how many forecasts of one step an example takes in a step of training, on average.
func costOfStep(l task.Layout, lengthens bool) float64 {
	cost := 1.0
	if lengthens {
		cost = singleShare + (1-singleShare)*float64(l.Longest)
	}
	if l.Ensemble {
		cost *= 2
	}
	return cost
}

// A stage says which steps of a run take long rollouts. Batches are loaded on another goroutine.
type stage struct{ firstLong atomic.Int64 }

func (s *stage) isLong(step int) bool { return int64(step) >= s.firstLong.Load() }
