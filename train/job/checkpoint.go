package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/format1"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/internal/team"
)

// The texts and the prefix of tensors that a job adds to its files.
const (
	configKey  = "sphaera.config"
	recordKey  = "sphaera.job"
	bestPrefix = "best."
)

// ErrMismatch marks a checkpoint that had other settings or data.
var ErrMismatch = errors.New("choose another folder, or replace that run")

// A record is a job's own part of its checkpoint.
type record struct {
	// Job has the settings that a resumed run must share.
	Job       map[string]string `json:"job"`
	History   []Epoch           `json:"history"`
	BestEpoch int               `json:"best_epoch"`
	BestLoss  float64           `json:"best_loss"`
	// ExtendedAt is the number of epochs that were done when the run was last given more.
	// Its patience starts again there.
	ExtendedAt int   `json:"extended_at,omitempty"`
	Curve      curve `json:"curve,omitzero"`
	// Seconds is the time that a run with a time limit has used.
	Seconds float64 `json:"seconds,omitempty"`
	// Spread is that of [task.Prepared.FitSpread] for the best weights, once the run is complete.
	Spread []float64 `json:"spread,omitempty"`
	// TaskProbe is that of the task, and ModelProbe that of the best weights.
	TaskProbe  probe `json:"task_probe,omitempty"`
	ModelProbe probe `json:"model_probe,omitempty"`
	// Report is set once the run is complete.
	Report *Report `json:"report,omitempty"`
}

// A curve has the mean loss of about every fiftieth of a run.
type curve struct {
	Points [][2]float64 `json:"points"`
	// Sum and Steps are of those since the last point.
	Sum   float64 `json:"sum"`
	Steps int     `json:"steps"`
}

func (c *curve) add(p train.Progress) {
	const points = 50
	c.Sum, c.Steps = c.Sum+p.Loss, c.Steps+1
	if points*(p.Step+1)/p.Steps > points*p.Step/p.Steps {
		*c = curve{Points: append(c.Points, [2]float64{float64(p.Step + 1), c.Sum / float64(c.Steps)})}
	}
}

const epochsKey, patienceKey, firstRateKey = "number of epochs", "patience", "first rate"

func (t *trainer) describe(s train.Settings) map[string]string {
	c, job := t.config, t.examples.Settings()
	maps.Copy(job, map[string]string{
		"model":             c.Model,
		"dtype":             c.Dtype,
		"width":             fmt.Sprint(c.Width),
		"depth":             fmt.Sprint(c.Depth),
		"number of heads":   fmt.Sprint(c.Heads),
		"use of vectors":    fmt.Sprint(c.Vectors),
		"full equivariance": fmt.Sprint(c.Equivariant),
		epochsKey:           fmt.Sprint(s.Epochs),
		"batch size":        fmt.Sprint(s.BatchSize),
		"seed":              fmt.Sprint(s.Seed),
		firstRateKey:        fmt.Sprintf("%.6g", s.Rate(0, 1)),
		patienceKey:         fmt.Sprint(t.referee.Patience),
	})
	// Runs of earlier releases name no optimiser.
	if name := t.optimizerName(); name != adamW {
		job["optimiser"] = name
	}
	if t.parent != nil {
		job["start"] = t.describeParent()
	}
	if t.settings.BFloat16 {
		job["dtype"] += " with bfloat16 products"
	}
	if t.watch != nil {
		job[epochsKey] = "what fits in " + t.watch.limit.String()
	}
	return job
}

// withConfig adds all that a model needs beside its weights.
func (t *trainer) withConfig(weights train.Archive) (train.Archive, error) {
	scheme, err := problem.SchemeOf(t.examples.WithSpread(t.Spread)).Archive()
	if err != nil {
		return scheme, err
	}
	a := scheme.With("", weights)
	t.describeIn(a)
	return a, nil
}

func (t *trainer) describeIn(a train.Archive) {
	text, _ := json.Marshal(t.config) // texts and finite numbers cannot fail
	a.Texts[configKey] = string(text)
	if t.ModelProbe != nil {
		text, _ = json.Marshal(t.ModelProbe)
		a.Texts[probeKey] = string(text)
	}
}

// save writes the checkpoint, and then what follows from it.
func (t *trainer) save() error {
	if !t.writes() {
		return nil
	}
	started := time.Now()
	a, err := t.learning.Checkpoint()
	if err != nil {
		return err
	}
	text, err := json.Marshal(t.record)
	if err != nil {
		return err
	}
	// A resumed run fits its scheme again, but one of format 1 knows its data by that.
	if t.ofFormat1() {
		scheme, err := problem.SchemeOf(t.examples).Archive()
		if err != nil {
			return err
		}
		a = a.With("", scheme)
	}
	a = a.With(bestPrefix, t.best)
	t.describeIn(a)
	a.Texts[recordKey] = string(text)
	if err := a.Save(t.folder.path(CheckpointFile)); err != nil {
		return err
	}
	err = t.writeResults()
	t.saved, t.savingTook = time.Now(), time.Since(started)
	return err
}

