package ensemble

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/graph"
)

// Errors describe how heads miss the truth, over replicated data sets. Every
// moment is a mean over the test points, and divides by the number of replicates.
type Errors struct {
	// Bias has the products of the heads' biases, and Covariance those of their deviations from their own means.
	Bias, Covariance *mat.SymDense

	misses *mat.Dense // (heads, replicates·points)
}

// Measure takes estimates (replicates, heads, points), each replicate from a data
// set of its own, and the truth at those points. Flatten any outputs into the points.
func Measure(estimates graph.Array[float64], truth []float64) (*Errors, error) {
	if estimates.Validate() != nil || len(estimates.Shape) != 3 || estimates.Shape[2] != len(truth) {
		return nil, fmt.Errorf("ensemble: Measure needs estimates (replicates, heads, %d), got %d values of shape %v",
			len(truth), len(estimates.Data), estimates.Shape)
	}
	if !allFinite(estimates.Data) || !allFinite(truth) {
		return nil, errors.New("ensemble: Measure needs finite estimates and truth")
	}
	replicates, heads, points := estimates.Shape[0], estimates.Shape[1], len(truth)
	if heads > maxHeads {
		return nil, fmt.Errorf("ensemble: the limit is %d heads, got %d", maxHeads, heads)
	}
	e := &Errors{
		Bias:       &mat.SymDense{},
		Covariance: &mat.SymDense{},
		misses:     mat.NewDense(heads, replicates*points, nil),
	}
	biases := mat.NewDense(heads, points, nil)
	deviations := mat.NewDense(heads, replicates*points, nil)
	for h := range heads {
		for r := range replicates {
			miss := floats.SubTo(e.misses.RawRowView(h)[r*points:][:points],
				estimates.Data[(r*heads+h)*points:][:points], truth)
			floats.AddScaled(biases.RawRowView(h), 1/float64(replicates), miss)
		}
		for i, miss := range e.misses.RawRowView(h) {
			deviations.Set(h, i, miss-biases.At(h, i%points))
		}
	}
	e.Bias.SymOuterK(1/float64(points), biases)
	e.Covariance.SymOuterK(1/float64(replicates*points), deviations)
	return e, nil
}

// OfHeads returns each head's own mean square error.
func (e *Errors) OfHeads() []float64 {
	if e == nil || e.misses == nil {
		return nil
	}
	squares := make([]float64, e.Bias.SymmetricDim())
	for h := range squares {
		squares[h] = e.Bias.At(h, h) + e.Covariance.At(h, h)
	}
	return squares
}

// A Decomposition splits the error of a weighted mean of heads: MSE = BiasSquared + Variance + Covariance.
type Decomposition struct {
	// MSE is measured from the ensemble's own estimates, apart from the three terms.
	MSE float64
	// Variance is Σ α_h²·V_h, and Covariance is Σ α_h·α_h′·C_hh′ over h ≠ h′.
	BiasSquared, Variance, Covariance float64
}

// Decompose needs a weight for each head, and the weights must sum to 1.
func (e *Errors) Decompose(weights []float64) (d Decomposition, err error) {
	const slack = 1e-9
	if heads := len(e.OfHeads()); heads == 0 || len(weights) != heads || !allFinite(weights) ||
		!floats.EqualApprox([]float64{floats.Sum(weights)}, []float64{1}, slack*floats.Norm(weights, 1)) {
		return d, fmt.Errorf("ensemble: Decompose needs %d weights that sum to 1, got %v", heads, weights)
	}
	alpha := mat.NewVecDense(len(weights), weights)
	var miss mat.VecDense
	miss.MulVec(e.misses.T(), alpha)
	d.MSE = mat.Dot(&miss, &miss) / float64(miss.Len())
	d.BiasSquared = mat.Inner(alpha, e.Bias, alpha)
	for h, a := range weights {
		for other, b := range weights {
			if term := a * b * e.Covariance.At(h, other); h == other {
				d.Variance += term
			} else {
				d.Covariance += term
			}
		}
	}
	return d, nil
}
