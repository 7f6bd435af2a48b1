package job

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/task"
)

// A trial takes a share of a run's epochs or of its time.
// In too few steps no rate learns anything, and they cannot be told apart.
const (
	trialShare      = 1.0 / 3
	leastTrialSteps = 200
)

// Try trains as [Fit] would for a third as long, but for 200 steps if the run has those.
// It returns the loss on validation. It writes nothing, and never sees the test examples.
// If none are held out for validation, the last of training's stand in.
//
// The loss is infinite if training blows up, or if giveUp, which may be nil, returns true after a step.
func Try(
	ctx context.Context, examples *task.Prepared, s Settings, giveUp func(train.Progress) bool,
) (loss float64, err error) {
	s.Folder = ""
	s.Group = nil
	s.OnNote = nil
	s.TimeLimit = time.Duration(math.Ceil(trialShare * float64(s.TimeLimit)))
	t, err := newTrainer(s)
	if err != nil {
		return 0, err
	}
	if examples.Layout().Inputs == nil {
		return 0, errNoExamples
	}
	t.examples = examples
	settings, err := t.planTrial(ctx)
	if err != nil {
		return 0, err
	}
	gaveUp := false
	settings.Hooks = []train.Hook{func(progress train.Progress) error {
		progress, outOfTime := t.paced(progress)
		if s.OnStep != nil {
			s.OnStep(progress)
		}
		gaveUp = giveUp != nil && giveUp(progress)
		if gaveUp || outOfTime {
			return train.ErrStop
		}
		return nil
	}}
	run, err := t.model.Learn(t.examples, settings)
	if err == nil {
		t.watch.start()
		err = run.Continue(ctx)
	}
	var score task.Score
	if err == nil && !gaveUp {
		score, err = t.examples.Validate(until(ctx, t.model.Predict), t.scoring())
	}
	if gaveUp || errors.Is(err, train.ErrNotFinite) || err == nil && !isFinite(score.Loss) {
		return math.Inf(1), nil
	}
	return score.Loss, err
}

func (t *trainer) planTrial(ctx context.Context) (settings train.Settings, err error) {
	if err := t.check(); err != nil {
		return settings, err
	}
	whole := t.examples
	settings, err = t.plan()
	if err != nil {
		return settings, err
	}
	if err := whole.Read(ctx, t.ranks); err != nil {
		return settings, err
	}
	t.examples, err = problem.WithValidation(whole)
	if err != nil {
		return settings, err
	}
	if t.watch == nil {
		_, count, _, _ := t.examples.Counts()
		perEpoch := math.Ceil(float64(count) / float64(settings.BatchSize))
		epochs := max(trialShare*float64(settings.Epochs), leastTrialSteps/perEpoch)
		t.settings.Epochs = min(int(math.Ceil(epochs)), settings.Epochs)
	}
	return t.plan()
}
