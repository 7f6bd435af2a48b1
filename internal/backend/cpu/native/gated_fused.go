package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A gatedFilter is the fast form of [ir.GatedFilter].
// A task takes one sample through it, a unit at a time, in the layout of [degreeRows].
type gatedFilter[T sphere.Float] struct {
	*kernel.Set[T]
	Grid  sphere.Grid
	batch int
	sides *layout.Sides
	units []gateUnit[T]
	// inner is the side of the input and of expand, and outer that of the output and of contract.
	inner, outer gatedSide[T]
	// products has the coefficients of each sample's products, which the gradient of contract needs.
	products     []T
	hasGradients bool
}

// A gateUnit is up to one vector of a gate's channels.
type gateUnit[T sphere.Float] struct {
	ir.Gate
	inner, outer unitSide[T]
}

// A unitSide is a unit's fields before or after the products.
// Each of their parts has one vector of columns in the side's packed filter.
type unitSide[T sphere.Float] struct {
	spins          []int
	engines        []*engine.Lanewise[T]
	first, columns int
}

// A gatedSide is the input or the output, with the filter between it and the gates.
type gatedSide[T sphere.Float] struct {
	degreeRows[T] // of one sample
	lies          *layout.Side
	channels      int
	// firstRows has the first row of each degree, and then their end.
	firstRows []int
	// The filter has sets for the gates, and columns once those are padded to whole vectors. runs says where each went.
	sets, columns int
	runs          []setRun
}

type setRun struct{ set, column, count int }

func newGatedSide[T sphere.Float](band sphere.Band, channels int) gatedSide[T] {
	s := gatedSide[T]{degreeRows: newDegreeRows[T](band, 1), channels: channels}
	for l := range band.LMax + 1 {
		s.firstRows = append(s.firstRows, s.rowsBelow(l))
	}
	return s
}

// staysInCache reports whether a grid suits the fast form: a Gauss grid with an even number of rings, and not too many.
func staysInCache(grid sphere.Grid) bool {
	const mostRings = 192
	return grid.Kind() == sphere.KindGauss && grid.NLat()%2 == 0 && grid.NLat() <= mostRings
}

func gated[T sphere.Float](g ir.GatedFilter, from, to []int) definition[T] {
	f := &gatedFilter[T]{Set: kernel.Active[T](), Grid: g.Grid, batch: from[0]}
	f.inner = newGatedSide[T](ir.BandOf(from), from[1])
	f.outer = newGatedSide[T](ir.BandOf(to), to[1])
	f.sides = layout.Offer(coefficientsLayout(f.batch, from[1], f.inner.Band),
		coefficientsLayout(f.batch, to[1], f.outer.Band))
	f.inner.lies, f.outer.lies = &f.sides.Input, &f.sides.Result
	add := func(side *gatedSide[T], spins []int, channels, firstChannel int) unitSide[T] {
		u := unitSide[T]{spins: spins, first: side.columns, columns: ir.PartsOf(spins...) * f.Lanes}
		for _, spin := range spins {
			u.engines = append(u.engines, lanewiseFor[T](ir.Transform{Grid: g.Grid, Band: side.Band, Spin: spin}))
		}
		for part := range ir.PartsOf(spins...) {
			side.runs = append(side.runs, setRun{
				side.sets + part*channels + firstChannel, u.first + part*f.Lanes, min(f.Lanes, channels-firstChannel),
			})
		}
		side.columns += u.columns
		return u
	}
	for _, gate := range g.Gates {
		for first := 0; first < gate.Channels; first += f.Lanes {
			f.units = append(f.units, gateUnit[T]{
				gate, add(&f.inner, gate.Inner(), gate.Channels, first),
				add(&f.outer, gate.Outer(), gate.Channels, first),
			})
		}
		f.inner.sets += gate.Channels * ir.PartsOf(gate.Inner()...)
		f.outer.sets += gate.Channels * ir.PartsOf(gate.Outer()...)
	}
	return definition[T]{
		sides: f.sides, forward: f.forward, joint: f.backward, expectGradients: func() { f.hasGradients = true },
		saved: []saved[T]{{&f.products, f.batch * f.outer.rowsBelow(f.outer.LMax) * f.outer.columns}},
	}
}

