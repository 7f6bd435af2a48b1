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

func (EquivariantAttention) decompose(in []Term, shape []int) Term {
	x, bias := in[InputX], in[InputBias]
	correlations := x.degreeMix(in[InputQ]).DegreeCorrelation(x.degreeMix(in[InputK]), bias.Dim(0))
	scores := correlations.AngularScores(bias.Dim(1)).Add(bias)
	gains := New(Softmax{Axes: 1}, scores.Shape(), scores).AngularGains(x.Dim(2))
	mixed := x.degreeMix(in[InputV]).DegreeScale(gains)
	return ChannelMix{}.decompose([]Term{mixed, in[InputProjection]}, shape).WithoutIgnored()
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
