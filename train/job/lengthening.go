package job

import (
	"math"
	"sync/atomic"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/task"
)

// A forecast learns most quickly from single steps, but then never meets its own errors. So the last part of its
// training is on long rollouts, with a second and lower cycle of the rate.
const (
	singleShare   = 0.6
	longRateShare = 0.25
	// workShare is the part of a family's usual work that such a run does.
	// More only fits the weather of the training span.
	workShare = 0.75
)

// rolloutDecay is the decay of the weights, which keeps long rollouts calm. A model of anomalies bears more of it,
// since without weights it is still damped persistence.
func rolloutDecay(l task.Layout) float64 {
	const usual, ofAnomalies = 0.1, 0.2
	if l.Anomalies {
		return ofAnomalies
	}
	return usual
}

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

// costOfStep is how many forecasts of one step a member takes in a step of training, on average.
// An ensemble needs as many steps as a single forecast, so its two members double its work.
func costOfStep(l task.Layout) float64 { return singleShare + (1-singleShare)*float64(l.Longest) }

// onlyMemorised reports whether the first cycle has ended worse than it began, on single steps and on rollouts alike.
// The long rollouts mend a model that is unstable, but not one that has learnt its examples by heart.
func onlyMemorised(history []Epoch, epochs int) bool {
	cycle := max(int(math.Ceil(singleShare*float64(epochs))), leastEpochs)
	if len(history) < cycle || cycle >= epochs {
		return false
	}
	first, last := history[0].Validation, history[cycle-1].Validation
	return first != nil && last["mse"] > first["mse"] && last["rollout loss"] > first["rollout loss"]
}

// A stage says which steps of a run take long rollouts. Batches are loaded on another goroutine.
type stage struct{ firstLong atomic.Int64 }

func (s *stage) isLong(step int) bool { return int64(step) >= s.firstLong.Load() }
