package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/experiment"
)

// A watcher shows training's progress: as a bar on a terminal, and elsewhere as a line at each quarter.
type watcher struct {
	console
	terminal bool
	bar      *progressbar.ProgressBar
}

func newWatcher(c console) *watcher {
	file, ok := c.log.(*os.File)
	return &watcher{console: c, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (w *watcher) step(task, model string, p train.Progress) {
	if !w.terminal {
		if 4*(p.Step+1)/p.Steps > 4*p.Step/p.Steps {
			w.logf("%s %s: step %d of %d, loss %.3f", task, model, p.Step+1, p.Steps, p.EpochLoss)
		}
		return
	}
	if w.bar == nil {
		w.bar = progressbar.NewOptions(p.Steps, progressbar.OptionSetWriter(w.log), progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	w.bar.Describe(fmt.Sprintf("%s %s, loss %.3f", task, model, p.EpochLoss))
	_ = w.bar.Add(1)
}

func (w *watcher) result(r experiment.Result) {
	w.clear()
	w.logf("%s %s: done in %.1f s", r.Task, r.Model, r.Seconds)
}

func (w *watcher) clear() {
	if w.bar != nil {
		_ = w.bar.Clear()
		w.bar = nil
	}
}
