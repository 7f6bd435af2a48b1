package job

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sphaera/sphaera/internal/table"
)

// An Epoch is one row of a job's log.
type Epoch struct {
	// Epoch counts from 1.
	Epoch int `json:"epoch"`
	Steps int `json:"steps"`
	// Loss is the mean over the training samples. That of the quaternion stacks is their error rate.
	Loss float64 `json:"loss"`
	Rate float64 `json:"rate"`
	// Validation has the metrics of a [Result]. It is empty if they were not finite.
	Validation map[string]float64 `json:"validation"`
	// Best says that no earlier epoch did as well.
	Best bool `json:"best"`
}

// A Report is the outcome of a job.
type Report struct {
	Config     Config `json:"config"`
	Parameters int    `json:"parameters"`
	// Split is "order" or "random", and the three counts are of its examples.
	Split      string `json:"split"`
	Training   int    `json:"training"`
	Validation int    `json:"validation"`
	Test       int    `json:"test"`
	// The model has the weights of BestEpoch.
	Epochs       int  `json:"epochs"`
	BestEpoch    int  `json:"best_epoch"`
	StoppedEarly bool `json:"stopped_early"`
	// Results are on the test examples: the model's, then the baselines'.
	Results []Result `json:"results"`
}

// WriteTable writes the results for people to read.
func (r Report) WriteTable(w io.Writer) error {
	if w == nil {
		return errors.New("job: the writer is nil")
	}
	var text strings.Builder
	var metrics []string
	if len(r.Results) > 0 {
		metrics = slices.Sorted(maps.Keys(r.Results[0].Metrics))
	}
	text.WriteString(string(r.Config.Task))
	for _, metric := range metrics {
		if i := slices.IndexFunc(r.Config.Outputs, func(v Variable) bool { return "rmse "+v.Name == metric && v.Units != "" }); i >= 0 {
			metric += " (" + r.Config.Outputs[i].Units + ")"
		}
		text.WriteString("\t" + strings.Trim(fmt.Sprintf("%q", metric), `"`))
	}
	for _, result := range r.Results {
		text.WriteString("\n" + result.Model)
		for _, metric := range metrics {
			fmt.Fprintf(&text, "\t%#.4g", result.Metrics[metric])
		}
	}
	fmt.Fprintf(&text, "\nOn %d held-out examples, with %d parameters from epoch %d of %d%s.\n",
		r.Test, r.Parameters, r.BestEpoch, r.Epochs, map[bool]string{true: ", when validation had stopped improving"}[r.StoppedEarly])
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}

func writeMetrics(w io.Writer, history []Epoch) error {
	var metrics []string
	for _, e := range history {
		if len(e.Validation) > len(metrics) {
			metrics = slices.Sorted(maps.Keys(e.Validation))
		}
	}
	rows := [][]string{{"epoch", "steps", "rate", "training loss"}}
	for _, metric := range metrics {
		rows[0] = append(rows[0], table.AsText("validation "+metric))
	}
	for _, e := range history {
		row := []string{fmt.Sprint(e.Epoch), fmt.Sprint(e.Steps), fmt.Sprint(e.Rate), fmt.Sprint(e.Loss)}
		for _, metric := range metrics {
			row = append(row, map[bool]string{true: fmt.Sprint(e.Validation[metric])}[e.Validation != nil])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}
