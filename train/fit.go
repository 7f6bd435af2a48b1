package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/team"
)

// Fit trains the model from its present parameters, with a fresh optimiser. It is [NewRun], then [Run.Continue].
func Fit[T sphere.Float](ctx context.Context, model *graph.Model[T], data Data[T], settings Settings) error {
	r, err := NewRun(model, data, settings)
	if err != nil {
		return err
	}
	return r.Continue(ctx)
}

// A Run is training that can be stopped, saved, restored and continued. However often
// that happens, it ends with the same bits. It is not safe for concurrent use.
type Run[T sphere.Float] struct {
	settings Settings
	model    *graph.Model[T]
	data     Data[T]
	updater  *Updater[T]
	team     *team.Team
	aligned  bool
	exchange []T
	// A short batch gets a graph of its own size, so its loss and statistics are exact.
	steps map[int]*graph.Step[T]
	at    place
	// before holds the parameters at the start of this step, and good those that last gave a finite loss.
	before, good snapshot[T]
	failure      error
}

// A place is how far a run has come. All its randomness follows from the seed and the step.
type place struct {
	done, total  int
	epochLoss    float64 // summed over the samples
	epochSamples int
}

// ErrNotFinite marks a loss or a gradient that is NaN or infinite.
var ErrNotFinite = errors.New("not finite")

// NewRun returns an error if a setting is out of range. It takes no step yet.
func NewRun[T sphere.Float](model *graph.Model[T], data Data[T], settings Settings) (*Run[T], error) {
	switch {
	case model == nil || data == nil:
		return nil, errors.New("train: the model or the data is nil")
	case settings.Loss == nil:
		return nil, errors.New("train: Settings.Loss is nil: choose one, such as graph.CrossEntropy")
	case !nonNegative(settings.ClipNorm):
		return nil, fmt.Errorf("train: ClipNorm must be finite and not negative, got %v", settings.ClipNorm)
	case slices.ContainsFunc(settings.Hooks, func(hook Hook) bool { return hook == nil }):
		return nil, errors.New("train: a hook is nil, or was made from nil")
	case settings.Rate == nil:
		settings.Rate = usualRate
	}
	plan, err := settings.plan(data.Len())
	if err != nil {
		return nil, err
	}
	updater, err := NewUpdater[T](settings.Optimizer)
	if err != nil {
		return nil, err
	}
	ranks, err := team.Of(settings.Group)
	if err != nil {
		return nil, fmt.Errorf("train: %w", err)
	}
	return &Run[T]{settings: settings, model: model, data: data, updater: updater, team: ranks, steps: map[int]*graph.Step[T]{}, at: place{total: plan.steps()}}, nil
}

var errNoRun = errors.New("train: a Run must come from NewRun")

// Continue takes the remaining steps. If ctx is done or a hook fails, it returns that error
// after a whole step, and can be called again. A hook's [ErrStop] ends it without an error.
//
// If a loss or a gradient is not finite, the error is [ErrNotFinite] and names the first op
// that went wrong. The parameters go back to the last that gave a finite loss, and the run is over.
func (r *Run[T]) Continue(ctx context.Context) error {
	if r == nil || r.model == nil {
		return errNoRun
	}
	if ctx == nil {
		return errors.New("train: the context is nil")
	}
	plan, err := r.settings.plan(r.data.Len())
	if err = errors.Join(err, r.failure); err != nil {
		return err
	}
	r.team.Regroup()
	r.aligned = false
	if err := r.team.Meet(fmt.Sprintf("step %d of %v", r.at.done, r.describe()), nil); err != nil {
		return fmt.Errorf("train: %w", err)
	}
	for batch := range loadAhead(r.data, r.samplesOf, plan.from(r.at.done)) {
		if err := ctx.Err(); err != nil {
			return r.team.Meet("an interruption", err)
		}
		err := r.take(batch)
		stops := errors.Is(err, ErrStop)
		if stops {
			err = nil
		}
		switch stopper, err := r.team.Vote("the end of a step", stops, err); {
		case err != nil:
			return fmt.Errorf("step %d of %d: %w", batch.Step+1, batch.Steps, err)
		case stopper >= 0:
			return nil
		}
	}
	return nil
}

func (r *Run[T]) take(batch *loaded[T]) error {
	progress, err := r.descend(batch)
	if err != nil {
		return err
	}
	r.at.done++
	r.at.epochLoss += progress.Loss * float64(len(batch.Indices))
	r.at.epochSamples += len(batch.Indices)
	progress.EpochLoss = r.at.epochLoss / float64(r.at.epochSamples)
	if batch.EndsEpoch {
		r.at.epochLoss, r.at.epochSamples = 0, 0
	}
	for _, hook := range r.settings.Hooks {
		if err := hook(progress); err != nil {
			return err
		}
	}
	return nil
}

// stepFor returns the graph for a batch, with the parameters that all ranks share.
func (r *Run[T]) stepFor(batch *loaded[T]) (step *graph.Step[T], err error) {
	if batch.err != nil {
		return nil, fmt.Errorf("train: %w", batch.err)
	}
	if step = r.steps[len(batch.Indices)]; step == nil {
		if step, err = r.compile(batch); err != nil {
			return nil, err
		}
		r.steps[len(batch.Indices)] = step
	}
	if !r.aligned {
		r.aligned, err = true, r.align()
	}
	return step, err
}

// descend changes the parameters, or returns an error and leaves good ones.
func (r *Run[T]) descend(batch *loaded[T]) (p Progress, err error) {
	step, err := r.stepFor(batch)
	if err != nil {
		return p, err
	}
	r.before.take(r.model.Parameters())
	step.SetDraw(r.settings.generator(drawStream, batch.Step).Uint64())
	var loss T
	own, err := step.Run(batch.inputs, batch.targets)
	if err == nil {
		loss, err = r.combine(step.Gradients(), own.Data[0], len(batch.Indices))
	}
	if err != nil {
		r.before.restore()
		return p, err
	}
	p = Progress{Batch: batch.Batch, Loss: float64(loss), Rate: r.settings.Rate(batch.Step, batch.Steps)}
	if p.GradientNorm = ClipNorm(step.Gradients(), r.settings.ClipNorm); !finite(p.Loss) || !finite(p.GradientNorm) {
		op, err := r.firstNonFinite(step)
		r.failure = errors.Join(fmt.Errorf("train: the loss or its gradient is %w, first in %s: check the data, or lower the rate", ErrNotFinite, op), err)
		r.before.restore()
		r.good.restore()
		return p, r.failure
	}
	if err := r.updater.Update(step.Gradients(), p.Rate); err != nil {
		r.before.restore()
		return p, err
	}
	r.before, r.good = r.good, r.before
	return p, nil
}

// A snapshot is a copy of the parameters' values.
type snapshot[T sphere.Float] struct {
	parameters []*graph.Parameter[T]
	values     []T
}

func (s *snapshot[T]) take(parameters *graph.Parameters[T]) {
	s.parameters, s.values = parameters.All(), s.values[:0]
	for _, p := range s.parameters {
		s.values = append(s.values, p.Data...)
	}
}

func (s *snapshot[T]) restore() {
	values := s.values
	for _, p := range s.parameters {
		values = values[copy(p.Data, values):]
	}
}
