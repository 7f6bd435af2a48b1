package ir

import (
	"cmp"
	"fmt"
	"reflect"
	"sync/atomic"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
)

// An Op is the operation of one node.
type Op struct {
	Kind  Kind
	Shape []int
	Dtype tensor.Dtype
	Origin

	tape tapeState
}

// An Origin says where in a model an op comes from.
type Origin struct {
	// Name and Scope appear in errors and profiles. Scope is the place in a model, once Placed is true.
	Name, Scope string
	Placed      bool
	// Block, if not 0, numbers a part of a graph whose values are computed again for its gradients.
	Block int
	// Derived marks the ops of any gradient.
	Derived bool
}

// Place names the op and its scope, for a message.
func (o Origin) Place() string {
	if o.Scope == "" {
		return o.Name
	}
	return fmt.Sprintf("%s in %q", o.Name, o.Scope)
}

// A Kind says what an op computes. It is one of this package's structs, whose fields are the op's attributes.
type Kind interface {
	takesGradient(input int) bool
}

// A composite is a kind that can be written in other kinds. If it returns the zero Term, it is a primitive after all.
type composite interface {
	decompose(in []Term, shape []int) Term
}

// A deriver is a kind with a rule of its own for the gradient of an input. The others get a [Gradient] op.
type deriver interface {
	derive(input int, p *Pass) Term
}

// Most kinds embed one of these, to say which of their inputs have a gradient.
type (
	allInputs    struct{}
	firstInput   struct{}
	gradientFree struct{}
)

func (allInputs) takesGradient(int) bool        { return true }
func (firstInput) takesGradient(input int) bool { return input == 0 }
func (gradientFree) takesGradient(int) bool     { return false }

// A Pass is what a gradient is built from.
type Pass struct {
	Inputs []Term
	Output Term
	// Upstream is the gradient of the cost with respect to Output.
	Upstream Term
	// Shared is for nodes that the gradients of several inputs have in common. It starts empty.
	Shared []Term
}

// A Term is a node of a graph.
type Term struct{ *gorgonia.Node }

// Terms wraps nodes.
func Terms(nodes ...*gorgonia.Node) []Term {
	terms := make([]Term, len(nodes))
	for i, node := range nodes {
		terms[i] = Term{node}
	}
	return terms
}

// Nodes unwraps terms.
func Nodes(terms ...Term) gorgonia.Nodes {
	nodes := make(gorgonia.Nodes, len(terms))
	for i, term := range terms {
		nodes[i] = term.Node
	}
	return nodes
}

// Size returns the number of values.
func (x Term) Size() int { return size(x.Shape()) }

// Dim returns the length of an axis. Negative axes count from the end.
func (x Term) Dim(axis int) int { return x.Shape()[x.Axis(axis)] }

// Axis turns an axis that may count from the end into one that counts from the start.
func (x Term) Axis(axis int) int {
	rank := len(x.Shape())
	if axis < -rank || axis >= rank {
		Failf("needs an axis of %v, got %d", x.Shape(), axis)
	}
	return (axis + rank) % rank
}

func size(shape []int) int {
	total := 1
	for _, n := range shape {
		total *= n
	}
	return total
}

// OpOf returns a node's op, or nil if the node is an input of the graph or has a stock op.
func OpOf(node *gorgonia.Node) *Op {
	op, _ := node.Op().(*Op)
	return op
}

// KindOf returns a node's kind, and whether that is a K.
func KindOf[K Kind](node *gorgonia.Node) (kind K, ok bool) {
	if op := OpOf(node); op != nil {
		kind, ok = op.Kind.(K)
	}
	return kind, ok
}

// Is reports whether a node's kind is a K.
func Is[K Kind](node *gorgonia.Node) bool {
	_, ok := KindOf[K](node)
	return ok
}

// New adds a node to the graph of its inputs, in the precision of the first.
func New(kind Kind, shape []int, inputs ...Term) Term {
	return inputs[0].sibling(kind, shape, inputs...)
}

// sibling adds a node in x's graph and precision.
func (x Term) sibling(kind Kind, shape []int, inputs ...Term) Term {
	return NewIn(x.Graph(), Op{Kind: kind, Shape: shape, Dtype: x.Dtype()}, inputs...)
}

var instances atomic.Uint64

// NewIn adds a node with a copy of op.
func NewIn(g *gorgonia.ExprGraph, op Op, inputs ...Term) Term {
	// A stock constant has no graph until it is used.
	for _, input := range inputs {
		g = cmp.Or(g, input.Graph())
	}
	if g == nil {
		Failf("needs an input that belongs to a graph")
	}
	if _, err := value.Size(op.Shape); err != nil {
		Failf("needs a result within the limits: %w", err)
	}
	op.Shape, op.tape = append([]int{}, op.Shape...), tapeState{}
	op.Name = cmp.Or(op.Name, reflect.TypeOf(op.Kind).Name())
	children := Nodes(inputs...)
	for i, child := range children {
		if child.Graph() == nil {
			children[i] = g.AddNode(child)
		}
		op.tape.inputs = append(op.tape.inputs, children[i])
	}
	giveWay(g)
	op.tape.instance = instances.Add(1)
	op.tape.node = peek.Add(g, func() *gorgonia.Node {
		return gorgonia.NewUniqueNode(gorgonia.WithType(op.resultType()), gorgonia.WithOp(&op),
			gorgonia.WithChildren(children), gorgonia.In(g), gorgonia.WithShape(op.Shape...), peek.WithFreeHash(g))
	})
	return Term{op.tape.node}
}

// Mark returns a function that visits the ops which have been added to g since.
func Mark(g *gorgonia.ExprGraph) (eachNew func(visit func(*Op))) {
	known := len(g.AllNodes())
	return func(visit func(*Op)) {
		nodes := g.AllNodes()
		for _, node := range nodes[min(known, len(nodes)):] {
			if op := OpOf(node); op != nil {
				visit(op)
			}
		}
	}
}
