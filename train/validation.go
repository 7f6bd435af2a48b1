package train

import (
	"context"
	"fmt"
)

// A standing is what validation has shown so far.
type standing struct {
	// BestEpoch counts from 1, and is 0 before the first validation.
	BestEpoch int     `json:"best_epoch"`
	BestLoss  float64 `json:"best_loss"`
	// Waited counts the epochs in a row that were no better.
	Waited int `json:"waited"`
}

func (r *Run[T]) outOfPatience() bool {
	return r.settings.Patience > 0 && r.standing.Waited >= r.settings.Patience
}

func (r *Run[T]) prepareValidation() (err error) {
	if r.settings.Validation == nil {
		return nil
	}
	data, ok := r.settings.Validation.(Data[T])
	if !ok {
		return fmt.Errorf("train: Validation must be a Data of %T, like the training data", T(0))
	}
	if r.validator, err = newEvaluator(r.model, data, r.settings, r.team); err != nil {
		return fmt.Errorf("the validation data: %w", err)
	}
	return nil
}

// validate scores the weights that the model would end with now. It is part of a step, and so is not interrupted.
func (r *Run[T]) validate(p *Progress) (err error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	if r.average.taken() {
		r.lend(&r.average)
		defer r.takeBack()
	}
	if p.ValidationLoss, err = r.validator.evaluate(context.Background()); err != nil {
		return fmt.Errorf("the validation data: %w", err)
	}
	p.Validated = true
	if r.standing.BestEpoch > 0 && p.ValidationLoss >= r.standing.BestLoss {
		r.standing.Waited++
		return nil
	}
	if r.standing = (standing{BestEpoch: p.Epoch + 1, BestLoss: p.ValidationLoss}); r.settings.KeepBest {
		r.best.take(r.model.Parameters())
	}
	return nil
}

// Best returns the lowest validation loss so far, and its epoch, counted from 0. Before the first validation, that is −1.
func (r *Run[T]) Best() (loss float64, epoch int) {
	if r == nil {
		return 0, -1
	}
	return r.standing.BestLoss, r.standing.BestEpoch - 1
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
