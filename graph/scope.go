package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph/internal/stock"
	"github.com/sphaera/sphaera/internal/ir"
)

// A Scope is a place in a model that is being built. It names parameters after
// that place. It is valid only inside the function that it was passed to.
type Scope struct {
	builder
	*notes
	path   string
	shared bool
	style
	// nesting is set inside a model that has weights of its own, and is applied in another.
	nesting *nesting
}

// notes are shared by all scopes of a build.
type notes struct {
	graph   *gorgonia.ExprGraph
	stock   *stock.Translator
	exposed map[string]func() *Node
	// results are the nodes that ops returned, as against those inside them.
	results map[*gorgonia.Node]bool
	// differentiated are the costs of Node.Gradient.
	differentiated gorgonia.Nodes
	share          sharing
	// judged are the model's outputs, in a build that goes on to a loss.
	judged gorgonia.Nodes
	// blocks counts the calls of Recompute.
	blocks int
	// loneNorm is the scope of a batch norm in training to which the batch gives one value in each channel, or nil.
	loneNorm *Scope
}

// builder is the part of a build that depends on the precision.
type builder interface {
	parameter(s *Scope, r request) (_ *gorgonia.Node, frozen bool, _ error)
	input(name string, shape []int) (*gorgonia.Node, error)
	constant(name string, values []float64, shape []int) (*gorgonia.Node, error)
	scalar(v float64) *gorgonia.Node
	seeds(s *Scope, batch int) (*gorgonia.Node, error)
	training() bool
	weights() store
}

// buildFailure carries an error from deep in a model's function up to Compile.
type buildFailure struct{ error }

// In returns the scope of a part. Its parameters' names start with name and a dot.
func (s *Scope) In(name string) *Scope {
	part := *s
	part.path = s.qualify(name)
	return &part
}

// Shared returns a scope in which a name may be asked for again, and gives the
// same parameter. Elsewhere that is an error, so that weights are never tied by accident.
func (s *Scope) Shared() *Scope {
	shared := *s
	shared.shared = true
	return &shared
}

// Training reports whether the graph is built for a training step. Inside a [Model.Frozen] it is false.
func (s *Scope) Training() bool { return s.training() && s.nesting.owner() == nil }

// Param returns the trainable parameter with the given name.
func (s *Scope) Param(name string, init Init, shape ...int) *Node {
	node, _, err := s.parameter(s, request{name: s.qualify(name), init: init, shape: shape})
	return s.Must(node, err)
}

// State returns a parameter that gets no gradient.
func (s *Scope) State(name string, init Init, shape ...int) *Node {
	node, _ := s.state(name, init, shape...)
	return node
}

func (s *Scope) state(name string, init Init, shape ...int) (_ *Node, frozen bool) {
	node, frozen, err := s.parameter(s, request{name: s.qualify(name), init: init, shape: shape, state: true})
	return s.Must(node, err), frozen
}

// ParamShape returns the shape that a parameter has already, from an earlier build or from loaded weights, or else nil.
func (s *Scope) ParamShape(name string) (shape []int) {
	name = s.qualify(name)
	if s.nesting.owner() == nil {
		shape = s.weights().peek(name)
	}
	for n := s.nesting; n != nil && shape == nil; n = n.outer {
		shape = n.weights.peek(n.nameOf(name))
	}
	return shape
}

// Input declares the next argument of [Step.Run].
func (s *Scope) Input(name string, shape ...int) *Node {
	return s.Must(s.input(s.qualify(name), shape))
}

// Constant returns fixed values, which are no parameter and are not saved with the model.
func (s *Scope) Constant(values []float64, shape ...int) *Node {
	return s.Must(s.constant(s.qualify("constant"), values, shape))
}

// Scalar returns a plain number, which broadcasts to any shape: x.Greater(s.Scalar(0)).
func (s *Scope) Scalar(v float64) *Node { return s.Must(s.scalar(v), nil) }

// Expose offers a value of the model under a name, such as a layer's attention
// pattern. build runs only if [Scope.Exposed] or [Model.Probe] asks for it.
func (s *Scope) Expose(name string, build func() *Node) {
	if build == nil {
		s.Failf("Expose needs a function")
	}
	s.exposed[s.qualify(name)] = sync.OnceValue(build)
}

// Exposed returns the value that has been exposed under a full name.
func (s *Scope) Exposed(name string) *Node {
	if s.exposed[name] == nil {
		s.Failf("nothing is exposed as %q: the names are %q", name, s.ExposedNames())
	}
	return s.exposed[name]()
}

// ExposedNames returns the full names of all that the model has exposed so far, in sorted order.
func (s *Scope) ExposedNames() []string { return slices.Sorted(maps.Keys(s.exposed)) }

// Must takes the results of any Gorgonia op, and ends the build if it failed:
//
//	y := s.Must(ops.Laplacian(x.Raw()))
//
// A stock op is replaced by ops of this library that have the right value and gradient, or is refused. Pass each
// stock result through Must before it is used twice, since Gorgonia merges and rewrites nodes that it holds alone.
func (s *Scope) Must(node *gorgonia.Node, err error) *Node {
	if err == nil && (node == nil || s == nil) {
		err = errors.New("an op returned no node, or had none to act on")
	}
	if err != nil {
		s.Failf("%w", err)
	}
	own := s.translated(node)
	if own.Dtype() != node.Dtype() {
		// Further stock ops may need it as ints.
		return &Node{s, node}
	}
	return &Node{s, own}
}

// translated returns the node without stock ops, and notes that its new ops belong to this scope.
func (s *Scope) translated(node *gorgonia.Node) *gorgonia.Node {
	if node.Graph() != nil && node.Graph() != s.graph {
		s.Failf("a node belongs to another build: a Node must not be kept between calls")
	}
	own, err := s.stock.Translate(node, stockPlace{s})
	if err != nil {
		s.Failf("%w", err)
	}
	placed := func(n *gorgonia.Node) bool { return ir.OpOf(n) == nil || ir.OpOf(n).Placed }
	for _, n := range ir.Ancestors(placed, own) {
		op := ir.OpOf(n)
		op.Scope, op.Placed = s.path, true
	}
	s.results[own] = true
	return own
}

type stockPlace struct{ scope *Scope }

func (p stockPlace) Training() bool                 { return p.scope.Training() }
func (p stockPlace) Seeds(batch int) *gorgonia.Node { return p.scope.Seeds(batch).raw }

// Failf ends the build with an error that names the scope. It does not return.
func (s *Scope) Failf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if s != nil && s.path != "" {
		err = fmt.Errorf("%s: %w", s.path, err)
	}
	panic(buildFailure{err})
}

func (s *Scope) check(err error) {
	if err != nil {
		s.Failf("%w", err)
	}
}

func (s *Scope) qualify(name string) string {
	if s.path == "" || name == "" {
		return s.path + name
	}
	return s.path + "." + name
}
