// Package suite is the one set of tests that every back end must pass. It holds each op and layer on that back end
// against the CPU's kernels, in value and gradient. A back end that declines a kind so tests its decomposition.
package suite

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// Run must not run beside other tests that make models, since it chooses the back end of the process.
func Run[T sphere.Float](t *testing.T, b backend.Backend) {
	defer backend.Choose(nil)
	for _, c := range append(gradcases.All(), harderCases()...) {
		t.Run(c.Name, func(t *testing.T) {
			want, err := outcome[T](cpu.Backend{}, c)
			require.NoError(t, err)
			got, err := outcome[T](b, c)
			if !c.HasSecondDerivative() && err != nil {
				require.ErrorContains(t, err, "runs only on the CPU")
				return
			}
			require.NoError(t, err)
			for name, values := range want {
				testkit.Close(t, values, got[name], testkit.Tolerance[T](2e-5, 1e-11), name)
			}
		})
	}
}

// outcome has a case's result, and after one training step the gradients and the running statistics.
func outcome[T sphere.Float](b backend.Backend, c gradcases.Case) (map[string][]T, error) {
	backend.Choose(b)
	parameters, all := graph.NewParameters[T](1), map[string][]T{}
	// The result is taken in training, where dropout acts, as the gradient of the factors that weigh it.
	step, err := graph.Compile(parameters, graph.Training, func(s *graph.Scope) *graph.Node {
		result := c.Define(s)
		return result.Mul(s.Param("the result", graph.Normal(1), result.Shape()...)).Sum()
	})
	if err != nil {
		return nil, err
	}
	if _, err := step.Run(); err != nil {
		return nil, err
	}
	var gradients []T
	for _, g := range step.Gradients() {
		if g.Parameter.Name == "the result" {
			all[g.Parameter.Name] = g.Data
		} else {
			gradients = append(gradients, g.Data...)
		}
	}
	// They are compared together, since one that is zero but for rounding has no scale of its own.
	all["the gradients"] = append(gradients, math.SmallestNonzeroFloat32)
	for _, p := range parameters.All() {
		if !p.Trainable {
			all[p.Name] = p.Data
		}
	}
	return all, nil
}
