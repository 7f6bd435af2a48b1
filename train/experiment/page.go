package experiment

import (
	"io"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/internal/page"
)

// A Fact is something that a reader needs to repeat a run, such as its command or its data's checksum.
type Fact struct{ Name, Value string }

// WriteHTML writes one page that needs no other file: the tables, the learning curves and, for results
// that were measured with Settings.Details, accuracy against rotation and maps.
// It adds the machine's facts to those given.
func WriteHTML(w io.Writer, results []Result, facts ...Fact) error {
	if w == nil {
		return errNoWriter
	}
	budget := "number of steps"
	if slices.ContainsFunc(results, func(r Result) bool { return r.details.Timed }) {
		budget = "time"
	}
	p := page.Page{
		Title:        "Sphaera comparison",
		Introduction: "On each task, all models get the same data, splits, batches and " + budget + ".",
	}
	for _, summaries := range byTask(Summarize(results)) {
		p.Sections = append(p.Sections, sectionOf(summaries))
	}
	for _, fact := range facts {
		p.Facts = append(p.Facts, [2]string{fact.Name, fact.Value})
	}
	return p.Write(w)
}

// sectionOf shows each map's title once.
func sectionOf(summaries []Summary) page.Section {
	section := page.Section{Title: summaries[0].Task}
	losses := page.LossChart()
	sweeps := figure.Chart{}
	section.Rows, section.Notes = taskTable(summaries)
	for _, s := range summaries {
		losses.Series = append(losses.Series, page.LossLine(s.Model, s.meanLosses()))
		if sweep := s.Runs[0].details.Sweep; sweep.Values != nil {
			line := figure.Series{Name: s.Model, X: sweep.At, Y: sweep.Values}
			sweeps = figure.Chart{
				Title:  sweep.Title,
				X:      sweep.Amount,
				Y:      sweep.Metric,
				Series: append(sweeps.Series, line),
			}
		}
		for _, m := range s.Runs[0].details.Maps {
			if !slices.ContainsFunc(section.Maps, func(shown page.Picture) bool { return shown.Caption == m.Caption }) {
				section.Maps = append(section.Maps, m)
			}
		}
	}
	section.Charts = []figure.Chart{losses, sweeps}
	return section
}

// meanLosses averages over the seeds.
func (s *Summary) meanLosses() (mean [][2]float64) {
	for i, point := range s.Runs[0].details.Losses {
		var losses []float64
		for _, r := range s.Runs {
			if i < len(r.details.Losses) {
				losses = append(losses, r.details.Losses[i][1])
			}
		}
		mean = append(mean, [2]float64{point[0], stat.Mean(losses, nil)})
	}
	return mean
}
