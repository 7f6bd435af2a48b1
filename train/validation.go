package train

import (
	"context"
	"fmt"
)

func (r *Run[T]) prepareValidation() (err error) {
	if r.settings.Validation == nil {
		return nil
	}
	data, ok := r.settings.Validation.(Data[T])
	if !ok {
		return fmt.Errorf("train: Validation must be a Data of %T, like the training data", T(0))
	}
	r.validator, err = newEvaluator(r.model, data, r.settings, r.team)
	if err != nil {
		return fmt.Errorf("the validation data: %w", err)
	}
	r.referee = Referee{
		Patience: r.settings.Patience,
		Score:    func() (float64, error) { return r.validator.evaluate(context.Background()) },
	}
	if r.settings.KeepBest {
		r.referee.Keep = func() { r.best.take(r.model.Parameters()) }
	}
	return nil
}

// validate scores the weights that the model would end with now. It is part of a step, and so is not interrupted.
func (r *Run[T]) validate(p *Progress) error {
	r.loading.Lock()
	defer r.loading.Unlock()
	if r.average.taken() {
		if err := r.fetchState(); err != nil {
			return err
		}
		r.lend(&r.average)
		defer r.takeBack()
	}
	if err := r.referee.Validate(p); err != nil {
		return fmt.Errorf("the validation data: %w", err)
	}
	return nil
}

// Best returns the lowest validation loss so far, and its epoch, counted from 0.
// Before the first validation, that is −1.
func (r *Run[T]) Best() (loss float64, epoch int) {
	if r == nil {
		return 0, -1
	}
	return r.referee.BestLoss, r.referee.BestEpoch - 1
}

// lend gives the model other weights, and keeps those that training goes on from.
func (r *Run[T]) lend(weights *snapshot[T]) {
	r.trained.take(r.model.Parameters())
	weights.restore()
}

func (r *Run[T]) takeBack() {
	r.trained.restore()
	r.trained.parameters = nil
}

// finish gives the model the weights that the settings ask for.
func (r *Run[T]) finish() {
	switch {
	case r.best.taken():
		r.lend(&r.best)
	case r.average.taken():
		r.lend(&r.average)
	}
}
