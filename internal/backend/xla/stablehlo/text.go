package stablehlo

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	dense "gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/value"
)

// This file has the syntax. All ops are in MLIR's generic form, which changes least between versions.

// A tensor is a value of the module.
type tensor struct {
	name, element string
	shape         []int
}

func elementOf(dtype dense.Dtype) string { return value.ByDtype(dtype, "f32", "f64") }

func (t tensor) size() int {
	size := 1
	for _, n := range t.shape {
		size *= n
	}
	return size
}

func (t tensor) kind() string {
	text := "tensor<"
	for _, n := range t.shape {
		text += strconv.Itoa(n) + "x"
	}
	return text + t.element + ">"
}

func list(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func array(name string, numbers ...int) string {
	if len(numbers) == 0 {
		return name + " = array<i64>"
	}
	return fmt.Sprintf("%s = array<i64: %s>", name, list(numbers))
}

func namesAndKinds(tensors []tensor) (string, string) {
	var names, kinds []string
	for _, t := range tensors {
		names, kinds = append(names, t.name), append(kinds, t.kind())
	}
	return strings.Join(names, ", "), strings.Join(kinds, ", ")
}

func (w *writer) newTensor(element string, shape []int) tensor {
	w.count++
	return tensor{"%v" + strconv.Itoa(w.count), element, shape}
}

// op writes one whose result has the given type.
func (w *writer) op(name, element string, shape []int, attributes string, in ...tensor) tensor {
	return w.opWith("stablehlo."+name, "", element, shape, attributes, in...)
}

func (w *writer) opWith(name, region, element string, shape []int, attributes string, in ...tensor) tensor {
	result := w.newTensor(element, shape)
	names, kinds := namesAndKinds(in)
	fmt.Fprintf(&w.body, "    %s = %q(%s) %s{%s} : (%s) -> %s\n",
		result.name, name, names, region, attributes, kinds, result.kind())
	return result
}

// alike writes an op whose result has the type of its first input.
func (w *writer) alike(name string, in ...tensor) tensor {
	return w.op(name, in[0].element, in[0].shape, "", in...)
}

// combiner is the region of a reduction or a scatter.
func combiner(name, element string) string {
	return fmt.Sprintf(`({ ^bb0(%%a: %[2]s, %%b: %[2]s): %%c = "stablehlo.%[1]s"(%%a, %%b) : (%[2]s, %[2]s) -> %[2]s `+
		`"stablehlo.return"(%%c) : (%[2]s) -> () }) `, name, tensor{element: element}.kind())
}

// literalOf gives the values as their bytes, which is exact and has NaN too.
func literalOf[E float32 | float64 | int32 | uint64](w *writer, element string, values []E, shape ...int) tensor {
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // it cannot fail on a slice of numbers
	return w.op("constant", element, shape,
		fmt.Sprintf(`value = dense<"0x%X"> : %s`, raw, tensor{element: element, shape: shape}.kind()))
}

func (w *writer) dtype() dense.Dtype {
	if w.float == "f32" {
		return dense.Float32
	}
	return dense.Float64
}

func (w *writer) literal(values []float64, shape ...int) tensor {
	if w.float == "f32" {
		return literalOf(w, w.float, value.As[float32](value.Converted(values, dense.Float32)), shape...)
	}
	return literalOf(w, w.float, values, shape...)
}

// longestLiteral is the most values that stand in the text of a module that we run.
const longestLiteral = 16

func (w *writer) constant(values []float64, shape ...int) tensor {
	if len(values) <= longestLiteral || w.Standalone {
		return w.literal(values, shape...)
	}
	// The largest tables are shared in memory, and are costly to convert and compare again.
	if w.byAddress[&values[0]].size() != len(values) {
		w.byAddress[&values[0]] = w.table(w.float, len(values), Table{Floats: value.Converted(values, w.dtype())})
	}
	return w.reshape(w.byAddress[&values[0]], shape...)
}

// A tableKey stands for the contents of a table.
type tableKey struct {
	element string
	digest  [sha256.Size]byte
}

// table gives equal tables one argument. That saves memory, and lets XLA see what it computes twice.
func (w *writer) table(element string, length int, t Table) tensor {
	key := tableKey{element, sha256.Sum256(t.bytes())}
	if _, ok := w.byContents[key]; !ok {
		w.byContents[key] = w.newTensor(element, []int{length})
		w.Tables, w.tables = append(w.Tables, t), append(w.tables, w.byContents[key])
	}
	return w.byContents[key]
}

// filled repeats a number to fill a shape.
func (w *writer) filled(v float64, shape []int) tensor {
	return w.broadcast(w.literal([]float64{v}), shape)
}
