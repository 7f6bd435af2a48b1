package dataset

import (
	"cmp"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/internal/npy"
	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/internal/table"
)

// An arraySink writes variables of one shape, one after another, in row-major order.
type arraySink struct {
	file    io.WriterAt
	order   binary.AppendByteOrder
	start   int64
	shape   *stored.Variable
	strides []int
	leading []int
	// Point i of a field, in the file's order, lies offsets[i] after the field's start, and at points[i] on the grid.
	offsets, points []int
	held            []float64 // all values, unless each field is one run of the file
}

var illegalInName = regexp.MustCompile(`^[^\pL\pN_]|[/\p{Cc}]|\s$`)

func newArraySink(file io.WriterAt, asNumPy bool, o *arrayOrigin, l *layout, variables []Variable, drop []int) (*arraySink, error) {
	s := &arraySink{file: file, shape: &stored.Variable{}}
	var gridAxes []int // of the result
	for _, axis := range presented(o.variable) {
		switch place := slices.Index(o.leading(), axis); {
		case place < 0:
			gridAxes = append(gridAxes, len(s.shape.Axes))
		case slices.Contains(drop, place):
			continue
		default:
			s.leading = append(s.leading, len(s.shape.Axes))
		}
		s.shape.Axes = append(s.shape.Axes, o.variable.Axes[axis])
	}
	s.strides = strided(s.shape)
	s.locatePoints(o, l, gridAxes)
	if s.offsets[len(s.offsets)-1] >= len(s.offsets) {
		if stored.Times(s.shape.Len(), int64(len(variables))) > MaxValuesInMemory {
			return nil, fmt.Errorf("latitude and longitude are not the last axes, so all values must be in memory, above the limit of %d", MaxValuesInMemory)
		}
		s.held = make([]float64, s.shape.Len()*int64(len(variables)))
	}
	header, err := s.header(asNumPy, o, variables)
	if s.start = int64(len(header)); err == nil {
		_, err = file.WriteAt(header, 0)
	}
	return s, err
}

func (s *arraySink) locatePoints(o *arrayOrigin, l *layout, gridAxes []int) {
	along := func(axis int) int { return o.variable.Axes[axis].Len }
	parts := [][]int{l.columnsOf(along(o.gridAxes[len(o.gridAxes)-1]))}
	if len(gridAxes) == 2 {
		parts = append(parts, scaled(inverse(l.rows, along(o.gridAxes[0])), len(l.cols)))
		if order := presented(o.variable); slices.Index(order, o.gridAxes[0]) < slices.Index(order, o.gridAxes[1]) {
			slices.Reverse(parts)
		}
	} else {
		parts, gridAxes = append(parts, []int{0}), append(gridAxes, gridAxes[0])
	}
	for i, slow := range parts[0] {
		for j, fast := range parts[1] {
			s.offsets, s.points = append(s.offsets, i*s.strides[gridAxes[0]]+j*s.strides[gridAxes[1]]), append(s.points, slow+fast)
		}
	}
}

func (s *arraySink) header(asNumPy bool, o *arrayOrigin, variables []Variable) ([]byte, error) {
	if shape := s.shape.Shape(); asNumPy {
		if s.order = binary.LittleEndian; len(variables) > 1 {
			shape = append([]int{len(variables)}, shape...)
		}
		return npy.Header(stored.Float, shape), nil
	}
	var data []*stored.Variable
	for _, v := range variables {
		attributes := texts("units", v.Units, "comment", v.Comment, "coordinates", o.variable.Text("coordinates"), "healpix_order", o.variable.Text("healpix_order"))
		name := illegalInName.ReplaceAllString(path.Base(cmp.Or(v.Name, "field")), "_")
		data = append(data, &stored.Variable{Name: name, Axes: s.shape.Axes, Attributes: attributes})
	}
	s.order = binary.BigEndian
	return netcdfStart(slices.DeleteFunc(slices.Clone(o.coordinates), func(c *stored.Variable) bool { return !slices.Contains(s.shape.Axes, c.Axes[0]) }), data)
}

func (s *arraySink) put(variable, index int, field []float64) error {
	first := int64(variable)*s.shape.Len() + int64(startOf(s.shape, s.strides, s.leading, index))
	var run []float64
	if s.held != nil {
		run = s.held[first:]
	} else {
		run = make([]float64, len(s.offsets))
	}
	for i, offset := range s.offsets {
		run[offset] = field[s.points[i]]
	}
	if s.held != nil {
		return nil
	}
	return s.write(first, run)
}

func (s *arraySink) write(first int64, values []float64) error {
	_, err := s.file.WriteAt(stored.AppendFloat64s(nil, s.order, values), s.start+8*first)
	return err
}

func (s *arraySink) finish() error { return s.write(0, s.held) }

// A tableOrigin is the table that fields come from, with each row's field.
type tableOrigin struct {
	*table.Table
	points tablePoints
	frames []int
}

type tableSink struct {
	*tableOrigin
	file      io.Writer
	variables []Variable
	fields    [][]float64
}

func (s *tableSink) put(variable, index int, field []float64) error {
	s.fields[index*len(s.variables)+variable] = field
	return nil
}

func (s *tableSink) finish() error {
	w := csv.NewWriter(s.file)
	kept := slices.DeleteFunc(slices.Clone(s.Columns), func(c *table.Column) bool { return !c.Label && c != s.points.lat && c != s.points.lon })
	var cells []string
	for _, c := range kept {
		name := c.Name
		if c.Role == stored.NoRole && !c.Label {
			name = map[bool]string{true: "latitude", false: "longitude"}[c == s.points.lat]
		}
		cells = append(cells, table.AsText(name))
	}
	for _, v := range s.variables {
		cells = append(cells, table.AsText(cmp.Or(v.Name, "value")))
	}
	err := w.Write(cells)
	for row := 0; row < len(s.Lines) && err == nil; row++ {
		cells = cells[:0]
		for _, c := range kept {
			if c.Label {
				cells = append(cells, table.AsText(c.Texts[int(c.Values[row])]))
			} else {
				cells = append(cells, strconv.FormatFloat(c.Values[row], 'f', -1, 64))
			}
		}
		place := max(s.points.places[row], s.points.repeats[row])
		for _, field := range s.fields[s.frames[row]*len(s.variables):][:len(s.variables)] {
			cells = append(cells, strconv.FormatFloat(field[place], 'g', -1, 64))
		}
		err = w.Write(cells)
	}
	w.Flush()
	return cmp.Or(err, w.Error())
}
