// Package stablehlo writes a program as the text of a StableHLO module. It needs no XLA to do so.
package stablehlo

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/value"
)

// A Module is a program's text, with what its function takes and gives.
//
// The function takes the Leaves and then the Tables. It gives the program's results, then the new values of its
// updates' targets, each in the memory of that argument, and then the verdicts of the Checks, if there are any.
type Module struct {
	Text   string
	Leaves []*ir.Value
	Tables []Table
	Checks []Check
}

// A Table is a constant that is too large for a literal, which XLA would be slow to compile. It has one kind of values.
type Table struct {
	Floats value.Buffer
	Places []int32
}

func (t Table) bytes() []byte {
	if t.Places != nil {
		return unsafe.Slice((*byte)(unsafe.Pointer(&t.Places[0])), len(t.Places)*int(unsafe.Sizeof(t.Places[0])))
	}
	return t.Floats.Bytes()
}

// Options may be zero.
type Options struct {
	BFloat16 bool
	// Devices, if above 1, has XLA share the first axis of the Batched leaves among so many.
	Devices int
	Batched gorgonia.Nodes
	// Standalone makes a module for others to run. Its function takes the Batched leaves alone, in that order and in
	// their shapes, where arguments and results are otherwise vectors.
	// Tables and the Fixed leaves are literals, and nothing is checked.
	Standalone bool
	Fixed      map[*gorgonia.Node]value.Buffer
}

// Runs is that of a back end.
func Runs(v *ir.Value) bool {
	switch kind := v.Kind.(type) {
	case ir.Check:
		return true
	case ir.Fourier:
		points, orders := fourierSizes(v)
		return 2*orders <= points+1 // more orders than that alias, which an FFT cannot do
	case ir.Elementwise:
		return slices.Contains([]kernel.Function{
			kernel.Expm1, kernel.Log1p, kernel.Sigmoid, kernel.LessEqual, kernel.NotEqual,
		}, kind.Function)
	}
	return false
}

type writer struct {
	Module
	Options
	body  strings.Builder
	count int
	// float is the element type of the op that is being written.
	float             string
	values            map[*ir.Value]tensor
	arguments, tables []tensor
	byAddress         map[*float64]tensor
	byContents        map[tableKey]tensor
	verdicts          []tensor
	// firstFailure is the least place at which any check has failed.
	firstFailure tensor
	recomputation
}

// Write takes a program that was lowered with [Runs].
func Write(p *ir.Program, o Options) (_ *Module, err error) {
	defer ir.Recover(&err)
	w := &writer{
		Options:       o,
		values:        map[*ir.Value]tensor{},
		byAddress:     map[*float64]tensor{},
		byContents:    map[tableKey]tensor{},
		recomputation: recomputationOf(p),
	}
	if o.Standalone {
		for _, node := range o.Batched {
			w.arguments = append(w.arguments, w.newTensor(elementOf(node.Dtype()), node.Shape()))
		}
	}
	for _, v := range p.Values {
		w.values[v] = w.emit(v, w.inputsOf(v))
	}
	var results []tensor
	for _, v := range p.Results {
		results = append(results, w.values[v])
		if !o.Standalone {
			results[len(results)-1] = w.flat(w.values[v])
		}
	}
	aliases := map[int]int{}
	for _, u := range p.Updates {
		aliases[slices.Index(w.Leaves, u.Target)] = len(results)
		results = append(results, w.flat(w.unlessFailed(w.values[u.Value], w.values[u.Target])))
	}
	if len(w.verdicts) > 0 {
		results = append(results, w.Concat(0, w.verdicts))
	}
	w.Text = w.function(results, aliases)
	return &w.Module, nil
}

func (w *writer) leaf(v *ir.Value) tensor {
	switch batched := slices.Index(w.Batched, v.Node); {
	case w.Standalone && batched >= 0:
		return w.arguments[batched]
	case w.Standalone && w.Fixed[v.Node].Len() > 0:
		return w.literal(w.Fixed[v.Node].Doubles(), v.Shape...)
	case w.Standalone:
		return w.Zeros(v.Shape)
	}
	argument := w.newTensor(w.float, []int{v.Size()})
	w.Leaves, w.arguments = append(w.Leaves, v), append(w.arguments, argument)
	x := w.reshape(argument, v.Shape...)
	if w.Devices < 2 || len(v.Shape) == 0 || !slices.Contains(w.Batched, v.Node) {
		return x
	}
	// XLA's partitioner works out the rest, with an all-reduce wherever the samples are summed.
	tiles := append([]int{w.Devices}, slices.Repeat([]int{1}, len(v.Shape)-1)...)
	sharding := fmt.Sprintf(`call_target_name = "Sharding", mhlo.sharding = "{devices=[%s]<=[%d]}"`,
		list(tiles), w.Devices)
	return w.op("custom_call", x.element, x.shape, sharding, x)
}

func (w *writer) function(results []tensor, aliases map[int]int) string {
	annotated := func(text string, attributes ...string) string {
		if w.Devices > 1 {
			attributes = append(attributes, `mhlo.sharding = "{replicated}"`)
		}
		if len(attributes) == 0 {
			return text
		}
		return text + " {" + strings.Join(attributes, ", ") + "}"
	}
	var arguments, types []string
	for i, argument := range slices.Concat(w.arguments, w.tables) {
		var attributes []string
		if result, ok := aliases[i]; ok {
			attributes = append(attributes, fmt.Sprintf("tf.aliasing_output = %d : i32", result))
		}
		arguments = append(arguments, annotated(argument.name+": "+argument.kind(), attributes...))
	}
	for _, result := range results {
		types = append(types, annotated(result.kind()))
	}
	names, kinds := namesAndKinds(results)
	header := "module @sphaera"
	if w.Devices > 1 {
		// This tells the partitioner in which form the shardings are written.
		header += ` attributes {mhlo.frontend_attributes = {xla.sdy.import_mhlo_shardings = "t"}}`
	}
	return fmt.Sprintf("%s {\n  func.func @main(%s) -> (%s) {\n%s    return %s : %s\n  }\n}\n",
		header, strings.Join(arguments, ", "), strings.Join(types, ", "), w.body.String(), names, kinds)
}
