package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/drawn"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

const usualHeads = 4

// A contest is one task, with the models and baselines that take part.
type contest struct {
	Task
	name     string
	settings Settings
	examples *task.Prepared
	lineup   []entry
	// found has the search of each model that has had one.
	found map[string]*search

	// reseeded is the examples for the seed that ran last.
	reseeded *task.Prepared
	seed     uint64
}

// An entry is one run, or without a family one baseline.
type entry struct {
	*contest
	model  string
	family models.Family
	// varied trains it on the task's variant.
	varied bool
	seed   uint64
	// place counts it among the entries of all ranks.
	place int
}

func (e entry) failure(err error) error { return fmt.Errorf("%s, %s: %w", e.name, e.model, err) }

// enlist chooses the lineup, and returns the names of all that could have been in it.
func (c *contest) enlist() (names []string, err error) {
	var all, augmented []entry
	_, variant := c.examples.Varied()
	for _, family := range slices.Concat(models.All(), c.settings.Families) {
		about := family.Describe()
		if about.Suits(c.examples.Layout()) {
			all = append(all, entry{
				model: about.Name, family: family, varied: c.settings.TrainRotated && variant != "",
			})
			if about.Augmented && variant != "" && !c.settings.TrainRotated {
				augmented = append(augmented, entry{model: about.Name + "-" + variant, family: family, varied: true})
			}
		}
	}
	all = append(all, augmented...)
	for _, baseline := range c.examples.Baselines() {
		all = append(all, entry{model: baseline.Name})
	}
	for _, e := range all {
		if slices.Contains(names, e.model) {
			return nil, fmt.Errorf("two models or baselines of %s are named %q", c.name, e.model)
		}
		names = append(names, e.model)
		if !c.admits(e) {
			continue
		}
		// If one model needs the grid, all are scored on it.
		c.lineup = append(c.lineup, e)
		if e.family != nil && e.family.Describe().OnGrid {
			c.examples.UseGrid()
		}
	}
	return names, nil
}

func (c *contest) admits(e entry) bool {
	switch chosen := c.settings.Models; {
	case slices.Contains(chosen, allModels) || slices.Contains(chosen, e.model):
		return true
	case e.family == nil:
		return len(chosen) == 0 || c.keepsBaselines
	default:
		return len(chosen) == 0 &&
			(c.everyFamily || !e.family.Describe().Optional || e.model == c.examples.About().Model)
	}
}

func (c *contest) entries(seed uint64) []entry {
	entries := slices.Clone(c.lineup)
	for i := range entries {
		entries[i].contest, entries[i].seed = c, seed
	}
	return entries
}

// examplesFor reads the data once, for all models and seeds.
func (c *contest) examplesFor(ctx context.Context, seed uint64) (*task.Prepared, error) {
	if err := cmp.Or(ctx.Err(), c.examples.Read(ctx, nil)); err != nil {
		return nil, err
	}
	if c.reseeded == nil || c.seed != seed {
		c.reseeded, c.seed = c.examples.Reseeded(seed), seed
	}
	return c.reseeded, nil
}

// heads gives way to a width that the task's own number does not divide.
func (c *contest) heads() int {
	if own := c.usual.Heads; own > 0 && c.settings.Width%own == 0 {
		return cmp.Or(c.settings.Heads, own)
	}
	return cmp.Or(c.settings.Heads, usualHeads)
}

// ownExamples are those that the entry trains on.
func (e entry) ownExamples(ctx context.Context) (*task.Prepared, error) {
	examples, err := e.examplesFor(ctx, e.seed)
	if err == nil && e.varied {
		examples, _ = examples.Varied()
	}
	return examples, err
}

func (e entry) run(ctx context.Context) (r Result, err error) {
	r = Result{Task: e.name, Model: e.model, Seed: e.seed}
	examples, err := e.examplesFor(ctx, e.seed)
	if err != nil {
		return r, err
	}
	r.Split, _, _, r.Examples = examples.Counts()
	// The baselines are scored first, so that no model's time includes theirs.
	how := task.Scoring{BatchSize: e.batchSize()}
	baselines, err := examples.TestBaselines(how)
	if i := slices.IndexFunc(baselines, func(s task.Score) bool { return s.Name == e.model }); i >= 0 {
		r.Metrics, r.Note = baselines[i].Metrics, baselines[i].Note
	}
	if err != nil || e.family == nil {
		return r, err
	}
	if err := e.findRate(ctx); err != nil {
		return r, err
	}
	if found := e.found[e.model]; found != nil {
		r.Trials = found.Trials
	}
	var variant string
	if e.varied {
		examples, variant = examples.Varied()
	}
	model, report, err := e.train(ctx, examples, &r.Seconds)
	if err != nil {
		return r, err
	}
	r.Parameters = report.Parameters
	r.Steps = report.Steps
	r.Metrics = report.Results[0].Metrics
	r.Note = report.Results[0].Note
	r.Tuning = Tuning{report.Rate, report.BatchSize, report.Optimizer}
	if e.varied && !e.settings.TrainRotated {
		r.Note = fmt.Sprintf("is %s, trained on %s samples", e.family.Describe().Name, variant)
	}
	if e.settings.BFloat16 && !kernel.Active[float32]().HasBFloat16() {
		r.Note = strings.TrimPrefix(r.Note+"; trained in float32, since this processor has no bfloat16 products", "; ")
	}
	if relative, known, err := examples.EquivarianceError(model.Predictor(), how); err != nil {
		return r, err
	} else if known {
		r.EquivarianceError = &relative
	}
	r.details.Timed = e.settings.TimeLimit > 0
	if e.family.Describe().Loss == "" {
		r.details.Losses = report.Losses
	}
	if e.settings.Details && e.seed == e.settings.Seed {
		r.details.Sweep, err = examples.Sweep(model.Predictor(), how)
		if err == nil {
			r.details.Maps, err = drawn.Maps(examples, model.Predictor(), e.model)
		}
	}
	return r, err
}

