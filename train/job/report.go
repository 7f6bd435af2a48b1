package job

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/internal/drawn"
	"github.com/sphaera/sphaera/train/internal/page"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/task"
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

// A Result is how a model or a baseline does on held-out examples.
type Result struct {
	Model string `json:"model"`
	// Metrics are those of a [task.Score].
	Metrics map[string]float64 `json:"metrics"`
	// Note is what a reader must know to compare it fairly.
	Note string `json:"note,omitempty"`
}

// A Report is the outcome of a job.
type Report struct {
	Config     Config `json:"config"`
	Parameters int    `json:"parameters"`
	// Split is that of [task.Source], and the three counts are of its examples.
	Split      string `json:"split"`
	Training   int    `json:"training"`
	Validation int    `json:"validation"`
	Test       int    `json:"test"`
	// The model has the weights of BestEpoch.
	Epochs       int  `json:"epochs"`
	BestEpoch    int  `json:"best_epoch"`
	StoppedEarly bool `json:"stopped_early"`
	Steps        int  `json:"steps,omitempty"`
	// Rate is the peak of the schedule. Optimizer is empty for a family that learns by a rule of its own.
	Rate      float64 `json:"rate,omitempty"`
	BatchSize int     `json:"batch,omitempty"`
	Optimizer string  `json:"optimizer,omitempty"`
	// Losses has about fifty pairs of a step and the mean training loss since the pair before.
	Losses [][2]float64 `json:"-"`
	// Results are on the test examples: the model's, then the baselines'.
	Results []Result `json:"results"`
}

var errNoWriter = errors.New("job: the writer is nil")

// WriteTable writes the results for people to read.
func (r Report) WriteTable(w io.Writer) error {
	if w == nil {
		return errNoWriter
	}
	rows, notes := r.table()
	return page.WriteText(w, rows, notes)
}

func (r Report) table() (rows [][]string, notes []string) {
	var metrics []string
	if len(r.Results) > 0 {
		metrics = slices.Sorted(maps.Keys(r.Results[0].Metrics))
	}
	heading := []string{r.Config.Task}
	for _, metric := range metrics {
		i := slices.IndexFunc(r.Config.Outputs, func(v task.Variable) bool {
			return "rmse "+v.Name == metric && v.Units != ""
		})
		if i >= 0 {
			metric += " (" + r.Config.Outputs[i].Units + ")"
		}
		heading = append(heading, metric)
	}
	rows = [][]string{heading}
	for _, result := range r.Results {
		row := []string{result.Model}
		for _, metric := range metrics {
			cell := ""
			if value, has := result.Metrics[metric]; has {
				cell = fmt.Sprintf("%#.4g", value)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
		if result.Note != "" {
			notes = append(notes, "  "+result.Model+" "+result.Note+".")
		}
	}
	ending := "."
	if r.StoppedEarly {
		ending = ", when validation had stopped improving."
	}
	method := fmt.Sprintf("On %d held-out examples, %s, with %d parameters from epoch %d of %d%s",
		r.Test, problem.DescribeSplit(r.Split), r.Parameters, r.BestEpoch, r.Epochs, ending)
	return rows, append(notes, method)
}

const pageTitle = "Sphaera run"

func (t *trainer) writePage(w io.Writer, model *Model, r Report) (err error) {
	section := page.Section{Title: r.Config.Task}
	section.Rows, section.Notes = r.table()
	validation := figure.Chart{Title: "Validation", X: "epoch", Series: []figure.Series{{Name: r.Config.Model}}}
	for _, e := range t.History {
		if line := &validation.Series[0]; len(e.Validation) > 0 {
			validation.Y = slices.Min(slices.Collect(maps.Keys(e.Validation)))
			line.X = append(line.X, float64(e.Epoch))
			line.Y = append(line.Y, e.Validation[validation.Y])
		}
	}
	section.Charts = []figure.Chart{page.LossChart(page.LossLine(r.Config.Model, r.Losses)), validation}
	section.Maps, err = drawn.Maps(t.examples, model.Predictor(), r.Config.Model)
	if err != nil {
		return err
	}
	p := page.Page{
		Title:        pageTitle,
		Introduction: "The model and its baselines are scored on the same held-out examples.",
		Sections:     []page.Section{section},
	}
	p.Facts = [][2]string{
		{"Files", strings.Join(append([]string{t.settings.Input.File}, t.settings.Input.More...), " ")},
	}
	if t.settings.Command != "" {
		p.Facts = append([][2]string{{"Command", t.settings.Command}}, p.Facts...)
	}
	p.Facts = append(p.Facts, [2]string{"Settings", t.describeInWords()})
	return p.Write(w)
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
			cell := ""
			if value, has := e.Validation[metric]; has {
				cell = fmt.Sprint(value)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}