func (s *gatedSide[T]) filterSize() int { return s.LMax * s.channels * s.columns }

// wide views one degree of a packed filter as (channels, columns), and tall views its packed transpose.
func (s *gatedSide[T]) wide(filter []T, l int) linalg.Matrix[T] {
	return filterAt(filter, l, s.channels, s.columns)
}

func (s *gatedSide[T]) tall(filter []T, l int) linalg.Matrix[T] {
	return filterAt(filter, l, s.columns, s.channels)
}

// pack lays out a filter, each of whose degrees is given as (channels, sets), in both ways.
func (s *gatedSide[T]) pack(w *workspace[T], degree func(l int) linalg.Matrix[T]) (wide, tall []T) {
	wide, tall = w.values(s.filterSize()), w.values(s.filterSize())
	parallel.Each(s.LMax, 2*s.channels*s.columns, func(l int) {
		packed := s.wide(wide, l)
		clear(packed.Data)
		for _, run := range s.runs {
			linalg.Copy(s.kernels, packed.ColRange(run.column, run.count), degree(l).ColRange(run.set, run.count))
		}
		linalg.Copy(s.kernels, s.tall(tall, l), packed.T())
	})
	return wide, tall
}

// rows lends the memory of one sample's channels, in all degrees.
func (s *gatedSide[T]) rows(w *workspace[T]) []T { return w.values(s.firstRows[s.LMax] * s.channels) }

func (s *gatedSide[T]) eachDegreeOf(rows []T, sample int, visit func(linalg.Matrix[T], degreeRun)) {
	for l := range s.LMax {
		visit(linalg.Dense(rows[s.firstRows[l]*s.channels:], s.entries(l), s.channels),
			degreeRun{l, sample, 1, s.entries(l)})
	}
}

func (s *gatedSide[T]) load(w *workspace[T], coeffs []T, sample int) []T {
	rows := s.rows(w)
	s.eachDegreeOf(rows, sample, func(degree linalg.Matrix[T], run degreeRun) {
		if s.lies.ChannelsLast {
			copy(degree.Data[:run.entries*s.channels], coeffs[s.lies.DegreeAt(sample, run.l):])
		} else {
			s.gather(degree, coeffs, run)
		}
	})
	return rows
}

func (s *gatedSide[T]) store(coeffs, rows []T, sample int) {
	s.eachDegreeOf(rows, sample, func(degree linalg.Matrix[T], run degreeRun) {
		if s.lies.ChannelsLast {
			copy(coeffs[s.lies.DegreeAt(sample, run.l):], degree.Data[:run.entries*s.channels])
		} else {
			s.scatter(coeffs, degree, run)
		}
	})
}

// packedFilters are those of one run of the op.
type packedFilters[T sphere.Float] struct{ expand, expandTall, bias, contract, contractTall []T }

// meanToDegree0 turns a constant field into its coefficient.
var meanToDegree0 = math.Sqrt(4 * math.Pi)

func (f *gatedFilter[T]) packFilters(w *workspace[T], in [][]T) (p packedFilters[T]) {
	p.expand, p.expandTall = f.inner.pack(w, func(l int) linalg.Matrix[T] {
		return filterAt(in[1], l, f.inner.sets, f.inner.channels).T()
	})
	p.contract, p.contractTall = f.outer.pack(w, func(l int) linalg.Matrix[T] {
		return filterAt(in[3], l, f.outer.channels, f.outer.sets)
	})
	p.bias = w.values(f.inner.columns)
	clear(p.bias)
	for _, run := range f.inner.runs {
		f.Affine(p.bias[run.column:][:run.count], in[2][run.set:], T(meanToDegree0), 0)
	}
	return p
}

