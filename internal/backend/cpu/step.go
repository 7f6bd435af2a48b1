package cpu

import (
	"cmp"
	"sync"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/backend/cpu/native"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/value"
)

// A step computes one node, or a fused chain of them. One that only copies a result has no node.
type step struct {
	nodes           []*ir.Value
	inputs, outputs []place
	// newCompute is called once the step is sure to be run.
	newCompute func() compute
	compute    compute
	buffers    []value.Buffer
	// freed has the arrays that no later step reads.
	freed []*array
	// program is set on a chain.
	program *fused.Program
	// kernel is set on the others. gradientOf is the input whose gradient is the first output, if that is one.
	kernel     *native.Kernel
	gradientOf int
	// These say which of the kernel's sides have their channels last.
	inputLast, resultLast bool
	// adds says that a sum has been folded into the op.
	adds bool
}

type compute func(outputs, inputs []value.Buffer) error

func (m *Machine) newStep(group []*ir.Value, stored map[*ir.Value]bool) *step {
	if !isFusable(group[0]) {
		return m.loneStep(group[0])
	}
	s, inputs := &step{nodes: group}, outsideInputs(group)
	for _, input := range inputs {
		s.inputs = append(s.inputs, m.placeOf(input))
	}
	program := programOf(group, inputs)
	for i, node := range group {
		if stored[node] {
			s.outputs = append(s.outputs, whole(m.arrayFor(node)))
			program.Outputs = append(program.Outputs, len(inputs)+i)
		}
	}
	s.program = &program
	s.newCompute = sync.OnceValue(func() compute { return fuse(group[0].Dtype, program) })
	return s
}

func isFusable(v *ir.Value) bool {
	switch v.Kind.(type) {
	case ir.Elementwise, ir.Reduce:
		return true
	}
	return false
}

// instructionOf returns a fusable op as an instruction, without its operands.
func instructionOf(v *ir.Value) fused.Instruction {
	instruction := fused.Instruction{Shape: v.Shape}
	switch kind := v.Kind.(type) {
	case ir.Elementwise:
		instruction.Function = kind.Function
	case ir.Reduce:
		instruction.Kind = fused.Sum
		if kind.Largest {
			instruction.Kind = fused.Max
		}
	}
	return instruction
}

func fuse(dtype tensor.Dtype, program fused.Program) compute {
	return value.ByDtype(dtype, fuseIn[float32], fuseIn[float64])(program)
}

func fuseIn[T kernel.Float](program fused.Program) compute {
	plan := fused.NewPlan[T](program)
	return func(outputs, inputs []value.Buffer) error {
		plan.Run(value.AllAs[T](outputs), value.AllAs[T](inputs))
		return nil
	}
}

// loneStep makes what an op keeps its last output.
func (m *Machine) loneStep(v *ir.Value) *step {
	s := &step{nodes: []*ir.Value{v}, kernel: m.kernels[cmp.Or(v.Forward(), v)]}
	for _, input := range v.Inputs {
		s.inputs = append(s.inputs, m.placeOf(input))
	}
	if g, ok := v.Kind.(ir.Gradient); ok {
		return m.gradientStep(s, g)
	}
	s.outputs = []place{whole(m.arrayFor(v))}
	saved := s.kernel.Saved
	if saved != nil {
		m.saved[v] = &array{dtype: v.Dtype, count: saved.Size, isSaved: true}
		s.outputs = append(s.outputs, whole(m.saved[v]))
	}
	s.runBy(func(outputs, inputs []value.Buffer) error {
		if saved != nil {
			saved.Lend(outputs[1])
		}
		return s.kernel.Forward(outputs[0], inputs)
	})
	return s
}

// gradientStep makes what the op has saved its last input.
// A joint gradient has an output for each input, needed or not.
func (m *Machine) gradientStep(s *step, g ir.Gradient) *step {
	v, k := s.nodes[0], s.kernel
	s.inputs[g.Inputs].unread = !k.ReadsResult
	if k.Saved != nil {
		s.inputs = append(s.inputs, whole(m.saved[v.Forward()]))
	}
	if k.ExpectGradients != nil {
		k.ExpectGradients()
	}
	run := k.Joint
	if run == nil {
		s.outputs, s.gradientOf = []place{whole(m.arrayFor(v))}, g.Input
		run = func(outputs, inputs []value.Buffer) error { return k.Gradients[g.Input](outputs[0], inputs) }
	} else {
		for _, input := range v.Inputs[:k.JointInputs] {
			s.outputs = append(s.outputs, whole(&array{dtype: v.Dtype, count: input.Size()}))
		}
		for _, member := range m.joints[v] {
			m.arrays[member] = s.outputs[member.Kind.(ir.Gradient).Input].array
		}
	}
	s.runBy(func(outputs, inputs []value.Buffer) error {
		if k.Saved != nil {
			k.Saved.Lend(inputs[len(v.Inputs)])
		}
		return run(outputs, inputs[:len(v.Inputs)])
	})
	return s
}

// runBy tells the kernel how its sides lie before each run, since its gradients and its repeats are steps of their own.
func (s *step) runBy(run compute) {
	k := s.kernel
	s.newCompute = func() compute {
		return func(outputs, inputs []value.Buffer) error {
			if k.Sides != nil {
				k.Sides.Input.ChannelsLast, k.Sides.Result.ChannelsLast = s.inputLast, s.resultLast
			}
			if k.Saved != nil {
				defer k.Saved.Lend(value.Buffer{}) // an idle kernel must not hold on to the arena
			}
			return run(outputs, inputs)
		}
	}
}

// outsideInputs lists, once each, the nodes that a chain reads and does not compute.
func outsideInputs(group []*ir.Value) (inputs []*ir.Value) {
	inside, listed := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	for _, node := range group {
		inside[node] = true
		for _, input := range node.Inputs {
			if !inside[owner(input)] && !listed[input] {
				inputs, listed[input] = append(inputs, input), true
			}
		}
	}
	return inputs
}

func programOf(group, inputs []*ir.Value) (program fused.Program) {
	numbers := map[*ir.Value]int{}
	for i, input := range inputs {
		program.Inputs, numbers[input] = append(program.Inputs, input.Shape), i
	}
	for i, node := range group {
		instruction := instructionOf(node)
		for _, input := range node.Inputs {
			number, known := numbers[input]
			if !known {
				number = numbers[owner(input)]
			}
			instruction.Operands = append(instruction.Operands, number)
		}
		program.Instructions = append(program.Instructions, instruction)
		numbers[node] = len(inputs) + i
	}
	return program
}
