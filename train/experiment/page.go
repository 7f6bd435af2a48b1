package experiment

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"runtime"
	"runtime/debug"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/sphere"
)

//go:embed page.html
var pageSource string

// A Fact is something that a reader needs to repeat a run, such as its command or its data's checksum.
type Fact struct{ Name, Value string }

type section struct {
	Task         string
	Rows         [][]string
	Notes        []string
	Charts, Maps []picture
}

type picture struct {
	Caption string
	Source  template.URL
}

// A fieldMap is one field to show.
type fieldMap struct {
	title  string
	coeffs []float32
	band   sphere.Band
}

// WriteHTML writes one page that needs no other file: the tables, the learning curves and, for results
// that were measured with Settings.Details, accuracy against rotation and maps. It adds the machine's facts to those given.
func WriteHTML(w io.Writer, results []Result, facts ...Fact) error {
	if w == nil {
		return errNoWriter
	}
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	var sections []section
	for _, task := range byTask(Summarize(results)) {
		s := section{Task: task[0].Task}
		s.Rows, s.Notes = taskTable(task)
		for _, chart := range []figure.Chart{learningCurves(task), accuracyByTilt(task)} {
			if err == nil && len(chart.Series) > 0 {
				s.Charts, err = appendPicture(s.Charts, chart.Title, chart.Figure)
			}
		}
		if err == nil {
			s.Maps, err = mapsOf(task)
		}
		if err != nil {
			return fmt.Errorf("experiment: %s: %w", s.Task, err)
		}
		sections = append(sections, s)
	}
	return page.Execute(w, struct {
		Sections []section
		Facts    []Fact
	}{sections, slices.Concat(facts, machineFacts())})
}

func machineFacts() []Fact {
	version := "unknown: build with go build in a clone to record it"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		version = info.Main.Path + " " + info.Main.Version
	}
	return []Fact{
		{"Program", version},
		{"Machine", fmt.Sprintf("%s, %s/%s, %d threads, %s kernels", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), kernel.ActiveLevel())},
	}
}

func appendPicture(pictures []picture, caption string, draw func() (figure.Figure, error)) ([]picture, error) {
	drawn, err := draw()
	if err != nil {
		return nil, err
	}
	var png bytes.Buffer
	err = drawn.WritePNG(&png)
	return append(pictures, picture{caption, template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(png.Bytes()))}), err
}

// learningCurves averages over the seeds, and over runs of steps. The stacks have an error rate and no loss, and are left out.
func learningCurves(task []Summary) figure.Chart {
	const points = 50
	chart := figure.Chart{Title: "Training loss", X: "step", Y: "loss", LogY: true}
	for _, s := range task {
		steps := len(s.Runs[0].losses)
		line, run := figure.Series{Name: s.Model}, (steps+points-1)/points
		for first := 0; first < steps && !isStacks(s.Model); first += run {
			var losses []float64
			for _, r := range s.Runs {
				losses = append(losses, r.losses[min(first, len(r.losses)):min(first+run, len(r.losses))]...)
			}
			if mean := stat.Mean(losses, nil); mean > 0 {
				line.X, line.Y = append(line.X, float64(min(first+run, steps))), append(line.Y, mean)
			}
		}
		if line.Len() > 0 {
			chart.Series = append(chart.Series, line)
		}
	}
	return chart
}

func accuracyByTilt(task []Summary) figure.Chart {
	chart := figure.Chart{Title: "Accuracy against rotation", X: "angle of rotation about a random axis, in degrees", Y: "accuracy"}
	for _, s := range task {
		if accuracies := s.Runs[0].byTilt; accuracies != nil {
			chart.Series = append(chart.Series, figure.Series{Name: s.Model, X: tilts, Y: accuracies})
		}
	}
	return chart
}

// mapsOf draws each title once, and all on the colours of the first.
func mapsOf(task []Summary) (pictures []picture, err error) {
	var first []figure.Ring
	for _, s := range task {
		for _, m := range s.Runs[0].maps {
			if slices.ContainsFunc(pictures, func(p picture) bool { return p.Caption == m.title }) {
				continue
			}
			rings, err := m.rings()
			if first == nil {
				first = rings
			}
			if err == nil {
				pictures, err = appendPicture(pictures, m.title, func() (figure.Figure, error) {
					return figure.Map{Title: m.title, Rings: rings, ColouredAs: first, Small: true}.Figure()
				})
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return pictures, nil
}

func (m fieldMap) rings() ([]figure.Ring, error) {
	const least = 192
	grid := sphere.EquiangularCentres(max(least, m.band.LMax), 2*max(least, m.band.LMax))
	plan, err := sphere.NewPlan[float32](grid, m.band)
	if err != nil {
		return nil, err
	}
	field, err := plan.Synthesize(nil, m.coeffs)
	if err != nil {
		return nil, err
	}
	var rings []figure.Ring
	for _, ring := range grid.Rings() {
		r := figure.Ring{Colatitude: ring.Colatitude}
		for _, v := range field[ring.Start:][:ring.Points] {
			r.Values = append(r.Values, float64(v))
		}
		rings = append(rings, r)
	}
	return rings, nil
}
