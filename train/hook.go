package train

import (
	"errors"
	"fmt"
	"io"
)

// Progress describes the step that has just been taken.
type Progress struct {
	Batch
	// Loss is this batch's, before its update. EpochLoss is the mean over the epoch's samples so far.
	Loss, EpochLoss float64
	Rate            float64
	// GradientNorm is taken before clipping.
	GradientNorm float64
	// Validated is true at the end of each epoch, if the run has validation data. ValidationLoss is then its loss.
	Validated      bool
	ValidationLoss float64
}

func (p Progress) validation() string {
	if !p.Validated {
		return ""
	}
	return fmt.Sprintf(", validation %.4g", p.ValidationLoss)
}

// A Hook watches a run. It may call the model's Predict, and freeze its parameters. Its error ends the run.
type Hook func(Progress) error

// ErrStop is for a hook to return when training should end early, without an error.
var ErrStop = errors.New("train: stopped by a hook")

// EachEpoch runs hook only at the end of each epoch.
func EachEpoch(hook Hook) Hook {
	if hook == nil {
		return nil
	}
	return func(p Progress) error {
		if !p.EndsEpoch {
			return nil
		}
		return hook(p)
	}
}

// LogEpochs writes a line with each epoch's mean loss, and its validation loss if there is one.
func LogEpochs(w io.Writer) Hook {
	if w == nil {
		return nil
	}
	return EachEpoch(func(p Progress) error {
		_, err := fmt.Fprintf(w, "epoch %d: loss %.4g%s\n", p.Epoch+1, p.EpochLoss, p.validation())
		return err
	})
}
