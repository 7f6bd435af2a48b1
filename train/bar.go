package train

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// ProgressBar shows the steps, the losses and the time left. Where w is not a terminal, it is [LogEpochs].
func ProgressBar(w io.Writer) Hook {
	if file, ok := w.(*os.File); !ok || file == nil || !term.IsTerminal(int(file.Fd())) {
		return LogEpochs(w)
	}
	return drawnBar(w)
}

// drawnBar has one bar for the whole run, and writes each epoch's line above it.
func drawnBar(w io.Writer) Hook {
	var bar *progressbar.ProgressBar
	var next Batch
	log := LogEpochs(w)
	return func(p Progress) error {
		// A resumed run's bar has only the steps that are left, so that its estimate of the time is right.
		if bar == nil || p.Step != next.Step || p.Steps != next.Steps {
			bar = progressbar.NewOptions(p.Steps-p.Step, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		next = Batch{Step: p.Step + 1, Steps: p.Steps}
		bar.Describe(fmt.Sprintf("epoch %d, loss %.4g", p.Epoch+1, p.EpochLoss))
		if err := bar.Add(1); err != nil || !p.EndsEpoch {
			return err
		}
		if err := bar.Clear(); err != nil {
			return err
		}
		return log(p)
	}
}
