package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/ops"
)

func TestFirstAndSecondDerivativesAtEveryKernelLevel(t *testing.T) {
	for _, level := range kernel.Levels() {
		t.Run(level.Name, func(t *testing.T) {
			defer level.Use()()
			for _, c := range gradcases.Ops() {
				assert.NoError(t, c.Verify())
			}
		})
	}
}

// The same ops in a graph of the user's own, under gorgonia.Grad and a TapeMachine.
func TestGradientsOnATapeMachine(t *testing.T) {
	for _, c := range gradcases.Ops() {
		var output node
		step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
			result := c.Define(s)
			output = result.Raw()
			return result.Sum()
		}))
		var wrt []node
		for _, g := range step.Gradients() {
			wrt = append(wrt, output.Graph().ByName(g.Parameter.Name)...)
		}
		report, err := gradcheck.Graph(output, wrt, gradcheck.Settings{})
		assert.True(t, report.Passed(), "%s: %v %v", c.Name, report, err)
	}
}

func TestAnOpOfOnesOwnGetsASecondDerivativeFromItsFormula(t *testing.T) {
	cube := func(formula opFn) opFn {
		return func(in ...node) (node, error) {
			return ops.Apply(ops.Definition[float64]{
				Name: "Cube", Shape: []int{1}, Formula: formula,
				Forward:   func(dst []float64, in [][]float64) error { dst[0] = in[0][0] * in[0][0] * in[0][0]; return nil },
				Gradients: []ops.GradientFunc[float64]{func(dst []float64, p ops.Pass[float64]) { dst[0] = 3 * p.Inputs[0][0] * p.Inputs[0][0] * p.Upstream[0] }},
			}, in...)
		}
	}
	check := func(formula opFn) (gradcheck.Report, error) {
		return gradcheck.Op(cube(formula), gradcheck.Settings{SecondOrder: true}, array([]int{1}, 1.5))
	}
	assert.True(t, must(check(func(in ...node) (node, error) { return ops.PowScalar(in[0], 3) })).Passed())
	assert.False(t, must(check(func(in ...node) (node, error) { return ops.Square(in[0]) })).Passed())
	_, err := check(nil)
	assert.ErrorContains(t, err, "the gradient of Cube, which has no second derivative")
}
