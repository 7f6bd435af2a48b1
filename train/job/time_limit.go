package job

import (
	"time"

	"github.com/sphaera/sphaera/train"
)

// A stopwatch ends a run that has a TimeLimit, and paces its rate by the time that has gone in place of the steps.
type stopwatch struct {
	limit time.Duration
	// last is when the time was last added up.
	last time.Time
	// spent is in the job's record, so that a resumed run has only what is left.
	spent *float64
}

// timedEpochs stands for no limit on the epochs.
const timedEpochs = 1_000_000

// start does nothing to a nil stopwatch.
func (w *stopwatch) start() {
	if w != nil {
		w.last = time.Now()
	}
}

// paced is the stopwatch's own after, if the run has one. It also moves such a run on to its long rollouts.
func (t *trainer) paced(p train.Progress) (_ train.Progress, over bool) {
	if t.watch == nil {
		return p, false
	}
	p, over = t.watch.after(p)
	if t.watch.share() >= singleShare {
		t.stage.firstLong.Store(0)
	}
	return p, over
}

func (w *stopwatch) share() float64 { return min(*w.spent/w.limit.Seconds(), 1) }

// pace returns the settings of a run that goes on until it is stopped.
func (w *stopwatch) pace(s train.Settings) train.Settings {
	const ticks = 1 << 20
	schedule := s.Rate
	s.Epochs = timedEpochs
	s.Rate = func(_, _ int) float64 { return schedule(int(w.share()*ticks), ticks) }
	return s
}

// after returns a step's progress with the number of steps that there will be at this pace.
// The last step of all ends its epoch.
func (w *stopwatch) after(p train.Progress) (_ train.Progress, over bool) {
	now := time.Now()
	*w.spent += now.Sub(w.last).Seconds()
	w.last, over = now, w.share() == 1
	p.Steps = max(p.Step+2, int(min(float64(p.Step+1)/w.share(), float64(p.Steps))))
	if over {
		p.Steps, p.EndsEpoch = p.Step+1, true
	}
	return p, over
}
