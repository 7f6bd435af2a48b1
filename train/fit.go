package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Fit trains the model from its present parameters, with a fresh optimiser.
//
// It ends with an error if ctx is done, a hook fails, or a loss or gradient is
// not finite. The parameters are then those of the last whole step.
func Fit[T sphere.Float](ctx context.Context, model *graph.Model[T], data Data[T], settings Settings) error {
	switch {
	case data == nil:
		return errors.New("train: the data is nil")
	case settings.Loss == nil:
		return errors.New("train: Settings.Loss is nil: choose one, such as graph.CrossEntropy")
	case !nonNegative(settings.ClipNorm):
		return fmt.Errorf("train: ClipNorm must be finite and not negative, got %v", settings.ClipNorm)
	case settings.Rate == nil:
		settings.Rate = Constant(1e-3)
	}
	batches, err := settings.Batches(data.Len())
	if err != nil {
		return err
	}
	updater, err := NewUpdater[T](settings.Optimizer)
	if err != nil {
		return err
	}
	r := &run[T]{Settings: settings, model: model, data: data, updater: updater, steps: map[int]*graph.Step[T]{}}
	for batch := range batches {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.take(batch); errors.Is(err, ErrStop) {
			return nil
		} else if err != nil {
			return fmt.Errorf("step %d of %d: %w", batch.Step+1, batch.Steps, err)
		}
	}
	return nil
}

type run[T sphere.Float] struct {
	Settings
	model   *graph.Model[T]
	data    Data[T]
	updater *Updater[T]
	// A short batch gets a graph of its own size, so its loss and statistics are exact.
	steps           map[int]*graph.Step[T]
	inputs, targets graph.Array[T]

	epochLoss    float64
	epochSamples int
}

func (r *run[T]) take(batch Batch) error {
	loss, gradients, err := r.differentiate(batch)
	if err != nil {
		return err
	}
	if !finite(loss) {
		return fmt.Errorf("train: the loss is %v: check the data, or lower the rate", loss)
	}
	progress := Progress{Batch: batch, Loss: loss, Rate: r.Rate(batch.Step, batch.Steps), GradientNorm: ClipNorm(gradients, r.ClipNorm)}
	if err := r.updater.Update(gradients, progress.Rate); err != nil {
		return err
	}
	r.epochLoss += loss * float64(len(batch.Indices))
	r.epochSamples += len(batch.Indices)
	progress.EpochLoss = r.epochLoss / float64(r.epochSamples)
	if batch.EndsEpoch {
		r.epochLoss, r.epochSamples = 0, 0
	}
	for _, hook := range r.Hooks {
		if hook == nil {
			return errors.New("train: a hook is nil")
		}
		if err := hook(progress); err != nil {
			return err
		}
	}
	return nil
}

func (r *run[T]) differentiate(batch Batch) (float64, []graph.Gradient[T], error) {
	size := len(batch.Indices)
	err := r.data.Load(&r.inputs, &r.targets, slices.Clone(batch.Indices), r.generator(dataStream, batch.Step))
	if err != nil {
		return 0, nil, fmt.Errorf("train: %w", err)
	}
	if r.steps[size] == nil {
		if r.steps[size], err = r.model.CompileLoss(r.Loss, r.inputs.Shape, r.targets.Shape); err != nil {
			return 0, nil, err
		}
	}
	r.steps[size].SetDraw(r.generator(drawStream, batch.Step).Uint64())
	loss, err := r.steps[size].Run(r.inputs, r.targets)
	if err != nil {
		return 0, nil, err
	}
	return float64(loss.Data[0]), r.steps[size].Gradients(), nil
}
