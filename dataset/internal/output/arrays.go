package output

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// A Variable is one that is to be written. Its items are fields that lie as in the Origin or, if that has no grid,
// sets of coefficients in the Band.
type Variable struct {
	Stack  *axis.Stack
	Origin cf.Origin
	Band   sphere.Band
}

// Arrays is a file of arrays that takes the items of its variables in any order.
type Arrays struct {
	put     stored.Put
	targets []*target
	run     []float64
}

// A target is one variable of the file.
type target struct {
	*stored.Variable
	strides []int
	// leading has the place among its axes of each of the stack's, and inner that of each of the grid's.
	leading, inner []int
	grid           *writtenGrid
	// held has all the values, unless each field is one run of the file.
	held []float64
}

// Create writes all but the values of the variables. The file has the global attributes of the first.
func Create(file io.WriterAt, format stored.Format, variables []Variable) (*Arrays, error) {
	b, a := newBuilder(variables[0].Stack.Globals), &Arrays{}
	names, err := b.nameVariables(variables)
	if err != nil && format.Named {
		return nil, err
	}
	var arrays []*stored.Variable
	held := int64(0)
	for i, v := range variables {
		name := ""
		if format.Named {
			name = names[i]
		}
		t := b.addTarget(name, v, format)
		if t.isInterleaved() {
			held += t.Len()
			if held > cf.MaxValuesInMemory {
				return nil, fmt.Errorf("latitude and longitude are not the last axes, "+
					"so all values must be in memory, above the limit of %d", cf.MaxValuesInMemory)
			}
			t.held = make([]float64, t.Len())
		}
		a.targets, arrays = append(a.targets, t), append(arrays, t.Variable)
	}
	b.addFormulas()
	contents := &stored.File{Variables: arrays}
	if format.Named {
		contents, b.Variables = &b.File, append(b.Variables, arrays...)
	}
	a.put, err = format.Create(file, contents)
	return a, err
}

// A slot is one of a variable's axes: number k of the stack's, or of the inner ones.
type slot struct {
	isInner bool
	k       int
}

// slotsOf keeps the grid's axes where the origin has them, if there are as many others. Otherwise they come last.
func slotsOf(v Variable, inner int, timeFirst bool) (slots []slot) {
	order := v.Origin.Order
	if v.Origin.Grid == nil {
		order = permute.Identity(inner)
	}
	leading := len(v.Stack.Axes)
	if len(order)-inner != leading {
		order = slices.DeleteFunc(slices.Clone(order), func(k int) bool { return k < 0 })
		order = slices.Concat(slices.Repeat([]int{-1}, leading), order)
	}
	next := 0
	for _, k := range order {
		if k >= 0 {
			slots = append(slots, slot{true, k})
		} else {
			slots = append(slots, slot{false, next})
			next++
		}
	}
	time := slot{false, v.Stack.TimeAxis()}
	if at := slices.Index(slots, time); timeFirst && at > 0 {
		slots = slices.Insert(slices.Delete(slots, at, at+1), 0, time)
	}
	return slots
}

func (b *builder) addTarget(name string, v Variable, format stored.Format) *target {
	timeFirst := format.Named && !format.OwnOrder // cdo takes only a first axis for time
	if timeFirst {
		v.Stack = v.Stack.WithOneTimeAxis()
	}
	var leading, inner []stored.Axis
	for k, a := range v.Stack.Axes {
		leading = append(leading, b.addAxis(a, k))
	}
	t := &target{grid: &writtenGrid{}}
	if v.Origin.Grid != nil {
		t.grid = b.addGrid(v.Origin.Grid)
		inner = t.grid.axes
	} else {
		inner = b.addHarmonics(v.Band, format.Named)
	}
	t.leading, t.inner = make([]int, len(leading)), make([]int, len(inner))
	var axes []stored.Axis
	for place, s := range slotsOf(v, len(inner), timeFirst) {
		if s.isInner {
			t.inner[s.k], axes = place, append(axes, inner[s.k])
		} else {
			t.leading[s.k], axes = place, append(axes, leading[s.k])
		}
	}
	others := append(b.addOthers(v.Stack, axes, t.leading), t.grid.others...)
	t.Variable = data(name, v, v.Stack.Single && format.Named, others)
	t.Axes = axes
	t.strides = cf.Strides(t.Variable)
	maps.Copy(t.Attributes, stored.Texts("grid_mapping", t.grid.mapping))
	if v.Origin.Grid == nil && !format.Named {
		t.Type.Kind = stored.Complex
	}
	return t
}

// addHarmonics writes the axes of a set of coefficients. A format with names has one for their two parts.
func (b *builder) addHarmonics(band sphere.Band, named bool) []stored.Axis {
	axes := []stored.Axis{
		b.addAxis(axis.Counting("degree", band.LMax), 0), b.addAxis(axis.Counting("order", band.MMax), 0),
	}
	if named {
		axes = append(axes, b.addAxis(axis.Axis{Name: cf.PartAxis, Len: 2, Labels: []string{"real", "imaginary"}}, 0))
	}
	return axes
}

// isInterleaved reports whether another axis varies within a field.
func (t *target) isInterleaved() bool {
	span, size := 1, 1
	for _, k := range t.inner {
		span, size = span+(t.Axes[k].Len-1)*t.strides[k], size*t.Axes[k].Len
	}
	return span > size
}

// Put stores a field that is in the order of the grid.
func (a *Arrays) Put(variable, index int, field []float64) error {
	t := a.targets[variable]
	rows, columns := t.grid.points[0], t.grid.points[1]
	rowStride, columnStride := t.strides[t.inner[0]], t.strides[t.inner[len(t.inner)-1]]
	first := cf.StartOf(t.Variable, t.strides, t.leading, index)
	a.run = slices.Grow(a.run[:0], len(rows)*len(columns))[:len(rows)*len(columns)]
	run := a.run
	if t.held != nil {
		run = t.held[first:]
	}
	for i, row := range rows {
		for j, column := range columns {
			run[i*rowStride+j*columnStride] = field[row+column]
		}
	}
	if t.held != nil {
		return nil
	}
	return a.put(variable, int64(first), run)
}

// PutPart stores values of an item from an offset on, as they are. That suits coefficients, and a standard origin.
func (a *Arrays) PutPart(variable, index, offset int, values []float64) error {
	t := a.targets[variable]
	first := int64(cf.StartOf(t.Variable, t.strides, t.leading, index))
	if t.Type.Kind == stored.Complex {
		first *= 2
	}
	return a.put(variable, first+int64(offset), values)
}

// Finish stores the values that had to be held.
func (a *Arrays) Finish() error {
	for i, t := range a.targets {
		if err := a.put(i, 0, t.held); err != nil {
			return err
		}
	}
	return nil
}
