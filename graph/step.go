package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A Mode says what a step is for.
type Mode int

const (
	// Evaluation computes the output alone.
	Evaluation Mode = iota
	// Training needs a scalar output, and also computes its gradient for every trainable parameter.
	Training
	// predicting is Evaluation for a step that is never rerun, and so keeps nothing between its runs.
	predicting Mode = -1
)

// A Step is a compiled graph. It is not safe for concurrent use.
type Step[T sphere.Float] struct {
	*program[T]
	define func(*Scope) Named
	draw   uint64
	// division is set for the loss of a Model, which can be built for other sizes of batch.
	division func() division
}

// A program is one build of a step's function.
type program[T sphere.Float] struct {
	build      *build[T]
	executable backend.Executable
	outputs    []output
	results    Arrays[T]
	gradients  []Gradient[T]
	// plainRoots are the gradients and the outputs, without any update.
	plainRoots gorgonia.Nodes
	bindUpdate descent.Binder
	// given has the arrays that the inputs were last bound to.
	given map[*gorgonia.Node][]T
	// divisors are the ops that the weighted means divide by, and weigher computes their inputs alone.
	divisors gorgonia.Nodes
	weigher  backend.Executable
	// rollout is nil unless some of the inputs are the state of one.
	rollout *Rollout[T]
	// complete is true if the last run ended without an error.
	complete bool
}

// A Gradient holds the loss's derivative for each element of a parameter.
type Gradient[T sphere.Float] struct {
	Parameter *Parameter[T]
	Data      []T
}

// Compile builds the graph that define describes. Wrong shapes are reported here.
// A training step calls define again whenever one of its parameters has been frozen or unfrozen.
func Compile[T sphere.Float](parameters *Parameters[T], mode Mode, define func(*Scope) *Node) (*Step[T], error) {
	if parameters == nil || define == nil {
		return nil, errors.New("graph: Compile needs parameters and a function")
	}
	return compileNamed(parameters, mode, func(s *Scope) Named { return Named{outputName: define(s)} }, nil)
}

func compileNamed[T sphere.Float](
	parameters *Parameters[T], mode Mode, define func(*Scope) Named, update descent.Update,
) (*Step[T], error) {
	b := newBuild(parameters, mode)
	b.update = update
	p, err := compile(b, define)
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	return &Step[T]{program: p, define: define}, nil
}

func compile[T sphere.Float](b *build[T], define func(*Scope) Named) (p *program[T], err error) {
	p = &program[T]{build: b, results: Arrays[T]{}, given: map[*gorgonia.Node][]T{}}
	p.outputs, err = b.run(define)
	if err != nil {
		return nil, err
	}
	var trained []*Parameter[T]
	if b.training() {
		trained, p.plainRoots, err = b.trainedGradients(p.outputs[0].node)
		if err != nil {
			return nil, err
		}
	}
	gradients := map[*Parameter[T]]*gorgonia.Node{}
	for i, parameter := range trained {
		gradients[parameter] = p.plainRoots[i]
	}
	for i, o := range p.outputs {
		if o.node.Dtype() != value.Dtype[T]() {
			return nil, fmt.Errorf("the output %q is %v, not %v", o.name, o.node.Dtype(), value.Dtype[T]())
		}
		p.outputs[i].result, p.plainRoots = len(p.plainRoots), append(p.plainRoots, o.node)
	}
	p.divisors = slices.DeleteFunc(ir.Ancestors(nil, p.outputs[0].node), func(node *gorgonia.Node) bool {
		return !ir.Is[ir.Divisor](node)
	})
	roots := p.plainRoots
	if b.update != nil {
		norm, err := p.withUpdate(gradients)
		if err != nil {
			return nil, err
		}
		loss := p.outputs[0]
		roots, trained = gorgonia.Nodes{norm, loss.node}, nil
		p.outputs = []output{{loss.name, loss.node, 1}, {"norm", norm, 0}}
	}
	p.executable, err = b.executable(b.parameters.backend(), b.options(), roots...)
	if err != nil {
		return nil, err
	}
	for _, parameter := range trained {
		p.gradients = append(p.gradients, Gradient[T]{Parameter: parameter})
	}
	for _, o := range p.outputs {
		p.results[o.name] = Array[T]{Shape: o.node.Shape()}
	}
	return p, nil
}

func settingOf(divisor *gorgonia.Node) *gorgonia.Node { return peek.Inputs(divisor)[1] }

var errNoStep = errors.New("graph: a Step must come from Compile")

func (s *Step[T]) compiled() bool { return s != nil && s.program != nil }

// Run computes the step from one array for each [Scope.Input], in the order they were declared. It reads them where
// they are, and does not change them. The result and the gradients are overwritten by the next run.
//
// If the step has several outputs, this is the first by name, and [Step.Outputs] has them all.
func (s *Step[T]) Run(inputs ...Array[T]) (Array[T], error) {
	if err := s.prepare(inputs); err != nil {
		return Array[T]{}, err
	}
	on := s.build.parameters.backend()
	// The update goes first, since it may ask for the weights, and that ends their stay on the back end.
	if s.bindUpdate != nil {
		if err := s.bindUpdate(on, s.executable); err != nil {
			return Array[T]{}, err
		}
	}
	err := s.bindState(on, s.executable)
	if err == nil {
		s.draw++
		err = s.executable.Run()
	}
	return s.finish(err)
}

