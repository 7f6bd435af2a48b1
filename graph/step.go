package graph

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A Mode says what a step is for.
type Mode int

const (
	// Evaluation computes the output alone.
	Evaluation Mode = iota
	// Training needs a scalar output, and also computes its gradient for every trainable parameter.
	Training
)

// A Step is a compiled graph. It is not safe for concurrent use.
type Step[T sphere.Float] struct {
	machine   *machine.Machine
	paths     map[*gorgonia.Node]string
	inputs    []namedInput[T]
	seeds     []seedInput[T]
	draw      uint64
	share     *Share
	output    Array[T]
	gradients []Gradient[T]
}

// A Gradient holds the loss's derivative for each element of a parameter.
type Gradient[T sphere.Float] struct {
	Parameter *Parameter[T]
	Data      []T
}

// Compile builds the graph that define describes. Wrong shapes are reported here.
func Compile[T sphere.Float](parameters *Parameters[T], mode Mode, define func(*Scope) *Node) (*Step[T], error) {
	if parameters == nil || define == nil {
		return nil, errors.New("graph: Compile needs parameters and a function")
	}
	step, err := machine.Rebuilding(func() (*Step[T], error) { return compile(newBuild(parameters, mode), define) })
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	return step, nil
}

func compile[T sphere.Float](b *build[T], define func(*Scope) *Node) (*Step[T], error) {
	output, err := b.run(define)
	if err != nil {
		return nil, err
	}
	results := gorgonia.Nodes{output}
	if b.training() {
		gradients, err := differentiate(b, output)
		if err != nil {
			return nil, err
		}
		results = append(results, gradients...)
	}

	step := &Step[T]{inputs: b.inputs, seeds: b.drawn, paths: b.notes.paths, share: &b.notes.share}
	for i, result := range results {
		var captured []T
		if results[i], captured, err = ops.Capture[T](result); err != nil {
			return nil, err
		}
		if i == 0 {
			step.output = Array[T]{output.Shape().Clone(), captured}
		} else {
			step.gradients = append(step.gradients, Gradient[T]{b.trained[i-1], captured})
		}
	}
	step.machine, err = machine.Compile(results...)
	return step, err
}

func differentiate[T sphere.Float](b *build[T], loss *gorgonia.Node) (gorgonia.Nodes, error) {
	if !loss.IsScalar() {
		return nil, fmt.Errorf("a loss must be a scalar, got shape %v", loss.Shape())
	}
	if len(b.trained) == 0 {
		return nil, errors.New("the model has no parameter to train")
	}
	var wrt gorgonia.Nodes
	for _, parameter := range b.trained {
		wrt = append(wrt, b.nodes[parameter.Name])
	}
	gradients, err := machine.Grad(loss, wrt...)
	var failure gorgonia.SymDiffError
	if errors.As(err, &failure) && len(failure.Nodes()) > 0 && slices.Contains(wrt, failure.Nodes()[0]) {
		return nil, fmt.Errorf("no gradient reaches parameter %q: use it in the loss, or make it a State", failure.Nodes()[0].Name())
	}
	return gradients, err
}

var errNoStep = errors.New("graph: a Step must come from Compile")

// Run computes the step from one array for each [Scope.Input], in the order
// they were declared. The result and the gradients are overwritten by the next run.
func (s *Step[T]) Run(inputs ...Array[T]) (Array[T], error) {
	if s == nil || s.machine == nil {
		return Array[T]{}, errNoStep
	}
	if len(inputs) != len(s.inputs) {
		return Array[T]{}, fmt.Errorf("graph: the step takes %d inputs, got %d", len(s.inputs), len(inputs))
	}
	for i, input := range s.inputs {
		if err := inputs[i].Validate(); err != nil {
			return Array[T]{}, fmt.Errorf("graph: input %q: %w", input.name, err)
		}
		if !slices.Equal(inputs[i].Shape, input.Shape) {
			return Array[T]{}, fmt.Errorf("graph: input %q has shape %v, got %v", input.name, tensor.Shape(input.Shape), tensor.Shape(inputs[i].Shape))
		}
		copy(input.Data, inputs[i].Data)
	}
	for _, seeds := range s.seeds {
		seeds.draw(s.draw, s.share.before(len(seeds.data)))
	}
	s.draw++
	if err := s.machine.Run(); err != nil {
		return Array[T]{}, fmt.Errorf("graph: %w", err)
	}
	return s.output, nil
}

// Gradients returns those of the last run, one for each trainable parameter of
// the graph. The caller may change their values. In evaluation there are none.
func (s *Step[T]) Gradients() []Gradient[T] {
	if s == nil {
		return nil
	}
	return s.gradients
}

// SetDraw sets the number from which the next run takes its randomness, such as
// dropout's. It starts at 0, and goes up by one with each run.
func (s *Step[T]) SetDraw(draw uint64) {
	if s != nil {
		s.draw = draw
	}
}

// FirstNonFinite names the first op of the last run whose result held a NaN or an infinity,
// with its scope. A backward op's name starts with ∂. If there was none, it is empty.
func (s *Step[T]) FirstNonFinite() string {
	var op, leaf *gorgonia.Node
	if s != nil && s.machine != nil {
		op, leaf = s.machine.FirstNonFinite()
	}
	if op == nil {
		return ""
	}
	text := fmt.Sprint(op.Op())
	if path := s.paths[op]; path != "" {
		text += " of " + path
	}
	if leaf != nil {
		text += fmt.Sprintf(", which was given such values in %q", leaf.Name())
	}
	return text
}
