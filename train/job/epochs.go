package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

func (t *trainer) afterStep(progress train.Progress) error {
	// Epochs of a few steps would otherwise spend their time on the disk.
	const leastInterval, timesSaving = time.Second, 20
	progress, outOfTime := t.paced(progress)
	t.Curve.add(progress)
	if t.settings.OnStep != nil {
		t.settings.OnStep(progress)
	}
	interval := cmp.Or(t.settings.CheckpointEvery, time.Minute)
	if progress.EndsEpoch {
		if err := t.validate(progress); err != nil {
			return err
		}
		interval = min(interval, max(leastInterval, timesSaving*t.savingTook))
	}
	if time.Since(t.saved) >= interval || progress.EndsEpoch && progress.Epoch == 0 {
		// Weights that have overflowed are not saved. The next step names the op that they break.
		if err := t.save(); err != nil && !errors.Is(err, train.ErrNotFinite) {
			return err
		}
	}
	if outOfTime || progress.EndsEpoch && t.referee.OutOfPatience() {
		return train.ErrStop
	}
	return nil
}

func (t *trainer) scoring() task.Scoring {
	return task.Scoring{BatchSize: t.settings.BatchSize, Group: t.ranks}
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// appointReferee lets the latest weights be the best if nothing is held out for validation.
func (t *trainer) appointReferee() {
	t.referee.Keep = func() {
		t.best = t.model.Weights()
		t.ModelProbe = repeatable(func() probe { return probeModel(t.model, t.config) })
	}
	if _, _, held, _ := t.examples.Counts(); held == 0 {
		return
	}
	t.referee.Score = func() (float64, error) {
		score, err := t.examples.Validate(t.model.Predict, t.scoring())
		t.scores = nil
		if isFinite(score.Loss) {
			t.scores = score.Metrics
		}
		return score.Loss, err
	}
}

func (t *trainer) validate(progress train.Progress) error {
	if err := t.referee.Validate(&progress); err != nil {
		return err
	}
	t.BestEpoch, t.BestLoss = t.referee.BestEpoch, t.referee.BestLoss
	e := Epoch{
		Epoch:      progress.Epoch + 1,
		Steps:      progress.Step + 1,
		Loss:       progress.EpochLoss,
		Rate:       progress.Rate,
		Validation: t.scores,
	}
	e.Best = t.BestEpoch == e.Epoch
	// A run that could not keep its state has started again.
	t.History = append(t.History[:min(len(t.History), progress.Epoch)], e)
	t.giveUpIfHopeless()
	if t.settings.OnEpoch != nil {
		t.settings.OnEpoch(e)
	}
	return nil
}

// stop keeps what can be kept after a failure or an interruption.
func (t *trainer) stop(cause error) error {
	switch {
	case t.folder.dir == "":
	case team.Interrupted(cause):
		if err := t.save(); err != nil {
			return fmt.Errorf("the run was interrupted, and its checkpoint could not be saved: %w", err)
		}
		t.settings.notef("Saved a checkpoint in %s, from which the run can be resumed.", t.folder.dir)
	case errors.Is(cause, train.ErrNotFinite):
		if t.BestEpoch == 0 {
			t.best = t.model.Weights()
		}
		if err := t.writeResults(); err != nil {
			return errors.Join(cause, err)
		}
		return fmt.Errorf("%w (%s has the last good weights)", cause, t.folder.path(ModelFile))
	}
	return cause
}

// finish tests the best weights, unless the run was complete already.
func (t *trainer) finish(ctx context.Context, summary models.Summary) (*Model, Report, error) {
	if t.BestEpoch == 0 {
		return nil, Report{}, fmt.Errorf("the validation loss was %w after every epoch: check the data, "+
			"or lower the rate", train.ErrNotFinite)
	}
	// The model in training keeps its last weights, from which the run could be extended.
	model, err := t.bestModel()
	if err == nil && t.Report == nil && t.config.Traits.Ensemble {
		t.Spread, err = t.examples.FitSpread(until(ctx, model.Predictor()), t.scoring())
		if err != nil {
			return nil, Report{}, t.stop(err)
		}
		model, err = t.bestModel()
	}
	if err == nil && t.Report == nil {
		err = t.test(ctx, model, summary)
	} else if err == nil {
		err = t.mendResults()
	}
	if err != nil {
		return nil, Report{}, err
	}
	report := *t.Report
	t.describeTraining(&report) // which the report of an earlier release lacks
	report.Losses = t.Curve.Points
	if t.writesPage && t.writes() && !t.folder.has(PageFile) {
		t.folder.writeIfPossible(PageFile, func(w io.Writer) error { return t.writePage(w, model, report) })
	}
	return model, report, nil
}

func (t *trainer) describeTraining(r *Report) {
	r.Rate, r.BatchSize = t.peakRate, t.batchSize
	if t.family.Describe().Loss == "" {
		r.Optimizer = t.optimizerName()
	}
}

func (t *trainer) bestModel() (*Model, error) {
	a, err := t.withConfig(t.best)
	if err != nil {
		return nil, err
	}
	return modelOf(a, t.family)
}

func (t *trainer) test(ctx context.Context, model *Model, summary models.Summary) error {
	own, err := t.examples.WithSpread(t.Spread).Test(until(ctx, model.Predictor()), t.scoring())
	if err == nil && !isFinite(own.Loss) {
		err = fmt.Errorf("the model's test loss is %w: check the last samples", train.ErrNotFinite)
	}
	var baselines []task.Score
	if err == nil {
		baselines, err = t.examples.TestBaselines(t.scoring())
	}
	if team.Interrupted(err) {
		return t.stop(err)
	}
	if err != nil {
		return errors.Join(err, t.writeResults())
	}
	r := &Report{
		Config:       t.config,
		Parameters:   summary.Parameters,
		Epochs:       len(t.History),
		BestEpoch:    t.BestEpoch,
		StoppedEarly: t.referee.OutOfPatience(),
		Steps:        t.History[len(t.History)-1].Steps,
		Results:      []Result{{t.config.Model, own.Metrics, cmp.Or(summary.Note, own.Note)}},
	}
	t.describeTraining(r)
	r.Split, r.Training, r.Validation, r.Test = t.examples.Counts()
	for _, baseline := range baselines {
		r.Results = append(r.Results, Result{baseline.Name, baseline.Metrics, baseline.Note})
	}
	t.Report = r
	return t.save()
}

// until ends a long test between two batches.
func until(ctx context.Context, predict task.Predictor) task.Predictor {
	return func(b task.Batch) (graph.Array[float64], error) {
		if err := ctx.Err(); err != nil {
			return graph.Array[float64]{}, err
		}
		return predict(b)
	}
}