// Rerun is Run after some of the inputs have changed, which it takes by name. It computes only what depends on
// those. So the parameters must be as they were in the last run, and so must the arrays of the other inputs.
func (s *Step[T]) Rerun(changed Arrays[T]) (Array[T], error) {
	switch {
	case !s.compiled():
		return Array[T]{}, errNoStep
	case !s.complete || s.build.training() || s.build.mode == predicting:
		return Array[T]{}, errors.New("graph: Rerun needs an evaluation step whose last run succeeded")
	}
	var leaves gorgonia.Nodes
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		i := slices.IndexFunc(s.build.inputs, func(input namedInput[T]) bool { return input.name == name })
		if i < 0 {
			return Array[T]{}, fmt.Errorf("graph: the step has no input %q", name)
		}
		s.complete = false
		if err := s.bind(s.executable, s.build.inputs[i], changed[name]); err != nil {
			return Array[T]{}, err
		}
		leaves = append(leaves, s.build.inputs[i].node)
	}
	if partly, ok := s.executable.(backend.Rerunner); ok {
		return s.finish(partly.Rerun(leaves...))
	}
	return s.finish(s.executable.Run())
}

func (s *Step[T]) finish(err error) (Array[T], error) {
	if err == nil {
		err = s.readResults()
	}
	s.complete = err == nil
	if err != nil {
		return Array[T]{}, fmt.Errorf("graph: %w", err)
	}
	return s.results[s.outputs[0].name], nil
}

// prepare draws the seeds of a run, and binds its inputs.
func (s *Step[T]) prepare(inputs []Array[T]) error {
	if !s.compiled() {
		return errNoStep
	}
	s.complete, s.build.share.pooled = false, s.build.share.pooled[:0]
	if err := s.refresh(); err != nil {
		return err
	}
	for _, p := range s.build.own {
		if unsafe.SliceData(p.Data) != p.memory {
			return fmt.Errorf("graph: the Data of parameter %q has been replaced: copy values into it", p.Name)
		}
	}
	if s.build.mode != predicting {
		for i, seeds := range s.build.drawn {
			seeds.drawForStep(s.build.parameters.seed, s.draw, s.build.share.seedsBefore(i, len(seeds.data)))
		}
	}
	return s.bindAll(s.executable, inputs)
}

// refresh builds a training step again if the frozen parameters are no longer the same.
func (s *Step[T]) refresh() error {
	b := s.build
	if !b.training() || !slices.ContainsFunc(b.own, func(p usedParameter[T]) bool { return p.frozen != p.Frozen() }) {
		return nil
	}
	fresh, err := compileNamed(b.parameters, b.mode, s.define, b.update)
	if err != nil {
		return err
	}
	s.program, fresh.build.share = fresh.program, b.share
	return nil
}

func (p *program[T]) bindAll(e backend.Executable, inputs []Array[T]) error {
	if len(inputs) != len(p.build.inputs) {
		return fmt.Errorf("graph: the step takes %d inputs, got %d", len(p.build.inputs), len(inputs))
	}
	for i, input := range p.build.inputs {
		if err := p.bind(e, input, inputs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *program[T]) bind(e backend.Executable, input namedInput[T], given Array[T]) error {
	if err := given.Validate(); err != nil {
		return fmt.Errorf("graph: input %q: %w", input.name, err)
	}
	if !slices.Equal(given.Shape, input.Shape) {
		return fmt.Errorf("graph: input %q has shape %v, got %v",
			input.name, tensor.Shape(input.Shape), tensor.Shape(given.Shape))
	}
	data := given.Data
	if p.rollout.carries(input.name) {
		return p.rollout.residence.Bind(p.build.parameters.backend(), e, input.node, value.BufferOf(data), backend.Work)
	}
	if p.writes(data) {
		data = input.Data
		copy(data, given.Data)
	}
	p.given[input.node] = data
	return backend.Bind(p.build.parameters.backend(), e, input.node, value.BufferOf(data))
}

// writes reports whether a run overwrites that memory, as when a result is fed back as the next input.
func (p *program[T]) writes(data []T) bool {
	for _, result := range p.results {
		if overlap(data, result.Data) {
			return true
		}
	}
	return slices.ContainsFunc(p.gradients, func(g Gradient[T]) bool { return overlap(data, g.Data) })
}

func overlap[T sphere.Float](a, b []T) bool {
	address := func(v *T) uintptr { return uintptr(unsafe.Pointer(v)) }
	return len(b) > 0 && address(&a[0]) <= address(&b[len(b)-1]) && address(&b[0]) <= address(&a[len(a)-1])
}

// unbind lets go of the caller's arrays, which an idle step would otherwise keep alive.
func (p *program[T]) unbind() {
	clear(p.given)
	for _, input := range p.build.inputs {
		p.executable.Bind(input.node, nil)
	}
}

// Outputs returns the results of the last run by name. The next run overwrites them.
func (s *Step[T]) Outputs() Arrays[T] {
	if !s.compiled() {
		return nil
	}
	return maps.Clone(s.results)
}

// Gradients returns those of the last run, one for each trainable parameter of
// the graph. The caller may change their values. In evaluation there are none.
func (s *Step[T]) Gradients() []Gradient[T] {
	if !s.compiled() {
		return nil
	}
	// The gradients lead to their parameters, so those must be on the host too.
	s.build.parameters.fetch()
	for i := range s.gradients {
		values, err := s.executable.Result(i).Read()
		if err != nil {
			return nil
		}
		s.gradients[i].Data = value.As[T](values)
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
