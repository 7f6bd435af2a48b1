package ir

import (
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/sphere"
)

// The places of the inputs of the spherical attentions. The elementwise form has the first four.
const (
	InputX = iota
	InputQ
	InputK
	InputV
	InputBias
	InputProjection
)

// An ElementwiseAttention op is the heads of that form of spherical attention.
type ElementwiseAttention struct {
	allInputs
	Grid sphere.Grid
}

func (a ElementwiseAttention) decompose(in []Term, shape []int) Term {
	filtered := func(input int) Term { return New(ComplexProduct{}, shape, in[InputX], in[input]) }
	transform := Transform{Grid: a.Grid, Band: BandOf(shape)}
	scores := transform.Synthesize(New(ComplexProduct{Conjugate: true}, shape, filtered(InputQ), filtered(InputK)))
	pattern := New(Softmax{Axes: len(a.Grid.Shape())}, scores.Shape(), scores)
	return New(ComplexProduct{}, shape, filtered(InputV), transform.Analyze(pattern))
}

// An EquivariantAttention op is a whole layer of that form.
type EquivariantAttention struct{ allInputs }

func (a EquivariantAttention) decompose(in []Term, shape []int) Term {
	x, bias := in[InputX], in[InputBias]
	if x.Dim(1) <= 2*x.Dim(3) {
		return a.folded(in, shape)
	}
	correlations := x.degreeMix(in[InputQ]).DegreeCorrelation(x.degreeMix(in[InputK]), bias.Dim(0))
	mixed := x.degreeMix(in[InputV]).DegreeScale(gainsOf(correlations, bias))
	return ChannelMix{}.decompose([]Term{mixed, in[InputProjection]}, shape).WithoutIgnored()
}

// folded never forms Q, K or V. The correlations follow from the products of x's channels at each degree,
// and the filter of V, the gains and the projection make one matrix.
// That pays unless the channels outnumber the entries of a degree.
func (EquivariantAttention) folded(in []Term, shape []int) Term {
	x, heads := in[InputX].WithoutIgnored(), in[InputBias].Dim(0)
	batch, channels, lmax, entries := x.Dim(0), x.Dim(1), x.Dim(2), 2*x.Dim(3)
	width := in[InputQ].Dim(1) / heads

	// Each order above 0 counts twice, since it stands for its negative too.
	rows := x.Reshape(batch, channels, lmax, entries).Transposed(2, 0, 1, 3)
	zeroth := rows.Slice(3, 0, 1)
	products := rows.Plain().Times(rows.T()).Scale(2).Sub(zeroth.Plain().Times(zeroth.T()))
	products = products.Reshape(lmax, batch*channels, channels)
	queried := products.Plain().Times(in[InputQ].T()).Reshape(lmax, batch, channels, heads, width)
	keys := in[InputK].Transposed(0, 2, 1).Reshape(lmax, 1, channels, heads, width)
	correlations := queried.Mul(keys).SumOver(2, 4).Reshape(lmax, batch, heads).Scale(ScoreScale(width))
	gains := gainsOf(correlations.Transposed(1, 2, 0), in[InputBias]).Transposed(2, 0, 1)

	projection := in[InputProjection].Reshape(shape[1], heads, width).Mul(gains.Reshape(lmax, batch, 1, heads, 1))
	matrices := projection.Reshape(lmax, batch*shape[1], heads*width).Plain().Times(in[InputV].Plain())
	mixed := matrices.Reshape(lmax, batch, shape[1], channels).Plain().Times(rows.Plain())
	return mixed.Transposed(1, 2, 0, 3).Reshape(shape...).WithoutIgnored()
}

// gainsOf turns correlations (batch, heads, LMax) into the filters of the same shape.
func gainsOf(correlations, bias Term) Term {
	scores := correlations.AngularScores(bias.Dim(1)).Add(bias)
	return New(Softmax{Axes: 1}, scores.Shape(), scores).AngularGains(correlations.Dim(2))
}

// AngularTable returns P_l(cos θ_j) as (rings, lmax), and the logarithms of the weights q_j, for Gauss rings.
func AngularTable(rings, lmax int) (table, logWeights []float64) {
	nodes, weights := legendre.Gauss(rings)
	table = make([]float64, rings*lmax)
	for j, cos := range nodes {
		legendre.Polynomials(table[j*lmax:][:lmax], cos)
		logWeights = append(logWeights, math.Log(weights[j]))
	}
	return table, logWeights
}

// AngularScores turns correlations (..., LMax) into scores (..., rings).
func (x Term) AngularScores(rings int) Term {
	table, logWeights := AngularTable(rings, x.Dim(-1))
	return x.timesTable(x.Table(table, rings, x.Dim(-1)).T()).Add(x.Table(logWeights, rings))
}

// AngularGains turns a pattern (..., rings) into a filter (..., lmax).
func (x Term) AngularGains(lmax int) Term {
	table, _ := AngularTable(x.Dim(-1), lmax)
	return x.timesTable(x.Table(table, x.Dim(-1), lmax).Plain())
}

// timesTable multiplies the last axis of x by a matrix.
func (x Term) timesTable(table Factor) Term {
	rows := x.Reshape(x.Size()/x.Dim(-1), x.Dim(-1))
	return rows.Plain().ExactlyTimes(table).Reshape(x.ShapeWith(1, table.cols())...)
}
