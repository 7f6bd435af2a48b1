package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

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
	data     named[T]
	groups   parameterGroups[T]
	team     *team.Team
	steps    steps[T]
	// prepared is true once the model has been built, checked and shared among the ranks.
	prepared bool
	// restored is true if the run goes on from a checkpoint that had taken steps.
	restored bool
	sums     []T
	at       place
	// compiled is set if the steps make their own updates. Otherwise the host does, and keeps before and good.
	compiled *compiledUpdate[T]
	// before holds the parameters at the start of this step, and good those that last gave a finite loss.
	before, good snapshot[T]
	failure      error

	// loading makes the Loads of training and validation take turns, since they may read the same file.
	loading sync.Mutex

	validator     *evaluator[T]
	referee       Referee
	average, best snapshot[T]
	// trained holds the weights that training goes on from, while the model has the average or the best ones.
	trained snapshot[T]
	// saved is the step that the checkpoint file is at, or −1 if that is not known to be the run's.
	saved int
}

// A place is how far a run has come. All its randomness follows from the seed and the step.
type place struct {
	done, total  int
	epochLoss    float64 // summed over the samples
	epochSamples int
}

// ErrNotFinite marks a loss or a gradient that is NaN or infinite.
var ErrNotFinite = errors.New("not finite")

// NewRun returns an error if a setting is out of range.
// It takes no step yet, but does resume from [Settings.Checkpoint].
func NewRun[T sphere.Float](model *graph.Model[T], data Data[T], settings Settings) (*Run[T], error) {
	if model == nil || data == nil {
		return nil, errors.New("train: the model or the data is nil")
	}
	loss, lossErr := settings.loss()
	source, dataErr := namedOf(data)
	if err := cmp.Or(lossErr, settings.check(), dataErr); err != nil {
		return nil, err
	}
	if settings.Rate == nil {
		settings.Rate = usualRate
	}
	plan, err := settings.plan(source.count)
	if err != nil {
		return nil, err
	}
	r := &Run[T]{
		settings: settings, model: model, data: source, at: place{total: plan.steps()}, saved: -1,
		steps: steps[T]{model: model, mode: graph.Training, loss: loss},
	}
	r.groups, err = newParameterGroups[T](settings)
	if err != nil {
		return nil, err
	}
	r.team, err = team.Of(settings.Group)
	if err != nil {
		return nil, fmt.Errorf("train: %w", err)
	}
	if r.compilesUpdates() {
		r.compiled, r.steps.update = &compiledUpdate[T]{}, r.update
	}
	if err := r.prepareValidation(); err != nil {
		return nil, err
	}
	if err := r.resume(); err != nil {
		return nil, err
	}
	return r, nil
}

var errNoRun = errors.New("train: a Run must come from NewRun")

// Extend adds epochs to the run, finished or not, and gives it back all its patience.
// The schedule is stretched over the new length, so a rate that had fallen to zero rises again.
func (r *Run[T]) Extend(epochs int) error {
	if r == nil || r.model == nil {
		return errNoRun
	}
	before := cmp.Or(r.settings.Epochs, 1)
	if epochs < 1 || epochs > math.MaxInt32-before {
		return fmt.Errorf("train: cannot add %d epochs to %d", epochs, before)
	}
	r.settings.Epochs, r.at.total, r.referee.Waited = before+epochs, r.at.total/before*(before+epochs), 0
	return nil
}

// Continue takes the remaining steps. If ctx is done or a hook fails, it returns that error
// after a whole step, and can be called again. A hook's [ErrStop] ends it without an error.
// When it ends without one, the model gets the best or the averaged weights, if the settings ask for those.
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
	plan, err := r.settings.plan(r.data.count)
	err = errors.Join(err, r.failure)
	if err != nil {
		return err
	}
	r.takeBack()
	r.team.Regroup()
	r.prepared = false
	if err := r.team.Meet(fmt.Sprintf("step %d of %v", r.at.done, r.describe(r.at.total)), nil); err != nil {
		return fmt.Errorf("train: %w", err)
	}
	if !r.referee.OutOfPatience() {
		err = r.takeSteps(ctx, plan)
	}
	// The caller may hold on to parameters, and read them without asking again.
	r.model.Parameters().All()
	if fetchErr := r.fetchState(); fetchErr != nil {
		return errors.Join(err, fetchErr)
	}
	// The ranks cannot meet after an error, so then rank 0 reports a failure to save by itself.
	if err != nil {
		if saveErr := r.save(); saveErr != nil {
			return errors.Join(err, saveErr)
		}
		return err
	}
	if err := r.team.Meet("the end of the run", r.save()); err != nil {
		return err
	}
	r.finish()
	return nil
}

func (r *Run[T]) takeSteps(ctx context.Context, plan plan) error {
	ahead := courier[T]{map[*examples[T]][]func(){}}
	defer func() {
		for slot := range ahead.withdrawals {
			ahead.withdraw(slot)
		}
	}()
	load := func(into *examples[T], batch Batch) error {
		r.loading.Lock()
		defer r.loading.Unlock()
		ahead.withdraw(into)
		err := into.load(r.data, r.samplesOf(batch))
		if err == nil && r.settings.MicroBatchSize == 0 {
			ahead.send(into)
		}
		return err
	}
	for batch := range loadAhead(load, plan.from(r.at.done)) {
		if err := ctx.Err(); err != nil {
			return r.team.Meet("an interruption", err)
		}
		err := r.take(batch)
		stops := errors.Is(err, ErrStop)
		if stops {
			err = nil
		}
		switch stopper, err := r.team.Vote("the end of a step", stops || r.referee.OutOfPatience(), err); {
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
	if batch.EndsEpoch && r.validator != nil {
		// A run that went on would lack this epoch's score, so this failure is final.
		r.failure = r.validate(&progress)
		if r.failure != nil {
			return r.failure
		}
	}
	for _, hook := range r.settings.Hooks {
		if err := hook(progress); err != nil {
			return err
		}
	}
	if every := r.settings.CheckpointSteps; batch.EndsEpoch || every > 0 && r.at.done%every == 0 {
		return r.save()
	}
	return nil
}
