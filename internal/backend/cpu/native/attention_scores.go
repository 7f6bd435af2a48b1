package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/sphere"
)

// A scoreLayout says where an input that is repeated over the scores keeps its rows. A stride of 0 repeats.
type scoreLayout struct{ input, sample, head, query int }

func scoreRow[T sphere.Float](values []T, at scoreLayout, sample, head, query int) []T {
	return values[sample*at.sample+head*at.head+query*at.query:]
}

// scoreRules are the options of one op, by the places of their inputs.
type scoreRules struct {
	causal bool
	bias   *scoreLayout
	masks  []scoreLayout
	// dropout's seeds are the last input.
	dropout ir.Dropout
}

func rulesOf(kind ir.Attention, shapes [][]int) scoreRules {
	layoutOf := func(input int) scoreLayout {
		shape := shapes[input]
		stride := func(axis int) int { return min(shape[axis]-1, 1) * product(shape[axis+1:]) }
		return scoreLayout{input: input, sample: stride(0), head: stride(1), query: stride(2)}
	}
	r := scoreRules{causal: kind.Causal, dropout: ir.Dropout{Share: kind.Dropout}}
	if kind.Biased {
		r.bias = new(layoutOf(kind.BiasInput()))
	}
	for i := range kind.Masks {
		r.masks = append(r.masks, layoutOf(kind.FirstMask()+i))
	}
	return r
}

// adjustScores applies the rules to one query's scores, which start at the given key.
func adjustScores[T sphere.Float](k *kernel.Set[T], r *scoreRules, scores []T, in [][]T, sample, head, query, key int) {
	forbidden := T(math.Inf(-1))
	if r.bias != nil {
		k.AddScaled(scores, scores, scoreRow(in[r.bias.input], *r.bias, sample, head, query)[key:], 1)
	}
	for _, mask := range r.masks {
		k.KeepOr(scores, scoreRow(in[mask.input], mask, sample, head, query)[key:], forbidden)
	}
	if r.causal {
		fill(scores[min(max(query+1-key, 0), len(scores)):], forbidden)
	}
}

func (r *scoreRules) changeScores() bool { return r.causal || r.bias != nil || r.masks != nil }
