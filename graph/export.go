package graph

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/onnx"
	"github.com/sphaera/sphaera/internal/backend/xla/stablehlo"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// ExportONNX writes the model as it predicts, with its present weights, for inputs of the given names and shapes:
//
//	err := model.ExportONNX(file, graph.Shapes{"input": {1, 3, 64, 128}}, nil)
//
// The file is in float32, and has only standard ops. Its outputs have the model's names for them, and the metadata may
// be nil. A model with noise has a further input for each source of it, named after its scope and "seeds": see
// [Scope.Seeds]. It is an error if the model has an op of your own without a Formula.
func (m *Model[T]) ExportONNX(w io.Writer, inputs Shapes, metadata map[string]string) error {
	return m.export(w, inputs, onnx.Runs, func(p *ir.Program, description onnx.Model) error {
		description.Metadata = metadata
		return onnx.Write(w, p, description)
	})
}

// ExportStableHLO is [Model.ExportONNX] for XLA and its kin. It writes the text of a module in the model's own
// precision, with the weights inside.
// Comments at its top name the function's arguments and results, and hold the metadata.
func (m *Model[T]) ExportStableHLO(w io.Writer, inputs Shapes, metadata map[string]string) error {
	return m.export(w, inputs, stablehlo.Runs, func(p *ir.Program, description onnx.Model) error {
		options, header := stablehlo.Options{Standalone: true, Fixed: description.Fixed}, ""
		for _, input := range description.Inputs {
			header += fmt.Sprintf("// argument %d: %q\n", len(options.Batched), input.Name)
			options.Batched = append(options.Batched, input.Node)
		}
		for i, name := range description.Outputs {
			header += fmt.Sprintf("// result %d: %q\n", i, name)
		}
		for _, key := range slices.Sorted(maps.Keys(metadata)) {
			header += fmt.Sprintf("// %q: %q\n", key, metadata[key])
		}
		module, err := stablehlo.Write(p, options)
		if err != nil {
			return err
		}
		_, err = io.WriteString(w, header+module.Text)
		return err
	})
}

// export lowers the model for a format, and names its leaves and results.
func (m *Model[T]) export(
	w io.Writer, inputs Shapes, runs func(*ir.Value) bool, write func(*ir.Program, onnx.Model) error,
) (err error) {
	if !m.made() {
		return errNoModel
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("graph: %w", err)
		}
	}()
	if w == nil {
		return errors.New("an export needs a writer")
	}
	b := newBuild(m.parameters, predicting)
	outputs, err := b.run(m.withInputs(inputs))
	if err != nil {
		return err
	}
	if err := errors.Join(m.parameters.checkAssigned(true), m.parameters.residence.Fetch()); err != nil {
		return err
	}
	description := onnx.Model{Fixed: b.fixedLeaves()}
	var roots gorgonia.Nodes
	for _, o := range outputs {
		roots = append(roots, o.node)
		description.Outputs = append(description.Outputs, o.name)
	}
	for _, input := range b.inputs {
		description.Inputs = append(description.Inputs, onnx.Input{Name: input.name, Node: input.node})
	}
	needed, uses := ir.Ancestors(nil, roots...), map[string]int{}
	for _, seeds := range b.drawn {
		name := (&Scope{path: seeds.layer}).qualify("seeds")
		uses[name]++
		if uses[name] > 1 {
			name += fmt.Sprint(uses[name])
		}
		// Dropout has seeds in a prediction too, which nothing reads.
		if slices.Contains(needed, seeds.node) {
			description.Inputs = append(description.Inputs, onnx.Input{Name: name, Node: seeds.node})
		}
	}
	program, err := ir.Lower(roots, runs)
	if err != nil {
		return err
	}
	return write(program, description)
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
