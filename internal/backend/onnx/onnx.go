// Package onnx writes a program as an ONNX model, in float32 and in standard ops. It takes the primitives alone, so
// whatever has a decomposition can be exported.
package onnx

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// Operator set 18 is the first with bitwise ops, which random numbers need. It came with version 8 of the format.
const opset, formatVersion = 18, 8

// A Model says what a program's leaves and results are called.
type Model struct {
	// Inputs are in the order that the file lists them.
	Inputs []Input
	// Fixed has the other leaves, with the values that are stored in the file.
	Fixed map[*gorgonia.Node]value.Buffer
	// Outputs has a name for each result.
	Outputs  []string
	Metadata map[string]string
}

// An Input is a leaf that the caller of the model gives.
type Input struct {
	Name string
	Node *gorgonia.Node
}

// Runs is that of a back end.
func Runs(*ir.Value) bool { return false }

// Write encodes a program that was lowered with [Runs]. It leaves out the program's updates.
func Write(w io.Writer, p *ir.Program, m Model) (err error) {
	defer ir.Recover(&err)
	g := &graph{names: map[*ir.Value]string{}, stored: map[[32]byte]string{}}
	inputs := map[*gorgonia.Node]string{}
	taken := map[string]bool{}
	declare := func(field fieldNumber, name string, shape []int) {
		if taken[name] || name == "" || name[0] == innerMark {
			ir.Failf("the name %q cannot stand for an input or an output: each needs its own, "+
				"which does not start with %q", name, innerMark)
		}
		taken[name] = true
		g.message.addMessage(field, valueInfo(name, shape))
	}
	for _, input := range m.Inputs {
		inputs[input.Node] = input.Name
		declare(graphInput, input.Name, input.Node.Shape())
	}
	for _, v := range p.Values {
		_, isLeaf := v.Kind.(ir.Input)
		switch {
		case !isLeaf:
			g.names[v] = g.emit(v)
		case inputs[v.Node] != "":
			g.names[v] = inputs[v.Node]
		default:
			g.names[v] = g.floats(m.Fixed[v.Node].Doubles(), v.Shape...)
		}
	}
	for i, name := range m.Outputs {
		g.namedNode("Identity", name, []string{g.names[p.Results[i]]})
		declare(graphOutput, name, p.Results[i].Shape)
	}
	g.message.addText(graphName, "sphaera")

	var file, operators message
	file.addInt(modelVersion, formatVersion)
	file.addText(modelProducer, "Sphaera")
	operators.addInt(opsetVersion, opset)
	file.addMessage(modelOpset, operators)
	for _, key := range slices.Sorted(maps.Keys(m.Metadata)) {
		var entry message
		entry.addText(entryKey, key)
		entry.addText(entryValue, m.Metadata[key])
		file.addMessage(modelMetadata, entry)
	}
	file.addMessage(modelGraph, g.message)
	if len(file) > math.MaxInt32 {
		return fmt.Errorf("the model takes %d MB, and an ONNX file holds 2 GB", len(file)>>20)
	}
	_, err = w.Write(file)
	return err
}

func singles(values []float64) []float32 {
	return value.As[float32](value.Converted(values, tensor.Float32))
}
