package ops

import (
	"fmt"
	"hash"
	"hash/fnv"
	"slices"
	"sync/atomic"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// adapter presents a Definition to Gorgonia, for one node.
type adapter[T sphere.Float] struct {
	Definition[T]
	// instance goes into the hash, because Gorgonia merges nodes whose hashes are equal.
	instance uint64
	children gorgonia.Nodes
	size     int
	result   []T
}

var instances atomic.Uint64

func newAdapter[T sphere.Float](d Definition[T], children gorgonia.Nodes) (*adapter[T], error) {
	size, err := value.Size(d.Shape)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Name, err)
	}
	return &adapter[T]{Definition: d, instance: instances.Add(1), children: slices.Clone(children), size: size}, nil
}

func addNode[T sphere.Float](d Definition[T], children gorgonia.Nodes) (*gorgonia.Node, error) {
	a, err := newAdapter(d, children)
	if err != nil {
		return nil, err
	}
	return gorgonia.ApplyOp(a, a.children...)
}

// buffer is allocated on first use, so that the nodes a machine leaves out cost nothing.
func (a *adapter[T]) buffer() []T {
	if a.result == nil {
		a.result = scratch.Aligned[T](a.size)
	}
	return a.result
}

func (a *adapter[T]) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	if err := a.run(values); err != nil {
		return nil, &machine.OpError{Op: a.Name, Err: err}
	}
	// A fresh header each time, since stock ops reshape and transpose theirs in place.
	return value.Wrap(a.result, a.Shape), nil
}

func (a *adapter[T]) run(values []gorgonia.Value) (err error) {
	// RunAll runs ops on a goroutine of its own, where a panic would end the process.
	defer machine.Recover(&err)
	inputs := make([][]T, len(values))
	for i, v := range values {
		if inputs[i], err = value.Floats[T](v); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
		if want := a.children[i].Shape(); len(inputs[i]) != product(want) {
			return fmt.Errorf("input %d was %v when the op was built, and is now %v", i, want, v.Shape())
		}
	}
	return a.Forward(a.buffer(), inputs)
}

// Type is built anew on each call, because Gorgonia recycles it.
func (a *adapter[T]) Type() hm.Type {
	var types []hm.Type
	for _, child := range a.children {
		types = append(types, child.Type())
	}
	if len(a.Shape) == 0 {
		return hm.NewFnType(append(types, value.Dtype[T]())...)
	}
	return hm.NewFnType(append(types, gorgonia.TensorType{Dims: len(a.Shape), Of: value.Dtype[T]()})...)
}

func (a *adapter[T]) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return append(tensor.Shape{}, a.Shape...), nil
}

func (a *adapter[T]) WriteHash(h hash.Hash) { _, _ = fmt.Fprintf(h, "%s#%d", a.Name, a.instance) }

func (a *adapter[T]) Hashcode() uint32 {
	h := fnv.New32a()
	a.WriteHash(h)
	return h.Sum32()
}

func (a *adapter[T]) Arity() int           { return len(a.children) }
func (a *adapter[T]) ReturnsPtr() bool     { return false }
func (a *adapter[T]) CallsExtern() bool    { return false }
func (a *adapter[T]) OverwritesInput() int { return -1 }
func (a *adapter[T]) String() string       { return a.Name }
