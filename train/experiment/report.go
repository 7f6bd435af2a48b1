package experiment

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteJSON writes {"results": [...]}.
func WriteJSON(w io.Writer, results []Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string][]Result{"results": append([]Result{}, results...)})
}

// WriteTable writes a table for each task, with the models' notes below it.
func WriteTable(w io.Writer, results []Result) error {
	var tables []string
	for len(results) > 0 {
		end := 1
		for end < len(results) && results[end].Task == results[0].Task {
			end++
		}
		tables, results = append(tables, taskTable(results[:end])), results[end:]
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, strings.Join(tables, "\n")); err != nil {
		return err
	}
	return aligned.Flush()
}

func taskTable(results []Result) string {
	var table, notes strings.Builder
	metrics := slices.Sorted(maps.Keys(results[0].Metrics))
	fmt.Fprintf(&table, "%s\t%s\tparameters\tsteps\tseconds\n", results[0].Task, strings.Join(metrics, "\t"))
	for _, r := range results {
		table.WriteString(r.Model)
		for _, metric := range metrics {
			fmt.Fprintf(&table, "\t%.3f", r.Metrics[metric])
		}
		fmt.Fprintf(&table, "\t%10d\t%5d\t%7.1f\n", r.Parameters, r.Steps, r.Seconds)
		if r.Note != "" {
			fmt.Fprintf(&notes, "  %s %s.\n", r.Model, r.Note)
		}
	}
	return table.String() + notes.String()
}
