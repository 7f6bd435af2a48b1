package ensemble

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxHeads is the most heads that the package takes.
const maxHeads = 4096

// UniformWeights returns 1/heads for each. Like all weights here they sum to 1, and suit a layer's HeadWeights.
func UniformWeights(heads int) ([]float64, error) {
	if heads < 1 || heads > maxHeads {
		return nil, fmt.Errorf("ensemble: need 1 to %d heads, got %d", maxHeads, heads)
	}
	return slices.Repeat([]float64{1 / float64(heads)}, heads), nil
}

// GeometricWeights ranks heads by their errors on held-out data, and gives each ratio times the weight of the one
// before. The ratio is in (0, 1]. Heads with equal errors keep their order.
func GeometricWeights(heldOut []float64, ratio float64) ([]float64, error) {
	if !(ratio > 0 && ratio <= 1) {
		return nil, fmt.Errorf("ensemble: the ratio must be in (0, 1], got %v", ratio)
	}
	return byRank(heldOut, func(int) float64 { return ratio })
}

// FibonacciWeights is GeometricWeights with the weights 1, 1, 2, 3, 5, … from the worst head to the best.
func FibonacciWeights(heldOut []float64) ([]float64, error) {
	return byRank(heldOut, func(worse int) float64 {
		ratio := 1.0 // F(n)/F(n+1), which unlike those does not overflow
		for range worse {
			ratio = 1 / (1 + ratio)
		}
		return ratio
	})
}

// byRank asks ratio for a head's weight against the next better one's, given how many are worse than it.
func byRank(heldOut []float64, ratio func(worse int) float64) ([]float64, error) {
	weights, err := UniformWeights(len(heldOut))
	if err != nil || !allFinite(heldOut) {
		return nil, cmp.Or(err, fmt.Errorf("ensemble: the heads' errors must be finite, got %v", heldOut))
	}
	order := make([]int, len(heldOut))
	floats.ArgsortStable(slices.Clone(heldOut), order)
	for rank := 1; rank < len(order); rank++ {
		weights[order[rank]] = weights[order[rank-1]] * ratio(len(order)-1-rank)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights, nil
}

// BestWeights returns the weights of least error on the measured data. They can be
// negative. Where several do equally well, as with identical heads, it returns the most even.
func (e *Errors) BestWeights() ([]float64, error) {
	const negligible = 1e-12
	heads := len(e.OfHeads())
	if heads == 0 {
		return nil, errors.New("ensemble: Errors must come from Measure")
	}
	// Minimising αᵀMα with Σα = 1 is the system [M 1; 1ᵀ 0]·[α; λ] = [0; 1].
	scale := cmp.Or(floats.Max(e.OfHeads()), 1)
	system, right := mat.NewDense(heads+1, heads+1, nil), mat.NewVecDense(heads+1, nil)
	for h := range heads {
		for other := range heads {
			system.Set(h, other, (e.Bias.At(h, other)+e.Covariance.At(h, other))/scale)
		}
		system.Set(h, heads, 1)
		system.Set(heads, h, 1)
	}
	right.SetVec(heads, 1)
	var svd mat.SVD
	if !allFinite(system.RawMatrix().Data) || !svd.Factorize(system, mat.SVDThin) {
		return nil, errors.New("ensemble: the heads' errors are too large to solve for weights")
	}
	var solution mat.VecDense
	svd.SolveVecTo(&solution, right, svd.Rank(negligible))
	weights := solution.RawVector().Data[:heads]
	floats.Scale(1/floats.Sum(weights), weights)
	return weights, nil
}
