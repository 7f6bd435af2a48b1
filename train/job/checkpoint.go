package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
)

// The texts and the prefixes of tensors that a job adds to its files.
const (
	configKey    = "sphaera.config"
	recordKey    = "sphaera.job"
	bestPrefix   = "best."
	inputPrefix  = "normalization.input."
	outputPrefix = "normalization.output."
)

// A record is a job's own part of its checkpoint.
type record struct {
	// Job has the settings that a resumed run must share.
	Job       map[string]string `json:"job"`
	History   []Epoch           `json:"history"`
	BestEpoch int               `json:"best_epoch"`
	BestLoss  float64           `json:"best_loss"`
	// ExtendedAt is the number of epochs that were done when the run was last given more. Its patience starts again there.
	ExtendedAt int `json:"extended_at,omitempty"`
	// Report is set once the run is complete.
	Report *Report `json:"report,omitempty"`
}

func (p *problem) describe(s train.Settings, patience int) map[string]string {
	labels := fnv.New64a()
	_, _ = fmt.Fprint(labels, p.Classes, p.labels)
	return map[string]string{
		"task": string(p.Task), "model": p.Model, "dtype": p.Dtype, "band limit": fmt.Sprint(p.BandLimit),
		"width": fmt.Sprint(p.Width), "depth": fmt.Sprint(p.Depth), "number of heads": fmt.Sprint(p.Heads), "use of vectors": fmt.Sprint(p.Vectors),
		"input": fmt.Sprint(p.Inputs), "output": fmt.Sprint(p.Outputs), "number of samples": fmt.Sprint(p.input.samples),
		"labels' hash": fmt.Sprintf("%x", labels.Sum64()), "split": p.split, "noise": fmt.Sprint(p.noise),
		"number of epochs": fmt.Sprint(s.Epochs), "batch size": fmt.Sprint(s.BatchSize), "seed": fmt.Sprint(s.Seed),
		"first rate": fmt.Sprintf("%.6g", s.Rate(0, 1)), "patience": fmt.Sprint(patience),
	}
}

// withConfig adds what both the model and the checkpoint have.
func (t *trainer) withConfig(a train.Archive) train.Archive {
	if a = a.With(inputPrefix, t.problem.in.archive()); t.problem.Task != Classify {
		a = a.With(outputPrefix, t.problem.out.archive())
	}
	text, _ := json.Marshal(t.problem.Config) // texts and whole numbers cannot fail
	a.Texts[configKey] = string(text)
	return a
}

// save writes the checkpoint, and then what follows from it.
func (t *trainer) save() error {
	if !t.problem.team.Leads() {
		return nil
	}
	a, err := t.learner.Checkpoint()
	if err != nil {
		return err
	}
	kept := t.record
	if len(a.Texts) == 0 && t.Report == nil {
		kept = record{Job: t.Job} // the learner will start again
	}
	text, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	a = t.withConfig(a.With(bestPrefix, t.best))
	a.Texts[recordKey] = string(text)
	if err := a.Save(t.folder.path(CheckpointFile)); err != nil {
		return err
	}
	err = t.writeResults(true)
	t.saved = time.Now()
	return err
}

// writeResults without replace only makes up for files that a crash kept from being written.
func (t *trainer) writeResults(replace bool) (err error) {
	wanted := func(name string) bool {
		return err == nil && t.problem.team.Leads() && (replace || !t.folder.has(ReportFile) || !t.folder.has(name))
	}
	if len(t.best.Tensors) > 0 && wanted(ModelFile) {
		err = t.withConfig(t.best).Save(t.folder.path(ModelFile))
	}
	if len(t.History) > 0 && wanted(MetricsFile) {
		err = atomicfile.Write(t.folder.path(MetricsFile), func(w io.Writer) error { return writeMetrics(w, t.History) })
	}
	if t.Report != nil && wanted(ReportFile) {
		err = atomicfile.Write(t.folder.path(ReportFile), func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(t.Report)
		})
	}
	return err
}

func (t *trainer) restore() (err error) {
	var a train.Archive
	path := t.folder.path(CheckpointFile)
	if t.problem.team.Leads() {
		a, err = train.ReadArchive(path)
	}
	if err == nil {
		a, err = team.Tell(t.problem.team, "the checkpoint", a, 0)
	}
	if err != nil {
		return err
	}
	var saved record
	if json.Unmarshal([]byte(a.Texts[recordKey]), &saved) != nil {
		return fmt.Errorf("%s is not the checkpoint of a job", path)
	}
	const epochs = "number of epochs"
	extends := t.settings.Extend && !t.problem.isStacks() && saved.Job[epochs] != t.Job[epochs]
	for _, name := range slices.Sorted(maps.Keys(t.Job)) {
		if saved.Job[name] != t.Job[name] && (!extends || name != epochs && name != "patience") {
			return fmt.Errorf("%s does not match this run: its %s is %s, not %s", path, name, saved.Job[name], t.Job[name])
		}
	}
	if err := t.restoreNormalization(a); err != nil {
		return fmt.Errorf("%s does not match this run: %w", path, err)
	}
	if err := t.learner.Restore(a); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if extends {
		saved.Job, saved.Report, saved.ExtendedAt = t.Job, nil, len(saved.History)
	}
	if t.record, t.saved = saved, time.Now(); saved.BestEpoch > 0 {
		t.best = a.Within(bestPrefix)
	}
	if saved.Report != nil {
		return nil
	}
	t.settings.notef("Resuming after %d whole epochs.", len(saved.History))
	// The report of a shorter run would pass for this one's.
	if t.problem.team.Leads() && t.folder.has(ReportFile) {
		return os.Remove(t.folder.path(ReportFile))
	}
	return nil
}

func (t *trainer) restoreNormalization(a train.Archive) error {
	for prefix, fitted := range map[string]*normalization{inputPrefix: t.problem.in, outputPrefix: t.problem.out} {
		if prefix == outputPrefix && t.problem.Task == Classify {
			continue
		}
		saved, err := normalizationFrom(a.Within(prefix), fitted.band, len(fitted.scale))
		if err != nil || !saved.resembles(fitted) {
			return errors.Join(errors.New("it was trained on other data"), err)
		}
		fitted.mean, fitted.scale = saved.mean, saved.scale
	}
	return nil
}
