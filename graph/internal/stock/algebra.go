package stock

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
)

// rules has the translation of each stock op, by the name of its type.
var rules map[string]func(use) term

// The table cannot be a plain initialiser, since some rules translate further nodes.
func init() {
	rules = map[string]func(use) term{
		"constantScalar": use.constant, "constantTensor": use.constant, "sizeOp": use.size, "dtConvOp": use.converted,
		"Iop":         func(u use) term { return u.in[0] },
		"reshapeOp":   func(u use) term { return u.in[0].Shaped(u.node.Shape()) },
		"elemUnaryOp": use.unary, "elemBinOp": use.binary, "linAlgBinOp": use.product, "tensordotOp": use.tensordot,
		"minBetween": func(u use) term { return u.operand(0).Minimum(u.operand(1)) },
		"maxBetween": func(u use) term { return u.operand(0).Maximum(u.operand(1)) },
		"sumOp":      func(u use) term { return u.in[0].SumTo(u.in[0].ReducedShape(field[[]int](u.node, "along"))) },
		"maxOp":      func(u use) term { return u.in[0].MaxTo(u.in[0].ReducedShape(field[[]int](u.node, "along"))) },
		"softmaxOp":  use.softmax,

		"transposeOp": use.transposed, "concatOp": use.concatenated, "sliceOp": use.sliced, "repeatOp": use.repeated,
		"atOp": use.element, "byIndicesOp": use.taken, "diagFlatOp": use.diagonal,

		"im2colOp":            use.patches,
		"maxPoolOp":           use.maxPooled,
		"globalAveragePoolOp": use.averaged,
		"upsampleOp":          use.upsampled,
		"dropoutOp":           use.dropped, "BatchNormOp": use.batchNormalized, "GroupNormOp": use.groupNormalized,

		"randomOp": use.asItIs, "sparsemaxOp": use.sparsemax, "sparsemaxDiffOp": use.gradientAsItIs,
		"ctcLossOp": use.ctc, "ctcLossDiffOp": use.gradientAsItIs,
	}
}

// floatType is the dtype of a node's translation.
func (t *Translator) floatType(node *gorgonia.Node) tensor.Dtype {
	if dtype := node.Dtype(); dtype == tensor.Float32 || dtype == tensor.Float64 {
		return dtype
	}
	return t.dtype
}

func valuesOf(node *gorgonia.Node) []float64 {
	buffer, err := value.Read(node.Value(), value.ByDtype(node.Dtype(), tensor.Float32, tensor.Float64))
	if err != nil {
		ir.Failf("cannot be read: %w", err)
	}
	values := slices.Clone(value.As[float64](buffer))
	for _, v := range value.As[float32](buffer) {
		values = append(values, float64(v))
	}
	return values
}

func (u use) constant() term {
	return ir.TableIn(u.graph, u.floatType(u.node), valuesOf(u.node), u.node.Shape()...)
}

func (u use) size() term {
	if u.in[0].Dims() == 0 {
		return u.in[0].Number(1)
	}
	return u.in[0].Number(float64(u.in[0].Dim(field[int](u.node, "axis"))))
}

func (u use) converted() term {
	switch x := u.in[0]; {
	case u.node.Dtype() == tensor.Int:
		return x.Abs().Floor().Mul(x.Sign())
	case u.node.Dtype() == x.Dtype():
		return x
	}
	ir.Failf("cannot change the precision of a model: choose that in graph.NewModel")
	return term{}
}

var unaries = map[string]func(term) term{
	"abs":    term.Abs,
	"sign":   term.Sign,
	"floor":  term.Floor,
	"sin":    term.Sin,
	"cos":    term.Cos,
	"exp":    term.Exp,
	"ln":     term.Log,
	"square": term.Square, "sqrt": term.Sqrt, "inv": term.Inverse, "tanh": term.Tanh, "sigmoid": term.Sigmoid,
	"log1p": term.Log1p, "expm1": term.Expm1, "softplus": term.Softplus,
	"ceil":    func(x term) term { return x.Scale(-1).Floor().Scale(-1) },
	"log2":    func(x term) term { return x.Log().Div(x.Number(math.Ln2)) },
	"neg":     func(x term) term { return x.Scale(-1) },
	"invSqrt": func(x term) term { return x.Power(-0.5) },
	"cube":    func(x term) term { return x.Power(3) },
}

func (u use) unary() term {
	// gorgonia.LogSumExp adds the largest value inside its logarithm.
	if symbolOf(u.node) == "ln" && follows(u.node, "+", "sumOp", "exp", "-") &&
		kindOf(peek.Inputs(peek.Inputs(u.node)[0])[1]) == "maxOp" {
		ir.Failf("is part of gorgonia.LogSumExp, whose formula is wrong: use Node.Over(...).LogSumExp()")
	}
	return unaries[symbolOf(u.node)](u.in[0])
}

