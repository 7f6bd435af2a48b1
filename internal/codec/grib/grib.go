// Package grib reads GRIB 1 and 2 through the system's ecCodes. It presents the messages of each quantity as one
// variable that lists them, with CF's coordinates.
package grib

import (
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// Format is GRIB, which is only read.
var Format = stored.Format{Holds: func(s stored.Source) bool { return nextMessage(s, 0) >= 0 }, Open: open}

type file struct {
	stored.File
	source stored.Source
	grids  map[string]*grid
	axes   int
}

// A series is the fields of one variable.
type series struct {
	quantity
	// span tells sums or means over one length of time from those over another. It is empty if all are alike.
	span       string
	attributes map[string]stored.Attribute
	fields     []field
}

// A field is one message.
type field struct {
	record
	place
}

func open(s stored.Source) (*stored.File, error) {
	records, err := scan(s)
	f := &file{source: s, grids: map[string]*grid{}}
	var all []*series
	known := map[quantity]*series{}
	for i := 0; i < len(records) && err == nil; i++ {
		err = records[i].use(s, func(m message) error {
			q := quantityOf(m, f.gridOf(m))
			if known[q] == nil {
				known[q] = &series{quantity: q, attributes: attributesOf(m, q)}
				all = append(all, known[q])
			}
			known[q].fields = append(known[q].fields, field{records[i], placeOf(m)})
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	var split []*series
	for _, s := range all {
		split = append(split, s.bySpan()...)
	}
	for i, name := range namesOf(split) {
		f.addVariable(name, split[i])
	}
	return &f.File, nil
}

func (f *file) newAxis(name string, length int) stored.Axis {
	f.axes++
	return stored.Axis{Name: name, ID: f.axes, Len: length}
}

func (f *file) addVariable(name string, s *series) {
	v := &stored.Variable{
		Name: name, Type: stored.Float32, Attributes: s.attributes, Unreadable: s.grid.unreadable, Listed: true,
	}
	if v.Unreadable == nil {
		v.Unreadable = f.dropRepeats(s)
	}
	messages := f.newAxis("message", len(s.fields))
	listed := f.addCoordinates(name+"/", messages, s)
	for _, c := range s.grid.coordinates {
		listed += " " + c.Name
	}
	v.Attributes["coordinates"] = stored.Attribute{Text: listed}
	if s.grid.mapping != nil {
		v.Attributes["grid_mapping"] = stored.Attribute{Text: s.grid.mapping.Name}
	}
	v.Axes, v.Read = append([]stored.Axis{messages}, s.grid.axes...), f.readerOf(s)
	f.Variables = append(f.Variables, v)
}

// dropRepeats returns an error if two messages are for one place. It allows for models that give both running totals
// and buckets, whose first are the same.
func (f *file) dropRepeats(s *series) error {
	var kept []field
	known := map[place]field{}
	for _, own := range s.fields {
		earlier, twice := known[own.place]
		if !twice {
			known[own.place], kept = own, append(kept, own)
		} else if !own.hasInterval() || own.from != own.start || !f.haveSameValues(s.grid, earlier, own) {
			return fmt.Errorf("the GRIB messages at bytes %d and %d have %q at the same time, lead, level and member",
				earlier.record[0].start, own.record[0].start, s.name)
		}
	}
	s.fields = kept
	return nil
}

func (f *file) haveSameValues(g *grid, a, b field) bool {
	first := make([]float64, stored.Count(g.axes))
	second := make([]float64, stored.Count(g.axes))
	isSame := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	return f.decode(first, g, a) == nil && f.decode(second, g, b) == nil && slices.EqualFunc(first, second, isSame)
}

func (f *file) decode(dst []float64, g *grid, own field) error {
	err := own.use(f.source, func(m message) error { return m.values(dst) })
	g.straighten(dst)
	return err
}

func (f *file) readerOf(s *series) func(dst []float64, first int64) error {
	size := stored.Count(s.grid.axes)
	return func(dst []float64, first int64) error {
		for len(dst) > 0 {
			skipped, values := first%size, dst
			if skipped != 0 || int64(len(dst)) < size {
				values = make([]float64, size)
			}
			if err := f.decode(values[:size], s.grid, s.fields[first/size]); err != nil {
				return err
			}
			count := copy(dst, values[skipped:size])
			dst, first = dst[count:], first+int64(count)
		}
		return nil
	}
}
