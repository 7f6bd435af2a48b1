package graph

import (
	"cmp"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// This file has all that passes between a step and its back end. A step leaves the weights with the back end,
// until someone asks for them. On the CPU the two have the same memory, and none of this costs anything.

// CompileDescent is for package train. It is [Model.CompileNamedLoss] for a step that also moves the parameters.
// Its outputs are "loss" and "norm", which is that of the gradients. It does not hand those out.
func (m *Model[T]) CompileDescent(loss NamedLoss, inputs, targets Shapes, update descent.Update) (*Step[T], error) {
	return m.compileLoss(Training, loss, inputs, targets, update)
}

func (p *Parameters[T]) backend() backend.Backend {
	return cmp.Or[backend.Backend](p.runsOn, cpu.Backend{})
}

func (b *build[T]) options() backend.Options {
	options := backend.Options{
		Scratch:  b.parameters.sharedScratch(),
		BFloat16: b.training() && b.parameters.trainsInBFloat16(),
	}
	for _, seeds := range b.drawn {
		options.Batched = append(options.Batched, seeds.node)
	}
	for _, input := range b.inputs {
		options.Batched = append(options.Batched, input.node)
		if !b.training() && b.mode != predicting {
			options.Changing = append(options.Changing, input.node)
		}
	}
	return options
}

// sharedScratch is made apart from the parameters, so that a machine's clean-up does not keep those alive.
func (p *Parameters[T]) sharedScratch() *backend.Scratch {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.scratch = cmp.Or(p.scratch, &backend.Scratch{})
	return p.scratch
}

// executable compiles roots of the build, and binds what never changes.
func (b *build[T]) executable(
	on backend.Backend, o backend.Options, roots ...*gorgonia.Node,
) (backend.Executable, error) {
	e, err := backend.Compile(on, o, roots...)
	if err != nil {
		return nil, err
	}
	for node, constant := range b.constants {
		if err := backend.Bind(on, e, node, value.BufferOf(constant)); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// withUpdate adds the build's update to its graph, and returns the root that carries it.
func (p *program[T]) withUpdate(gradients map[*Parameter[T]]*gorgonia.Node) (norm *gorgonia.Node, err error) {
	defer ir.Recover(&err)
	var all []descent.Weights
	for _, own := range p.build.own {
		w := descent.Weights{
			Name:     own.Name,
			Leaf:     ir.Term{Node: own.node},
			Gradient: ir.Term{Node: gradients[own.Parameter]},
		}
		if !own.frozen {
			w.Start = own.start
		}
		all = append(all, w)
	}
	eachNew := ir.Mark(p.build.graph)
	root, bind := p.build.update(all)
	eachNew(func(op *ir.Op) { op.Name = "the update" })
	p.bindUpdate = bind
	return root.Node, nil
}

// bindState binds all but the inputs.
func (p *program[T]) bindState(on backend.Backend, e backend.Executable) (err error) {
	b := p.build
	bind := func(owner *Parameters[T], node *gorgonia.Node, data []T, stay backend.Stay) {
		if err == nil {
			err = owner.residence.Bind(on, e, node, value.BufferOf(data), stay)
		}
	}
	// In a loop of the user's own, the host changes the weights after each training step.
	unchanged := backend.Rest
	if b.training() && b.update == nil {
		unchanged = backend.Visit
	}
	for _, own := range b.own {
		if b.training() && !own.frozen && (own.state || b.update != nil) {
			bind(b.parameters, own.node, own.Data, backend.Work)
		} else {
			bind(b.parameters, own.node, own.Data, unchanged)
		}
	}
	for parameter, lent := range b.borrowed {
		// The lender may be on another back end.
		if lent.owner.backend() == on {
			bind(lent.owner, lent.node, parameter.Data, backend.Rest)
		} else {
			lent.owner.fetch()
			bind(lent.owner, lent.node, parameter.Data, backend.Visit)
		}
	}
	for _, seeds := range b.drawn {
		bind(b.parameters, seeds.node, seeds.data, backend.Visit)
	}
	for i, divisor := range p.divisors {
		bind(b.parameters, settingOf(divisor), []T{T(b.share.divisor(i))}, backend.Visit)
	}
	return err
}

// readResults points the results at the values of the last run.
func (p *program[T]) readResults() error {
	for _, o := range p.outputs {
		values, err := p.executable.Result(o.result).Read()
		if err != nil {
			return err
		}
		p.results[o.name] = Array[T]{p.results[o.name].Shape, value.As[T](values)}
	}
	return nil
}

// onCPU returns a machine for the step with the same bindings, for looking inside a run.
// Other back ends cannot be looked into.
func (p *program[T]) onCPU() (*cpu.Machine, error) {
	if m, ok := p.executable.(*cpu.Machine); ok {
		return m, p.bindState(p.build.parameters.backend(), m)
	}
	// A leaf starts with the memory of its value, which for all but the inputs and the divisors is the right one.
	p.build.parameters.fetch()
	m, err := cpu.Backend{}.Machine(p.plainRoots...)
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	for node, data := range p.given {
		m.Bind(node, cpu.Buffer{Buffer: value.BufferOf(data)})
	}
	for i, divisor := range p.divisors {
		m.Bind(settingOf(divisor), cpu.Buffer{Buffer: value.BufferOf([]T{T(p.build.share.divisor(i))})})
	}
	return m, nil
}

// fetch brings the weights to the host. If that fails, the next run of any step says so.
func (p *Parameters[T]) fetch() { _ = p.residence.Fetch() }
