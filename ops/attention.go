package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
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
	if err := checkHeads(op, heads, q, k, v); err != nil {
		return nil, err
	}
	return options.attend(op, ir.Attention{Heads: heads}, replaceLast(q, 1, lastAxis(v)), q, k, v)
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
	return options.attend(op, ir.Attention{Heads: heads, Packed: true}, replaceLast(qkv, 1, lastAxis(qkv)/3), qkv)
}

// AttentionWeights returns the softmax (batch, heads, queries, keys) of
// [ScaledDotProductAttention], before any dropout. It is for looking at, and gradient-free.
func AttentionWeights(q, k *gorgonia.Node, heads int, options AttentionOptions) (*gorgonia.Node, error) {
	const op = "AttentionWeights"
	if err := checkHeads(op, heads, q, k, k); err != nil {
		return nil, err
	}
	options.Dropout, options.Seeds = 0, nil
	shape := []int{q.Shape()[0], heads, q.Shape()[1], k.Shape()[1]}
	return options.attend(op, ir.Attention{Heads: heads, WeightsOnly: true}, shape, q, k, k)
}

func checkHeads(op string, heads int, q, k, v *gorgonia.Node) error {
	if err := checkNodes(op, q, k, v); err != nil {
		return err
	}
	if q.Dims() != 3 || k.Dims() != 3 || v.Dims() != 3 || heads < 1 || lastAxis(q)%heads != 0 ||
		lastAxis(v)%heads != 0 ||
		!hasShape(k, q.Shape()[0], v.Shape()[1], lastAxis(q)) || v.Shape()[0] != q.Shape()[0] {
		return shapeError(op, fmt.Sprintf("q (batch, queries, %d·d), k (batch, keys, %[1]d·d) and v (batch, "+
			"keys, %[1]d·e)", heads), q, k, v)
	}
	return nil
}

// attend appends the options' nodes to the inputs, in the order that the kind takes them.
func (o AttentionOptions) attend(
	op string, kind ir.Attention, shape []int, inputs ...*gorgonia.Node,
) (*gorgonia.Node, error) {
	scores := [4]int{shape[0], kind.Heads, inputs[0].Shape()[1], inputs[len(inputs)-1].Shape()[1]}
	kind.Causal, kind.Biased, kind.Dropout = o.Causal, o.Bias != nil, o.Dropout
	inputs = withOptional(o.AllowedKeys, withOptional(o.Allowed, withOptional(o.Bias, inputs...)...)...)
	kind.Masks = len(inputs) - kind.FirstMask()
	if o.Dropout != 0 {
		if err := checkDropout(op, o.Dropout, inputs[0], o.Seeds); err != nil {
			return nil, err
		}
		inputs = append(inputs, o.Seeds)
	}
	return indexedFormula(op, len(inputs)-kind.FirstMask(), func(in []term) term {
		usual := map[int][]int{1: {3}, 2: {2, 3}, 3: {0, 2, 3}, 4: {0, 1, 2, 3}}
		if i := kind.BiasInput(); kind.Biased {
			in[i] = overScores("Bias", in[i], usual[in[i].Dims()], scores)
		}
		for i := kind.FirstMask(); i < kind.FirstMask()+kind.Masks; i++ {
			// An additive mask of 0 and −∞ must not pass for one of ours, with the opposite meaning.
			mask := in[i].Checked(in[0].Dtype(), ir.Indices(2),
				"a mask holds %[1]v, where it must be 1 to allow attention or 0 to forbid it: "+
					"other numbers belong in Bias")
			if o.Allowed != nil && i == kind.FirstMask() {
				in[i] = overScores("Allowed", mask, usual[mask.Dims()], scores)
			} else {
				in[i] = overScores("AllowedKeys", mask, []int{0, 3}, scores)
			}
		}
		return ir.New(kind, shape, in...)
	}, inputs...)
}

// overScores gives x the four axes of the scores, of which it has the given ones.
func overScores(name string, x term, axes []int, scores [4]int) term {
	shape := []int{1, 1, 1, 1}
	fits := len(axes) > 0 && len(axes) == x.Dims() && x.Dim(-1) == scores[3]
	for i := 0; fits && i < len(axes); i++ {
		shape[axes[i]] = x.Dim(i)
		fits = x.Dim(i) == 1 || x.Dim(i) == scores[axes[i]]
	}
	if !fits {
		ir.Failf("cannot take its options: %s has shape %v, which does not fit the scores (batch %d, heads %d, "+
			"queries %d, keys %d)",
			name, x.Shape(), scores[0], scores[1], scores[2], scores[3])
	}
	return x.Shaped(shape)
}
