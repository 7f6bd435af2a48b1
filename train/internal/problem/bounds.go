package problem

import (
	"context"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset"
)

// findBounds returns the lowest and the highest value that each output channel may have, or nil if none has any.
func (p *Prepared) findBounds(ctx context.Context) (bounds []float64, err error) {
	if !p.hasReference() || p.origin.Earlier {
		return nil, nil
	}
	var variables []*dataset.Fields
	for _, part := range p.problem.Target.parts {
		variables = append(variables, part.fields)
	}
	natures, err := dataset.FindNatures(ctx, variables...)
	for i, nature := range natures {
		bounds = append(bounds,
			slices.Repeat([]float64{nature.Low, nature.High}, p.problem.Target.parts[i].Channels)...)
	}
	if !slices.ContainsFunc(bounds, isFinite) {
		return nil, err
	}
	return bounds, err
}

// keepWithinBounds takes one sample's outputs as values on a grid.
func (s *Scheme) keepWithinBounds(values []float64) {
	for c, bounds := range slices.Collect(slices.Chunk(s.bounds, 2)) {
		size := 2 * len(values) / len(s.bounds)
		if math.IsInf(bounds[0], 0) && math.IsInf(bounds[1], 0) {
			continue
		}
		for i := c * size; i < (c+1)*size; i++ {
			values[i] = min(max(values[i], bounds[0]), bounds[1])
		}
	}
}
