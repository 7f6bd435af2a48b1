package gradcheck

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// An engine differentiates and runs a graph. The check uses the one that the graph is meant for.
// Its methods have capitals because the linter takes the unexported ones of a generic interface for unused.
type engine[T sphere.Float] interface {
	Gradients(cost *gorgonia.Node, wrt gorgonia.Nodes) (gorgonia.Nodes, error)
	// Compile returns a function that computes the roots from the leaves' bound memory.
	Compile(roots gorgonia.Nodes, leaves map[*gorgonia.Node]leaf[T]) (run func() error, err error)
}

// A subject is the function under test, with values of its own.
type subject[T sphere.Float] struct {
	leaves            map[*gorgonia.Node]leaf[T]
	wrt               gorgonia.Nodes
	forward, backward func() error
	output, weights   []T
	gradients         [][]T
}

// A leaf's bound memory is refilled from point before each run, because ops may overwrite it.
type leaf[T sphere.Float] struct{ point, bound []T }

func leafOf[T sphere.Float](node *gorgonia.Node) (leaf[T], error) {
	if node.Value() == nil {
		return leaf[T]{}, fmt.Errorf("input %q has no value", node.Name())
	}
	point, err := value.Floats[T](node.Value())
	if err != nil {
		return leaf[T]{}, fmt.Errorf("input %q: %w", node.Name(), err)
	}
	return leaf[T]{slices.Clone(point), slices.Clone(point)}, nil
}

// prepare compiles the output and its gradients.
func (s *subject[T]) prepare(e engine[T], output *gorgonia.Node, settings Settings, rng *rand.Rand) (err error) {
	if settings.SecondOrder {
		output, err = s.firstDerivatives(output, rng)
		if err != nil {
			return err
		}
	}
	captured, values, err := ops.Capture[T](output)
	if err != nil {
		return err
	}
	s.output, s.weights = values, []T{1}
	if !output.IsScalar() {
		s.weights = randomWeights[T](len(values), rng)
		output, err = weighed(output, s.weights)
		if err != nil {
			return err
		}
	}
	gradients, err := e.Gradients(output, s.wrt)
	if err != nil {
		return fmt.Errorf("the graph cannot be differentiated: %w", err)
	}
	s.gradients = make([][]T, len(s.wrt))
	for i, gradient := range gradients {
		gradients[i], s.gradients[i], err = ops.Capture[T](gradient)
		if err != nil {
			return err
		}
		if len(s.gradients[i]) != len(s.leaves[s.wrt[i]].point) {
			return fmt.Errorf("input %d has shape %v, but its gradient has %v", i, s.wrt[i].Shape(), gradient.Shape())
		}
	}
	s.forward, err = e.Compile(gorgonia.Nodes{captured}, s.leaves)
	if err != nil {
		return err
	}
	// A TapeMachine refuses a graph without inputs, which a constant gradient alone would be.
	s.backward, err = e.Compile(append(gradients, captured), s.leaves)
	return err
}

// firstDerivatives returns, end to end, the gradients of a weighted sum of y² + y over the output. Through the
// squares, the gradient that reaches each op depends on the inputs too, so even a linear op has something to show.
func (s *subject[T]) firstDerivatives(output *gorgonia.Node, rng *rand.Rand) (_ *gorgonia.Node, err error) {
	defer ir.Catch("the first derivative", &err)
	y := ir.Term{Node: output}
	cost := y.Square().Add(y).Mul(y.Table(randomWeights[float64](y.Size(), rng), y.Shape()...)).SumTo(nil)
	gradients := ir.Gradients(cost, cost.Number(1), ir.Terms(s.wrt...)...)
	for i, x := range ir.Terms(s.wrt...) {
		gradients[i] = gradients[i].OrZeros(x).Reshape(x.Size())
	}
	return ir.Concat(0, gradients...).Node, nil
}

func randomWeights[T sphere.Float](count int, rng *rand.Rand) []T {
	weights := make([]T, count)
	for i := range weights {
		weights[i] = T((0.5 + rng.Float64()) * float64(1-2*rng.IntN(2)))
	}
	return weights
}

// weighed sums x with weights, so that errors in its elements cannot cancel.
func weighed[T sphere.Float](x *gorgonia.Node, weights []T) (*gorgonia.Node, error) {
	return ops.Apply(ops.Definition[T]{
		Name: "weighted sum",
		Forward: func(dst []T, in [][]T) error {
			dst[0] = 0
			for i, w := range weights {
				dst[0] += w * in[0][i]
			}
			return nil
		},
		Gradients: []ops.GradientFunc[T]{func(dst []T, p ops.Pass[T]) {
			for i, w := range weights {
				dst[i] = w * p.Upstream[0]
			}
		}},
	}, x)
}

func (s *subject[T]) run(compiled func() error) error {
	for _, leaf := range s.leaves {
		copy(leaf.bound, leaf.point)
	}
	return compiled()
}

// evaluate returns a copy of the output.
func (s *subject[T]) evaluate() ([]T, error) {
	err := s.run(s.forward)
	return slices.Clone(s.output), err
}
