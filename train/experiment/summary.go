package experiment

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/internal/interval"
)

// An Interval is a mean over the seeds, with its 95% confidence interval. Its fields are Mean, Low, High and Trials.
type Interval = interval.Mean

// A Summary is one model's results on one task, over all seeds.
type Summary struct {
	Task       string `json:"task"`
	Model      string `json:"model"`
	Parameters int    `json:"parameters"`
	Steps      int    `json:"steps"`
	Tuning
	// Seconds and Metrics are means.
	Seconds   float64             `json:"seconds"`
	Metrics   map[string]float64  `json:"metrics"`
	Intervals map[string]Interval `json:"intervals,omitempty"`
	// EquivarianceError is a mean too. It is nil unless every run has one.
	EquivarianceError *float64 `json:"equivariance_error,omitempty"`
	// Differences has, for each other model and each metric, this model's less that one's, paired by seed.
	Differences map[string]map[string]Interval `json:"differences,omitempty"`
	Note        string                         `json:"note,omitempty"`
	// Runs has each seed's result.
	Runs []Result `json:"runs"`
}

// Summarize groups results by task and model, in the order of their first runs.
// Intervals and differences need two seeds.
//
// Each seed is one trial. A run that is given again, as a baseline is by several comparisons, counts once. Runs that
// share a seed and differ in their metrics are averaged first.
func Summarize(results []Result) []Summary {
	summaries := []Summary{}
	for _, r := range results {
		i := slices.IndexFunc(summaries, func(s Summary) bool { return s.Task == r.Task && s.Model == r.Model })
		if i < 0 {
			i = len(summaries)
			summaries = append(summaries, Summary{
				Task: r.Task, Model: r.Model, Parameters: r.Parameters, Steps: r.Steps, Tuning: r.Tuning, Note: r.Note,
			})
		}
		repeats := func(earlier Result) bool {
			return earlier.Seed == r.Seed && maps.EqualFunc(earlier.Metrics, r.Metrics, sameNumber)
		}
		if !slices.ContainsFunc(summaries[i].Runs, repeats) {
			summaries[i].Runs = append(summaries[i].Runs, r)
		}
	}
	for i := range summaries {
		summaries[i].measure(summaries)
	}
	return summaries
}

// sameNumber takes NaN for equal to itself.
func sameNumber(a, b float64) bool { return cmp.Compare(a, b) == 0 }

func (s *Summary) metricNames() []string { return slices.Sorted(maps.Keys(s.Runs[0].Metrics)) }

func (s *Summary) measure(all []Summary) {
	s.Metrics = map[string]float64{}
	if slices.ContainsFunc(s.Runs, func(r Result) bool { return r.Seed != s.Runs[0].Seed }) {
		s.Intervals, s.Differences = map[string]Interval{}, map[string]map[string]Interval{}
	}
	s.EquivarianceError = new(0.0)
	for _, r := range s.Runs {
		s.Seconds += r.Seconds / float64(len(s.Runs))
		if r.EquivarianceError == nil || s.EquivarianceError == nil {
			s.EquivarianceError = nil
		} else {
			*s.EquivarianceError += *r.EquivarianceError / float64(len(s.Runs))
		}
	}
	for _, metric := range s.metricNames() {
		values, _ := s.paired(s, metric)
		mean := interval.Of(values)
		s.Metrics[metric] = mean.Mean
		if len(values) == 1 {
			continue
		}
		s.Intervals[metric] = mean
		for _, other := range all {
			if own, theirs := s.paired(&other, metric); other.Task == s.Task && other.Model != s.Model && len(own) > 1 {
				if s.Differences[other.Model] == nil {
					s.Differences[other.Model] = map[string]Interval{}
				}
				s.Differences[other.Model][metric] = interval.Paired(own, theirs)
			}
		}
	}
}

// paired returns a metric of both, once for each seed for which both have it.
func (s *Summary) paired(other *Summary, metric string) (own, theirs []float64) {
	seen := map[uint64]bool{}
	for _, r := range s.Runs {
		a, b := s.withSeed(r.Seed, metric), other.withSeed(r.Seed, metric)
		if !seen[r.Seed] && a != nil && b != nil {
			own = append(own, stat.Mean(a, nil))
			theirs = append(theirs, stat.Mean(b, nil))
		}
		seen[r.Seed] = true
	}
	return own, theirs
}

func (s *Summary) withSeed(seed uint64, metric string) (values []float64) {
	for _, r := range s.Runs {
		value, measured := r.Metrics[metric]
		if r.Seed == seed && measured {
			values = append(values, value)
		}
	}
	return values
}

// byTask splits summaries into one run for each task.
func byTask(summaries []Summary) (tasks [][]Summary) {
	for _, s := range summaries {
		i := slices.IndexFunc(tasks, func(task []Summary) bool { return task[0].Task == s.Task })
		if i < 0 {
			i, tasks = len(tasks), append(tasks, nil)
		}
		tasks[i] = append(tasks[i], s)
	}
	return tasks
}
