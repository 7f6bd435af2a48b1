package problem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
)

func (g fieldGoal) loss(output, target, valid *graph.Node) *graph.Node {
	l := g.scheme.layout
	weights := g.lossWeights(target.Dim(1) / l.OutputChannels())
	switch {
	case l.Ensemble:
		return g.fairCRPS(output, target, valid, weights)
	case l.OnGrid():
		return graph.Weighting{Grid: l.Grid, Mask: valid, Channels: weights}.MeanSquare(output, target)
	case weights == nil:
		return graph.SphereMeanSquare(output, target)
	}
	roots := make([]float64, len(weights))
	for i, weight := range weights {
		roots[i] = math.Sqrt(weight)
	}
	factors := target.Scope().Constant(roots, len(roots), 1, 1, 1)
	return graph.SphereMeanSquare(output.Mul(factors), target.Mul(factors))
}

// lossWeights has one for each channel of each step, with a mean of 1. It is nil if they would all be the same.
func (g fieldGoal) lossWeights(steps int) (weights []float64) {
	if g.weights == nil && (steps == 1 || g.scheme.layout.Longest == 0) {
		return nil
	}
	for step := range steps {
		for c := range g.scheme.layout.OutputChannels() {
			weights = append(weights, g.weightOf(c)*g.weightOfStep(step))
		}
	}
	floats.Scale(float64(len(weights))/floats.Sum(weights), weights)
	return weights
}

// weightOfStep keeps the large errors of the last steps from drowning the first, where the rollouts
// were not the user's choice.
func (p *Prepared) weightOfStep(step int) float64 {
	if p.scheme.layout.Longest == 0 {
		return 1
	}
	return 1 / math.Sqrt(float64(step+1))
}

// fairCRPS is that of two members. At the points it makes each of them right on its own, and in the coefficients
// it makes the noise right at each scale, which no sum over points can.
func (g fieldGoal) fairCRPS(members, target, valid *graph.Node, weights []float64) *graph.Node {
	l, count := g.scheme.layout, target.Dim(0)
	first := members.Slice(0, 0, count).Sub(target)
	second := members.Slice(0, count, 2*count).Sub(target)
	crps := func(a, b *graph.Node) *graph.Node { return a.Abs().Add(b.Abs()).Sub(a.Sub(b).Abs()).Scale(0.5) }

	grid, values, coeffs := l.Band.Grid(), [2]*graph.Node{}, [2]*graph.Node{}
	for i, miss := range [2]*graph.Node{first, second} {
		switch {
		case !l.OnGrid():
			values[i], coeffs[i] = miss.InverseSHT(grid), miss
		case valid != nil:
			grid, values[i], coeffs[i] = l.Grid, miss, miss.Mul(valid).SHT(l.Grid, l.Band)
		default:
			grid, values[i], coeffs[i] = l.Grid, miss, miss.SHT(l.Grid, l.Band)
		}
	}
	atPoints := graph.Weighting{Grid: grid, Mask: valid, Channels: weights}.Mean(crps(values[0], values[1]))
	factors := target.Scope().Constant(g.coefficientFactors(target.Dim(1), weights), target.Dim(1), l.Band.LMax, 1, 1)
	return atPoints.Add(crps(coeffs[0], coeffs[1]).Mul(factors).Sum().Scale(1 / float64(count)))
}

// coefficientFactors make a sum over the coefficients of some channels into the mean of each over
// its degree's usual size.
func (g fieldGoal) coefficientFactors(channels int, weights []float64) []float64 {
	band := g.scheme.layout.Band
	sizes := g.Statistics().Sizes
	if sizes == nil {
		sizes = slices.Repeat([]float64{1}, band.LMax)
	}
	factors := make([]float64, channels*band.LMax)
	for i := range factors {
		factors[i] = 1 / (sizes[i%len(sizes)] * float64(channels*(band.PackedSize()-band.LMax)))
		if weights != nil {
			factors[i] *= weights[i/band.LMax]
		}
	}
	return factors
}
