package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

// The names of the values of a model that has only one of each.
const inputName, outputName, targetName = "input", "output", "target"

// Named is several nodes by name: the inputs or outputs of a [Network], or the targets of a [NamedLoss].
type Named map[string]*Node

// Get returns a node. If there is none of that name it ends the build, where an index would give nil.
func (n Named) Get(name string) *Node {
	if n[name] == nil {
		(*Scope)(nil).Failf("there is no %q among %q", name, slices.Sorted(maps.Keys(n)))
	}
	return n[name]
}

// only returns the one node, whatever its name.
func (n Named) only(what, remedy string) *Node {
	if len(n) != 1 {
		(*Scope)(nil).Failf("need one %s, got %q: %s", what, slices.Sorted(maps.Keys(n)), remedy)
	}
	return slices.Collect(maps.Values(n))[0]
}

// in returns the same nodes as values of another scope.
func (n Named) in(s *Scope) Named {
	moved := Named{}
	for name, node := range n {
		moved[name] = node
		if node != nil {
			moved[name] = &Node{s, node.raw}
		}
	}
	return moved
}

// Shapes is the shapes of named inputs or targets, with the batch axis.
type Shapes map[string][]int

// declare adds the step's inputs, in the order of their names.
func (shapes Shapes) declare(s *Scope, label func(name string) string) Named {
	nodes := Named{}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		nodes[name] = s.Input(label(name), shapes[name]...)
	}
	return nodes
}

// Arrays is several batches by name. They hold the same samples, so their first axes have one length.
// An array with a single sample, such as a map of the terrain, may stand among longer ones and is repeated for each.
type Arrays[T sphere.Float] map[string]Array[T]

// Len returns the number of samples. It is an error if there is no array, or if one is not valid or has another number.
func (a Arrays[T]) Len() (int, error) {
	if len(a) == 0 {
		return 0, errors.New("there are no arrays")
	}
	count, from := 1, ""
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if err := a[name].validateBatch(); err != nil {
			return 0, fmt.Errorf("%q: %w", name, err)
		}
		switch own := a[name].Len(); {
		case count == 1:
			count, from = own, name
		case own != 1 && own != count:
			return 0, fmt.Errorf("%q has %d samples, but %q has %d", from, count, name, own)
		}
	}
	return count, nil
}

// Shapes returns the arrays' shapes.
func (a Arrays[T]) Shapes() Shapes {
	shapes := Shapes{}
	for name, array := range a {
		shapes[name] = slices.Clone(array.Shape)
	}
	return shapes
}

// Sorted returns the arrays in the order of their names, as the step of a [Model] takes them.
func (a Arrays[T]) Sorted() []Array[T] {
	var sorted []Array[T]
	for _, name := range slices.Sorted(maps.Keys(a)) {
		sorted = append(sorted, a[name])
	}
	return sorted
}
