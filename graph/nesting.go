package graph

import (
	"math/rand/v2"
	"strings"
)

// A store is the Parameters of a model, in either precision.
type store interface {
	// peek returns the shape of a parameter, or nil if there is none yet.
	peek(name string) []int
	// start returns an Init that copies a parameter, which it makes if need be, and whether that is frozen.
	start(name string, init Init, shape []int, state bool) (_ Init, frozen bool, _ error)
}

func (p *Parameters[T]) peek(name string) []int {
	if parameter := p.Get(name); parameter != nil {
		return append([]int{}, parameter.Shape...)
	}
	return nil
}

func (p *Parameters[T]) start(name string, init Init, shape []int, state bool) (Init, bool, error) {
	p.fetch()
	parameter, err := p.use(name, init, shape, state, false)
	if err != nil {
		return nil, false, err
	}
	return func(_ *rand.Rand, i int) float64 { return float64(parameter.Data[i]) }, parameter.Frozen(), nil
}

// A nesting is a model that is being applied inside another.
type nesting struct {
	weights store
	// root is the scope that it was applied in.
	root string
	// A frozen model is read where it is. Any other only supplies the first values of the outer one's parameters.
	frozen bool
	// outer is the nesting that this one lies in. A frozen model has none: its weights are its own.
	outer *nesting
}

// nameOf turns a full name in the outer model into the one that this model knows.
func (n *nesting) nameOf(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, n.root), ".")
}

// owner returns the frozen model that a scope's parameters belong to, or nil if they are those
// of the model being built.
func (n *nesting) owner() *nesting {
	for n != nil && !n.frozen {
		n = n.outer
	}
	return n
}
