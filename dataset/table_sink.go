package dataset

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"

	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/internal/table"
)

// A tableSink writes the rows of the table that some fields came from, with new values.
type tableSink struct {
	*tableOrigin
	file  io.Writer
	names []string
	// fields has those of each variable, by the table's own numbers. It has none for those that were not selected.
	fields   [][][]float64
	numberOf func(index int) int
}

func newTableSink(file io.Writer, f *Fields, stacks []*stack) *tableSink {
	s := &tableSink{tableOrigin: f.table, file: file}
	for _, variable := range stacks {
		s.names, s.fields = append(s.names, variable.name), append(s.fields, make([][]float64, (&stack{axes: s.axes}).count()))
	}
	s.numberOf = func(index int) (number int) {
		for k, place := range placesOf(index, f.axes) {
			if n, changed := f.narrowed[k]; changed {
				place = n.places[place]
			}
			number = number*s.axes[k].Len + place
		}
		return number
	}
	return s
}

func (s *tableSink) put(variable, index int, field []float64) error {
	s.fields[variable][s.numberOf(index)] = append([]float64(nil), field...)
	return nil
}

func (s *tableSink) finish() error {
	w := csv.NewWriter(s.file)
	var cells []string
	for _, c := range s.Columns {
		name := c.Name
		if c.Role == stored.NoRole && !c.Label {
			name = map[bool]string{true: "latitude", false: "longitude"}[c == s.points.lat]
		}
		cells = append(cells, table.AsText(name))
	}
	for _, name := range s.names {
		cells = append(cells, table.AsText(cmp.Or(name, "value")))
	}
	err := w.Write(cells)
	for row := 0; row < s.Rows && err == nil; row++ {
		if s.fields[0][s.frames[row]] == nil {
			continue
		}
		cells = cells[:0]
		for _, c := range s.Columns {
			if c.Label {
				cells = append(cells, table.AsText(c.Texts[c.Place(row)]))
			} else {
				cells = append(cells, strconv.FormatFloat(c.Values[c.Place(row)], 'f', -1, 64))
			}
		}
		place := max(int(s.points.places[row]), s.points.repeats[row])
		for _, fields := range s.fields {
			cells = append(cells, strconv.FormatFloat(fields[s.frames[row]][place], 'g', -1, 64))
		}
		err = w.Write(cells)
	}
	w.Flush()
	return cmp.Or(err, w.Error())
}
