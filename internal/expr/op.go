// Package expr is what all the library's ops stand on: one Gorgonia op that can present any of them, the
// few primitives that tensor algebra is made of, and a differentiator whose results can be differentiated again.
//
// Its functions are for building graphs, and fail by [Failf], which [Catch] turns into an error. So a
// formula can be written as one expression.
package expr

import (
	"fmt"
	"slices"
	"sync/atomic"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/layout"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
)

// An Op is the operation of one node.
type Op struct {
	// Name and Scope appear in errors and profiles. Scope is the place in a model, once Placed is true.
	Name, Scope string
	Placed      bool
	Shape       []int
	Dtype       tensor.Dtype

	// The result comes from Compute, unless the op is Fusable or a View.
	Compute Compute
	// Fusable has the op as an instruction, without its operands.
	Fusable *fused.Instruction
	// View says that the result is the first input's memory, from Offset on.
	// Sole says that no other node reads that part, so that even a TapeMachine need not copy it.
	View, Sole bool
	Offset     int
	// Parts, if set, splits the result into runs that only Sole views read. ComputeParts then stands for Compute, so that each can lie anywhere.
	Parts        []Part
	ComputeParts func(dst, inputs []Buffer) error
	// Kept is memory that the op leaves for its gradients.
	Kept *Kept
	// Sides, if set, lets the first input and the result lie with their channels last.
	Sides *layout.Sides
	// LendAddend, if set, lets a sum be folded into an op whose first result has its channels last. Until it
	// is called again with an empty buffer, the op adds the given values, which lie as that result does.
	LendAddend func(Buffer)
	// Backward says that the op is a hand-written gradient. Its last two inputs are the result of the forward op and the upstream
	// gradient, and it reads what that op has Kept. IgnoresResult says that it does not read that result.
	Backward, IgnoresResult bool
	// GradientOf is the input whose gradient such an op gives, or gives first.
	GradientOf int
	// Block, if not 0, numbers a part of a graph whose values are computed again for its gradients. Derived marks the ops of any gradient.
	// Once says that the op must not be repeated, since it has an effect or may give another result.
	Block         int
	Derived, Once bool
	// UseBFloat16, if set, makes the matrix products of the op and of its gradients round their factors from now on.
	UseBFloat16 func()
	// Constant says that Compute always gives the same, which is Values.
	Constant bool
	Values   []float64
	// Foreign says that the op is a user's own, of which nothing is known but its shape.
	Foreign bool
	// Along has, for each axis of each input, the axis of the result that it becomes, or else Mixed or Untraced.
	// Where an input has no entry, its first axis is taken to stay if its length does. See [TraceSamples].
	Along [][]int

	// Differentiable lists the inputs that have a gradient. It may be shorter than the inputs.
	Differentiable []bool
	// Derive builds the gradient of one of those.
	Derive func(input int, p *Pass) Term

	// Divisor is set on the ops that [Divide] makes.
	Divisor *Divisor

	// segments is set if the op only moves its inputs' values along an axis.
	segments *arrangement
	tape     tapeState
}

// A Part is a run of an op's result.
type Part struct{ Offset, Count int }

// Kept is some values in the op's precision. Whoever runs the op or one of its gradients calls Lend first, to say where they lie.
type Kept struct {
	Size int
	Lend func(Buffer)
}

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

func (op *Op) differentiable(input int) bool {
	return input < len(op.Differentiable) && op.Differentiable[input]
}

// All is the Differentiable of an op whose first n inputs have gradients.
func All(n int) []bool { return slices.Repeat([]bool{true}, n) }

// New adds a node with a copy of op to the graph of its inputs. The dtype is the first input's unless op has one.
func New(op Op, inputs ...Term) Term {
	for _, input := range inputs {
		if input.Graph() != nil { // a stock constant has none until it is used
			if op.Dtype.Type == nil {
				op.Dtype = inputs[0].Dtype()
			}
			return NewIn(input.Graph(), op, inputs...)
		}
	}
	Failf("needs an input that belongs to a graph")
	return Term{}
}

var instances atomic.Uint64

// NewIn is [New] for an op that may have no input.
func NewIn(g *gorgonia.ExprGraph, op Op, inputs ...Term) Term {
	if _, err := value.Size(op.Shape); err != nil {
		Failf("needs a result within the limits: %w", err)
	}
	op.Shape, op.tape = append([]int{}, op.Shape...), tapeState{}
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

type failure struct{ error }

// Failf abandons the expression that is being built. The message follows the name of the op, as in "Add needs …".
func Failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// Must is for the functions of package ops, when a formula uses them.
func Must(node *gorgonia.Node, err error) Term {
	if err != nil {
		Failf("failed: %w", err)
	}
	return Term{node}
}

// Catch turns a failure into an error that starts with the op's name. It must be deferred.
func Catch(op string, err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("%s %w", op, cause.error)
	default:
		panic(cause)
	}
}
