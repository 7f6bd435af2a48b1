package machine

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/value"
)

// FirstNonFinite returns the earliest op of the last run whose result holds a NaN or an
// infinity, or nil. If one of that op's inputs is a leaf that already did, it returns that too.
func (m *Machine) FirstNonFinite() (op, leaf *gorgonia.Node) {
	// A node is made after its inputs, and the backward pass after the forward one.
	nodes := slices.SortedFunc(slices.Values(m.graph.AllNodes()), func(a, b *gorgonia.Node) int { return int(a.ID() - b.ID()) })
	i := slices.IndexFunc(nodes, func(n *gorgonia.Node) bool { return n.Op() != nil && holdsNonFinite(n) })
	if i < 0 {
		return nil, nil
	}
	for inputs := nodes[i].Graph().From(nodes[i].ID()); inputs.Next(); {
		if input := inputs.Node().(*gorgonia.Node); input.Op() == nil && holdsNonFinite(input) {
			leaf = input
		}
	}
	return nodes[i], leaf
}

func holdsNonFinite(n *gorgonia.Node) bool { return nonFinite[float32](n) || nonFinite[float64](n) }

func nonFinite[T kernel.Float](n *gorgonia.Node) bool {
	values, _ := value.Floats[T](n.Value()) // none, if they have another type
	return slices.ContainsFunc(values, func(v T) bool { return math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) })
}