// follows reports whether the node's first input, that one's first input, and so on, are stock ops
// of these symbols or kinds.
func follows(node *gorgonia.Node, chain ...string) bool {
	for _, want := range chain {
		node = peek.Inputs(node)[0]
		if kindOf(node) == "" || kindOf(node) != want && symbolOf(node) != want {
			return false
		}
	}
	return true
}

var binaries = map[string]func(x, y term) term{
	"+": term.Add, "-": term.Sub, "⊙": term.Mul, "÷": term.Div, "^": term.Pow,
	"<": term.Less, "<=": term.LessEqual, "==": term.Equal, "!=": term.NotEqual,
	">":  func(x, y term) term { return y.Less(x) },
	">=": func(x, y term) term { return y.LessEqual(x) },
}

// operand gives an input the result's shape, or none. Stock ops do not broadcast, and ours must not start to.
func (u use) operand(i int) term {
	if u.in[i].Size() == 1 {
		return u.in[i].Shaped(nil)
	}
	if !slices.Equal(longAxes(u.in[i].Shape()), longAxes(u.node.Shape())) {
		ir.Failf("needs inputs of one shape, got %v and %v%s", u.in[0].Shape(), u.in[1].Shape(), advice["elemBinOp"])
	}
	return u.in[i].Shaped(u.node.Shape())
}

func (u use) binary() term {
	if norm, is := u.oddNorm(); is {
		return norm
	}
	return binaries[symbolOf(u.node)](u.operand(0), u.operand(1))
}

// oddNorm recognises gorgonia.Norm for an odd p, which forgets to take absolute values.
func (u use) oddNorm() (term, bool) {
	if symbolOf(u.node) != "^" || !follows(u.node, "sumOp", "^") {
		return term{}, false
	}
	sum, root := peek.Inputs(u.node)[0], peek.Inputs(u.node)[1]
	powers := peek.Inputs(sum)[0]
	exponent := peek.Inputs(powers)[1]
	if kindOf(root) != "constantScalar" || kindOf(exponent) != "constantScalar" {
		return term{}, false
	}
	p := valuesOf(exponent)[0]
	if math.Abs(math.Mod(p, 2)) != 1 || math.Abs(p*valuesOf(root)[0]-1) > 1e-6 {
		return term{}, false
	}
	sizes := u.done[powers].Abs()
	return sizes.SumTo(sizes.ReducedShape(field[[]int](sum, "along"))).Power(1 / p), true
}

func (u use) product() term {
	const matrixVector, dot, outer = 1, 2, 3
	turned := func(x term, flag string) term {
		if !field[bool](u.node, flag) || x.Dims() < 2 {
			return x
		}
		return ir.Must(ops.Einsum("...ij->...ji", x.Node))
	}
	a, b := turned(u.in[0], "transA"), turned(u.in[1], "transB")
	switch field[byte](u.node, "āBinaryOperator") {
	case matrixVector:
		b = b.Reshape(b.Size())
	case dot:
		a, b = a.Reshape(a.Size()), b.Reshape(b.Size())
	case outer:
		a, b = a.Reshape(a.Size(), 1), b.Reshape(1, b.Size())
	}
	return ir.Must(ops.MatMul(a.Node, b.Node))
}

func (u use) tensordot() term {
	// Each axis gets a letter of its own, but for those of b that meet one of a.
	letters := []rune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	if u.in[0].Dims()+u.in[1].Dims() > len(letters) {
		ir.Failf("has more than %d axes", len(letters))
	}
	a := letters[:u.in[0].Dims()]
	b := slices.Clone(letters[u.in[0].Dims():][:u.in[1].Dims()])
	for i, axis := range field[[]int](u.node, "bAxes") {
		b[u.in[1].Axis(axis)] = a[u.in[0].Axis(field[[]int](u.node, "aAxes")[i])]
	}
	free := slices.DeleteFunc(slices.Concat(a, b), func(r rune) bool {
		return slices.Contains(a, r) && slices.Contains(b, r)
	})
	return ir.Must(ops.Einsum(string(a)+","+string(b)+"->"+string(free), u.in[0].Node, u.in[1].Node))
}

func (u use) softmax() term {
	if isLog(u.node) {
		return ir.Must(ops.LogSoftmaxOver(u.in[0].Node, field[int](u.node, "axis")))
	}
	return ir.Must(ops.SoftmaxOver(u.in[0].Node, field[int](u.node, "axis")))
}
