// Package experiment trains several families of models on some tasks, with the same data, splits, batches and number
// of steps, and compares them with each other and with the tasks' baselines. Each run is a job. See docs/comparison.md.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/page"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/internal/team"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
)

// referenceModel is the model that a table compares the others with.
const referenceModel = "static"

// allModels stands for every family and baseline among [Settings.Models].
const allModels = "all"

// Settings chooses what to compare.
// The zero value runs every model that is not [models.About.Optional] once, at its task's usual size and length.
type Settings struct {
	// Families are your own, which join those of [models.All].
	Families []models.Family
	// Models keeps only these. Each must belong to one of the tasks. A task from [On] keeps its baselines in any case.
	Models []string
	// Options replace those of any task, but for the size of [Denoise]'s models.
	// A family with a size of its own, such as the transformer, keeps that.
	models.Options
	// Training replaces each task's own batch size and optimisers. Its Seed also sets the test's noise and rotations.
	// Without a Rate, each family gets the same short search for one, on validation.
	// A task that is [Task.Tuned] needs none, unless there are Families or Rates.
	job.Training
	// Rates are those that the search starts with: 0.003, 0.01 and 0.03 by default.
	// It goes further if the best is at an end.
	Rates []float64
	// Seeds, if above 1, repeats everything with the seeds that follow.
	Seeds int
	// Epochs, if positive, replace each task's own.
	Epochs int
	// TimeLimit, if set, gives each model that long to train, in place of the same number of steps. See [job.Settings].
	TimeLimit time.Duration
	// BandLimit, if positive, replaces that of any task but [Denoise].
	BandLimit int
	// MatchParameters changes each model's width, to bring its parameter count nearest to that of [models.Default].
	MatchParameters bool
	// TrainRotated trains every model on a task's [task.Variant], which for [Classify] turns each
	// image by a random rotation.
	TrainRotated bool
	// Details also measures, for the first seed, what only the HTML report shows.
	Details bool

	// Folder, if set, gets a job's folder for each run, and a later comparison goes on from those. If a run there had
	// other settings or data, the comparison is refused before it trains anything. Overwrite replaces the runs instead.
	Folder    string
	Overwrite bool
	// Group, if set, shares the runs among processes. Every rank gets all the results.
	Group train.Group

	// OnStart, if set, is called once all has been checked, and before any run is touched.
	// Its error ends the comparison.
	OnStart func() error
	// OnStep, if set, is called after each training step. A gradient-free model's Loss is its error rate.
	OnStep func(task, model string, progress train.Progress)
	// OnResult, if set, is called as each model finishes, on the rank that ran it.
	OnResult func(Result)
}

// A Result is one model's showing on one task, with one seed.
type Result struct {
	Task  string `json:"task"`
	Model string `json:"model"`
	Seed  uint64 `json:"seed"`
	// Parameters counts the fitted numbers that act on the output. A baseline has none, and takes no steps.
	Parameters int `json:"parameters"`
	Steps      int `json:"steps"`
	Tuning
	// Trials are those of the search for the rate, if there was one.
	Trials []Trial `json:"trials,omitempty"`
	// Seconds is the wall time of training and testing, without the search.
	Seconds float64            `json:"seconds"`
	Metrics map[string]float64 `json:"metrics"`
	// EquivarianceError is that of [task.Prepared.EquivarianceError].
	// It is nil for a baseline, and where that is not known.
	EquivarianceError *float64 `json:"equivariance_error,omitempty"`
	// Note is what a reader must know to compare the model fairly.
	Note string `json:"note,omitempty"`
	// Split is that of [task.Source], and Examples counts those that were scored.
	Split    string `json:"split,omitempty"`
	Examples int    `json:"examples,omitempty"`

	details details
}

// Tuning is how a model was trained. It is zero for a baseline.
type Tuning struct {
	Rate      float64 `json:"rate,omitempty"`
	BatchSize int     `json:"batch,omitempty"`
	Optimizer string  `json:"optimizer,omitempty"`
}

// details are what only the page shows.
type details struct {
	// Timed says that the run had a time limit.
	Timed  bool
	Losses [][2]float64
	Sweep  problem.Curve
	Maps   []page.Picture
}

// A placed result has its place in the order of all, and can be sent to other ranks.
type placed struct {
	Place   int
	Result  Result
	Details details
}

// Compare runs the models on the tasks, one at a time. With an error, it also returns the results so far.
func Compare(ctx context.Context, tasks []Task, settings Settings) (results []Result, err error) {
	ranks, err := team.Of(settings.Group)
	if err != nil {
		return nil, err
	}
	contests, err := settings.open(ctx, tasks)
	defer func() {
		for _, c := range contests {
			err = errors.Join(err, c.examples.Close())
		}
	}()
	var entries []entry
	for seed := 0; err == nil && seed < max(settings.Seeds, 1); seed++ {
		for _, c := range contests {
			entries = append(entries, c.entries(settings.Seed+uint64(seed))...)
		}
	}
	err = ranks.Meet(fmt.Sprintf("a comparison of %d runs", len(entries)), err)
	if err != nil {
		return nil, err
	}
	entries = shareOf(ranks, entries)
	if err := settings.start(ctx, ranks, entries); err != nil {
		return nil, err
	}
	var own []placed
	for _, e := range entries {
		var r Result
		r, err = e.run(ctx)
		if err != nil {
			err = e.failure(err)
			break
		}
		own = append(own, placed{e.place, r, r.details})
		if settings.OnResult != nil {
			settings.OnResult(r)
		}
	}
	results, gatherErr := gather(ranks, own)
	return results, ranks.Meet("the end of a comparison", cmp.Or(err, gatherErr))
}

