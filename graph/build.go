package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph/internal/stock"
	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A build collects what a model's function asks of its scope.
type build[T sphere.Float] struct {
	notes
	parameters *Parameters[T]
	mode       Mode

	// own has the parameters of the model itself, in the order they were asked for, and nodes finds them by name.
	own   []usedParameter[T]
	nodes map[string]*gorgonia.Node
	// borrowed has those of frozen models.
	borrowed map[*Parameter[T]]loan[T]
	inputs   []namedInput[T]
	drawn    []seedInput[T]
	leaves   int
	// constants has the values of each Scope.Constant, and ranges their range, which a sketch has too.
	constants map[*gorgonia.Node][]T
	ranges    map[*gorgonia.Node]valueRange
	// update, if set, is the rest of a training step.
	update descent.Update
}

type loan[T sphere.Float] struct {
	owner *Parameters[T]
	node  *gorgonia.Node
}

// A usedParameter remembers whether the parameter was frozen, since the graph has to be built again if that changes.
type usedParameter[T sphere.Float] struct {
	*Parameter[T]
	node *gorgonia.Node
	// start is the node as it is before any op has assigned to it.
	start ir.Term
	// memory is the start of the Data that the node is bound to.
	memory        *T
	layer         string
	state, frozen bool
}

type namedInput[T sphere.Float] struct {
	name string
	node *gorgonia.Node
	Array[T]
}

func newBuild[T sphere.Float](parameters *Parameters[T], mode Mode) *build[T] {
	g := gorgonia.NewGraph()
	return &build[T]{
		parameters: parameters, mode: mode, nodes: map[string]*gorgonia.Node{}, borrowed: map[*Parameter[T]]loan[T]{},
		constants: map[*gorgonia.Node][]T{}, ranges: map[*gorgonia.Node]valueRange{},
		notes: notes{
			graph: g, stock: stock.NewTranslator(g, value.Dtype[T]()),
			exposed: map[string]func() *Node{}, results: map[*gorgonia.Node]bool{},
		},
	}
}

// An output is a result of a model, by its name.
type output struct {
	name string
	node *gorgonia.Node
	// result is its place among those of the executable.
	result int
}

// run calls define, and turns its failure into an error. Stock ops fail by panicking too.
// The outputs are sorted by name.
func (b *build[T]) run(define func(*Scope) Named) (outputs []output, err error) {
	defer ir.Recover(&err)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case buildFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	root := &Scope{builder: b, notes: &b.notes}
	named := define(root)
	if len(named) == 0 {
		return nil, errors.New("the model returned no output")
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if named[name].Raw() == nil {
			return nil, fmt.Errorf("the model returned nil for %q", name)
		}
		outputs = append(outputs, output{name: name, node: root.translated(named[name].raw)})
	}
	return outputs, errors.Join(b.stock.Finish(), b.parameters.checkAssigned(false))
}

func (b *build[T]) training() bool { return b.mode == Training }
func (b *build[T]) weights() store { return b.parameters }

// A request is a scope's call for a parameter.
type request struct {
	name  string
	init  Init
	shape []int
	state bool
}

func (b *build[T]) parameter(s *Scope, r request) (_ *gorgonia.Node, frozen bool, err error) {
	if r.name == "" {
		return nil, false, errors.New("a parameter needs a name")
	}
	// The outermost model has the last word, since it may have trained its copy of an inner one.
	owner := s.nesting.owner()
	for n := s.nesting; n != owner; n = n.outer {
		r.init, frozen, err = n.weights.start(n.nameOf(r.name), r.init, r.shape, r.state)
		if err != nil {
			return nil, false, err
		}
	}
	if owner != nil {
		node, err := b.borrow(owner, r)
		return node, true, err
	}

	node := b.nodes[r.name]
	if node != nil && !s.shared {
		return nil, false, fmt.Errorf("parameter %q is asked for twice: give each layer its own name, "+
			"or tie them with Scope.Shared", r.name)
	}
	parameter, err := b.parameters.use(r.name, r.init, r.shape, r.state, frozen)
	if err != nil {
		return nil, false, err
	}
	used := usedParameter[T]{Parameter: parameter, node: node, layer: s.path, state: r.state}
	used.memory = unsafe.SliceData(parameter.Data)
	used.frozen = used.Frozen()
	if node == nil {
		used.node = b.bind(r.name, parameter.Data, r.shape)
		if b.update != nil {
			used.start = ir.Term{Node: used.node}.Alias()
		}
		b.nodes[r.name], b.own = used.node, append(b.own, used)
	}
	return used.node, used.frozen, nil
}

func (b *build[T]) borrow(owner *nesting, r request) (*gorgonia.Node, error) {
	weights, ok := owner.weights.(*Parameters[T])
	if !ok {
		return nil, fmt.Errorf("a Frozen model must be %v, like the one that it is used in: Apply converts a copy",
			value.Dtype[T]())
	}
	parameter, err := weights.use(owner.nameOf(r.name), r.init, r.shape, r.state, false)
	if err == nil && b.borrowed[parameter].node == nil {
		weights.fetch()
		b.borrowed[parameter] = loan[T]{weights, b.bind(b.leafName(r.name), parameter.Data, r.shape)}
	}
	return b.borrowed[parameter].node, err
}

func (b *build[T]) bind(name string, data []T, shape []int) *gorgonia.Node {
	node := value.Input(b.graph, name, data, shape)
	b.stock.Own(node)
	return node
}

// leafName keeps Gorgonia from merging a node with a namesake.
func (b *build[T]) leafName(name string) string {
	b.leaves++
	return fmt.Sprintf("%s (input %d)", name, b.leaves)
}

// leaf adds a node that is bound to new memory.
func (b *build[T]) leaf(name string, shape []int) (*gorgonia.Node, []T, error) {
	size, err := value.Size(shape)
	if err != nil {
		return nil, nil, fmt.Errorf("input %q: %w", name, err)
	}
	data := b.parameters.memory(size)
	return b.bind(b.leafName(name), data, shape), data, nil
}

func (b *build[T]) input(name string, shape []int) (*gorgonia.Node, error) {
	node, data, err := b.leaf(name, shape)
	b.inputs = append(b.inputs, namedInput[T]{name, node, Array[T]{append([]int{}, shape...), data}})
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
	b.constants[node], b.ranges[node] = data, rangeOf(values)
	return node, err
}

func (b *build[T]) scalar(v float64) *gorgonia.Node {
	return ir.TableIn(b.graph, value.Dtype[T](), []float64{v}).Node
}
