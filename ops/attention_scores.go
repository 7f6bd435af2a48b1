package ops

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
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
	dropout dropper
	// constants counts the inputs that have no gradient, which come last.
	constants int
}

// rules checks the options against scores of the given shape, and appends their nodes to the inputs.
func (o AttentionOptions) rules(op string, scores [4]int, inputs gorgonia.Nodes) (r scoreRules, _ gorgonia.Nodes, err error) {
	r.causal = o.Causal
	for i, node := range []*gorgonia.Node{o.Bias, o.Allowed, o.AllowedKeys} {
		if node == nil {
			continue
		}
		if err := checkNodes(op, inputs[0], node); err != nil {
			return r, nil, err
		}
		name, axes := [...]string{"Bias", "Allowed", "AllowedKeys"}[i], map[int][]int{1: {3}, 2: {2, 3}, 3: {0, 2, 3}, 4: {0, 1, 2, 3}}[node.Dims()]
		if i == 2 {
			axes = []int{0, 3}
		}
		layout, ok := repeatedOver(scores, axes, node.Shape())
		if !ok {
			return r, nil, fmt.Errorf("%s: %s has shape %v, which does not fit the scores (batch %d, heads %d, queries %d, keys %d)",
				op, name, node.Shape(), scores[0], scores[1], scores[2], scores[3])
		}
		if layout.input, inputs = len(inputs), append(inputs, node); i == 0 {
			r.bias = &layout
		} else {
			r.masks, r.constants = append(r.masks, layout), r.constants+1
		}
	}
	if o.Dropout != 0 {
		inputs, r.constants = append(inputs, o.Seeds), r.constants+1
		r.dropout, err = newDropper(op, o.Dropout, inputs[0], o.Seeds)
	}
	return r, inputs, err
}

func repeatedOver(scores [4]int, axes, shape []int) (scoreLayout, bool) {
	if len(shape) == 0 || len(axes) != len(shape) || shape[len(shape)-1] != scores[3] {
		return scoreLayout{}, false
	}
	var strides [4]int
	for i, n := range shape {
		if n != 1 && n != scores[axes[i]] {
			return scoreLayout{}, false
		}
		strides[axes[i]] = min(n-1, 1) * product(shape[i+1:])
	}
	return scoreLayout{sample: strides[0], head: strides[1], query: strides[2]}, true
}

// checkMasks keeps an additive mask of 0 and −∞ from passing for one of ours, with the opposite meaning.
func checkMasks[T sphere.Float](r scoreRules, in [][]T) error {
	for _, mask := range r.masks {
		if i := slices.IndexFunc(in[mask.input], func(v T) bool { return v != 0 && v != 1 }); i >= 0 {
			return fmt.Errorf("a mask holds %v, where it must be 1 to allow attention or 0 to forbid it: other numbers belong in Bias", in[mask.input][i])
		}
	}
	return nil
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
