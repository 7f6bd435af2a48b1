package graph

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A Parameter is a named array that outlives any one graph. Compiled steps read
// Data's own memory, so change its elements and never the slice.
type Parameter[T sphere.Float] struct {
	Name string
	Array[T]
	// Trainable is false for state that gets no gradient, such as running statistics.
	Trainable bool
}

// Parameters holds a model's parameters. Each is made when a graph first asks
// for it, with values that depend on the seed and its name alone.
type Parameters[T sphere.Float] struct {
	seed uint64
	lock sync.Mutex
	all  []*Parameter[T]
}

// NewParameters returns an empty set.
func NewParameters[T sphere.Float](seed uint64) *Parameters[T] { return &Parameters[T]{seed: seed} }

// All lists the parameters in the order they were made.
func (p *Parameters[T]) All() []*Parameter[T] {
	if p == nil {
		return nil
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.Clone(p.all)
}

// Get returns the named parameter, or nil.
func (p *Parameters[T]) Get(name string) *Parameter[T] {
	return find(p.All(), name)
}

// Count returns the number of trainable values.
func (p *Parameters[T]) Count() (count int) {
	for _, parameter := range p.All() {
		if parameter.Trainable {
			count += len(parameter.Data)
		}
	}
	return count
}

// Set copies values into the named parameter, which it makes if need be. It is
// an error if the parameter exists with another shape.
func (p *Parameters[T]) Set(name string, values Array[T]) error {
	if p == nil {
		return errors.New("graph: the parameters are nil")
	}
	if err := values.Validate(); err != nil {
		return fmt.Errorf("parameter %q: %w", name, err)
	}
	parameter, err := p.obtain(name, Constant(0), values.Shape)
	if err == nil {
		copy(parameter.Data, values.Data)
	}
	return err
}

func find[T sphere.Float](all []*Parameter[T], name string) *Parameter[T] {
	if i := slices.IndexFunc(all, func(parameter *Parameter[T]) bool { return parameter.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func (p *Parameters[T]) obtain(name string, init Init, shape []int) (*Parameter[T], error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if parameter := find(p.all, name); parameter != nil {
		if !slices.Equal(parameter.Shape, shape) {
			return nil, fmt.Errorf("parameter %q has shape %v, not %v", name, tensor.Shape(parameter.Shape), tensor.Shape(shape))
		}
		return parameter, nil
	}
	size, err := value.Size(shape)
	if init == nil {
		err = errors.New("its Init is nil")
	}
	if err != nil {
		return nil, fmt.Errorf("parameter %q: %w", name, err)
	}
	rng, data := rand.New(rand.NewPCG(p.seed, hashOf(name))), scratch.Aligned[T](size)
	for i := range data {
		if data[i] = T(init(rng, i)); math.IsNaN(float64(data[i])) {
			return nil, fmt.Errorf("parameter %q: its Init gave NaN: check the numbers that it was made from", name)
		}
	}
	parameter := &Parameter[T]{Name: name, Array: Array[T]{slices.Clone(shape), data}, Trainable: true}
	p.all = append(p.all, parameter)
	return parameter, nil
}

func (p *Parameters[T]) freeze(parameter *Parameter[T]) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if parameter.Trainable {
		parameter.Trainable = false
	}
}

func hashOf(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()
}
