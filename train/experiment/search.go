package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
)

// usualRates are those that a search starts with.
var usualRates = []float64{0.003, 0.01, 0.03}

// A Trial is a short run at one rate.
type Trial struct {
	Rate float64 `json:"rate"`
	// Loss is that on validation. It is nil if the run blew up, or was so poor that it was stopped.
	Loss *float64 `json:"loss"`
}

// A search is one family's on one task. All its seeds share it.
type search struct {
	// Rates are those that it started with. Trials are in the order of their rates.
	Rates  []float64 `json:"rates"`
	Trials []Trial   `json:"trials"`
	Best   float64   `json:"best"`

	// bestLoss and bestCurve are of the best trial so far.
	bestLoss  float64
	bestCurve quarters
}

// A tryRate is [job.Try] at a rate.
type tryRate func(rate float64, giveUp func(train.Progress) bool) (loss float64, err error)

// searchRates tries some rates, and goes further in steps of about √10 while the best is at an end.
// If the highest is as good as the best, they may all be too slow, and it goes higher too.
func searchRates(rates []float64, try tryRate) (*search, error) {
	const mostWidenings, up, down, highestRate = 4, 3.2, 0.32, 1
	s := &search{Rates: rates, bestLoss: math.Inf(1)}
	sorted := slices.Compact(slices.Sorted(slices.Values(rates)))
	// The middle one is likeliest to be good, and the others are stopped by comparison with the best.
	middle := len(sorted) / 2
	for _, rate := range slices.Concat(sorted[middle:], sorted[:middle]) {
		if err := s.add(rate, try); err != nil {
			return nil, err
		}
	}
	for range mostWidenings {
		var next float64
		switch lowest, highest := s.Trials[0], s.Trials[len(s.Trials)-1]; {
		case highest.Loss != nil && !clearlyBelow(s.bestLoss, *highest.Loss):
			next = toOneDigit(up * highest.Rate)
		case s.Best == 0 || s.Best == lowest.Rate:
			next = toOneDigit(down * lowest.Rate)
		default:
			return s, nil
		}
		if next > highestRate {
			return s, nil
		}
		if err := s.add(next, try); err != nil {
			return nil, err
		}
	}
	// If all blew up, the run itself will say where.
	s.Best = cmp.Or(s.Best, s.Trials[0].Rate)
	return s, nil
}

// clearlyBelow keeps a difference that is only noise from moving the choice.
func clearlyBelow(loss, other float64) bool {
	const margin = 0.005
	return loss+margin*math.Abs(loss) < other
}

func toOneDigit(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'e', 0, 64), 64)
	return rounded
}

func (s *search) add(rate float64, try tryRate) error {
	var curve quarters
	loss, err := try(rate, func(p train.Progress) bool { return curve.add(p) && curve.farAbove(s.bestCurve) })
	if err != nil {
		return err
	}
	trial := Trial{Rate: rate}
	if !math.IsInf(loss, 1) {
		trial.Loss = &loss
	}
	if clearlyBelow(loss, s.bestLoss) {
		s.Best, s.bestLoss, s.bestCurve = rate, loss, curve
	}
	s.Trials = append(s.Trials, trial)
	slices.SortFunc(s.Trials, func(a, b Trial) int { return cmp.Compare(a.Rate, b.Rate) })
	return nil
}

// quarters has the mean training loss of each quarter of a trial that has ended.
type quarters struct {
	means      []float64
	sum, steps float64
}

// add reports whether a step has ended one of the first three quarters.
func (q *quarters) add(p train.Progress) bool {
	const parts = 4
	q.sum += p.Loss
	q.steps++
	if parts*(p.Step+1) < (len(q.means)+1)*p.Steps {
		return false
	}
	*q = quarters{means: append(q.means, q.sum/q.steps)}
	return len(q.means) < parts
}

// farAbove allows much, since a high rate is behind until it has come down again, and a low one starts slowly.
func (q *quarters) farAbove(best quarters) bool {
	const mostExcess = 2
	last := len(q.means) - 1
	return last > 0 && last < len(best.means) && q.means[last]-best.means[last] > mostExcess*math.Abs(best.means[last])
}

// searchFile is in the folder of a run, so that a comparison that goes on need not search again.
const searchFile = "search.json"

// searches reports whether the contest's families get their rates by search.
func (c *contest) searches() bool {
	s := c.settings
	return s.Rate == 0 && (s.Rates != nil || c.tuned == nil || len(s.Families) > 0)
}

// training returns how the entry is trained. The rate is 0 if a search has still to find it.
func (e entry) training() job.Training {
	s, tuned := e.settings, e.tuned[e.model]
	own := job.Training{
		BatchSize: e.batchSize(),
		Rate:      s.Rate,
		Optimizer: cmp.Or(s.Optimizer, tuned.Optimizer),
		Seed:      e.seed,
	}
	if rate := e.earlierRate(); rate > 0 {
		own.Rate, own.Optimizer = cmp.Or(s.Rate, rate), s.Optimizer
	} else if found := e.found[e.model]; found != nil {
		own.Rate = found.Best
	} else if !e.searches() {
		own.Rate = cmp.Or(s.Rate, tuned.Rate, e.family.Describe().Rate, e.examples.About().Rate)
	}
	return own
}

// earlierRate lets the run of an earlier release go on as it began.
func (e entry) earlierRate() float64 {
	if e.settings.Folder == "" || e.settings.Overwrite {
		return 0
	}
	return job.EarlierRate(e.folder())
}

// findRate searches with the first seed, unless that has been done.
func (e entry) findRate(ctx context.Context) (err error) {
	if e.training().Rate > 0 {
		return nil
	}
	rates := usualRates
	if e.settings.Rates != nil {
		rates = e.settings.Rates
	}
	e.seed = e.settings.Seed
	e.found[e.model] = e.storedSearch(rates)
	if e.found[e.model] != nil {
		return nil
	}
	examples, err := e.ownExamples(ctx)
	if err != nil {
		return err
	}
	s, err := e.settingsFor(examples)
	if err != nil {
		return err
	}
	e.found[e.model], err = searchRates(rates, func(rate float64, giveUp func(train.Progress) bool) (float64, error) {
		s.Rate = rate
		s.OnStep = e.reporter(e.model + " at a rate of " + strconv.FormatFloat(rate, 'g', -1, 64))
		return job.Try(ctx, examples, s, giveUp)
	})
	return err
}

// storedSearch returns nil unless the run's folder has one that started with those rates.
func (e entry) storedSearch(rates []float64) *search {
	if e.settings.Folder == "" || e.settings.Overwrite {
		return nil
	}
	var s search
	text, err := os.ReadFile(filepath.Join(e.folder(), searchFile))
	if err != nil || json.Unmarshal(text, &s) != nil || !slices.Equal(s.Rates, rates) || !(s.Best > 0) {
		return nil
	}
	return &s
}

// storeSearch also removes that of a run which has been replaced.
func (e entry) storeSearch() error {
	path := filepath.Join(e.folder(), searchFile)
	if e.found[e.model] == nil {
		return os.RemoveAll(path)
	}
	text, err := json.Marshal(e.found[e.model])
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
