package onnx_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/backend/onnx"
	"github.com/sphaera/sphaera/internal/backend/onnx/onnxtest"
	"github.com/sphaera/sphaera/internal/gradcases/suite"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// runtimeBackend exports each program with all its leaves as inputs, and runs the file.
type runtimeBackend struct {
	cpu.Backend
	runtime *onnxtest.Runtime
}

func (runtimeBackend) Runs(v *ir.Value) bool { return onnx.Runs(v) }

func (b runtimeBackend) Compile(p *ir.Program, _ backend.Options) (backend.Executable, error) {
	e := &exported{runtime: b.runtime, program: p, bound: map[*gorgonia.Node]cpu.Buffer{}}
	whole := ir.Program{Values: p.Values, Results: slices.Clone(p.Results)}
	for _, u := range p.Updates {
		whole.Results = append(whole.Results, u.Value)
	}
	for i := range whole.Results {
		e.model.Outputs = append(e.model.Outputs, fmt.Sprint("result", i))
	}
	for _, v := range p.Values {
		if _, ok := v.Kind.(ir.Input); ok {
			e.model.Inputs = append(e.model.Inputs, onnx.Input{Name: fmt.Sprint("leaf", v.ID), Node: v.Node})
		}
	}
	return e, onnx.Write(&e.file, &whole, e.model)
}

type exported struct {
	runtime *onnxtest.Runtime
	program *ir.Program
	model   onnx.Model
	file    bytes.Buffer
	bound   map[*gorgonia.Node]cpu.Buffer
	reply   onnxtest.Reply
}

func (e *exported) Bind(leaf *gorgonia.Node, to backend.Buffer) { e.bound[leaf], _ = to.(cpu.Buffer) }

func (e *exported) Run() (err error) {
	inputs := map[string]onnxtest.Floats{}
	for _, input := range e.model.Inputs {
		inputs[input.Name] = value.As[float32](e.bound[input.Node].Buffer)
	}
	if e.reply, err = e.runtime.Run(e.file.Bytes(), inputs); err != nil {
		return err
	}
	for i, u := range e.program.Updates {
		e.bound[u.Target.Node].CopyFrom(e.Result(len(e.program.Results) + i).(cpu.Buffer).Buffer)
	}
	return nil
}

func (e *exported) Result(i int) backend.Buffer {
	return cpu.Buffer{Buffer: value.BufferOf([]float32(e.reply.Values[e.model.Outputs[i]]))}
}

func TestTheSuiteInONNXRuntime(t *testing.T) {
	suite.Run[float32](t, runtimeBackend{runtime: onnxtest.Start(t)})
}
