package gradcheck

import (
	"errors"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// fusing is the engine of package graph.
type fusing[T sphere.Float] struct{}

func (fusing[T]) Gradients(cost *gorgonia.Node, wrt gorgonia.Nodes) (_ gorgonia.Nodes, err error) {
	defer ir.Catch("the gradient", &err)
	output, inputs := ir.Term{Node: cost}, ir.Terms(wrt...)
	gradients := ir.Gradients(output, output.Number(1), inputs...)
	for i, input := range inputs {
		gradients[i] = gradients[i].OrZeros(input)
	}
	return ir.Nodes(gradients...), nil
}

func (fusing[T]) Compile(roots gorgonia.Nodes, leaves map[*gorgonia.Node]leaf[T]) (func() error, error) {
	m, err := cpu.Backend{Spoil: true}.Machine(roots...)
	if err != nil {
		return nil, err
	}
	for node, leaf := range leaves {
		m.Bind(node, cpu.Buffer{Buffer: value.BufferOf(leaf.bound)})
	}
	return m.Run, nil
}

// tape is gorgonia.Grad and a TapeMachine, which run a graph of the user's own.
type tape[T sphere.Float] struct{}

// taping guards the global constants that Gorgonia writes to while it differentiates.
var taping sync.Mutex

// errCollision means that two nodes have one hash, which Gorgonia would miscompile.
// Copying the graph again gives the library's ops new hashes.
var errCollision = errors.New("two nodes of the graph have the same hash")

func (tape[T]) Gradients(cost *gorgonia.Node, wrt gorgonia.Nodes) (_ gorgonia.Nodes, err error) {
	taping.Lock()
	defer taping.Unlock()
	defer ir.Recover(&err)
	return gorgonia.Grad(cost, wrt...)
}

func (tape[T]) Compile(roots gorgonia.Nodes, _ map[*gorgonia.Node]leaf[T]) (func() error, error) {
	taping.Lock()
	defer taping.Unlock()
	needed := roots[0].Graph().ExactSubgraphRoots(roots...)
	seen := map[uint32]bool{}
	for _, node := range needed.AllNodes() {
		if seen[node.Hashcode()] {
			return nil, errCollision
		}
		seen[node.Hashcode()] = true
	}
	vm := gorgonia.NewTapeMachine(needed)
	return func() error {
		// Without this, a second run does nothing and says nothing.
		vm.Reset()
		return withoutRegisters(vm.RunAll())
	}, nil
}

// withoutRegisters takes an op's own error out of the machine's dump of its state, which has no Unwrap.
func withoutRegisters(err error) error {
	var opError *ir.OpError
	if outer, ok := err.(interface{ Err() error }); ok && errors.As(outer.Err(), &opError) {
		return opError
	}
	return err
}
