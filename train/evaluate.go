package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/team"
)

// Evaluate returns the model's loss on all of the data, in evaluation mode. Of the settings it uses the loss,
// the batch sizes, the seed and the group. The result does not depend on how the data is split into batches, for
// a loss that is a mean over the samples or a [graph.Weighting]. The model's noise and each sample's generator
// are the same on every call.
func Evaluate[T sphere.Float](
	ctx context.Context, model *graph.Model[T], data Data[T], settings Settings,
) (float64, error) {
	ranks, err := team.Of(settings.Group)
	if err != nil {
		return 0, fmt.Errorf("train: %w", err)
	}
	e, err := newEvaluator(model, data, settings, ranks)
	if err != nil {
		return 0, err
	}
	if ctx == nil {
		return 0, errors.New("train: the context is nil")
	}
	loss, err := e.evaluate(ctx)
	return loss, ranks.Meet("the end of an evaluation", err)
}

type evaluator[T sphere.Float] struct {
	settings Settings
	data     named[T]
	team     *team.Team
	size     int
	steps    steps[T]
	examples examples[T]
}

func newEvaluator[T sphere.Float](
	model *graph.Model[T], data Data[T], settings Settings, ranks *team.Team,
) (*evaluator[T], error) {
	loss, lossErr := settings.loss()
	source, dataErr := namedOf(data)
	if err := errors.Join(lossErr, dataErr); err != nil {
		return nil, err
	}
	p, err := settings.plan(source.count)
	if err != nil {
		return nil, err
	}
	if settings.MicroBatchSize < 0 {
		return nil, errors.New("train: MicroBatchSize must not be negative")
	}
	size := min(p.size, cmp.Or(settings.MicroBatchSize, p.size))
	return &evaluator[T]{
		settings: settings,
		data:     source,
		team:     ranks,
		size:     size,
		steps:    steps[T]{model: model, mode: graph.Evaluation, loss: loss},
	}, nil
}

func (e *evaluator[T]) evaluate(ctx context.Context) (float64, error) {
	totals, err := e.totalWeights(ctx)
	if err != nil {
		return 0, err
	}
	sum := []float64{0}
	err = e.eachBatch(ctx, func(step *graph.Step[T], fraction float64) error {
		if err := step.SetDivisors(divisorsOf(totals, fraction)); err != nil {
			return err
		}
		loss, err := step.Run(e.examples.arrays()...)
		if err != nil {
			return err
		}
		if !finite(float64(loss.Data[0])) {
			return fmt.Errorf("train: the loss in evaluation is %w, first in %s: check the data",
				ErrNotFinite, step.FirstNonFinite())
		}
		sum[0] += fraction * float64(loss.Data[0])
		return nil
	})
	if err == nil {
		err = team.Sum(e.team, "the loss in evaluation", sum)
	}
	return sum[0], err
}

// totalWeights goes through the data once more if the loss has weighted means, since each batch counts by its weights.
func (e *evaluator[T]) totalWeights(ctx context.Context) (totals []float64, err error) {
	// Every rank looks at the first batch, so that all agree on the number of means.
	step, _, err := e.load(0)
	if err != nil {
		return nil, err
	}
	totals, err = addWeights(nil, step, e.examples, false)
	if err != nil || len(totals) == 0 {
		return nil, err
	}
	err = e.eachBatch(ctx, func(step *graph.Step[T], _ float64) (err error) {
		totals, err = addWeights(totals, step, e.examples, true)
		return err
	})
	if err != nil {
		return nil, err
	}
	return totals, team.Sum(e.team, "the weights in evaluation", totals)
}

// eachBatch loads this rank's batches in turn.
func (e *evaluator[T]) eachBatch(ctx context.Context, visit func(step *graph.Step[T], fraction float64) error) error {
	from, to := e.team.Share((e.data.count + e.size - 1) / e.size)
	for batch := from; batch < to; batch++ {
		step, fraction, err := e.load(batch)
		err = cmp.Or(ctx.Err(), err)
		if err != nil {
			return err
		}
		if err := visit(step, fraction); err != nil {
			return err
		}
	}
	return nil
}

// load returns the step for a batch, and its fraction of all the samples.
func (e *evaluator[T]) load(batch int) (*graph.Step[T], float64, error) {
	first := batch * e.size
	samples := make([]Sample, min(e.size, e.data.count-first))
	for i := range samples {
		samples[i] = Sample{Index: first + i, Rand: e.settings.generator(evaluationStream, first+i)}
	}
	if err := e.examples.load(e.data, samples); err != nil {
		return nil, 0, err
	}
	step, err := e.steps.of(e.examples, 1)
	step.SetDraw(uint64(batch))
	return step, float64(len(samples)) / float64(e.data.count), err
}
