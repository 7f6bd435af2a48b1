package experiment

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/train/internal/page"
	"github.com/sphaera/sphaera/train/internal/problem"
)

var errNoWriter = errors.New("experiment: the writer is nil")

// WriteJSON writes {"results": [...]}, with a [Summary] for each task and model.
func WriteJSON(w io.Writer, results []Result) error {
	if w == nil {
		return errNoWriter
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string][]Summary{"results": Summarize(results)})
}

// WriteCSV writes a row for each run and metric. data names the data set in each.
func WriteCSV(w io.Writer, results []Result, data string) error {
	if w == nil {
		return errNoWriter
	}
	rows := [][]string{
		{
			"data", "task", "model", "seed", "parameters", "steps", "seconds", "metric", "value", "rate", "batch",
			"optimizer",
		},
	}
	for _, r := range results {
		for _, metric := range slices.Sorted(maps.Keys(r.Metrics)) {
			rows = append(rows, []string{
				table.AsText(data), table.AsText(r.Task), table.AsText(r.Model), fmt.Sprint(r.Seed),
				fmt.Sprint(r.Parameters), fmt.Sprint(r.Steps),
				fmt.Sprintf("%.2f", r.Seconds), table.AsText(metric), fmt.Sprint(r.Metrics[metric]),
				fmt.Sprint(r.Rate), fmt.Sprint(r.BatchSize), table.AsText(r.Optimizer),
			})
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteTable writes a table for each task, with the models' notes below it.
func WriteTable(w io.Writer, results []Result) error {
	if w == nil {
		return errNoWriter
	}
	for i, task := range byTask(Summarize(results)) {
		rows, notes := taskTable(task)
		for k, note := range notes {
			notes[k] = "  " + note
		}
		if i > 0 {
			rows = append([][]string{nil}, rows...)
		}
		if err := page.WriteText(w, rows, notes); err != nil {
			return err
		}
	}
	return nil
}

// taskTable compares each model with the static one, or else with the first.
func taskTable(task []Summary) (rows [][]string, notes []string) {
	reference := task[max(slices.IndexFunc(task, func(s Summary) bool { return s.Model == referenceModel }), 0)]
	metrics, paired := task[0].metricNames(), len(reference.Differences) > 0
	heading := []string{task[0].Task}
	for _, metric := range metrics {
		heading = append(heading, metric)
		if paired {
			heading = append(heading, "less "+reference.Model)
		}
	}
	heading = append(heading, "parameters", "steps", "seconds")
	differing, common := tuningColumns(task)
	for _, column := range differing {
		heading = append(heading, column.name)
	}
	if slices.ContainsFunc(task, func(s Summary) bool { return s.EquivarianceError != nil }) {
		heading = append(heading, "equivariance error")
	}
	rows = [][]string{heading}
	for _, s := range task {
		row := []string{s.Model}
		for _, metric := range metrics {
			mean, has := s.Intervals[metric]
			if !has {
				mean.Mean = s.Metrics[metric]
			}
			row = append(row, formatted(mean, "", smallest(task, metric)))
			if difference, has := s.Differences[reference.Model][metric]; has {
				row = append(row, formatted(difference, "+", smallest(task, metric)))
			} else if paired {
				row = append(row, "")
			}
		}
		row = append(row, fmt.Sprintf("%10d", s.Parameters), fmt.Sprintf("%5d", s.Steps),
			fmt.Sprintf("%7.1f", s.Seconds))
		for _, column := range differing {
			row = append(row, column.cell(s.Tuning))
		}
		if s.EquivarianceError != nil {
			row = append(row, fmt.Sprintf("%.1e", *s.EquivarianceError))
		}
		rows = append(rows, append(row, make([]string, len(heading)-len(row))...))
		if s.Note != "" {
			notes = append(notes, s.Model+" "+s.Note+".")
		}
	}
	if common != nil {
		notes = append(notes, "All models have "+strings.Join(common, ", ")+".")
	}
	if slices.ContainsFunc(task, func(s Summary) bool { return s.Runs[0].Trials != nil }) {
		notes = append(notes, "Each rate is the best of a short search, on validation.")
	}
	if first := task[0].Runs[0]; first.Examples > 0 {
		notes = append(notes, heldOut(first))
	}
	if seeds := len(task[0].Runs); seeds > 1 {
		notes = append(notes, fmt.Sprintf("Means over %d seeds, with 95%% confidence intervals. "+
			"Differences are paired by seed.", seeds))
	}
	return rows, notes
}

// A tuningColumn is one part of how the models were trained. Its cell is empty for a row that has none.
type tuningColumn struct {
	name string
	cell func(Tuning) string
}

func unlessZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

// tuningColumns returns those that differ between the trained models, and the others in words.
// Having none is a difference too: a family that learns by a rule of its own has no optimiser.
func tuningColumns(task []Summary) (differing []tuningColumn, common []string) {
	for _, column := range []tuningColumn{
		{"rate", func(t Tuning) string { return unlessZero(t.Rate) }},
		{"batch", func(t Tuning) string { return unlessZero(t.BatchSize) }},
		{"optimiser", func(t Tuning) string { return t.Optimizer }},
	} {
		var values []string
		for _, s := range task {
			cell := column.cell(s.Tuning)
			isTrained := s.Tuning != Tuning{}
			if isTrained && !slices.Contains(values, cell) {
				values = append(values, cell)
			}
		}
		if len(values) > 1 {
			differing = append(differing, column)
		} else if len(values) == 1 && values[0] != "" {
			common = append(common, column.name+" "+values[0])
		}
	}
	return differing, common
}

func heldOut(r Result) string {
	return fmt.Sprintf("On %d held-out examples, %s.", r.Examples, problem.DescribeSplit(r.Split))
}

// smallest returns the least size that a metric has in any row, or 0 if it is 0 in all.
func smallest(task []Summary, metric string) (least float64) {
	for _, s := range task {
		if size := math.Abs(s.Metrics[metric]); size > 0 && (least == 0 || size < least) {
			least = size
		}
	}
	return least
}

// formatted has three decimals, or else three digits if the metric's usual size is too small for those.
func formatted(mean Interval, sign string, usual float64) string {
	const leastInDecimals = 0.02
	format := ".3f"
	if usual != 0 && math.Abs(usual) < leastInDecimals {
		format = ".2e"
	}
	text := fmt.Sprintf("%"+sign+format, mean.Mean)
	if mean.Trials > 1 {
		text += fmt.Sprintf(" ± %"+format, mean.High-mean.Mean)
	}
	return text
}
