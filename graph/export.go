package graph

import (
	"errors"
	"fmt"
	"io"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/onnx"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// ExportONNX writes the model as it predicts, with its present weights, for inputs of the given names and shapes:
//
//	err := model.ExportONNX(file, graph.Shapes{"input": {1, 3, 64, 128}}, nil)
//
// The file is in float32, and has only standard ops. Its outputs have the model's names for them, and the metadata may be nil.
// A model with noise has a further input for each source of it, named after its scope and "seeds": see [Scope.Seeds].
// It is an error if the model has an op of your own without a Formula.
func (m *Model[T]) ExportONNX(w io.Writer, inputs Shapes, metadata map[string]string) error {
	if !m.made() {
		return errNoModel
	}
	if w == nil {
		return errors.New("graph: ExportONNX needs a writer")
	}
	if err := m.export(w, inputs, metadata); err != nil {
		return fmt.Errorf("graph: %w", err)
	}
	return nil
}

func (m *Model[T]) export(w io.Writer, inputs Shapes, metadata map[string]string) error {
	b := newBuild(m.parameters, predicting)
	outputs, err := b.run(m.withInputs(inputs))
	if err != nil {
		return err
	}
	if err := errors.Join(m.parameters.checkAssigned(true), m.parameters.residence.Fetch()); err != nil {
		return err
	}
	description := onnx.Model{Metadata: metadata, Fixed: b.fixedLeaves()}
	for _, input := range b.inputs {
		description.Inputs = append(description.Inputs, onnx.Input{Name: input.name, Node: input.node, Required: true})
	}
	uses := map[string]int{}
	for _, seeds := range b.drawn {
		name := (&Scope{path: seeds.layer}).qualify("seeds")
		if uses[name]++; uses[name] > 1 {
			name += fmt.Sprint(uses[name])
		}
		description.Inputs = append(description.Inputs, onnx.Input{Name: name, Node: seeds.node})
	}
	var roots gorgonia.Nodes
	for _, o := range outputs {
		roots, description.Outputs = append(roots, o.node), append(description.Outputs, o.name)
	}
	program, err := ir.Lower(roots, onnx.Runs)
	if err != nil {
		return err
	}
	return onnx.Write(w, program, description)
}

// fixedLeaves has the values of the weights and the constants.
func (b *build[T]) fixedLeaves() map[*gorgonia.Node]value.Buffer {
	fixed := map[*gorgonia.Node]value.Buffer{}
	for _, own := range b.own {
		fixed[own.node] = value.BufferOf(own.Data)
	}
	for parameter, lent := range b.borrowed {
		fixed[lent.node] = value.BufferOf(parameter.Data)
	}
	for node, constant := range b.constants {
		fixed[node] = value.BufferOf(constant)
	}
	return fixed
}
