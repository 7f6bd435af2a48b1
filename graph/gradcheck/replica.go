package gradcheck

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A replica is a copy of a graph of the user's own.
// A second Grad on one graph gives wrong values, so the original is left alone.
type replica[T sphere.Float] struct {
	subject[T]
	graph  *gorgonia.ExprGraph
	copies map[*gorgonia.Node]*gorgonia.Node
	// fused is true for the library's own engine, which alone has second derivatives. It takes ints as floats.
	fused bool
}

// replicate copies the graph again if two of its hashes collide, a few times at most.
func replicate[T sphere.Float](
	output *gorgonia.Node, wrt gorgonia.Nodes, settings Settings, rng *rand.Rand,
) (*subject[T], error) {
	for attempt := 1; ; attempt++ {
		r := &replica[T]{
			graph:  gorgonia.NewGraph(),
			copies: map[*gorgonia.Node]*gorgonia.Node{},
			fused:  settings.SecondOrder,
		}
		r.leaves = map[*gorgonia.Node]leaf[T]{}
		if err := r.build(output, wrt, settings, rng); attempt == 4 || !errors.Is(err, errCollision) {
			return &r.subject, err
		}
	}
}

func (r *replica[T]) build(output *gorgonia.Node, wrt gorgonia.Nodes, settings Settings, rng *rand.Rand) error {
	result, err := r.copyOf(output)
	if err != nil {
		return err
	}
	for _, node := range wrt {
		if _, ok := r.leaves[r.copies[node]]; !ok || node.Dtype() != output.Dtype() {
			return fmt.Errorf("%q is not a %v input that the output depends on", node.Name(), output.Dtype())
		}
		r.wrt = append(r.wrt, r.copies[node])
	}
	if r.fused {
		return r.prepare(fusing[T]{}, result, settings, rng)
	}
	return r.prepare(tape[T]{}, result, settings, rng)
}

func (r *replica[T]) copyOf(node *gorgonia.Node) (duplicate *gorgonia.Node, err error) {
	duplicate = r.copies[node]
	if duplicate != nil {
		return duplicate, nil
	}
	inputs := make(gorgonia.Nodes, len(peek.Inputs(node)))
	for i, input := range peek.Inputs(node) {
		inputs[i], err = r.copyOf(input)
		if err != nil {
			return nil, err
		}
	}
	switch op := ir.OpOf(node); {
	case op != nil:
		duplicate = ir.NewIn(r.graph, *op, ir.Terms(inputs...)...).Node
	case len(inputs) > 0:
		duplicate, err = gorgonia.ApplyOp(node.Op(), inputs...)
	default:
		duplicate, err = r.copyLeaf(node)
	}
	r.copies[node] = duplicate
	return duplicate, err
}

func (r *replica[T]) copyLeaf(node *gorgonia.Node) (*gorgonia.Node, error) {
	name := fmt.Sprintf("%s (%d)", node.Name(), len(r.copies))
	if node.Value() != nil && node.Dtype() != value.Dtype[T]() && !r.fused {
		own, err := gorgonia.CloneValue(node.Value())
		if err != nil {
			return nil, err
		}
		return gorgonia.NodeFromAny(r.graph, own, gorgonia.WithName(name)), nil
	}
	values, err := leafOf[T](node)
	if err != nil {
		return nil, err
	}
	duplicate := value.Input(r.graph, name, values.bound, node.Shape())
	r.leaves[duplicate] = values
	return duplicate, nil
}