func (t *trainer) writeResults() error {
	if !t.writes() {
		return nil
	}
	if len(t.best.Tensors) > 0 {
		a, err := t.withConfig(t.best)
		if err == nil {
			err = a.Save(t.folder.path(ModelFile))
		}
		if err != nil {
			return err
		}
	}
	if len(t.History) > 0 {
		t.folder.writeIfPossible(MetricsFile, func(w io.Writer) error { return writeMetrics(w, t.History) })
	}
	if t.Report == nil {
		return nil
	}
	return atomicfile.Write(t.folder.path(ReportFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(t.Report)
	})
}

// mendResults writes the files of a complete run again, unless they all agree with its checkpoint.
func (t *trainer) mendResults() error {
	if !t.writes() {
		return nil
	}
	var metrics bytes.Buffer
	model, modelErr := train.ReadArchive(t.folder.path(ModelFile))
	rows, rowsErr := os.ReadFile(t.folder.path(MetricsFile))
	report, reportErr := os.ReadFile(t.folder.path(ReportFile))
	sound := cmp.Or(modelErr, rowsErr, reportErr, writeMetrics(&metrics, t.History)) == nil && json.Valid(report) &&
		bytes.Equal(rows, metrics.Bytes())
	for name, best := range t.best.Tensors {
		sound = sound && slices.Equal(model.Tensors[name].Data, best.Data)
	}
	// A model of an earlier format lacks some of what is now known of its data.
	whole, err := t.withConfig(t.best)
	if err != nil {
		return err
	}
	for name := range whole.Tensors {
		sound = sound && model.Tensors[name].Data != nil
	}
	if sound {
		return nil
	}
	t.settings.notef("Some results in %s were missing, incomplete or damaged, "+
		"and are written again from the checkpoint.", t.folder.dir)
	return t.writeResults()
}

func (t *trainer) restore() (err error) {
	var a train.Archive
	path := t.folder.path(CheckpointFile)
	if t.writes() {
		a, err = train.ReadArchive(path)
	}
	if err == nil {
		a, err = team.Tell(t.ranks, "the checkpoint", a, 0)
	}
	if err != nil {
		return err
	}
	var saved record
	if json.Unmarshal([]byte(a.Texts[recordKey]), &saved) != nil || saved.BestEpoch > len(saved.History) {
		return fmt.Errorf("%s is not the checkpoint of a job", path)
	}
	extends := t.settings.Extend && saved.Job[epochsKey] != t.Job[epochsKey]
	if err := cmp.Or(t.match(saved.Job, a, extends), t.matchCode(saved, a)); err != nil {
		return fmt.Errorf("%s does not match this run, since %w: %w", path, err, ErrMismatch)
	}
	// A timed run's schedule, which Restore checks, depends on the time that has gone.
	t.Seconds = saved.Seconds
	if err := t.learning.Restore(a); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	saved.Job = t.Job
	if extends {
		saved.Report, saved.Spread, saved.ExtendedAt = nil, nil, len(saved.History)
	}
	t.record, t.saved = saved, time.Now()
	if saved.BestEpoch > 0 {
		t.best = a.Within(bestPrefix)
		waited := len(saved.History) - max(saved.BestEpoch, saved.ExtendedAt)
		t.referee.Standing = train.Standing{BestEpoch: saved.BestEpoch, BestLoss: saved.BestLoss, Waited: waited}
		t.giveUpIfHopeless()
	}
	if saved.Report == nil {
		t.settings.notef("Resuming after %d whole epochs.", len(saved.History))
	}
	return nil
}

// matchCode finds a change in the code of a user's task or family.
func (t *trainer) matchCode(saved record, a train.Archive) error {
	if saved.TaskProbe.contradicts(t.TaskProbe) {
		return errors.New("the code of its task now makes other examples")
	}
	if saved.ModelProbe == nil {
		return nil
	}
	model, err := t.family.New(t.config.Design())
	if err == nil {
		err = model.Assign(a.Within(bestPrefix))
	}
	if err != nil {
		return err
	}
	return checkProbe(model, t.config, a)
}

// match compares a checkpoint's settings with the run's. Format 1 has fewer.
func (t *trainer) match(saved map[string]string, a train.Archive, extends bool) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(t.Job)), maps.Keys(saved))
	for _, name := range slices.Sorted(slices.Values(names)) {
		then, known := saved[name]
		_, stillKnown := t.Job[name]
		excused := name == problem.DataKey || (!known || !stillKnown) && t.ofFormat1() ||
			extends && (name == epochsKey || name == patienceKey)
		if then != t.Job[name] && !excused {
			return difference(name, then, t.Job[name])
		}
	}
	if then, known := saved[problem.DataKey]; known && then != t.Job[problem.DataKey] {
		return errors.New("it was trained on other data")
	}
	if t.ofFormat1() {
		return format1.Match(t.examples, a)
	}
	return nil
}
