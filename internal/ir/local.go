package ir

import (
	"math"

	"github.com/sphaera/sphaera/internal/local"
)

// The local layers decompose ring by ring, by gathers. Near a pole a point has many times the neighbours that it has
// at the equator, so one table for all rings would be mostly padding.

// A LocalConvolution op takes fields, a weight and perhaps a bias.
type LocalConvolution struct {
	allInputs
	local.Convolution
}

// byPoint turns fields (batch, channels, ...) into (points, batch·channels).
func (x Term) byPoint() Term {
	fields := x.Dim(0) * x.Dim(1)
	return x.Reshape(fields, x.Size()/fields).Transposed(1, 0)
}

// neighbours gathers rows of x for the centres of a ring, as (repeats, period, neighbours, columns).
func (x Term) neighbours(t local.Table) Term {
	near := x.Slice(0, t.Points.Start, t.Points.Start+t.Points.Count)
	return near.Taken(0, x.Table(t.Places, t.Repeats, t.Period, t.Neighbours))
}

func (c LocalConvolution) decompose(in []Term, shape []int) Term {
	stencils := must(local.SharedStencils[float64](c.Convolution))
	x, weight := in[0].byPoint(), in[1]
	batch, functions := shape[0], weight.Dim(2)
	var sums []Term
	for ring := range stencils.Forward.Centres {
		t := stencils.Forward.Table(ring)
		own := x.Table(t.Weights, t.Period, t.Neighbours, functions).T().Times(x.neighbours(t).Plain())
		sums = append(sums, own.Reshape(t.Repeats*t.Period, functions, x.Dim(1)))
	}
	points, perGroup := size(shape[2:]), weight.Dim(1)
	groups := in[0].Dim(1) / perGroup
	columns := Concat(0, sums...).Reshape(points, functions, batch, groups, perGroup).Transposed(2, 3, 4, 1, 0)
	filters := weight.Reshape(groups, shape[1]/groups, perGroup*functions)
	result := filters.Plain().Times(columns.Reshape(batch, groups, perGroup*functions, points).Plain())
	return withBias(result.Reshape(shape...), in[2:])
}

// A NeighbourhoodAttention op takes queries, keys and values.
type NeighbourhoodAttention struct {
	allInputs
	local.Neighbourhood
	Heads int
}

func (a NeighbourhoodAttention) decompose(in []Term, shape []int) Term {
	heads, width := shape[0]*a.Heads, in[0].Dim(1)/a.Heads
	q := in[0].Scale(1 / math.Sqrt(float64(width))).byPoint()
	k := in[1].byPoint()
	v := in[2].byPoint()
	stencil := local.Areas(a.Search())
	var results []Term
	for i, ring := range stencil.Centres {
		t := stencil.Table(i)
		// These are (repeats, period, neighbours, heads, channels).
		split := func(x Term) Term { return x.Reshape(x.ShapeWith(1, heads, x.Dim(-1)/heads)...) }
		queries := q.Slice(0, ring.Start, ring.Start+ring.Points).Reshape(t.Repeats, t.Period, 1, heads, width)
		products := queries.Mul(split(k.neighbours(t)))
		logAreas := q.Table(t.Weights, t.Period, t.Neighbours, 1, 1).Log()
		scores := products.SumTo(products.ShapeWith(1, 1)).Add(logAreas)
		weights := scores.SoftmaxTo(scores.ReducedShape([]int{2}))
		results = append(results, weights.Mul(split(v.neighbours(t))).SumOver(2).Reshape(ring.Points, v.Dim(1)))
	}
	return Concat(0, results...).Transposed(1, 0).Reshape(shape...)
}
