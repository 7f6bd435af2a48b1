package ensemble

import (
	"cmp"
	"fmt"
	"math"
)

// A ScalingLaw splits a budget of width among heads. It makes each
//
//	Constant·(ln n)^(2/(4+d))
//
// wide, for n samples in d dimensions, and has as many of them as fit.
type ScalingLaw struct {
	// Constant is 1 by default. The theory gives none.
	Constant float64
}

// Split returns a width from 1 to the budget, and heads·width is at most the budget.
func (law ScalingLaw) Split(budget, samples, dimension int) (heads, width int, err error) {
	constant := cmp.Or(law.Constant, 1)
	if budget < 1 || samples < 1 || dimension < 1 || !(constant > 0) || math.IsInf(constant, 0) {
		return 0, 0, fmt.Errorf("ensemble: the scaling law needs a positive budget, sample size, "+
			"dimension and constant, got %d, %d, %d and %v",
			budget, samples, dimension, constant)
	}
	ideal := constant * math.Pow(math.Log(float64(samples)), 2/(4+float64(dimension)))
	width = min(max(int(math.Round(min(ideal, math.MaxInt32))), 1), budget)
	return budget / width, width, nil
}
