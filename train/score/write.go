package score

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/train/internal/page"
)

var errNoWriter = errors.New("score: the writer is nil")

func optional(format string, v *float64) string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf(format, *v)
}

// tableOf has a heading, and those of the later columns that any row needs.
func tableOf(skills []Skill) [][]string {
	ensemble := slices.ContainsFunc(skills, func(s Skill) bool { return s.CRPS != nil })
	regional := slices.ContainsFunc(skills, func(s Skill) bool { return s.Region != globalName })
	lost := slices.ContainsFunc(skills, func(s Skill) bool { return s.Lost > 0 })
	columns := []struct {
		name  string
		shown bool
		cell  func(Skill) string
	}{
		{"field", true, func(s Skill) string { return s.name() }},
		{"lead", true, func(s Skill) string { return s.LeadTime }},
		{"model", true, func(s Skill) string { return s.Model }},
		{"rmse", true, func(s Skill) string { return fmt.Sprintf("%#.4g", s.RMSE) }},
		{"bias", true, func(s Skill) string { return fmt.Sprintf("%+.3g", s.Bias) }},
		{"acc", true, func(s Skill) string { return optional("%.3f", s.ACC) }},
		{"units", true, func(s Skill) string { return s.Units }},
		{"forecasts", true, func(s Skill) string { return strconv.Itoa(s.Forecasts) }},
		{"crps", ensemble, func(s Skill) string { return optional("%#.4g", s.CRPS) }},
		{"spread", ensemble, func(s Skill) string { return optional("%#.4g", s.Spread) }},
		{"spread_error", ensemble, func(s Skill) string { return optional("%.3f", s.SpreadError) }},
		{"region", regional, func(s Skill) string { return s.Region }},
		{"lost", lost, func(s Skill) string { return strconv.Itoa(s.Lost) }},
	}
	rows := make([][]string, 1+len(skills))
	for _, column := range columns {
		if !column.shown {
			continue
		}
		rows[0] = append(rows[0], column.name)
		for i, s := range skills {
			rows[1+i] = append(rows[1+i], column.cell(s))
		}
	}
	return rows
}

// WriteTable writes the results for people to read, and the summary below them. It leaves out the notes.
func (r Result) WriteTable(w io.Writer) error {
	if w == nil {
		return errNoWriter
	}
	var summary []string
	for i, v := range r.Summary {
		if i == 0 {
			summary = append(summary, "")
		}
		summary = append(summary, v.Text)
	}
	return page.WriteText(w, tableOf(r.Results), summary)
}

// WriteCSV writes a row for each of the results.
func (r Result) WriteCSV(w io.Writer) error {
	if w == nil {
		return errNoWriter
	}
	rows := [][]string{{
		"model", "variable", "level", "units", "lead", "lead_time", "forecasts", "rmse", "bias", "acc",
		"crps", "spread", "spread_error", "region", "lost",
	}}
	for _, s := range r.Results {
		row := []string{s.Model, s.Variable, s.Level, s.Units}
		row = append(row, strconv.Itoa(s.Lead), s.LeadTime, strconv.Itoa(s.Forecasts))
		for _, score := range []*float64{&s.RMSE, &s.Bias, s.ACC, s.CRPS, s.Spread, s.SpreadError} {
			row = append(row, optional("%v", score))
		}
		row = append(row, s.Region, strconv.Itoa(s.Lost))
		for i, cell := range row {
			row[i] = table.AsText(cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteJSON writes everything but the facts.
func (r Result) WriteJSON(w io.Writer) error {
	if w == nil {
		return errNoWriter
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
