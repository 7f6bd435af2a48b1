package main

import (
	"fmt"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/system/progress"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/experiment"
)

// A watcher shows training's progress: as a bar on a terminal, and elsewhere as a line at each quarter.
type watcher struct {
	console
	// bar is nil off a terminal.
	bar *progress.Bar
}

func newWatcher(c console) *watcher { return &watcher{console: c, bar: progress.On(c.log)} }

func (w *watcher) step(task, model string, p train.Progress) { w.show(task+" "+model, p, "") }

func (w *watcher) show(name string, p train.Progress, more string) {
	w.stopper.setTraining(true)
	if w.bar == nil {
		if 4*(p.Step+1)/p.Steps > 4*p.Step/p.Steps {
			w.logf("%s: step %d of %d, loss %.3f%s", name, p.Step+1, p.Steps, p.EpochLoss, more)
		}
		return
	}
	w.bar.Show(p.Step, p.Steps, fmt.Sprintf("%s, loss %.3f%s", name, p.EpochLoss, more))
}

func (w *watcher) note(text string) {
	w.clear()
	w.logf("%s", table.Printable(text))
}

func (w *watcher) result(r experiment.Result) {
	w.stopper.setTraining(false)
	if r.Steps > 0 {
		w.note(fmt.Sprintf("%s %s: done in %.1f s", r.Task, r.Model, r.Seconds))
	}
}

func (w *watcher) clear() { w.bar.Clear() }
