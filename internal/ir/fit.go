package ir

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// On a ragged grid, analysis is a fit. With S for the synthesis, W for the points' areas and G for the coefficients'
// energies, it solves N·a = G⁻¹·Sᵀ·W·f, where N = G⁻¹·Sᵀ·W·S is near the identity. Chebyshev's iteration does that
// with factors that follow from N's extreme eigenvalues alone. So it has a fixed length and is linear, which
// conjugate gradients are not, and its adjoint is exact.

// mostIterations bounds the size of the graph. The usual band needs about ten.
const mostIterations = 200

func (t Transform) fit(fields Term) Term {
	low, high := t.extremeEigenvalues()
	middle, halfWidth := (high+low)/2, (high-low)/2
	tolerance := 1e-13
	if fields.Dtype() == tensor.Float32 {
		tolerance = 1e-7
	}
	shrinking := (math.Sqrt(high) - math.Sqrt(low)) / (math.Sqrt(high) + math.Sqrt(low))
	iterations := math.Log(tolerance/2) / math.Log(shrinking)
	if !(iterations <= mostIterations) {
		Failf("cannot fit LMax %d on a %v in %d iterations: lower the band limit to %d",
			t.Band.LMax, t.Grid, mostIterations, t.Grid.UsualBand().LMax)
	}

	weights := fields.Table(areas(t.Grid, 1), t.Grid.Size())
	inverses := fields.Table(t.inverseEnergies(), t.Band.LMax, t.Band.MMax, 2)
	quadrature := func(f Term) Term { return t.of(f.Mul(weights), false, true).Mul(inverses) }
	residual, ratio := quadrature(fields), halfWidth/middle
	step := residual.Scale(1 / middle)
	solution := step
	for range int(iterations) {
		residual = residual.Sub(quadrature(t.Synthesize(step)))
		next := 1 / (2*middle/halfWidth - ratio)
		step = step.Scale(next * ratio).Add(residual.Scale(2 * next / halfWidth))
		solution, ratio = solution.Add(step), next
	}
	return solution
}

// inverseEnergies is the diagonal of G⁻¹, with zeros for the entries that do not count.
func (t Transform) inverseEnergies() []float64 {
	inverses := Entries(t.Band, 1, 0.5)
	for i := range inverses {
		l := i / (2 * t.Band.MMax)
		switch {
		case l < t.Spin:
			inverses[i] = 0
		case t.Vector:
			inverses[i] *= float64(l * (l + 1))
		}
	}
	return inverses
}

// extremeEigenvalues brackets those of N, by the method of Lanczos on its symmetric form.
func (t Transform) extremeEigenvalues() (low, high float64) {
	const mostSteps, margin, exhausted = 100, 0.02, 1e-14
	plan, parts := must(PlanOf[float64](t)), PartsOf(t.Spin)
	weights, inverses := areas(t.Grid, 1), t.inverseEnergies()
	scaled := func(x []float64) []float64 {
		y := make([]float64, len(x))
		for i, v := range x {
			y[i] = v * math.Sqrt(inverses[i%len(inverses)])
		}
		return y
	}
	rng, next := rand.New(rand.NewPCG(1, 1)), make([]float64, parts*len(inverses))
	for i := range next {
		next[i] = rng.NormFloat64()
	}
	next = scaled(next)
	length, previous := floats.Norm(next, 2), make([]float64, len(next))
	tridiagonal, steps := mat.NewSymDense(mostSteps+1, nil), 0
	for ; steps < mostSteps && length > exhausted; steps++ {
		current := floats.ScaleTo(next, 1/length, next)
		fields := must(plan.Synthesize(nil, scaled(current)))
		for i := range fields {
			fields[i] *= weights[i%len(weights)]
		}
		next = scaled(must(plan.AdjointSynthesize(nil, fields)))
		along := floats.Dot(next, current)
		floats.AddScaled(next, -along, current)
		floats.AddScaled(next, -length, previous)
		length, previous = floats.Norm(next, 2), current
		tridiagonal.SetSym(steps, steps, along)
		tridiagonal.SetSym(steps, steps+1, length)
	}
	low, high = 1, 1
	var eigen mat.EigenSym
	if steps > 0 && eigen.Factorize(tridiagonal.SliceSym(0, steps), false) {
		low, high = floats.Min(eigen.Values(nil)), floats.Max(eigen.Values(nil))
	}
	slack := margin*min(high-low, low) + exhausted
	return low - slack, high + slack
}
