package ir

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

// This file has the kinds of dense layers and norms. Package ops describes their inputs, under the same names.

// A Linear op takes x, a weight and perhaps a bias.
type Linear struct{ allInputs }

func (Linear) decompose(in []Term, shape []int) Term {
	x, weight := in[0], in[1]
	rows := x.Reshape(x.Size()/x.Dim(-1), x.Dim(-1))
	return withBias(rows.Plain().Times(weight.T()), in[2:]).Reshape(shape...)
}

func (Linear) trace(a inputAxis) int {
	switch {
	case a.input == 0:
		return a.leading(1)
	case a.axis == 0:
		return len(a.result) - 1
	}
	return mixed
}

// withBias adds the bias, if there is one, along axis 1.
func withBias(x Term, optional []Term) Term {
	if len(optional) == 0 {
		return x
	}
	return x.Add(optional[0].Along(1, x.Dims()))
}

// A ChannelMix op takes x, a weight and perhaps a bias.
type ChannelMix struct{ allInputs }

func (ChannelMix) decompose(in []Term, shape []int) Term {
	places := in[0].Reshape(shape[0], in[0].Dim(1), size(shape[2:]))
	return withBias(in[1].Plain().Times(places.Plain()), in[2:]).Reshape(shape...)
}

// A ChannelMLP op takes x, and the weight and the bias of each of its two layers.
type ChannelMLP struct{ allInputs }

func (ChannelMLP) decompose(in []Term, shape []int) Term {
	hidden := New(ChannelMix{}, slices.Replace(slices.Clone(shape), 1, 2, in[1].Dim(0)), in[:3]...)
	return New(ChannelMix{}, shape, hidden.GELU(), in[3], in[4])
}

// A Softmax op normalises its last few axes together.
type Softmax struct {
	allInputs
	Axes int
}

func (s Softmax) trace(a inputAxis) int { return a.leading(s.Axes) }

func (s Softmax) decompose(in []Term, _ []int) Term {
	return in[0].SoftmaxTo(in[0].ShapeWith(s.Axes, slices.Repeat([]int{1}, s.Axes)...))
}

// A Surprise op takes scores with the classes on an axis, and labels that are classes.
// It gives −ln softmax(scores)[label] for each label.
type Surprise struct {
	firstInput
	Axis int
}

func (s Surprise) trace(a inputAxis) int {
	switch {
	case a.input == 1 || a.axis < s.Axis:
		return a.axis
	case a.axis == s.Axis:
		return mixed
	}
	return a.axis - 1
}

func (s Surprise) decompose(in []Term, shape []int) Term {
	scores, reduced := in[0], in[0].ReducedShape([]int{s.Axis})
	chosen := scores.Count(scores.Dim(s.Axis)).Along(s.Axis, scores.Dims()).Equal(in[1].Reshape(reduced...))
	lowered, _ := scores.Lowered(reduced)
	return lowered.Exp().SumTo(reduced).Log().Sub(lowered.Keep(chosen).SumTo(reduced)).Reshape(shape...)
}

// VarianceFloor is what the norms add to a variance before its root is taken, unless they are told otherwise.
// It is PyTorch's.
const VarianceFloor = 1e-5

// A LayerNorm op takes x, a gain and a bias.
type LayerNorm struct {
	allInputs
	Epsilon float64
}

func (LayerNorm) trace(a inputAxis) int { return a.leading(1) }

func (n LayerNorm) decompose(in []Term, _ []int) Term {
	centred := in[0].Sub(in[0].MeanTo(in[0].ShapeWith(1, 1)))
	return centred.OverRootMeanSquare(n.Epsilon).Mul(in[1]).Add(in[2])
}

// OverRootMeanSquare divides the last axis by the root of its mean square plus epsilon.
func (x Term) OverRootMeanSquare(epsilon float64) Term {
	return x.Mul(x.Square().MeanTo(x.ShapeWith(1, 1)).Shift(epsilon).Power(-0.5))
}

