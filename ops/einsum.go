package ops

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/ops/internal/einsum"
)

// Einsum multiplies its operands and sums over the axes that the result does not name, in NumPy's notation:
// "bij,bjk->bik" is a batched matrix product.
//
// Each letter names an axis, and "..." stands for any number of them. Axes of length 1 broadcast. A letter that an
// operand has twice takes its diagonal. Without "->", the result has "..." and then the letters that appear once,
// sorted. Operands are multiplied two at a time by [MatMul]'s kernel, first the pair with the smallest result.
func Einsum(equation string, operands ...*gorgonia.Node) (*gorgonia.Node, error) {
	const mostOperands = 32
	return formula("Einsum", func(in []term) term {
		if len(in) > mostOperands {
			ir.Failf("takes up to %d operands, got %d", mostOperands, len(in))
		}
		e := contraction{einsum.Parse(equation, in)}
		var pending []labelled
		for i, x := range in {
			pending = append(pending, e.simplified(labelled{x, e.Inputs[i]}))
		}
		for len(pending) > 1 {
			pending = e.contractCheapest(pending)
		}
		result := pending[0].summedTo(e.Output)
		return result.ordered(einsum.Among(e.Output, result.labels)).Shaped(e.ShapeOf(e.Output))
	}, operands...)
}

// A labelled is a term with a different label for each axis, none of which has length 1.
type labelled struct {
	term
	labels []einsum.Label
}

// A contraction carries out an equation.
type contraction struct{ *einsum.Equation }

// simplified drops an operand's axes of length 1, which is all that broadcasting needs, and takes its diagonals.
func (e contraction) simplified(x labelled) labelled {
	var labels []einsum.Label
	for axis, l := range x.labels {
		if x.Dim(axis) > 1 {
			labels = append(labels, l)
		}
	}
	x = labelled{x.Shaped(e.ShapeOf(labels)), labels}
	for second := 0; second < len(x.labels); second++ {
		if first := slices.Index(x.labels, x.labels[second]); first < second {
			x, second = e.diagonal(x, first, second), 0
		}
	}
	return x
}

// diagonal moves two axes to the end, and joins them into one.
func (e contraction) diagonal(x labelled, first, second int) labelled {
	var order []int
	var labels []einsum.Label
	for axis, l := range x.labels {
		if axis != first && axis != second {
			order, labels = append(order, axis), append(labels, l)
		}
	}
	n := x.Dim(first)
	places := make([]int, n)
	for i := range places {
		places[i] = i*n + i
	}
	squares := x.Transposed(append(order, first, second)...).Reshape(append(e.ShapeOf(labels), n*n)...)
	return labelled{squares.Pick(len(labels), places), append(labels, x.labels[first])}
}

// summedTo sums over the labels that are not needed.
func (x labelled) summedTo(needed []einsum.Label) labelled {
	var axes []int
	for _, l := range einsum.Without(x.labels, needed) {
		axes = append(axes, slices.Index(x.labels, l))
	}
	if axes == nil {
		return x
	}
	return labelled{x.SumOver(axes...), einsum.Among(x.labels, needed)}
}

func (x labelled) ordered(labels []einsum.Label) term {
	order := make([]int, len(labels))
	for i, l := range labels {
		order[i] = slices.Index(x.labels, l)
	}
	return x.Transposed(order...)
}

// contractCheapest replaces two of the operands by their product.
func (e contraction) contractCheapest(operands []labelled) []labelled {
	var best struct {
		a, b   labelled
		others []labelled
		needed []einsum.Label
		size   float64
	}
	for i, a := range operands {
		for j, b := range operands[:i] {
			others := slices.Concat(operands[:j], operands[j+1:i], operands[i+1:])
			needed := slices.Clone(e.Output)
			for _, other := range others {
				needed = append(needed, other.labels...)
			}
			ofEither := slices.Concat(a.labels, einsum.Without(b.labels, a.labels))
			size := 1.0
			for _, n := range e.ShapeOf(einsum.Among(ofEither, needed)) {
				size *= float64(n)
			}
			if best.size == 0 || size < best.size {
				best.a = b
				best.b = a
				best.others = others
				best.needed = needed
				best.size = size
			}
		}
	}
	return append(best.others, e.contract(best.a, best.b, best.needed))
}

func (e contraction) contract(a, b labelled, needed []einsum.Label) labelled {
	a, b = a.summedTo(slices.Concat(needed, b.labels)), b.summedTo(slices.Concat(needed, a.labels))
	// The larger operand decides the order of the shared axes, so that it is the less likely to need a copy.
	shared := einsum.Among(a.labels, b.labels)
	if b.Size() > a.Size() {
		shared = einsum.Among(b.labels, a.labels)
	}
	batch, inner := einsum.Among(shared, needed), einsum.Without(shared, needed)
	rows, cols := einsum.Without(a.labels, shared), einsum.Without(b.labels, shared)
	labels := slices.Concat(batch, rows, cols)
	return labelled{
		e.factorOf(a, batch, rows, inner).Times(e.factorOf(b, batch, inner, cols)).Shaped(e.ShapeOf(labels)), labels,
	}
}

func (e contraction) factorOf(x labelled, batch, rows, cols []einsum.Label) ir.Factor {
	count := func(labels []einsum.Label) int { return product(e.ShapeOf(labels)) }
	if len(rows) > 0 && len(cols) > 0 && slices.Equal(x.labels, slices.Concat(batch, cols, rows)) {
		return x.Reshape(count(batch), count(cols), count(rows)).T()
	}
	return x.ordered(slices.Concat(batch, rows, cols)).Reshape(count(batch), count(rows), count(cols)).Plain()
}