// shareOf deals the runs to the ranks in turn. Baselines take no time, so each goes to the rank of the run before it.
func shareOf(ranks *team.Team, entries []entry) (own []entry) {
	turn := 0
	for place, e := range entries {
		if e.family != nil {
			turn++
		}
		if max(turn-1, 0)%ranks.Size() == ranks.Rank() {
			e.place = place
			own = append(own, e)
		}
	}
	return own
}

// start finds what would refuse any of this rank's runs, so that a comparison that cannot end well changes nothing.
func (s Settings) start(ctx context.Context, ranks *team.Team, entries []entry) (err error) {
	for _, e := range entries {
		err = e.check(ctx)
		if err != nil {
			err = e.failure(err)
			break
		}
	}
	if err := ranks.Meet("the checks of a comparison", err); err != nil {
		return err
	}
	if s.OnStart != nil {
		err = s.OnStart()
	}
	return ranks.Meet("the start of a comparison", err)
}

func gather(ranks *team.Team, own []placed) (results []Result, err error) {
	var all []placed
	for rank := 0; rank < ranks.Size() && err == nil; rank++ {
		var some []placed
		some, err = team.Tell(ranks, "the results", own, rank)
		all = append(all, some...)
	}
	slices.SortFunc(all, func(a, b placed) int { return a.Place - b.Place })
	for _, p := range all {
		p.Result.details = p.Details
		results = append(results, p.Result)
	}
	return results, err
}

func (s Settings) validate(ctx context.Context, tasks []Task) error {
	const mostSeeds, mostRates = 1000, 100
	isNoRate := func(rate float64) bool { return !(rate > 0) || math.IsInf(rate, 0) }
	switch {
	case ctx == nil:
		return errors.New("experiment: the context is nil")
	case len(tasks) == 0 || slices.ContainsFunc(tasks, func(t Task) bool { return t.open == nil }):
		return errors.New("experiment: need at least one task, from On, Classify, Denoise, Orientation, Views, " +
			"Tumble or ShallowWater")
	case s.Rates != nil &&
		(s.Rate != 0 || len(s.Rates) == 0 || len(s.Rates) > mostRates || slices.ContainsFunc(s.Rates, isNoRate)):
		return fmt.Errorf("experiment: a search takes 1 to %d positive rates, and no fixed rate beside them, got %v",
			mostRates, s.Rates)
	case s.Epochs < 0:
		return fmt.Errorf("experiment: the number of epochs cannot be %d", s.Epochs)
	case s.TimeLimit < 0 || s.TimeLimit > 0 && s.Epochs > 0:
		return errors.New("experiment: a time limit must be positive, and takes the place of the epochs")
	case s.Seeds < 0 || s.Seeds > mostSeeds:
		return fmt.Errorf("experiment: the number of seeds must be from 1 to %d, got %d", mostSeeds, s.Seeds)
	case s.Depth < 0 || s.Depth > models.MaxDepth:
		return fmt.Errorf("experiment: the depth goes up to %d, got %d", models.MaxDepth, s.Depth)
	case s.Width < 0 || s.Width > models.MaxWidth || s.Heads < 0 || s.Width%cmp.Or(s.Heads, usualHeads) != 0:
		return fmt.Errorf("experiment: the width goes up to %d in steps of %d, got %d",
			models.MaxWidth, cmp.Or(s.Heads, usualHeads), s.Width)
	case slices.Contains(s.Families, nil):
		return errors.New("experiment: no family can be nil")
	}
	return nil
}

// open poses every task, and checks the names of the models, before anything is read.
func (s Settings) open(ctx context.Context, tasks []Task) (contests []*contest, err error) {
	if err := s.validate(ctx, tasks); err != nil {
		return nil, err
	}
	var known, choices []string
	for _, t := range tasks {
		examples, err := t.open(ctx, s)
		if err != nil {
			return contests, err
		}
		c := &contest{
			Task:     t,
			settings: s,
			examples: examples,
			name:     examples.About().Name,
			found:    map[string]*search{},
		}
		// The same task on other data is told apart by a number.
		for n := 2; slices.ContainsFunc(contests, func(other *contest) bool { return other.name == c.name }); n++ {
			c.name = fmt.Sprint(examples.About().Name, "-", n)
		}
		contests = append(contests, c)
		names, err := c.enlist()
		if err != nil {
			return contests, err
		}
		known = append(known, names...)
		choices = append(choices, c.name+" has "+strings.Join(names, ", "))
	}
	for _, model := range s.Models {
		if model != allModels && !slices.Contains(known, model) {
			return contests, fmt.Errorf("there is no model %q here: %s", model, strings.Join(choices, "; "))
		}
	}
	return contests, nil
}