// A GroupNorm op takes x, a gain and a bias. With the zero Grid all points count alike.
type GroupNorm struct {
	allInputs
	Groups  int
	Grid    sphere.Grid
	Epsilon float64
}

func (n GroupNorm) decompose(in []Term, shape []int) Term {
	members, reduced := shape[1]/n.Groups, []int{shape[0], n.Groups, 1, 1}
	grouped := in[0].Reshape(shape[0], n.Groups, members, size(shape[2:]))
	mean := func(v Term) Term { return v.MeanTo(reduced) }
	if n.Grid != (sphere.Grid{}) {
		shares := grouped.AreaShares(n.Grid).Scale(1 / float64(members)).Reshape(n.Grid.Size())
		mean = func(v Term) Term { return v.Mul(shares).SumTo(reduced) }
	}
	gain, bias := in[1].Reshape(n.Groups, members, 1), in[2].Reshape(n.Groups, members, 1)
	centred := grouped.Sub(mean(grouped))
	factors := mean(centred.Square()).Shift(n.Epsilon).Power(-0.5).Mul(gain)
	return centred.Mul(factors).Add(bias).Reshape(shape...)
}

// AreaShares returns each point's share of the sphere, in the grid's shape.
func (x Term) AreaShares(grid sphere.Grid) Term {
	return x.Table(areas(grid, 1/(4*math.Pi)), grid.Shape()...)
}

// areas returns that of each point, times a scale.
func areas(grid sphere.Grid, scale float64) []float64 {
	all := make([]float64, 0, grid.Size())
	for _, ring := range grid.Rings() {
		all = append(all, slices.Repeat([]float64{scale * ring.Weight}, ring.Points)...)
	}
	return all
}

// A Standings op gives, for each member along axis 1, the number that are below it less the number above.
type Standings struct{ gradientFree }

// decompose takes the members one at a time, so that there is no array of all pairs.
func (Standings) decompose(in []Term, shape []int) Term {
	x := in[0]
	total := x.Number(0)
	for member := range shape[1] {
		other := x.Slice(1, member, member+1)
		total = total.Add(other.Less(x)).Sub(x.Less(other))
	}
	return total
}

// A HeadOverlap op takes keys (groups, heads, d, width).
type HeadOverlap struct{ allInputs }

// OverlapRidge times the larger of 1 and a head's sum of squares is the ε of [HeadOverlap].
const OverlapRidge = 1e-12

// decompose makes each head's rows [W, √ε] orthonormal, by the method of Gram and Schmidt. With Q for the first
// columns of the result, P = QᵀQ, and the trace of P·P′ is the sum of the squares of Q·Q′ᵀ.
func (HeadOverlap) decompose(in []Term, _ []int) Term {
	keys := in[0]
	groups := keys.Dim(0)
	heads := keys.Dim(1)
	d := keys.Dim(2)
	width := keys.Dim(3)
	ridge := keys.Detach().Square().SumTo([]int{groups, heads, 1, 1}).Maximum(keys.Number(1)).Scale(OverlapRidge)
	rest := Concat(3, keys, keys.identity(d).Mul(ridge.Sqrt()))
	var rows []Term
	for i := range d {
		first := rest.Slice(2, 0, 1)
		unit := first.Div(first.Square().SumTo(first.ShapeWith(1, 1)).Sqrt())
		rows = append(rows, unit.Slice(3, 0, width))
		if i+1 < d {
			rest = rest.Slice(2, 1, d-i)
			rest = rest.Sub(unit.Mul(rest.Mul(unit).SumTo(rest.ShapeWith(1, 1))))
		}
	}
	q := Concat(2, rows...).Reshape(groups, heads*d, width)
	squares := q.Plain().Times(q.T()).Square().Reshape(groups, heads, d, heads, d)
	between := squares.Drop(keys.identity(heads).Reshape(heads, 1, heads, 1))
	return between.SumTo(nil).Scale(1 / float64(groups*max(heads*(heads-1), 1)*d))
}

func (x Term) identity(n int) Term {
	places := x.Count(n)
	return places.Reshape(n, 1).Equal(places)
}
