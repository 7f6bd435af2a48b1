package ir

import (
	"math"
	"math/cmplx"
	"slices"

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
// order. Together those leave 0.375 of a dense product with two blocks, and 0.28 with eight.
//
// System p has the degrees l of part i for which l + i − p is even. So the results of the systems interleave in the
// same way at every order, and no value has to be looked up.

// legendreTables are those of one transform to coefficients.
type legendreTables struct {
	Transform
	// systems is 2, or 1 on a grid whose rings have no mirror images. Each takes so many rings of each part.
	parts, systems, rings int
	blocks                []orderBlock
}

// An orderBlock has a table (systems, orders, parts·degrees, parts·rings).
// Its degrees start at its first order, which is even.
type orderBlock struct {
	first, orders, degrees int
	table                  []float64
}

// legendreStep turns spectra (count·parts, rings, MMax, 2) into coefficients (count, parts, LMax, MMax, 2).
func (t Transform) legendreStep(spectra Term) Term {
	tables := must(shared.Get(t, newLegendreTables))
	spectra = spectra.Reshape(spectra.Dim(0)/tables.parts, tables.parts, t.Grid.NLat(), t.Band.MMax, 2)
	folded := tables.fold(secondPartTimesI(spectra, 1))
	var results []Term
	for _, b := range tables.blocks {
		results = append(results, tables.coefficientsOf(b, folded.Slice(4, b.first, b.first+b.orders)))
	}
	return secondPartTimesI(Concat(3, results...), -1)
}

// coefficientsOf takes one block's orders of what fold gives.
func (t *legendreTables) coefficientsOf(b orderBlock, folded Term) Term {
	count := folded.Dim(1)
	rows := folded.Transposed(0, 4, 5, 1, 2, 3).Reshape(t.systems, b.orders, 2*count, t.parts*t.rings)
	shape := []int{t.systems, b.orders, t.parts * b.degrees, t.parts * t.rings}
	table := folded.sibling(Constant{Values: b.table, from: t}, shape)
	product := rows.Plain().ExactlyTimes(table.T()).Reshape(t.systems, b.orders, 2, count, t.parts, b.degrees)
	if t.parts == 2 {
		product = Concat(4, product.Slice(4, 0, 1), product.Slice(4, 1, 2).Reversed(0))
	}
	coeffs := product.Transposed(3, 4, 5, 0, 1, 2).Reshape(count, t.parts, b.degrees*t.systems, b.orders, 2)
	place := Segment{To: b.first, Length: t.Band.LMax - b.first}
	return Arranged([]int{count, t.parts, t.Band.LMax, b.orders, 2}, 2, []Segment{place}, coeffs)
}

// secondPartTimesI takes complex numbers with their parts on axis 1.
func secondPartTimesI(x Term, sign float64) Term {
	if x.Dim(1) == 1 {
		return x
	}
	return Concat(1, x.Slice(1, 0, 1), x.Slice(1, 1, 2).timesI(sign))
}

// fold turns spectra (count, parts, rings, MMax, 2) into the inputs of the systems, on a new first axis.
// One has the sum of two mirror rings where the other has their difference. The equator is its own mirror image.
func (t *legendreTables) fold(spectra Term) Term {
	x := spectra.Reshape(slices.Concat([]int{1}, spectra.Shape())...)
	if t.systems == 1 {
		return x
	}
	mmax, nlat := t.Band.MMax, t.Grid.NLat()
	signs := x.Tabulate(t.parts*mmax, func(i int) float64 {
		part, order := i/mmax, i%mmax
		return float64(1 - 2*((part+order+t.Spin)%2))
	})
	north := x.Slice(3, 0, t.rings)
	south := x.Slice(3, nlat-t.rings, nlat).Reversed(3).Mul(signs.Reshape(t.parts, 1, mmax, 1))
	return Concat(0, north.Add(south), north.Sub(south))
}

func newLegendreTables(transform Transform) (*legendreTables, error) {
	const rounding = 1e-9
	rings, band := transform.Grid.Rings(), transform.Band
	t := &legendreTables{Transform: transform, parts: PartsOf(transform.Spin), systems: 1, rings: len(rings)}
	if math.Abs(rings[0].Colatitude+rings[len(rings)-1].Colatitude-math.Pi) < rounding {
		t.systems, t.rings = 2, (len(rings)+1)/2
	}
	mustFit(band.Size()/2, t.parts*t.parts*t.rings)
	perBlock := ordersPerBlock(band.MMax)
	for first := 0; first < band.MMax; first += perBlock {
		b := orderBlock{first: first, orders: min(perBlock, band.MMax-first)}
		b.degrees = (band.LMax - first + t.systems - 1) / t.systems
		b.table = make([]float64, t.systems*b.orders*t.parts*b.degrees*t.parts*t.rings)
		t.blocks = append(t.blocks, b)
	}
	return t, t.fill(rings)
}

// ordersPerBlock is even. More blocks save arithmetic, but each has kernels of its own, which must fill a card.
func ordersPerBlock(orders int) int {
	const usualOrders, leastOrders = 64, 8
	const leastBlocks, mostBlocks = 2, 8
	blocks := min(max(orders/usualOrders, leastBlocks), mostBlocks)
	pairs := (orders + 2*blocks - 1) / (2 * blocks)
	return max(2*pairs, leastOrders)
}

// eachRow visits the coefficients that count, with their row in a block's table.
func (t *legendreTables) eachRow(visit func(part, l, m int, b *orderBlock, row int)) {
	for i := range t.blocks {
		b := &t.blocks[i]
		for m := b.first; m < b.first+b.orders; m++ {
			for part := range t.parts {
				for l := max(m, t.Spin); l < t.Band.LMax; l++ {
					matrix := (l+part)%t.systems*b.orders + m - b.first
					visit(part, l, m, b, (matrix*t.parts+part)*b.degrees+(l-b.first)/t.systems)
				}
			}
		}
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
	impulse := make([]float64, t.parts*t.Grid.Size())
	response := make([]float64, t.parts*t.Band.Size())
	columns := t.parts * t.rings
	for column := range columns {
		from, ring := column/t.rings, rings[column%t.rings]
		clear(impulse)
		impulse[from*t.Grid.Size()+ring.Start] = 1
		if t.systems == 2 && 2*(column%t.rings)+1 == len(rings) {
			impulse[from*t.Grid.Size()+ring.Start] = 0.5 // the fold counts the equator twice
		}
		if _, err := respond(response, impulse); err != nil {
			return err
		}
		// The ring's phase is in its spectrum already, and so are the factors i of the second parts.
		twists := [2][2]complex128{{1, -1i}, {1i, 1}}
		phases := make([]complex128, t.Band.MMax)
		for m := range phases {
			phases[m] = cmplx.Rect(1, float64(m)*ring.Longitude)
		}
		t.eachRow(func(part, l, m int, b *orderBlock, row int) {
			at := part*t.Band.Size() + t.Band.Index(l, m)
			b.table[row*columns+column] = real(complex(response[at], response[at+1]) * phases[m] * twists[part][from])
		})
	}
	return nil
}
