package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
)

// Train runs a job to its end, and returns its report. Resuming a run that is complete only returns that again.
//
// When ctx is done it saves a checkpoint and returns ctx's error. Whatever
// stops it, the folder keeps the last good checkpoint and the best weights so far.
func Train(ctx context.Context, s Settings) (report Report, err error) {
	s.Resume = s.Resume || s.Extend
	ranks, err := team.Of(s.Group)
	if err != nil {
		return report, err
	}
	defer func() { err = ranks.Meet("the end of the job", err) }()
	if err := s.validate(); err != nil {
		return report, err
	}
	if ranks.Size() > 1 && s.config().isStacks() {
		return report, fmt.Errorf("%s learns from one sample at a time, so it cannot use %d ranks", s.Model, ranks.Size())
	}
	if ranks.Leads() {
		err = checkFolder(s)
	}
	if err := ranks.Meet("the start of a job", err); err != nil {
		return report, err
	}
	p, err := newProblem(ctx, s, ranks)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	switch {
	case p.isStacks():
		return run(ctx, s, p, newStackLearner)
	case p.Dtype == "float64":
		return run(ctx, s, p, newGradientLearner[float64])
	}
	return run(ctx, s, p, newGradientLearner[float32])
}

// A trainer is a job that is under way.
type trainer struct {
	settings Settings
	problem  *problem
	folder   folder
	learner  learner
	patience int

	record
	best  train.Archive
	saved time.Time
}

func run(ctx context.Context, s Settings, p *problem, newLearner func(*problem, train.Settings) (learner, error)) (_ Report, err error) {
	settings, patience := s.training(len(p.training))
	settings.Extend = s.Extend
	t := &trainer{settings: s, problem: p, patience: patience}
	t.Job, settings.Hooks, settings.Group = p.describe(settings, patience), []train.Hook{t.afterStep}, p.team
	if t.learner, err = newLearner(p, settings); err != nil {
		return Report{}, err
	}
	if err := p.team.Meet(fmt.Sprint("the job ", t.Job), nil); err != nil {
		return Report{}, err
	}
	if t.folder.dir = s.Folder; p.team.Leads() {
		if t.folder, err = claimFolder(s); err != nil {
			return Report{}, err
		}
		defer func() { err = errors.Join(err, t.folder.release()) }()
	}

	if err := t.begin(); err != nil {
		return Report{}, err
	}
	if t.Report != nil {
		s.notef("The run in %s is complete.", s.Folder)
		return *t.Report, t.writeResults(false)
	}
	s.notef("Training %s with %d parameters on %d examples, at band limit %d, for up to %d epochs.",
		p.Model, t.learner.parameters(), len(p.training), p.BandLimit, settings.Epochs)
	if !t.stalled() {
		if err := t.learner.Continue(ctx); err != nil {
			return Report{}, t.stop(err)
		}
	}
	return t.finish()
}

func (t *trainer) begin() error {
	leads := t.problem.team.Leads()
	switch holder, err := t.problem.team.Vote("a checkpoint", leads && t.settings.Resume && t.folder.has(CheckpointFile), nil); {
	case holder >= 0:
		return t.restore()
	case err != nil || !leads:
		return err
	}
	if err := t.folder.empty(); err != nil {
		return err
	}
	return t.save()
}

func (t *trainer) afterStep(progress train.Progress) error {
	// Epochs of a few steps would otherwise spend their time on the disk.
	const leastInterval = time.Second
	if t.settings.OnStep != nil {
		t.settings.OnStep(progress)
	}
	interval := cmp.Or(t.settings.CheckpointEvery, time.Minute)
	if progress.EndsEpoch {
		if err := t.validate(progress); err != nil {
			return err
		}
		interval = min(interval, leastInterval)
	}
	if time.Since(t.saved) >= interval || progress.EndsEpoch && progress.Epoch == 0 {
		// Weights that have overflowed are not saved. The next step names the op that they break.
		if err := t.save(); err != nil && !errors.Is(err, train.ErrNotFinite) {
			return err
		}
	}
	if progress.EndsEpoch && t.stalled() {
		return train.ErrStop
	}
	return nil
}

func (t *trainer) validate(progress train.Progress) error {
	const enoughDraws = 128
	results, loss, err := t.problem.evaluate(t.problem.validation, enoughDraws, rival{predict: t.learner.predict})
	if err != nil {
		return err
	}
	e := Epoch{Epoch: progress.Epoch + 1, Steps: progress.Step + 1, Loss: progress.EpochLoss, Rate: progress.Rate}
	if !math.IsNaN(loss) && !math.IsInf(loss, 0) {
		e.Validation, e.Best = results[0].Metrics, t.BestEpoch == 0 || loss < t.BestLoss
	}
	if e.Best {
		t.best, t.BestEpoch, t.BestLoss = t.learner.weights(), e.Epoch, loss
	}
	if t.History = append(t.History, e); t.settings.OnEpoch != nil {
		t.settings.OnEpoch(e)
	}
	return nil
}

func (t *trainer) stalled() bool {
	return t.BestEpoch > 0 && len(t.History)-max(t.BestEpoch, t.ExtendedAt) >= t.patience
}

// stop keeps what can be kept after a failure or an interruption.
func (t *trainer) stop(cause error) error {
	switch {
	case team.Interrupted(cause):
		if err := t.save(); err != nil {
			return fmt.Errorf("the run was interrupted, and its checkpoint could not be saved: %w", err)
		}
		t.settings.notef("Saved a checkpoint in %s, from which the run can be resumed.", t.folder.dir)
	case errors.Is(cause, train.ErrNotFinite):
		if t.BestEpoch == 0 {
			t.best = t.learner.weights()
		}
		if err := t.writeResults(true); err != nil {
			return errors.Join(cause, err)
		}
		return fmt.Errorf("%w (%s has the last good weights)", cause, t.folder.path(ModelFile))
	}
	return cause
}

func (t *trainer) finish() (Report, error) {
	const enoughDraws = 1024
	p := t.problem
	if t.BestEpoch == 0 {
		return Report{}, fmt.Errorf("the validation loss was %w after every epoch: check the data, or lower the rate", train.ErrNotFinite)
	}
	model, err := modelOf(t.withConfig(t.best))
	if err != nil {
		return Report{}, err
	}
	results, loss, err := p.evaluate(p.test, enoughDraws, append([]rival{{p.Model, model.predict}}, p.baselines()...)...)
	if err != nil {
		return Report{}, err
	}
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return Report{}, errors.Join(fmt.Errorf("the model's test loss is %w: check the last samples", train.ErrNotFinite), t.writeResults(true))
	}
	t.Report = &Report{
		Config: p.Config, Parameters: t.learner.parameters(), Split: p.split, Training: len(p.training), Validation: len(p.validation), Test: len(p.test),
		Epochs: len(t.History), BestEpoch: t.BestEpoch, StoppedEarly: t.stalled(), Results: results,
	}
	return *t.Report, t.save()
}
