package ir

import (
	"fmt"
	"hash"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/value"
)

// This file makes an Op a gorgonia.SDOp, for graphs that Gorgonia's own Grad and TapeMachine run.

type tapeState struct {
	// instance tells the op from all others.
	instance uint64
	node     *gorgonia.Node
	inputs   gorgonia.Nodes
	// runner is made on first use, so that the nodes a machine leaves out cost nothing.
	runner Runner
}

// A Runner computes one op by itself, in memory that it owns.
type Runner interface {
	Run(inputs []value.Buffer) (value.Buffer, error)
}

// NewRunner is how ops run on a TapeMachine, which knows nothing of back ends.
// The CPU back end sets it when it is loaded.
var NewRunner func(x Term) (Runner, error)

// Runner returns the one that a TapeMachine runs the op by.
func (op *Op) Runner() (_ Runner, err error) {
	if op.tape.runner == nil {
		op.tape.runner, err = NewRunner(Term{op.tape.node})
	}
	return op.tape.runner, err
}

// Do computes the result in memory that the op owns.
func (op *Op) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	result, err := op.do(values)
	if err != nil {
		return nil, &OpError{op.Name, err}
	}
	// A fresh header each time, since stock ops reshape and transpose theirs in place.
	return result.Value(op.Shape), nil
}

func (op *Op) do(values []gorgonia.Value) (_ value.Buffer, err error) {
	// RunAll runs ops on a goroutine of its own, where a panic would end the process.
	defer Recover(&err)
	if err := checkCollisions(op.tape.node.Graph()); err != nil {
		return value.Buffer{}, err
	}
	inputs := make([]value.Buffer, len(values))
	for i, v := range values {
		dtype, want := op.tape.inputs[i].Dtype(), op.tape.inputs[i].Shape()
		if dtype == tensor.Int {
			dtype = op.Dtype
		}
		inputs[i], err = value.Read(v, dtype)
		if err != nil {
			return value.Buffer{}, fmt.Errorf("input %d: %w", i, err)
		}
		if inputs[i].Len() != size(want) {
			return value.Buffer{}, fmt.Errorf("input %d was %v when the op was built, and is now %v",
				i, want, v.Shape())
		}
	}
	runner, err := op.Runner()
	if err != nil {
		return value.Buffer{}, err
	}
	return runner.Run(inputs)
}

// DiffWRT tells which inputs have a gradient.
func (op *Op) DiffWRT(inputs int) []bool {
	wrt := make([]bool, inputs)
	for i := range wrt {
		wrt[i] = op.Kind.takesGradient(i)
	}
	return wrt
}

// SymDiff adds the nodes of the inputs' gradients.
func (op *Op) SymDiff(inputs gorgonia.Nodes, output, upstream *gorgonia.Node) (gradients gorgonia.Nodes, err error) {
	defer Catch(op.Name, &err)
	pass := &Pass{Inputs: Terms(inputs...), Output: Term{output}, Upstream: Term{upstream}}
	gradients = make(gorgonia.Nodes, len(inputs))
	for i := range inputs {
		if !op.Kind.takesGradient(i) {
			continue
		}
		gradient := op.derive(i, pass)
		if gradient.Node == upstream && upstream.IsScalar() {
			// That may be Gorgonia's global constant 1, which a solver would clear.
			gradient = gradient.Alias()
		}
		gradients[i] = gradient.Node
	}
	return gradients, nil
}

// DoDiff exists because a LispMachine would otherwise give zero gradients and no error.
func (op *Op) DoDiff(gorgonia.ExecutionContext, gorgonia.Nodes, *gorgonia.Node) error {
	return fmt.Errorf("%s cannot be differentiated by a LispMachine: use gorgonia.Grad and a TapeMachine", op.Name)
}

func (op *Op) resultType() hm.Type {
	if len(op.Shape) == 0 {
		return op.Dtype
	}
	return gorgonia.TensorType{Dims: len(op.Shape), Of: op.Dtype}
}

// Type is built anew on each call, because Gorgonia recycles it.
func (op *Op) Type() hm.Type {
	if len(op.tape.inputs) == 0 {
		return op.resultType()
	}
	var types []hm.Type
	for _, input := range op.tape.inputs {
		types = append(types, input.Type())
	}
	return hm.NewFnType(append(types, op.resultType())...)
}

// InferShape returns the shape that the op was made with.
func (op *Op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return append(tensor.Shape{}, op.Shape...), nil
}

// WriteHash writes what tells this op from all others.
func (op *Op) WriteHash(h hash.Hash) { _, _ = fmt.Fprintf(h, "sphaera#%d", op.tape.instance) }

// Arity is the number of inputs.
func (op *Op) Arity() int { return len(op.tape.inputs) }

// ReturnsPtr is false: a result never shares the memory of an input that others read.
func (op *Op) ReturnsPtr() bool { return false }

// CallsExtern is false.
func (op *Op) CallsExtern() bool { return false }

// OverwritesInput is −1, for none.
func (op *Op) OverwritesInput() int { return -1 }

func (op *Op) String() string { return op.Name }
