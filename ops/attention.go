package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"
)

// AttentionOptions shape the scores (batch, heads, queries, keys). The zero value lets every query see every key.
//
// A mask is 1 where attention is allowed and 0 where it is not. A query that may
// see no key gets zero weights, a zero result and zero gradients.
type AttentionOptions struct {
	// Causal lets query i see the keys up to i only.
	Causal bool
	// Allowed is a mask, and Bias is added to the scores and has a gradient. Each is
	// (keys), (queries, keys), (batch, queries, keys) or (batch, heads, queries, keys),
	// and any axis but the last may have length 1, to be repeated.
	Allowed, Bias *gorgonia.Node
	// AllowedKeys is a mask (batch, keys), for padding.
	AllowedKeys *gorgonia.Node
	// Dropout is the share of the weights that is dropped, as by [Dropout], which describes Seeds.
	Dropout float64
	Seeds   *gorgonia.Node
}

// ScaledDotProductAttention returns softmax(q·kᵀ/√d)·v for each head, where q is
// (batch, queries, heads·d), k is (batch, keys, heads·d) and v is (batch, keys,
// heads·e). The result is (batch, queries, heads·e). Memory is linear in the tokens.
func ScaledDotProductAttention(q, k, v *gorgonia.Node, heads int, options AttentionOptions) (*gorgonia.Node, error) {
	const op = "ScaledDotProductAttention"
	parts, err := separateHeads(op, heads, q, k, v)
	if err != nil {
		return nil, err
	}
	return byDtype(q, attend[float32], attend[float64])(op, heads, parts, options, q, k, v)
}

// PackedSelfAttention is [ScaledDotProductAttention] for q, k and v that lie
// side by side in the last axis of one node, (batch, tokens, 3·heads·d).
func PackedSelfAttention(qkv *gorgonia.Node, heads int, options AttentionOptions) (*gorgonia.Node, error) {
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
	return byDtype(qkv, attend[float32], attend[float64])(op, heads, parts, options, qkv)
}

// AttentionWeights returns the softmax (batch, heads, queries, keys) of
// [ScaledDotProductAttention], before any dropout. It is for looking at, and gradient-free.
func AttentionWeights(q, k *gorgonia.Node, heads int, options AttentionOptions) (*gorgonia.Node, error) {
	const op = "AttentionWeights"
	parts, err := separateHeads(op, heads, q, k, k)
	if err != nil {
		return nil, err
	}
	options.Dropout, options.Seeds = 0, nil
	return byDtype(q, showWeights[float32], showWeights[float64])(op, heads, parts, options, q, k, k)
}

// A headLayout says where the heads of q, k or v lie in one of the op's inputs.
type headLayout struct{ input, tokens, stride, offset, width int }

func separateHeads(op string, heads int, q, k, v *gorgonia.Node) (parts [3]headLayout, err error) {
	if err := checkNodes(op, q, k, v); err != nil {
		return parts, err
	}
	if q.Dims() != 3 || k.Dims() != 3 || v.Dims() != 3 || heads < 1 || lastAxis(q)%heads != 0 || lastAxis(v)%heads != 0 ||
		!hasShape(k, q.Shape()[0], v.Shape()[1], lastAxis(q)) || v.Shape()[0] != q.Shape()[0] {
		return parts, shapeError(op, fmt.Sprintf("q (batch, queries, %d·d), k (batch, keys, %[1]d·d) and v (batch, keys, %[1]d·e)", heads), q, k, v)
	}
	for i, x := range []*gorgonia.Node{q, k, v} {
		parts[i] = headLayout{input: i, tokens: x.Shape()[1], stride: lastAxis(x), width: lastAxis(x) / heads}
	}
	return parts, nil
}
