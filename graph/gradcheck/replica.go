package gradcheck

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A replica is a copy of the graph under test, with values of its own. A second
// Grad on one graph gives wrong values, so the caller's graph is left alone.
type replica[T sphere.Float] struct {
	graph  *gorgonia.ExprGraph
	copies map[*gorgonia.Node]*gorgonia.Node
	leaves map[*gorgonia.Node]leaf[T]

	forward, backward *machine.Machine
	output, weights   []T
	gradients         [][]T
}

// A leaf's bound memory is refilled from point before each run, because ops may overwrite it.
type leaf[T sphere.Float] struct{ point, bound []T }

func newReplica[T sphere.Float](output *gorgonia.Node, wrt gorgonia.Nodes, rng *rand.Rand) (*replica[T], error) {
	r := &replica[T]{graph: gorgonia.NewGraph(), copies: map[*gorgonia.Node]*gorgonia.Node{}, leaves: map[*gorgonia.Node]leaf[T]{}}
	result, err := r.copyOf(output)
	if err != nil {
		return nil, err
	}
	var inputs gorgonia.Nodes
	for _, node := range wrt {
		if _, ok := r.leaves[node]; !ok {
			return nil, fmt.Errorf("%q is not a %v input that the output depends on", node.Name(), output.Dtype())
		}
		inputs = append(inputs, r.copies[node])
	}
	captured, values, err := ops.Capture[T](result)
	if err != nil {
		return nil, err
	}
	r.output, r.weights = values, []T{1}
	if !result.IsScalar() {
		if result, err = r.weigh(result, rng); err != nil {
			return nil, err
		}
	}
	gradients, err := machine.Grad(result, inputs...)
	if err != nil {
		return nil, fmt.Errorf("the graph cannot be differentiated: %w", err)
	}
	r.gradients = make([][]T, len(wrt))
	for i, gradient := range gradients {
		if gradients[i], r.gradients[i], err = ops.Capture[T](gradient); err != nil {
			return nil, err
		}
		if want := len(r.leaves[wrt[i]].point); len(r.gradients[i]) != want {
			return nil, fmt.Errorf("%q has shape %v, but its gradient has %v", wrt[i].Name(), wrt[i].Shape(), gradient.Shape())
		}
	}
	if r.forward, err = machine.Compile(captured); err != nil {
		return nil, err
	}
	r.backward, err = machine.Compile(gradients...)
	return r, err
}

func (r *replica[T]) copyOf(node *gorgonia.Node) (duplicate *gorgonia.Node, err error) {
	if duplicate = r.copies[node]; duplicate != nil {
		return duplicate, nil
	}
	var children gorgonia.Nodes
	if node.Op() != nil && node.Op().Arity() != 0 {
		for each := node.Graph().From(node.ID()); each.Next(); {
			child, err := r.copyOf(each.Node().(*gorgonia.Node))
			if err != nil {
				return nil, err
			}
			children = append(children, child)
		}
		duplicate, err = gorgonia.ApplyOp(node.Op(), children...)
	} else {
		duplicate, err = r.copyLeaf(node)
	}
	r.copies[node] = duplicate
	return duplicate, err
}

func (r *replica[T]) copyLeaf(node *gorgonia.Node) (*gorgonia.Node, error) {
	if node.Value() == nil {
		return nil, fmt.Errorf("input %q has no value", node.Name())
	}
	name := fmt.Sprintf("%s (%d)", node.Name(), len(r.copies))
	if node.Dtype() != value.Dtype[T]() {
		own, err := gorgonia.CloneValue(node.Value())
		if err != nil {
			return nil, err
		}
		return gorgonia.NodeFromAny(r.graph, own, gorgonia.WithName(name)), nil
	}
	point, err := value.Floats[T](node.Value())
	if err != nil {
		return nil, fmt.Errorf("input %q: %w", node.Name(), err)
	}
	r.leaves[node] = leaf[T]{slices.Clone(point), slices.Clone(point)}
	return value.Input(r.graph, name, r.leaves[node].bound, node.Shape()), nil
}

// weigh sums x with random weights, so that errors in its elements cannot cancel.
func (r *replica[T]) weigh(x *gorgonia.Node, rng *rand.Rand) (*gorgonia.Node, error) {
	r.weights = make([]T, len(r.output))
	for i := range r.weights {
		r.weights[i] = T((0.5 + rng.Float64()) * float64(1-2*rng.IntN(2)))
	}
	return ops.Apply(ops.Definition[T]{
		Name: "weighted sum",
		Forward: func(dst []T, in [][]T) error {
			dst[0] = 0
			for i, w := range r.weights {
				dst[0] += w * in[0][i]
			}
			return nil
		},
		Gradients: []ops.GradientFunc[T]{func(dst []T, p ops.Pass[T]) {
			for i, w := range r.weights {
				dst[i] = w * p.Upstream[0]
			}
		}},
	}, x)
}

func (r *replica[T]) run(m *machine.Machine) error {
	for _, leaf := range r.leaves {
		copy(leaf.bound, leaf.point)
	}
	return m.Run()
}

// evaluate returns a copy of the output.
func (r *replica[T]) evaluate() ([]T, error) {
	err := r.run(r.forward)
	return slices.Clone(r.output), err
}
