package ir

import (
	"math"
	"math/cmplx"

	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/sphere"
)

// The Legendre step takes each order of the rings' spectra to the coefficients of that order, by
// a product with a table.
//
// A transform commutes with shifts along a ring. So the tables are its response to the first point of each ring, and
// they hold whatever the grid's quadrature does. Above spin 0, the response in the other part is imaginary. It is
// real once the second parts of both the spectra and the coefficients are multiplied by i.
//
// A harmonic is even or odd about the equator. So the sums and the differences of mirror rings make two systems that
// do not meet, each of half the size. The orders go in blocks, each of which leaves out the degrees below its first
// order. Together those save more than two thirds of a dense product.

// legendreTables are those of one transform to coefficients.
type legendreTables struct {
	Transform
	// systems is 2, or 1 on a grid whose rings have no mirror images. Each takes so many rings of each part.
	parts, systems, rings int
	blocks                []orderBlock
	// places has the row of the blocks' results, laid end to end, for each part, degree and order.
	// It is −1 where there is none.
	places []int
}

// An orderBlock has a table (orders, systems, parts·degrees, parts·rings).
type orderBlock struct {
	first, orders, degrees int
	table                  []float64
}

// legendreStep turns spectra (count·parts, rings, MMax, 2) into coefficients (count, parts, LMax, MMax, 2).
func (t Transform) legendreStep(spectra Term) Term {
	tables := must(shared.Get(t, newLegendreTables))
	count, mmax := spectra.Dim(0)/tables.parts, t.Band.MMax
	byOrder := spectra.Reshape(count, tables.parts, t.Grid.NLat(), mmax, 2).Transposed(3, 1, 2, 0, 4)
	folded := tables.fold(secondPartTimesI(byOrder, 1, 1)).
		Reshape(mmax, tables.systems, tables.parts*tables.rings, count*2)
	var results []Term
	for _, b := range tables.blocks {
		shape := []int{b.orders, tables.systems, tables.parts * b.degrees, tables.parts * tables.rings}
		table := spectra.sibling(Constant{Values: b.table, from: tables}, shape)
		product := table.Plain().ExactlyTimes(folded.Slice(0, b.first, b.first+b.orders).Plain())
		results = append(results, product.Reshape(size(shape[:3]), count*2))
	}
	coeffs := Concat(0, results...).Pick(0, tables.places).Reshape(tables.parts, t.Band.LMax, mmax, count, 2)
	return secondPartTimesI(coeffs, 0, -1).Transposed(3, 0, 1, 2, 4)
}

func secondPartTimesI(x Term, axis int, sign float64) Term {
	if x.Dim(axis) == 1 {
		return x
	}
	return Concat(axis, x.Slice(axis, 0, 1), x.Slice(axis, 1, 2).timesI(sign))
}

// fold turns (orders, parts, rings, ...) into the inputs of the systems, one after another on axis 1.
// System q has the sums of part q's mirror rings, and the differences of the other part's.
func (t *legendreTables) fold(x Term) Term {
	if t.systems == 1 {
		return x
	}
	mirrors := make([]int, t.rings)
	for j := range mirrors {
		mirrors[j] = x.Dim(2) - 1 - j
		if mirrors[j] == j {
			mirrors[j] = -1 // the equator counts once
		}
	}
	north, south := x.Slice(2, 0, t.rings), x.Pick(2, mirrors)
	both := Concat(1, north.Add(south), north.Sub(south))
	if t.parts == 1 {
		return both
	}
	const sum0, sum1, difference0, difference1 = 0, 1, 2, 3
	return both.Pick(1, []int{sum0, difference1, difference0, sum1})
}

func newLegendreTables(transform Transform) (*legendreTables, error) {
	const rounding = 1e-9
	const usualBlocks, leastOrders = 8, 8
	rings, band := transform.Grid.Rings(), transform.Band
	t := &legendreTables{Transform: transform, parts: PartsOf(transform.Spin), systems: 1, rings: len(rings)}
	if math.Abs(rings[0].Colatitude+rings[len(rings)-1].Colatitude-math.Pi) < rounding {
		t.systems, t.rings = 2, (len(rings)+1)/2
	}
	mustFit(band.Size()/2, t.parts*t.parts*t.rings)
	perBlock := max(leastOrders, (band.MMax+usualBlocks-1)/usualBlocks)
	for first := 0; first < band.MMax; first += perBlock {
		b := orderBlock{first: first, orders: min(perBlock, band.MMax-first)}
		b.degrees = (band.LMax - first + t.systems - 1) / t.systems
		b.table = make([]float64, b.orders*t.systems*t.parts*b.degrees*t.parts*t.rings)
		t.blocks = append(t.blocks, b)
	}
	t.places = make([]int, t.parts*band.LMax*band.MMax)
	for i := range t.places {
		t.places[i] = -1
	}
	return t, t.fill(rings)
}

// eachRow visits the coefficients that count, with their row in a block's table and among those of all blocks.
func (t *legendreTables) eachRow(visit func(part, l, m int, b *orderBlock, row, overall int)) {
	before := 0
	for i := range t.blocks {
		b := &t.blocks[i]
		for m := b.first; m < b.first+b.orders; m++ {
			for part := range t.parts {
				for l := max(m, t.Spin); l < t.Band.LMax; l++ {
					system := (l + m + t.Spin + part) % t.systems
					row := (((m-b.first)*t.systems+system)*t.parts+part)*b.degrees + (l-m)/t.systems
					visit(part, l, m, b, row, before+row)
				}
			}
		}
		before += b.orders * t.systems * t.parts * b.degrees
	}
}

func (t *legendreTables) fill(rings []sphere.Ring) error {
	plan, err := PlanOf[float64](t.Transform)
	if err != nil {
		return err
	}
	respond := plan.AdjointSynthesize
	if t.Analysis {
		respond = plan.Analyze
	}
	t.eachRow(func(part, l, m int, _ *orderBlock, _, overall int) {
		t.places[(part*t.Band.LMax+l)*t.Band.MMax+m] = overall
	})
	impulse := make([]float64, t.parts*t.Grid.Size())
	response := make([]float64, t.parts*t.Band.Size())
	columns := t.parts * t.rings
	for column := range columns {
		from, ring := column/t.rings, rings[column%t.rings]
		clear(impulse)
		impulse[from*t.Grid.Size()+ring.Start] = 1
		if _, err := respond(response, impulse); err != nil {
			return err
		}
		// The ring's phase is in its spectrum already, and so are the factors i of the second parts.
		twists := [2][2]complex128{{1, -1i}, {1i, 1}}
		phases := make([]complex128, t.Band.MMax)
		for m := range phases {
			phases[m] = cmplx.Rect(1, float64(m)*ring.Longitude)
		}
		t.eachRow(func(part, l, m int, b *orderBlock, row, _ int) {
			at := part*t.Band.Size() + t.Band.Index(l, m)
			b.table[row*columns+column] = real(complex(response[at], response[at+1]) * phases[m] * twists[part][from])
		})
	}
	return nil
}
