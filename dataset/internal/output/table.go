package output

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
)

// Rows is a file of the rows of the table that some fields came from, with new values.
// A forecast has them all for each step.
type Rows struct {
	table  *tabular.Table
	file   io.Writer
	source *axis.Stack
	stamps axis.Stamps
	names  []string
	// fields has the results of each variable.
	fields [][][]float64
}

// NewRows starts the rows of results for the source's fields. The stamps are those of a forecast, or else empty.
func NewRows(file io.Writer, t *tabular.Table, source *axis.Stack, stamps axis.Stamps, results []*axis.Stack) *Rows {
	r := &Rows{table: t, file: file, source: source, stamps: stamps}
	for _, s := range results {
		r.names = append(r.names, cmp.Or(s.Name, "value"))
		r.fields = append(r.fields, make([][]float64, s.Len()))
	}
	return r
}

// Put takes a field that is in the order of the grid.
func (r *Rows) Put(variable, index int, field []float64) error {
	r.fields[variable][index] = slices.Clone(field)
	return nil
}

// A cell is one of a row of the table, whose field has an index among the source's, in one of the forecasts from it.
type cell struct{ row, index, forecast int }

type column struct {
	name string
	text func(cell) string
}

func (r *Rows) columns() (columns []column) {
	timed := false
	for _, c := range r.table.Columns {
		switch {
		case !r.table.Locates(c):
		case !c.Label:
			columns = append(columns, r.angleColumn(c))
		case !r.stamps.Known() || !r.tellsTime(c):
			columns = append(columns, column{c.Name, func(at cell) string {
				return table.AsText(c.Texts[c.Place(at.row)])
			}})
		case !timed:
			columns = append(columns, r.stampColumn(r.stamps.From.Name, r.stamps.Valid))
			timed = true
		}
	}
	for i, name := range r.names {
		columns = append(columns, column{name, func(at cell) string {
			place := max(int(r.table.Places[at.row]), r.table.Layout.Repeats[at.row])
			return strconv.FormatFloat(r.fields[i][at.forecast*r.source.Len()+at.index][place], 'g', -1, 64)
		}})
	}
	switch t := r.stamps; {
	case t.Known():
		period := strings.TrimSuffix(fmt.Sprintf("%s (%s)", t.Period.Name, t.Period.Units), " ()")
		columns = append(columns, r.stampColumn("forecast_reference_time", t.Start), r.stampColumn(period, t.Period))
	case t.Steps > 1:
		columns = append(columns, column{"lead", func(at cell) string { return strconv.Itoa(at.forecast%t.Steps + 1) }})
	}
	if r.stamps.Members > 1 {
		member := func(at cell) string { return strconv.Itoa(at.forecast / max(r.stamps.Steps, 1)) }
		columns = append(columns, column{"member", member})
	}
	return columns
}

func (r *Rows) tellsTime(c *table.Column) bool {
	role := axis.RoleOfName(c.Name)
	return role == axis.Time || role == axis.Lead || tabular.WithoutUnits(c.Name) == r.stamps.From.Name
}

func (r *Rows) angleColumn(c *table.Column) column {
	name := c.Name
	if c.Role == stored.NoRole && c == r.table.Lat {
		name = "latitude"
	} else if c.Role == stored.NoRole {
		name = "longitude"
	}
	return column{name, func(at cell) string { return strconv.FormatFloat(c.Values[c.Place(at.row)], 'f', -1, 64) }}
}

func (r *Rows) stampColumn(name string, times axis.Axis) column {
	return column{name, func(at cell) string {
		start := r.source.PlaceIn(r.stamps.From, at.index)
		return times.Label((at.forecast*r.stamps.Start.Len + start) % times.Len)
	}}
}

// Finish writes the file.
func (r *Rows) Finish() error {
	w, columns := csv.NewWriter(r.file), r.columns()
	indexOf := map[int]int{}
	for index := range r.source.Len() {
		indexOf[r.source.Source(index)] = index
	}
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = table.AsText(c.name)
	}
	err := w.Write(cells)
	for forecast := range r.stamps.Count() {
		for row := 0; row < r.table.Rows && err == nil; row++ {
			index, selected := indexOf[int(r.table.Frames[row])]
			if !selected {
				continue
			}
			for i, c := range columns {
				cells[i] = c.text(cell{row, index, forecast})
			}
			err = w.Write(cells)
		}
	}
	w.Flush()
	return cmp.Or(err, w.Error())
}
