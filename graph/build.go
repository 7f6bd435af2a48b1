package graph

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A build collects what a model's function asks of its scope.
type build[T sphere.Float] struct {
	graph      *gorgonia.ExprGraph
	parameters *Parameters[T]
	mode       Mode

	nodes   map[string]*gorgonia.Node // of parameters
	trained []*Parameter[T]
	inputs  []namedInput[T]
	drawn   []seedInput[T]
	notes   notes
	leaves  int
}

type namedInput[T sphere.Float] struct {
	name string
	Array[T]
}

func newBuild[T sphere.Float](parameters *Parameters[T], mode Mode) *build[T] {
	return &build[T]{
		graph: gorgonia.NewGraph(), parameters: parameters, mode: mode, nodes: map[string]*gorgonia.Node{},
		notes: notes{exposed: map[string]func() *Node{}, paths: map[*gorgonia.Node]string{}},
	}
}

// run calls define, and turns its failure into an error. Stock ops fail by panicking too.
func (b *build[T]) run(define func(*Scope) *Node) (output *gorgonia.Node, err error) {
	defer machine.Recover(&err)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case buildFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	if output = define(&Scope{builder: b, notes: &b.notes}).Raw(); output == nil {
		return nil, errors.New("the model returned nil")
	}
	if output.Graph() != b.graph {
		return nil, errors.New("the model returned a node of another build: a Node must not be kept between calls")
	}
	return output, nil
}

func (b *build[T]) training() bool { return b.mode == Training }

func (b *build[T]) parameter(name string, init Init, shape []int, trainable, shared bool) (*gorgonia.Node, error) {
	node := b.nodes[name]
	if node != nil && !shared {
		return nil, fmt.Errorf("parameter %q is asked for twice: give each layer its own name, or tie them with Scope.Shared", name)
	}
	if name == "" {
		return nil, errors.New("a parameter needs a name")
	}
	parameter, err := b.parameters.obtain(name, init, shape)
	if err != nil || node != nil {
		return node, err
	}
	if !trainable {
		b.parameters.freeze(parameter)
	} else if parameter.Trainable {
		b.trained = append(b.trained, parameter)
	}
	b.nodes[name] = value.Input(b.graph, name, parameter.Data, shape)
	return b.nodes[name], nil
}

// leaf adds a node that is bound to new memory.
func (b *build[T]) leaf(name string, shape []int) (*gorgonia.Node, []T, error) {
	size, err := value.Size(shape)
	if err != nil {
		return nil, nil, fmt.Errorf("input %q: %w", name, err)
	}
	data := scratch.Aligned[T](size)
	b.leaves++ // The number keeps Gorgonia from merging it with a namesake.
	return value.Input(b.graph, fmt.Sprintf("%s (input %d)", name, b.leaves), data, shape), data, nil
}

func (b *build[T]) input(name string, shape []int) (*gorgonia.Node, error) {
	node, data, err := b.leaf(name, shape)
	b.inputs = append(b.inputs, namedInput[T]{name, Array[T]{append([]int{}, shape...), data}})
	return node, err
}

func (b *build[T]) constant(name string, values []float64, shape []int) (*gorgonia.Node, error) {
	if err := NewArray(values, shape...).Validate(); err != nil {
		return nil, fmt.Errorf("a constant: %w", err)
	}
	node, data, err := b.leaf(name, shape)
	for i := range data {
		data[i] = T(values[i])
	}
	return node, err
}

func (b *build[T]) seeds(name string, batch int) (*gorgonia.Node, error) {
	node, data, err := b.leaf(name, []int{batch})
	// The count tells apart the uses of one scope.
	input := seedInput[T]{data, b.parameters.seed ^ hashOf(fmt.Sprint(name, len(b.drawn)))}
	input.draw(0, 0)
	b.drawn = append(b.drawn, input)
	return node, err
}

type seedInput[T sphere.Float] struct {
	data   []T
	stream uint64
}

func (s seedInput[T]) draw(number uint64, skipped int) {
	const exactInFloat32 = 1 << 24
	source := rand.NewPCG(s.stream, number)
	for range skipped {
		source.Uint64()
	}
	for i := range s.data {
		s.data[i] = T(source.Uint64() % exactInFloat32)
	}
}