// productsOf returns what is saved of one degree of a unit, for a sample.
func (f *gatedFilter[T]) productsOf(sample int, u *gateUnit[T], l int) []T {
	rows := f.outer.firstRows
	return f.products[rows[f.outer.LMax]*(sample*f.outer.columns+u.outer.first)+rows[l]*u.outer.columns:]
}

func (f *gatedFilter[T]) forward(dst []T, in [][]T) error {
	whole := workspace[T]{kernels: f.Set}
	defer whole.release()
	filters := f.packFilters(&whole, in)
	parallel.For(f.batch, func(sample int) {
		w := workspace[T]{kernels: f.Set}
		defer w.release()
		x, y := f.inner.load(&w, in[0], sample), f.outer.rows(&w)
		for i, u := range f.units {
			t := f.borrow(u)
			t.inner.fill(x, filters.expand, filters.bias)
			t.multiply()
			t.outer.drain(func(l int, products []T) {
				t.outer.addFiltered(y, products, filters.contractTall, l, i > 0)
				if f.hasGradients {
					copy(f.productsOf(sample, &u, l), products)
				}
			})
			t.release()
		}
		f.outer.store(dst, y, sample)
	})
	return nil
}

func (f *gatedFilter[T]) backward(dst [][]T, p pass[T]) {
	whole := workspace[T]{kernels: f.Set}
	defer whole.release()
	filters := f.packFilters(&whole, p.Inputs)
	split := func(sums []T) (expand, contract, bias []T) {
		inner, outer := f.inner.filterSize(), f.outer.filterSize()
		return sums[:inner], sums[inner:][:outer], sums[inner+outer:]
	}
	// The sums are as large as the filters, so each serves several samples.
	const samplesInPart, leastParts, mostParts = 8, 2, 16
	total := whole.values(f.inner.filterSize() + f.outer.filterSize() + f.inner.columns)
	accumulateIn(min(f.batch, max(leastParts, f.batch/samplesInPart), mostParts), f.Set, total, f.batch,
		func(sums []T, sample int) {
			w := workspace[T]{kernels: f.Set}
			defer w.release()
			expand, contract, bias := split(sums)
			x := f.inner.load(&w, p.Inputs[0], sample)
			upstream := f.outer.load(&w, p.Upstream, sample)
			dx := f.inner.rows(&w)
			for i, u := range f.units {
				t := f.borrow(u)
				for l := range f.outer.LMax {
					t.outer.addGradient(contract, upstream, f.productsOf(sample, &u, l), l)
				}
				t.inner.fill(x, filters.expand, filters.bias)
				t.outer.fill(upstream, filters.contract, nil)
				t.multiplyBackward()
				t.inner.drain(func(l int, slopes []T) {
					t.inner.addFiltered(dx, slopes, filters.expandTall, l, i > 0)
					t.inner.addGradient(expand, x, slopes, l)
					if l == 0 {
						own := bias[u.inner.first:][:u.inner.columns]
						f.AddScaled(own, own, slopes, T(meanToDegree0))
					}
				})
				t.release()
			}
			f.inner.store(dst[0], dx, sample)
		})
	expand, contract, bias := split(total)
	f.unpackGradients(dst, expand, contract, bias)
}

func (f *gatedFilter[T]) unpackGradients(dst [][]T, expand, contract, bias []T) {
	for _, run := range f.inner.runs {
		copy(dst[2][run.set:][:run.count], bias[run.column:])
		for l := range f.inner.LMax {
			linalg.Copy(f.Set, filterAt(dst[1], l, f.inner.sets, f.inner.channels).RowRange(run.set, run.count),
				f.inner.wide(expand, l).ColRange(run.column, run.count).T())
		}
	}
	for _, run := range f.outer.runs {
		for l := range f.outer.LMax {
			linalg.Copy(f.Set, filterAt(dst[3], l, f.outer.channels, f.outer.sets).ColRange(run.set, run.count),
				f.outer.wide(contract, l).ColRange(run.column, run.count))
		}
	}
}
