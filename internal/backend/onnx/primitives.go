package onnx

import (
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// emit adds the nodes of a primitive.
func (g *graph) emit(v *ir.Value) string {
	in := make([]string, len(v.Inputs))
	for i, input := range v.Inputs {
		in[i] = g.names[input]
	}
	switch kind := v.Kind.(type) {
	case ir.Constant:
		return g.floats(kind.Values, v.Shape...)
	case ir.Setting:
		return g.number(0)
	case ir.Pool: // the model has the whole batch
		return in[0]
	case ir.Reshape:
		return g.reshape(in[0], v.Shape...)
	case ir.Transpose:
		return g.nodeWith("Transpose", in, intsAttribute("perm", kind.Order))
	case ir.Erf:
		return g.node("Erf", in...)
	case ir.Elementwise:
		return g.elementwise(kind.Function, in, v.Shape)
	case ir.Reduce:
		return g.reduce(kind, in[0], v.Inputs[0].Shape, v.Shape)
	case ir.MatMul:
		return g.node("MatMul", g.factor(v, 0, kind), g.factor(v, 1, kind))
	case ir.Arrange:
		return backend.Arrange[string](g, v, in)
	case ir.Gather:
		return g.reshape(g.gather(kind.Lookup, in[0], in[1]), v.Shape...)
	case ir.Scatter:
		return g.reshape(g.scatter(kind.Lookup, in[0], in[1]), v.Shape...)
	case ir.Uniform:
		return g.reshape(g.uniform(in[0], v.Shape[0], v.Size()/v.Shape[0]), v.Shape...)
	}
	ir.Failf("%s cannot be exported", v.Place())
	return ""
}

var functionNames = map[kernel.Function]string{
	kernel.Abs: "Abs", kernel.Sqrt: "Sqrt", kernel.Exp: "Exp", kernel.Log: "Log", kernel.Sin: "Sin", kernel.Cos: "Cos",
	kernel.Tanh:  "Tanh",
	kernel.Floor: "Floor",
	kernel.Add:   "Add",
	kernel.Sub:   "Sub",
	kernel.Mul:   "Mul",
	kernel.Div:   "Div",
	kernel.Pow:   "Pow", kernel.Minimum: "Min", kernel.Maximum: "Max", kernel.Less: "Less", kernel.Equal: "Equal",
}

func (g *graph) elementwise(f kernel.Function, in []string, shape []int) string {
	switch f {
	case kernel.Copy:
		return g.node("Expand", in[0], g.ints(shape...))
	case kernel.Keep:
		return g.node("Where", g.node("Equal", in[1], g.number(0)), g.number(0), in[0])
	case kernel.Less, kernel.Equal:
		return g.cast(g.node(functionNames[f], in...), float32Type)
	}
	return g.node(functionNames[f], in...)
}

func (g *graph) reduce(r ir.Reduce, x string, from, to []int) string {
	var axes []int
	for axis, length := range from {
		if own := axis + len(to) - len(from); length > 1 && (own < 0 || to[own] == 1) {
			axes = append(axes, axis)
		}
	}
	op := "ReduceSum"
	if r.Largest {
		op = "ReduceMax"
	}
	return g.reshape(g.node(op, x, g.ints(axes...)), to...)
}

func (g *graph) factor(product *ir.Value, input int, kind ir.MatMul) string {
	x := product.Inputs[input]
	if !kind.Turned[input] {
		return g.names[x]
	}
	order, last := permute.Identity(len(x.Shape)), len(x.Shape)-1
	order[last-1], order[last] = last, last-1
	return g.nodeWith("Transpose", []string{g.names[x]}, intsAttribute("perm", order))
}

func (g *graph) gather(l ir.Lookup, x, indices string) string {
	x, indices = g.reshape(x, l.Outer, l.Length, l.Inner), g.cast(indices, int64Type)
	if l.Shared {
		return g.nodeWith("Gather", []string{x, g.reshape(indices, l.Picks)}, intAttribute("axis", 1))
	}
	return g.nodeWith("GatherElements", []string{x, g.reshape(indices, l.Outer, l.Picks, l.Inner)},
		intAttribute("axis", 1))
}

func (g *graph) scatter(l ir.Lookup, picked, indices string) string {
	shape := []int{l.Outer, l.Picks, l.Inner}
	indices = g.cast(indices, int64Type)
	if l.Shared {
		indices = g.node("Expand", g.reshape(indices, l.Picks, 1), g.ints(shape...))
	}
	inputs := []string{
		g.Zeros([]int{l.Outer, l.Length, l.Inner}), g.reshape(indices, shape...), g.reshape(picked, shape...),
	}
	return g.nodeWith("ScatterElements", inputs, intAttribute("axis", 1), textAttribute("reduction", "add"))
}
