//go:build !lean

// Package progress draws the bar of a training run on a terminal.
package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A Bar shows the steps of one run after another.
type Bar struct {
	terminal io.Writer
	drawn    *progressbar.ProgressBar
	// next and steps are those of the step that would continue the run.
	next, steps int
}

// On returns a bar that draws on w, or nil if that is no terminal.
func On(w io.Writer) *Bar {
	file, isFile := w.(*os.File)
	if !isFile || file == nil || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Bar{terminal: w}
}

// Show says that a step, counted from 0, is done. A bar that cannot be drawn is no reason to stop a run.
func (b *Bar) Show(step, steps int, text string) {
	const width, pause = 15, 100 * time.Millisecond
	if b.drawn == nil || step != b.next || steps != b.steps {
		// A resumed run's bar has only the steps that are left, so that its estimate of the time is right.
		b.drawn = progressbar.NewOptions(steps-step, progressbar.OptionSetWriter(b.terminal),
			progressbar.OptionSetWidth(width), progressbar.OptionThrottle(pause), progressbar.OptionClearOnFinish())
	}
	b.next, b.steps = step+1, steps
	b.drawn.Describe(text)
	_ = b.drawn.Add(1)
}

// Clear frees the line for other text, until the next Show. A nil Bar does nothing.
func (b *Bar) Clear() {
	if b != nil && b.drawn != nil {
		_ = b.drawn.Clear()
	}
}
