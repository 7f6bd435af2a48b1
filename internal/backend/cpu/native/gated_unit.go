package native

import (
	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// A unitTask takes one unit of a [gatedFilter] through the grid, for one sample.
type unitTask[T sphere.Float] struct {
	*kernel.Set[T]
	ir.Gate
	inner, outer unitFields[T]
	// A ring pair has so many values in each part.
	pairs, values int
	memory        workspace[T]
}

// unitFields are one side of a unit, with their memory.
type unitFields[T sphere.Float] struct {
	*gatedSide[T]
	unit   unitSide[T]
	fields []*engine.Fields[T]
	parts  []unitPart[T]
	// degree has room for any one degree of all parts.
	degree []T
}

// A unitPart is one map of a field. It goes to the points in one working array, and comes from them in another.
type unitPart[T sphere.Float] struct {
	*engine.Fields[T]
	spin, index  int
	to, from     []T
	degrees      []T
	degreeStride int
}

// mostParts is that of a paired gate's fields.
const mostParts = 5

func (f *gatedFilter[T]) borrow(u gateUnit[T]) *unitTask[T] {
	t := &unitTask[T]{Set: f.Set, Gate: u.Gate, pairs: f.Grid.NLat() / 2, values: f.Grid.NLon() * f.PacketSize()}
	side := func(s *gatedSide[T], unit unitSide[T]) unitFields[T] {
		own := unitFields[T]{gatedSide: s, unit: unit, degree: t.memory.values(2 * s.MMax * unit.columns)}
		size := scratch.Stride[T](unit.engines[0].WorkSize())
		// The parts come from the points one after another, but they must all be written first.
		work := t.memory.values(2 * size * ir.PartsOf(unit.spins...))
		for i, spin := range unit.spins {
			own.fields = append(own.fields, unit.engines[i].Borrow())
			for index := range ir.PartsOf(spin) {
				at := 2 * len(own.parts)
				part := unitPart[T]{
					Fields: own.fields[i],
					spin:   spin,
					index:  index,
					to:     row(work, at, size),
					from:   row(work, at+1, size),
				}
				part.degrees, part.degreeStride = part.Degrees(index)
				own.parts = append(own.parts, part)
			}
		}
		return own
	}
	t.inner, t.outer = side(&f.inner, u.inner), side(&f.outer, u.outer)
	return t
}

func (t *unitTask[T]) release() {
	for _, side := range [...]*unitFields[T]{&t.inner, &t.outer} {
		for _, field := range side.fields {
			field.Release()
		}
	}
	t.memory.release()
}

// The methods below run for every degree of every sample, on products so small that views of their matrices would cost
// as much. So they call the kernel directly.

// rowsAt returns degree l of a sample's rows, and how many that has.
func (s *unitFields[T]) rowsAt(rows []T, l int) (own []T, entries int) {
	return rows[s.firstRows[l]*s.channels:], s.firstRows[l+1] - s.firstRows[l]
}

// wideAt returns the unit's columns of one degree of a filter that is packed wide.
func (s *unitFields[T]) wideAt(filter []T, l int) []T {
	return filter[l*s.channels*s.columns+s.unit.first:]
}

// fill filters a sample's rows into the fields, and takes those as far as the rings. The bias may be nil.
func (s *unitFields[T]) fill(rows, wideFilter, bias []T) {
	k, columns := s.kernels, s.unit.columns
	for l := range s.LMax {
		x, entries := s.rowsAt(rows, l)
		k.Product(entries, columns, s.channels, x, s.channels, 1, s.wideAt(wideFilter, l), s.columns, s.degree,
			columns, nil, 0)
		if l == 0 && bias != nil {
			k.AddScaled(s.degree[:columns], s.degree, bias[s.unit.first:], 1)
		}
		for i := range s.parts {
			part := &s.parts[i]
			k.CopyRows(part.degrees[l*part.degreeStride:], k.Lanes, s.degree[i*k.Lanes:], columns, entries, k.Lanes)
		}
	}
	for _, field := range s.fields {
		field.FromDegrees()
	}
}

// drain takes the fields from the rings to their coefficients, and visits each degree of those as
// (entries, the unit's columns).
func (s *unitFields[T]) drain(visit func(l int, degree []T)) {
	for _, field := range s.fields {
		field.ToDegrees()
	}
	k, columns := s.kernels, s.unit.columns
	for l := range s.LMax {
		entries := s.entries(l)
		for i := range s.parts {
			part := &s.parts[i]
			own := part.degrees[l*part.degreeStride:][:entries*k.Lanes]
			if l < part.spin {
				clear(own)
			}
			k.CopyRows(s.degree[i*k.Lanes:], columns, own, k.Lanes, entries, k.Lanes)
		}
		clear(row(s.degree, 1, columns)) // the imaginary parts at m = 0
		visit(l, s.degree[:entries*columns])
	}
}

// addFiltered filters one degree of the fields into a sample's rows, in place of what those hold unless add is true.
func (s *unitFields[T]) addFiltered(rows, degree, tallFilter []T, l int, add bool) {
	y, entries := s.rowsAt(rows, l)
	var start []T
	if add {
		start = y
	}
	filter := tallFilter[(l*s.columns+s.unit.first)*s.channels:]
	s.kernels.Product(entries, s.channels, s.unit.columns, degree, s.unit.columns, 1, filter, s.channels, y, s.channels,
		start, s.channels)
}

// addGradient adds one degree's share to the gradient of the side's filter, which is packed wide.
func (s *unitFields[T]) addGradient(gradient, rows, degree []T, l int) {
	x, entries := s.rowsAt(rows, l)
	sum := s.wideAt(gradient, l)
	s.kernels.Product(s.channels, s.unit.columns, entries, x, 1, s.channels, degree, s.unit.columns, sum, s.columns,
		sum, s.columns)
}

// ringValues are those of one ring pair, in each part.
type ringValues[T sphere.Float] [mostParts][]T

func (t *unitTask[T]) toRings(values *ringValues[T], s *unitFields[T], pair int, way engine.Way) {
	for i := range s.parts {
		part := &s.parts[i]
		values[i] = part.ToRings(part.index, pair, way, part.to)[:t.values]
	}
}

// toWrite returns the places where fromRings finds a ring pair's values.
func (t *unitTask[T]) toWrite(s *unitFields[T]) (values ringValues[T]) {
	for i := range s.parts {
		values[i] = s.parts[i].from[:t.values]
	}
	return values
}

func (s *unitFields[T]) fromRings(pair int, way engine.Way) {
	for i := range s.parts {
		part := &s.parts[i]
		part.FromRings(part.index, pair, way, part.from)
	}
}

// partner returns the part of w that goes with a part of z. Without pairs, that is z's own.
func (t *unitTask[T]) partner(part int) int {
	if t.Paired {
		return part + 2
	}
	return part
}

// multiply makes the outer fields from the inner ones. Of those, part 0 is the gate and z follows.
// The dot product is the last of the outer ones.
func (t *unitTask[T]) multiply() {
	const dot = 2
	var in ringValues[T]
	out := t.toWrite(&t.outer)
	for pair := range t.pairs {
		t.toRings(&in, &t.inner, pair, engine.WayOfSynthesis)
		if !t.Linear {
			t.GELU(in[0], in[0])
		}
		for i := range ir.PartsOf(t.Spin) {
			t.Apply(kernel.Mul, out[i], in[0], in[1+i])
		}
		if t.Spin > 0 {
			t.Apply(kernel.Mul, out[dot], in[1], in[t.partner(1)])
			t.AddProduct(out[dot], in[2], in[t.partner(2)])
		}
		t.outer.fromRings(pair, engine.WayOfAnalysis)
	}
}

// multiplyBackward replaces the inner fields by their gradients, given those of the outer ones.
func (t *unitTask[T]) multiplyBackward() {
	const dot = 2
	var in, upstream ringValues[T]
	slopes := t.toWrite(&t.inner)
	for pair := range t.pairs {
		t.toRings(&in, &t.inner, pair, engine.WayOfSynthesis)
		t.toRings(&upstream, &t.outer, pair, engine.WayOfAnalysis)
		t.Apply(kernel.Mul, slopes[0], upstream[0], in[1])
		if t.Spin > 0 {
			t.AddProduct(slopes[0], upstream[1], in[2])
		}
		if !t.Linear {
			t.GELUBackward(slopes[0], in[0], in[0], slopes[0])
		}
		if t.Spin > 0 && !t.Paired { // z is both factors of the dot product
			t.Affine(upstream[dot], upstream[dot], 2, 0)
		}
		for z := 1; z <= ir.PartsOf(t.Spin); z++ {
			t.Apply(kernel.Mul, slopes[z], upstream[z-1], in[0])
			if t.Spin > 0 {
				t.AddProduct(slopes[z], upstream[dot], in[t.partner(z)])
			}
			if t.Spin > 0 && t.Paired {
				t.Apply(kernel.Mul, slopes[t.partner(z)], upstream[dot], in[z])
			}
		}
		t.inner.fromRings(pair, engine.WayOfSynthesis)
	}
}
