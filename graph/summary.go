package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
)

// A Summary describes a compiled step. It prints as a table.
type Summary struct {
	Inputs, Outputs Shapes
	// Layers are the scopes that have parameters of their own, in the order they were built.
	Layers []LayerSummary
}

// A LayerSummary describes one scope.
type LayerSummary struct {
	Name string
	// Output is the shape of the last result that the layer's parameters went into.
	Output []int
	// Parameters has their shapes, by their names within the layer.
	Parameters Shapes
	// Values counts the numbers in them, and Trainable those that get a gradient.
	Values, Trainable int
}

// Summary lists the step's layers with their shapes and parameters. It needs no run.
func (s *Step[T]) Summary() (summary Summary) {
	if !s.compiled() {
		return summary
	}
	summary = Summary{Inputs: Shapes{}, Outputs: s.results.Shapes()}
	for _, input := range s.build.inputs {
		summary.Inputs[input.name] = slices.Clone(input.Shape)
	}
	rows, shapes := map[string]int{}, s.layerOutputs()
	for _, p := range s.build.own {
		if _, known := rows[p.layer]; !known {
			rows[p.layer] = len(summary.Layers)
			summary.Layers = append(summary.Layers, LayerSummary{
				Name: p.layer, Output: shapes[p.layer], Parameters: Shapes{},
			})
		}
		layer := &summary.Layers[rows[p.layer]]
		layer.Parameters[strings.TrimPrefix(strings.TrimPrefix(p.Name, p.layer), ".")] = slices.Clone(p.Shape)
		layer.Values += len(p.Data)
		if p.Trainable {
			layer.Trainable += len(p.Data)
		}
	}
	return summary
}

// layerOutputs follows each layer's parameters up to the first result of an op in which they meet the step's inputs.
func (p *program[T]) layerOutputs() Shapes {
	carried := map[*gorgonia.Node][]string{}
	fromInputs := map[*gorgonia.Node]bool{}
	shapes := Shapes{}
	for _, parameter := range p.build.own {
		carried[parameter.node] = []string{parameter.layer}
	}
	for _, input := range p.build.inputs {
		fromInputs[input.node] = true
	}
	for _, node := range p.forward() {
		for _, input := range peek.Inputs(node) {
			fromInputs[node] = fromInputs[node] || fromInputs[input]
			carried[node] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(carried[node], carried[input]))))
		}
		if p.build.results[node] && (fromInputs[node] || len(p.build.inputs) == 0 && node.Op() != nil) {
			for _, layer := range carried[node] {
				shapes[layer] = node.Shape()
			}
			delete(carried, node)
		}
	}
	return shapes
}

// forward lists the nodes that the outputs need, which leaves out the backward pass.
func (p *program[T]) forward() gorgonia.Nodes {
	var roots gorgonia.Nodes
	for _, o := range p.outputs {
		roots = append(roots, o.node)
	}
	return ir.Ancestors(nil, roots...)
}

func (shapes Shapes) text() string {
	var parts []string
	for name, shape := range shapes {
		parts = append(parts, fmt.Sprintf("%s %v", name, tensor.Shape(shape)))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func (s Summary) String() string {
	rows := []string{"layer\toutput\tvalues\tparameters"}
	var values, trainable int
	for _, layer := range s.Layers {
		name, output := scopeLabel(layer.Name), tensor.Shape(layer.Output)
		rows = append(rows, fmt.Sprintf("%s\t%v\t%d\t%s", name, output, layer.Values, layer.Parameters.text()))
		values += layer.Values
		trainable += layer.Trainable
	}
	return fmt.Sprintf("inputs: %s\n%soutputs: %s\n%d values, of which %d are trained\n",
		s.Inputs.text(), aligned(rows), s.Outputs.text(), values, trainable)
}

func scopeLabel(path string) string { return cmp.Or(path, "(model)") }

// aligned lines up rows whose cells end in tabs.
func aligned(rows []string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.Join(rows, "\n")) // a Builder cannot fail
	_ = table.Flush()
	return text.String()
}
