package expr

import (
	"fmt"
	"hash"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/kernel"
)

// This file makes an Op a gorgonia.SDOp, for graphs that Gorgonia's own Grad and TapeMachine run.

type tapeState struct {
	// instance tells the op from all others.
	instance uint64
	node     *gorgonia.Node
	inputs   gorgonia.Nodes
	// compute and result are made on first use, so that the nodes a machine leaves out cost nothing.
	compute      Compute
	result, kept Buffer
}

// An OpError is an op's failure at run time.
type OpError struct {
	Op  string
	Err error
}

func (e *OpError) Error() string { return e.Op + ": " + e.Err.Error() }
func (e *OpError) Unwrap() error { return e.Err }

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = fmt.Errorf("panic: %w", cause)
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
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

func (op *Op) do(values []gorgonia.Value) (_ Buffer, err error) {
	// RunAll runs ops on a goroutine of its own, where a panic would end the process.
	defer Recover(&err)
	if err := checkCollisions(op.tape.node.Graph()); err != nil {
		return Buffer{}, err
	}
	inputs := make([]Buffer, len(values))
	for i, v := range values {
		dtype, want := op.tape.inputs[i].Dtype(), op.tape.inputs[i].Shape()
		if dtype == tensor.Int {
			dtype = op.Dtype
		}
		if inputs[i], err = Read(v, dtype); err != nil {
			return Buffer{}, fmt.Errorf("input %d: %w", i, err)
		}
		if inputs[i].Len() != size(want) {
			return Buffer{}, fmt.Errorf("input %d was %v when the op was built, and is now %v", i, want, v.Shape())
		}
	}
	if op.Sole {
		return inputs[0].Part(op.Offset, size(op.Shape)), nil
	}
	if op.tape.compute == nil {
		op.tape.compute, op.tape.result = op.Alone(), NewBuffer(op.Dtype, size(op.Shape))
	}
	if op.Kept != nil {
		if op.tape.kept.Len() == 0 {
			op.tape.kept = NewBuffer(op.Dtype, op.Kept.Size)
		}
		op.Kept.Lend(op.tape.kept)
	}
	return op.tape.result, op.tape.compute(op.tape.result, inputs)
}

// Alone returns a function that computes the op by itself. For a view it copies, because stock ops overwrite their inputs.
func (op *Op) Alone() Compute {
	switch {
	case op.View:
		return func(dst Buffer, inputs []Buffer) error {
			dst.CopyFrom(inputs[0].Part(op.Offset, dst.Len()))
			return nil
		}
	case op.Parts != nil:
		return func(dst Buffer, inputs []Buffer) error {
			parts := make([]Buffer, len(op.Parts))
			for i, part := range op.Parts {
				parts[i] = dst.Part(part.Offset, part.Count)
			}
			return op.ComputeParts(parts, inputs)
		}
	case op.Fusable != nil:
		program := fused.Program{Instructions: []fused.Instruction{*op.Fusable}, Outputs: []int{len(op.tape.inputs)}}
		for i, input := range op.tape.inputs {
			program.Inputs = append(program.Inputs, input.Shape())
			program.Instructions[0].Operands = append(program.Instructions[0].Operands, i)
		}
		run := Fuse(op.Dtype, program)
		return func(dst Buffer, inputs []Buffer) error {
			run([]Buffer{dst}, inputs)
			return nil
		}
	}
	return op.Compute
}

// Fuse returns the function that runs a program in the given precision.
func Fuse(dtype tensor.Dtype, program fused.Program) func(outputs, inputs []Buffer) {
	return ByDtype(dtype, fuse[float32], fuse[float64])(program)
}

func fuse[T kernel.Float](program fused.Program) func(outputs, inputs []Buffer) {
	plan := fused.NewPlan[T](program)
	return func(outputs, inputs []Buffer) { plan.Run(AllAs[T](outputs), AllAs[T](inputs)) }
}

// DiffWRT tells which inputs have a gradient.
func (op *Op) DiffWRT(inputs int) []bool {
	wrt := make([]bool, inputs)
	copy(wrt, op.Differentiable)
	return wrt
}

// SymDiff adds the nodes of the inputs' gradients.
func (op *Op) SymDiff(inputs gorgonia.Nodes, output, upstream *gorgonia.Node) (gradients gorgonia.Nodes, err error) {
	defer Catch(op.Name, &err)
	pass := &Pass{Inputs: Terms(inputs...), Output: Term{output}, Upstream: Term{upstream}}
	gradients = make(gorgonia.Nodes, len(inputs))
	for i := range inputs {
		if !op.differentiable(i) {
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
