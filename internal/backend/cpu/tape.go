package cpu

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu/native"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/value"
)

// In a graph of the user's own, Gorgonia's TapeMachine calls each op by itself, and each owns the memory of its result.

func init() { ir.NewRunner = newRunner }

func newRunner(x ir.Term) (ir.Runner, error) {
	op, inputs := ir.OpOf(x.Node), peek.Inputs(x.Node)
	if g, ok := op.Kind.(ir.Gradient); ok {
		runner, err := ir.OpOf(inputs[g.Inputs]).Runner()
		if forward, ok := runner.(*kernelRunner); ok || err != nil {
			return &gradientRunner{forward: forward, op: op, input: g.Input, upstream: inputs[g.Inputs+1]}, err
		}
	}
	// The op is copied to a graph of its own, so that decomposing it adds nothing to the user's.
	g, r := gorgonia.NewGraph(), &machineRunner{}
	newLeaf := value.ByDtype(op.Dtype, emptyLeaf[float32], emptyLeaf[float64])
	for i, input := range inputs {
		r.leaves = append(r.leaves, newLeaf(g, fmt.Sprint(i), input.Shape()))
	}
	root := ir.NewIn(g, *op, ir.Terms(r.leaves...)...)
	p, err := ir.Lower(ir.Nodes(root), Backend{}.Runs)
	if err != nil {
		return nil, err
	}
	// A kernel can leave its gradients what they need, where a machine would compute that again for each.
	if v := p.Results[0]; v.Node == root.Node {
		if k := native.For(v); k != nil {
			return newKernelRunner(k, op), nil
		}
	}
	r.machine, err = Backend{}.newMachine(p, backend.Options{})
	return r, err
}

func emptyLeaf[T kernel.Float](g *gorgonia.ExprGraph, name string, shape []int) *gorgonia.Node {
	return value.Input[T](g, name, nil, shape)
}

// A machineRunner runs an op that has no kernel.
type machineRunner struct {
	machine *Machine
	leaves  gorgonia.Nodes
}

func (r *machineRunner) Run(inputs []value.Buffer) (value.Buffer, error) {
	for i, leaf := range r.leaves {
		r.machine.Bind(leaf, Buffer{inputs[i]})
	}
	return r.machine.Values(0), r.machine.Run()
}

type kernelRunner struct {
	*native.Kernel
	result value.Buffer
	// joints has the joint gradients for each upstream gradient. runs tells whether they are those of the last run.
	joints map[*gorgonia.Node]*jointResult
	runs   int
}

type jointResult struct {
	gradients []value.Buffer
	run       int
}

func newKernelRunner(k *native.Kernel, op *ir.Op) *kernelRunner {
	if k.Saved != nil {
		k.Saved.Lend(value.NewBuffer(op.Dtype, k.Saved.Size))
	}
	if k.ExpectGradients != nil {
		k.ExpectGradients()
	}
	return &kernelRunner{
		Kernel: k,
		result: value.NewBuffer(op.Dtype, op.Size()),
		joints: map[*gorgonia.Node]*jointResult{},
	}
}

func (r *kernelRunner) Run(inputs []value.Buffer) (value.Buffer, error) {
	r.runs++
	return r.result, r.Forward(r.result, inputs)
}

// A gradientRunner runs one gradient of an op that has a kernel.
type gradientRunner struct {
	forward  *kernelRunner
	op       *ir.Op
	input    int
	upstream *gorgonia.Node
	result   value.Buffer
}

func (r *gradientRunner) Run(inputs []value.Buffer) (value.Buffer, error) {
	k := r.forward
	if k.Joint == nil {
		if r.result.Len() == 0 {
			r.result = value.NewBuffer(r.op.Dtype, r.op.Size())
		}
		return r.result, k.Gradients[r.input](r.result, inputs)
	}
	joint := k.joints[r.upstream]
	if joint == nil {
		joint = &jointResult{}
		for _, input := range inputs[:k.JointInputs] {
			joint.gradients = append(joint.gradients, value.NewBuffer(r.op.Dtype, input.Len()))
		}
		k.joints[r.upstream] = joint
	}
	if joint.run == k.runs {
		return joint.gradients[r.input], nil
	}
	joint.run = k.runs
	return joint.gradients[r.input], k.Joint(joint.gradients, inputs)
}
