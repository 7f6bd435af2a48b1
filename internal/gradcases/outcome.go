package gradcases

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// An Agreement says how near a case on some back end is to the same on the CPU's kernels.
type Agreement struct {
	// Error is the largest difference in the Worst part, relative to that part's largest value.
	Error, Tolerance float64
	Worst            string
	Compared         int
}

// Passed is false for a NaN.
func (a Agreement) Passed() bool { return a.Error <= a.Tolerance }

// OnBackend compares a case's result, its gradients, and its running statistics after one training step.
// It must not run beside anything else that makes models, since it chooses the back end of the process.
func OnBackend[T sphere.Float](c Case, b backend.Backend) (Agreement, error) {
	defer backend.Choose(backend.Chosen())
	want, err := outcome[T](c, cpu.Backend{})
	if err != nil {
		return Agreement{}, err
	}
	got, err := outcome[T](c, b)
	if err != nil {
		return Agreement{}, err
	}
	a := Agreement{Tolerance: value.ByDtype(value.Dtype[T](), 2e-5, 1e-11)}
	for _, part := range slices.Sorted(maps.Keys(want)) {
		var difference, largest float64
		for i, v := range want[part] {
			difference = max(difference, math.Abs(float64(got[part][i]-v)))
			largest = max(largest, math.Abs(float64(v)))
		}
		if relative := difference / cmp.Or(largest, 1); !math.IsNaN(a.Error) && !(relative < a.Error) {
			a.Error, a.Worst = relative, part
		}
		a.Compared += len(want[part])
	}
	return a, nil
}

func outcome[T sphere.Float](c Case, b backend.Backend) (map[string][]T, error) {
	const result = "the result"
	backend.Choose(b)
	parameters, parts := graph.NewParameters[T](1), map[string][]T{}
	// The result is taken in training, where dropout acts, as the gradient of the factors that weigh it.
	step, err := graph.Compile(parameters, graph.Training, func(s *graph.Scope) *graph.Node {
		y := c.Define(s)
		return y.Mul(s.Param(result, graph.Normal(1), y.Shape()...)).Sum()
	})
	if err != nil {
		return nil, err
	}
	if _, err := step.Run(); err != nil {
		return nil, err
	}
	for _, g := range step.Gradients() {
		// The gradients are compared together, since one that is zero but for rounding has no scale of its own.
		part := "the gradients"
		if g.Parameter.Name == result {
			part = result
		}
		parts[part] = append(parts[part], g.Data...)
	}
	for _, p := range parameters.All() {
		if !p.Trainable {
			parts[p.Name] = p.Data
		}
	}
	return parts, nil
}
