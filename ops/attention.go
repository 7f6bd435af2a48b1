package ops

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// ScaledDotProductAttention returns softmax(q·kᵀ/√d)·v for each head, where q is
// (batch, queries, heads·d), k is (batch, keys, heads·d) and v is (batch, keys,
// heads·e). The result is (batch, queries, heads·e). Memory is linear in the tokens.
func ScaledDotProductAttention(q, k, v *gorgonia.Node, heads int) (*gorgonia.Node, error) {
	const op = "ScaledDotProductAttention"
	if err := checkNodes(op, q, k, v); err != nil {
		return nil, err
	}
	if q.Dims() != 3 || k.Dims() != 3 || v.Dims() != 3 || heads < 1 || lastAxis(q)%heads != 0 || lastAxis(v)%heads != 0 ||
		!hasShape(k, q.Shape()[0], v.Shape()[1], lastAxis(q)) || v.Shape()[0] != q.Shape()[0] {
		return nil, shapeError(op, fmt.Sprintf("q (batch, queries, %d·d), k (batch, keys, %[1]d·d) and v (batch, keys, %[1]d·e)", heads), q, k, v)
	}
	whole := func(input int, x *gorgonia.Node) headLayout {
		return headLayout{input: input, tokens: x.Shape()[1], stride: lastAxis(x), width: lastAxis(x) / heads}
	}
	return byDtype(q, attend[float32], attend[float64])(op, heads, [3]headLayout{whole(0, q), whole(1, k), whole(2, v)}, q, k, v)
}

// PackedSelfAttention is [ScaledDotProductAttention] for q, k and v that lie
// side by side in the last axis of one node, (batch, tokens, 3·heads·d).
func PackedSelfAttention(qkv *gorgonia.Node, heads int) (*gorgonia.Node, error) {
	const op = "PackedSelfAttention"
	if err := checkNodes(op, qkv); err != nil {
		return nil, err
	}
	if qkv.Dims() != 3 || heads < 1 || lastAxis(qkv)%3 != 0 || lastAxis(qkv)/3%heads != 0 {
		return nil, shapeError(op, fmt.Sprintf("(batch, tokens, 3·%d·d)", heads), qkv)
	}
	var parts [3]headLayout
	for i := range parts {
		width := lastAxis(qkv) / 3
		parts[i] = headLayout{tokens: qkv.Shape()[1], stride: 3 * width, offset: i * width, width: width / heads}
	}
	return byDtype(qkv, attend[float32], attend[float64])(op, heads, parts, qkv)
}

// A headLayout says where the heads of q, k or v lie in one of the op's inputs.
type headLayout struct{ input, tokens, stride, offset, width int }

func headView[T sphere.Float](values []T, at headLayout, sample, head int) linalg.Matrix[T] {
	start := sample*at.tokens*at.stride + at.offset + head*at.width
	return linalg.Matrix[T]{Data: values[start:], Rows: at.tokens, Cols: at.width, Stride: at.stride}
}

func attend[T sphere.Float](op string, heads int, qkv [3]headLayout, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	kernels, batch, queries := kernel.Active[T](), inputs[0].Shape()[0], qkv[0].tokens
	output := headLayout{tokens: queries, stride: heads * qkv[2].width, width: qkv[2].width}
	var normalizers []T

	views := func(values [][]T, i int) (views triple[T]) {
		for part, layout := range qkv {
			views[part] = headView(values[layout.input], layout, i/heads, i%heads)
		}
		return views
	}
	head := func(in [][]T, out []T, i int) attentionHead[T] {
		parts := views(in, i)
		return attentionHead[T]{
			kernels: kernels, q: parts[0], k: parts[1], v: parts[2], output: headView(out, output, i/heads, i%heads),
			scale: T(1 / math.Sqrt(float64(qkv[0].width))), largest: row(normalizers, 2*i, queries), sums: row(normalizers, 2*i+1, queries),
		}
	}
	return Apply(Definition[T]{
		Name: op, Shape: []int{batch, queries, output.stride},
		Forward: func(dst []T, in [][]T) error {
			if normalizers == nil {
				normalizers = make([]T, 2*batch*heads*queries)
			}
			parallel.For(batch*heads, func(i int) { head(in, dst, i).forward() })
			return nil
		},
		JointGradients: func(dst [][]T, p Pass[T]) {
			parallel.For(batch*heads, func(i int) {
				head(p.Inputs, p.Output, i).backward(views(dst, i), headView(p.Upstream, output, i/heads, i%heads))
			})
		},
	}, inputs...)
}
