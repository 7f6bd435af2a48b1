// Package page writes a report as one HTML page that needs no other file.
package page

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
	"strings"
	"text/tabwriter"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

//go:embed page.html
var source string

// A Page is a report.
type Page struct {
	Title, Introduction string
	// Notes are what a reader must know before the results.
	Notes    []string
	Sections []Section
	// Facts are the names and values of what a reader needs to repeat the work. Write adds the machine's.
	Facts [][2]string
}

// A Section is a summary, pictures, and then a table whose first row is its heading. The notes are the table's.
type Section struct {
	Title   string
	Summary []string
	Rows    [][]string
	Notes   []string
	Charts  []figure.Chart
	Maps    []Picture
}

// A Picture has been drawn.
type Picture struct {
	Caption string
	PNG     []byte
}

// Source returns the picture as an address.
func (p Picture) Source() template.URL {
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(p.PNG))
}

// Draw turns a figure into a picture.
func Draw(caption string, drawing func() (figure.Figure, error)) (Picture, error) {
	var png bytes.Buffer
	drawn, err := drawing()
	if err == nil {
		err = drawn.WritePNG(&png)
	}
	return Picture{caption, png.Bytes()}, err
}

// DrawnCharts leaves out those without a line.
func (s Section) DrawnCharts() (pictures []Picture, err error) {
	for _, chart := range s.Charts {
		if !slices.ContainsFunc(chart.Series, func(line figure.Series) bool { return line.Len() > 0 }) {
			continue
		}
		picture, err := Draw(chart.Title, chart.Figure)
		if err != nil {
			return nil, err
		}
		pictures = append(pictures, picture)
	}
	return pictures, nil
}

// Folded reports whether the table is so long that it would hide the next section, and so starts closed.
func (s Section) Folded() bool {
	const mostRows = 40
	return len(s.Rows) > mostRows
}

// Write writes the page.
func (p Page) Write(w io.Writer) error {
	layout, err := template.New("page").Parse(source)
	if err != nil {
		return err
	}
	version := "unknown: build with go build in a clone to record it"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		version = info.Main.Path + " " + info.Main.Version
	}
	machine := fmt.Sprintf("%s, %s/%s, %d threads, %s kernels",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), kernel.ActiveLevel())
	p.Facts = append(slices.Clone(p.Facts), [2]string{"Program", version}, [2]string{"Machine", machine})
	return layout.Execute(w, p)
}

// LossChart has a logarithmic axis, so [LossLine] leaves out a loss that is not positive.
func LossChart(lines ...figure.Series) figure.Chart {
	return figure.Chart{Title: "Training loss", X: "step", Y: "loss", LogY: true, Series: lines}
}

// LossLine takes pairs of a step and a loss.
func LossLine(name string, losses [][2]float64) figure.Series {
	line := figure.Series{Name: name}
	for _, point := range losses {
		if point[1] > 0 {
			line.X, line.Y = append(line.X, point[0]), append(line.Y, point[1])
		}
	}
	return line
}

// WriteText writes rows as aligned columns, with notes below them.
func WriteText(w io.Writer, rows [][]string, notes []string) error {
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				text.WriteByte('\t')
			}
			text.WriteString(table.Printable(cell))
		}
		text.WriteByte('\n')
	}
	for _, note := range notes {
		text.WriteString(table.Printable(note) + "\n")
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}