func (c *contest) batchSize() int { return cmp.Or(c.settings.BatchSize, c.usual.BatchSize) }

// withTasksRun hides a family's own length of run and size of batch.
type withTasksRun struct{ models.Family }

func (f withTasksRun) Describe() models.About {
	about := f.Family.Describe()
	about.Steps, about.BatchSize = 0, 0
	return about
}

// jobSettings never stops a run early, so that all take the same steps.
func (e entry) jobSettings(family models.Family) job.Settings {
	s, about := e.settings, family.Describe()
	if e.fixed {
		s.Width, s.Depth, s.Vectors = 0, 0, false
	}
	settings := job.Settings{
		OwnFamily: withTasksRun{family},
		Options:   s.Options,
		TimeLimit: s.TimeLimit,
		Patience:  math.MaxInt32,
	}
	settings.Vectors = s.Vectors && about.TakesVectors
	settings.Width = cmp.Or(about.Width, s.Width, e.usual.Width)
	settings.Depth = cmp.Or(about.Depth, s.Depth, e.usual.Depth)
	settings.Heads, settings.Equivariant = e.heads(), s.Equivariant || e.usual.Equivariant
	settings.Training, settings.OnStep = e.training(), e.reporter(e.model)
	if s.TimeLimit == 0 {
		settings.Epochs = cmp.Or(s.Epochs, e.usual.Epochs)
	}
	return settings
}

// reporter returns nil if nobody is watching.
func (e entry) reporter(model string) func(train.Progress) {
	if e.settings.OnStep == nil {
		return nil
	}
	return func(p train.Progress) { e.settings.OnStep(e.name, model, p) }
}

func (e entry) folder() string {
	return filepath.Join(e.settings.Folder, url.QueryEscape(fmt.Sprint(e.name, "_", e.model, "_", e.seed)))
}

// secondsFile has the time that a run has taken so far, which its checkpoint leaves out so as to
// be the same on every run.
const secondsFile = "seconds.txt"

// settingsFor adds what depends on the examples and on the folder.
func (e entry) settingsFor(examples *task.Prepared) (s job.Settings, err error) {
	s = e.jobSettings(e.family)
	if e.settings.MatchParameters || e.usual.MatchParameters {
		s.Width, err = e.matchedWidth(examples)
	}
	if e.settings.Folder != "" {
		s.Folder = e.folder()
		s.Resume, s.Overwrite = !e.settings.Overwrite, e.settings.Overwrite
	}
	return s, err
}

// check returns the error that would refuse a run.
func (e entry) check(ctx context.Context) error {
	if e.family == nil {
		return nil
	}
	// The examples are read only once they are known to fit in memory.
	s, err := e.settingsFor(e.examples)
	if err == nil && e.seed == e.settings.Seed {
		s.Folder = ""
		err = job.Check(ctx, e.examples, s)
	}
	if err != nil || e.settings.Folder == "" {
		return err
	}
	// A run that is there must have the rate that this comparison would find.
	if _, absent := os.Stat(filepath.Join(e.folder(), job.CheckpointFile)); absent == nil && !e.settings.Overwrite {
		err = e.findRate(ctx)
	}
	if err != nil {
		return err
	}
	examples, err := e.ownExamples(ctx)
	if err != nil {
		return err
	}
	s, err = e.settingsFor(examples)
	if err != nil {
		return err
	}
	return job.Check(ctx, examples, s)
}

func (e entry) train(
	ctx context.Context, examples *task.Prepared, seconds *float64,
) (model *job.Model, report job.Report, err error) {
	s, err := e.settingsFor(examples)
	if err != nil {
		return nil, report, err
	}
	start, firstStep, show := time.Now(), -1, s.OnStep
	s.OnStep = func(p train.Progress) {
		if firstStep < 0 {
			firstStep = p.Step
		}
		if show != nil {
			show(p)
		}
	}
	model, report, err = job.Fit(ctx, examples, s)
	path := filepath.Join(s.Folder, secondsFile)
	if text, readErr := os.ReadFile(path); s.Folder != "" && readErr == nil && firstStep != 0 {
		*seconds, _ = strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	}
	if firstStep >= 0 {
		*seconds += time.Since(start).Seconds()
		if s.Folder != "" {
			err = errors.Join(err, os.WriteFile(path, fmt.Appendln(nil, *seconds), 0o666), e.storeSearch())
		}
	}
	return model, report, err
}

// matchedWidth widens a model step by step while that brings its count nearer to the default family's.
func (e entry) matchedWidth(examples *task.Prepared) (best int, err error) {
	count := func(family models.Family, width int) (float64, error) {
		s := e.jobSettings(family)
		s.Width = cmp.Or(width, s.Width)
		config, err := s.Config(examples)
		if err != nil {
			return 0, err
		}
		model, err := family.New(config.Design())
		if err != nil {
			return 0, err
		}
		summary, err := model.Summary()
		return float64(summary.Parameters), err
	}
	target, err := count(models.Default(), 0)
	heads := e.heads()
	for width, distance := heads, math.Inf(1); err == nil && width <= models.MaxWidth; width += heads {
		var own float64
		own, err = count(e.family, width)
		if math.Abs(own-target) >= distance {
			break
		}
		best, distance = width, math.Abs(own-target)
	}
	return best, err
}
