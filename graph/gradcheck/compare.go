package gradcheck

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/sphere"
)

// An element is one derivative, found both ways.
type element struct {
	index             int
	analytic, numeric float64
	// noise is how far rounding may have moved the numeric one.
	noise float64
}

// check compares the gradients of the subject that prepare returns.
// wrt has the nodes that the caller knows its inputs by.
func check[T sphere.Float](
	prepare func(*rand.Rand) (*subject[T], error), wrt gorgonia.Nodes, settings Settings,
) (Report, error) {
	settings, epsilon, err := withDefaults[T](settings)
	if err != nil {
		return Report{}, err
	}
	rng := rand.New(rand.NewPCG(settings.Seed, 0))
	r, err := prepare(rng)
	if err != nil {
		return Report{}, err
	}
	if err := errors.Join(r.checkRepeatable(), r.run(r.backward)); err != nil {
		return Report{}, err
	}

	gradients := make([][]element, len(wrt))
	for i := range wrt {
		for _, index := range choose(len(r.gradients[i]), settings.MaxElements, rng) {
			e, err := r.difference(r.leaves[r.wrt[i]].point, index, settings.Step, epsilon)
			if err != nil {
				return Report{}, err
			}
			e.analytic = float64(r.gradients[i][index])
			gradients[i] = append(gradients[i], e)
		}
	}
	largestOutput := float64(max(slices.Max(r.output), -slices.Min(r.output)))
	roundToZero(gradients, largestOutput, epsilon)

	worst := worstOf(gradients, wrt, settings.Tolerance)
	largestGradient, largestNoise := extremes(slices.Concat(gradients...))
	resolvable := largestGradient / 10
	if largestGradient == 0 {
		// No output moved. That shows a zero gradient only if a small one would have moved them.
		largestNoise, resolvable = epsilon*largestOutput/settings.Step, settings.Tolerance
	}
	if worst.Passed() && largestNoise > resolvable {
		return Report{}, fmt.Errorf("rounding (%.2g) hides the gradient (%.2g): use float64 or a larger Step",
			largestNoise, largestGradient)
	}
	return worst, nil
}

// roundToZero clears the derivatives that both ways find to be zero, but for rounding. A backward pass gets such a
// zero by cancelling terms of about the size of the other gradients or of the output, and leaves their last bits.
func roundToZero(gradients [][]element, largestOutput, epsilon float64) {
	// The noise allows for the rounding of one op. An output that should stand still jitters by that of several.
	const roundings, jitter = 16, 4
	largestGradient, _ := extremes(slices.Concat(gradients...))
	residue := roundings * epsilon * max(largestGradient, largestOutput)
	for _, elements := range gradients {
		for i, e := range elements {
			if math.Abs(e.analytic) <= residue && math.Abs(e.numeric) <= jitter*e.noise {
				elements[i].analytic, elements[i].numeric = 0, 0
			}
		}
	}
}

// extremes returns the largest derivative and the largest noise among the finite elements.
func extremes(elements []element) (gradient, noise float64) {
	for _, e := range elements {
		if e.finite() {
			gradient = max(gradient, math.Abs(e.analytic), math.Abs(e.numeric))
			noise = max(noise, e.noise)
		}
	}
	return gradient, noise
}

func worstOf(gradients [][]element, wrt gorgonia.Nodes, tolerance float64) Report {
	worst := Report{Error: -1, Tolerance: tolerance}
	for i, elements := range gradients {
		scale, _ := extremes(elements)
		worst.Checked += len(elements)
		for _, e := range elements {
			relative := e.relativeError(scale, tolerance)
			if relative > worst.Error {
				worst.Input, worst.Index = wrt[i].Name(), unravel(e.index, wrt[i].Shape())
				worst.Analytic, worst.Numeric, worst.Error = e.analytic, e.numeric, relative
			}
		}
	}
	return worst
}

func (e element) finite() bool {
	difference := e.analytic - e.numeric
	return !math.IsNaN(difference) && !math.IsInf(difference, 0)
}

// relativeError is within the tolerance if the two differ by no more than tolerance·scale, or than the noise.
func (e element) relativeError(scale, tolerance float64) float64 {
	switch {
	case !e.finite():
		return math.Inf(1)
	case e.analytic == e.numeric:
		return 0
	}
	return math.Abs(e.analytic-e.numeric) / max(scale, e.noise/tolerance)
}

func (r *subject[T]) checkRepeatable() error {
	first, err := r.evaluate()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(first, func(v T) bool { return math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) })
	if i >= 0 {
		return fmt.Errorf("element %d of the output is %v", i, first[i])
	}
	second, err := r.evaluate()
	if err == nil && !slices.Equal(first, second) {
		return errors.New("the output changes from run to run: turn off dropout and other randomness")
	}
	return err
}

// difference subtracts the outputs before it sums them, so those that did not move add no noise.
func (r *subject[T]) difference(point []T, index int, step, epsilon float64) (element, error) {
	x := point[index]
	defer func() { point[index] = x }()
	reach := T(step * max(1, math.Abs(float64(x))))
	high, low := x+reach, x-reach

	point[index] = high
	above, err := r.evaluate()
	if err != nil {
		return element{}, err
	}
	point[index] = low
	below, err := r.evaluate()
	if err != nil {
		return element{}, err
	}
	var rise, squares float64
	for i, w := range r.weights {
		if above[i] != below[i] || len(above) == 1 {
			rise += float64(w) * (float64(above[i]) - float64(below[i]))
			squares += math.Pow(float64(w*above[i]), 2)
		}
	}
	run := float64(high) - float64(low)
	const roundings = 4
	return element{index: index, numeric: rise / run, noise: roundings * epsilon * math.Sqrt(squares) / run}, nil
}

// choose returns all indices below n, or at most that many of them if most is positive.
func choose(n, most int, rng *rand.Rand) []int {
	indices := rng.Perm(n)
	if most > 0 {
		indices = indices[:min(n, most)]
	}
	slices.Sort(indices)
	return indices
}

func unravel(index int, shape []int) []int {
	place := make([]int, len(shape))
	for axis := len(shape) - 1; axis >= 0; axis-- {
		place[axis], index = index%shape[axis], index/shape[axis]
	}
	return place
}
