package train

import "errors"

// A Referee validates a model after each epoch, keeps track of the best one, and says when to stop.
// A [Run] has its own for [Settings.Validation].
// Call one from a hook to validate by another score, or a model that does not learn by gradient descent.
type Referee struct {
	// Score returns the loss of the model as it is now. If it is nil, the latest epoch counts as the best.
	Score func() (float64, error)
	// Keep, if set, is called when the model is better than it has been.
	Keep func()
	// Patience, if set, is how many epochs in a row may be no better.
	Patience int

	Standing
}

// A Standing is what validation has shown so far. A checkpoint needs it.
type Standing struct {
	// BestEpoch counts from 1, and is 0 until a loss has been finite.
	BestEpoch int     `json:"best_epoch"`
	BestLoss  float64 `json:"best_loss"`
	// Waited counts the epochs in a row that were no better.
	Waited int `json:"waited"`
}

// Validate scores the epoch that a step has ended, and adds the loss to the step's progress.
func (r *Referee) Validate(p *Progress) (err error) {
	if r == nil || p == nil {
		return errors.New("train: the referee or the progress is nil")
	}
	if r.Score != nil {
		p.ValidationLoss, err = r.Score()
		if err != nil {
			return err
		}
		p.Validated = true
	}
	isBest := finite(p.ValidationLoss) && (r.BestEpoch == 0 || r.Score == nil || p.ValidationLoss < r.BestLoss)
	switch {
	case isBest:
		r.Standing = Standing{BestEpoch: p.Epoch + 1, BestLoss: p.ValidationLoss}
	case r.BestEpoch > 0:
		r.Waited++
	}
	if isBest && r.Keep != nil {
		r.Keep()
	}
	return nil
}

// OutOfPatience reports whether training should stop.
func (r *Referee) OutOfPatience() bool { return r != nil && r.Patience > 0 && r.Waited >= r.Patience }
