package graph

import (
	"cmp"
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// This file has all that passes between a step and its back end. The weights are on the host, and each run hands them
// over, which on the CPU costs nothing. But a step that updates them leaves them with the back end, until someone asks.

// CompileDescent is for package train. It is [Model.CompileNamedLoss] for a step that also moves the parameters.
// Its outputs are "loss" and "norm", which is that of the gradients. It does not hand those out.
func (m *Model[T]) CompileDescent(loss NamedLoss, inputs, targets Shapes, update descent.Update) (*Step[T], error) {
	return m.compileLoss(Training, loss, inputs, targets, update)
}

func (p *Parameters[T]) backend() backend.Backend {
	return cmp.Or[backend.Backend](p.runsOn, cpu.Backend{})
}

func (b *build[T]) options() backend.Options {
	options := backend.Options{Scratch: b.parameters.sharedScratch(), BFloat16: b.training() && b.parameters.trainsInBFloat16()}
	for _, input := range b.inputs {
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
func (b *build[T]) executable(on backend.Backend, o backend.Options, roots ...*gorgonia.Node) (backend.Executable, error) {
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
		w := descent.Weights{Name: own.Name, Leaf: ir.Term{Node: own.node}, Gradient: ir.Term{Node: gradients[own.Parameter]}}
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

// bindState binds all but the inputs. It returns a function that fetches the running statistics, for after the run.
func (p *program[T]) bindState(on backend.Backend, e backend.Executable) (fetch func() error, err error) {
	b := p.build
	bind := func(owner *Parameters[T], node *gorgonia.Node, data []T, stays bool) (uploaded backend.Buffer) {
		find := owner.residence.Find
		if stays {
			find = func(host value.Buffer) (backend.Buffer, error) { return owner.residence.Keep(on, host) }
		}
		buffer, failure := find(value.BufferOf(data))
		if buffer == nil && failure == nil {
			buffer, failure = on.Upload(value.BufferOf(data))
			uploaded = buffer
		}
		if err = errors.Join(err, failure); err == nil {
			e.Bind(node, buffer)
		}
		return uploaded
	}
	moving := map[*Parameter[T]]backend.Buffer{}
	for _, own := range b.own {
		if uploaded := bind(b.parameters, own.node, own.Data, b.update != nil); uploaded != nil && own.state && b.training() {
			moving[own.Parameter] = uploaded
		}
	}
	for parameter, lent := range b.borrowed {
		bind(lent.owner, lent.node, parameter.Data, false)
	}
	for _, seeds := range b.drawn {
		bind(b.parameters, seeds.node, seeds.data, false)
	}
	for i, divisor := range p.divisors {
		bind(b.parameters, settingOf(divisor), []T{T(b.share.divisor(i))}, false)
	}
	return func() (err error) {
		for parameter, buffer := range moving {
			err = errors.Join(err, backend.ReadInto(value.BufferOf(parameter.Data), buffer))
		}
		return err
	}, err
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

// onCPU returns a machine for the step with the same bindings, for looking inside a run. Other back ends cannot be looked into.
func (p *program[T]) onCPU() (*cpu.Machine, error) {
	if m, ok := p.executable.(*cpu.Machine); ok {
		_, err := p.bindState(m.Backend, m)
		return m, err
	}
	p.build.parameters.fetch()
	m, err := cpu.Backend{}.Machine(p.plainRoots...)
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	for node, data := range p.given {
		m.Bind(node, cpu.Buffer{Buffer: value.BufferOf(data)})
	}
	_, err = p.bindState(m.Backend, m)
	return m, err
}

// fetch brings the weights to the host. If that fails, the next run of any step says so.
func (p *Parameters[T]) fetch() { _ = p.residence.Fetch() }
