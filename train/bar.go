package train

import (
	"fmt"
	"io"

	"github.com/sphaera/sphaera/internal/system/progress"
)

// ProgressBar shows the steps, the losses and the time left, with each epoch's line above it.
// Where w is not a terminal, it is [LogEpochs].
func ProgressBar(w io.Writer) Hook {
	bar, log := progress.On(w), LogEpochs(w)
	if bar == nil {
		return log
	}
	return func(p Progress) error {
		bar.Show(p.Step, p.Steps, fmt.Sprintf("epoch %d, loss %.4g", p.Epoch+1, p.EpochLoss))
		if p.EndsEpoch {
			bar.Clear()
		}
		return log(p)
	}
}
