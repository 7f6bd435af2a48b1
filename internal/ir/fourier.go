package ir

import (
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// fourierStep turns fields (count, points) into the spectra of their rings (count, rings, MMax, 2).
func (t Transform) fourierStep(fields Term) Term {
	rings, count := t.Grid.Rings(), fields.Dim(0)
	if !t.Grid.Ragged() {
		return New(Fourier{}, []int{count, len(rings), t.Band.MMax, 2},
			fields.Reshape(count, len(rings), t.Grid.NLon()))
	}
	byLength := map[int][]int{}
	for j, ring := range rings {
		byLength[ring.Points] = append(byLength[ring.Points], j)
	}
	// A length that many rings have gets an FFT. The others, each of a ring and its mirror image, share one product.
	var spectra []Term
	var order []int
	var pairs [][]int
	for _, length := range slices.Sorted(maps.Keys(byLength)) {
		alike := byLength[length]
		if len(alike) <= 2 {
			pairs = append(pairs, append(alike, permute.Absent)[:2])
			continue
		}
		spectra = append(spectra,
			New(Fourier{}, []int{count, len(alike), t.Band.MMax, 2}, gatherRings(fields, rings, alike, length)))
		order = append(order, alike...)
	}
	if pairs != nil {
		spectra = append(spectra, t.spectraOfPairs(fields, rings, pairs))
		order = append(order, slices.Concat(pairs...)...)
	}
	return turnedWest(Concat(1, spectra...).Pick(1, permute.Inverse(order, len(rings))), rings)
}

// gatherRings returns some rings as (count, rings, length), with zeros beyond the end of each and for an absent one.
func gatherRings(fields Term, rings []sphere.Ring, which []int, length int) Term {
	var segments []Segment
	for i, j := range which {
		if j != permute.Absent {
			segments = append(segments, Segment{From: rings[j].Start, To: i * length, Length: rings[j].Points})
		}
	}
	return Arranged([]int{fields.Dim(0), len(which) * length}, 1, segments, fields).
		Reshape(fields.Dim(0), len(which), length)
}

// spectraOfPairs takes pairs of rings from the shortest to the longest, and has a table for each.
func (t Transform) spectraOfPairs(fields Term, rings []sphere.Ring, pairs [][]int) Term {
	count := fields.Dim(0)
	longest := rings[pairs[len(pairs)-1][0]].Points
	entries := 2 * t.Band.MMax
	tables := make([]float64, mustFit(len(pairs)*longest, entries))
	for i, pair := range pairs {
		copy(tables[i*longest*entries:], fourierTable(rings[pair[0]].Points, t.Band.MMax))
	}
	gathered := gatherRings(fields, rings, slices.Concat(pairs...), longest).Reshape(count, len(pairs), 2*longest)
	rows := gathered.Transposed(1, 0, 2).Reshape(len(pairs), count*2, longest)
	product := rows.Plain().ExactlyTimes(fields.Table(tables, len(pairs), longest, entries).Plain())
	return product.Reshape(len(pairs), count, 2*entries).Transposed(1, 0, 2).
		Reshape(count, 2*len(pairs), t.Band.MMax, 2)
}

// turnedWest refers the spectra of rings that start east of longitude 0 to that longitude.
func turnedWest(spectra Term, rings []sphere.Ring) Term {
	if !slices.ContainsFunc(rings, func(ring sphere.Ring) bool { return ring.Longitude != 0 }) {
		return spectra
	}
	orders := spectra.Dim(2)
	table := func(f func(float64) float64) Term {
		at := func(i int) float64 { return f(float64(i%orders) * rings[i/orders].Longitude) }
		return spectra.Tabulate(len(rings)*orders, at).Reshape(len(rings), orders, 1)
	}
	return spectra.Mul(table(math.Cos)).Add(spectra.timesI(-1).Mul(table(math.Sin)))
}

// A Fourier op turns rings (..., points) into spectra (..., orders, 2), with Σ_k x_k·exp(−2πi·mk/points) at order m,
// or is the adjoint of that. There may be more orders than the points can tell apart.
type Fourier struct {
	allInputs
	Adjoint bool
}

func (f Fourier) derive(_ int, p *Pass) Term {
	return New(Fourier{Adjoint: !f.Adjoint}, p.Inputs[0].Shape(), p.Upstream)
}

func (f Fourier) decompose(in []Term, shape []int) Term {
	x, rings, spectra := in[0], []int(in[0].Shape()), shape
	if f.Adjoint {
		rings, spectra = spectra, rings
		x = x.Reshape(x.ShapeWith(2, x.Dim(-2)*2)...)
	}
	points, orders := rings[len(rings)-1], spectra[len(spectra)-2]
	return x.timesTable(Factor{x.Table(fourierTable(points, orders), points, orders*2), f.Adjoint}).Reshape(shape...)
}

// fourierTable is (points, orders, 2).
func fourierTable(points, orders int) []float64 {
	table := make([]float64, 0, points*orders*2)
	for k := range points {
		for m := range orders {
			sin, cos := math.Sincos(2 * math.Pi * float64(m*k%points) / float64(points))
			table = append(table, cos, -sin)
		}
	}
	return table
}
