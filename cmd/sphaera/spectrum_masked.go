package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/areamean"
	"github.com/sphaera/sphaera/sphere"
)

// eachMasked hands on each field's spectrum, corrected for its own mask. Each degree gets the power of its bin.
func (cmd spectrumCommand) eachMasked(
	ctx context.Context, c console, a analysis, visit func(spectrum []float64) error,
) error {
	var estimator *sphere.MaskedSpectrum
	var mask []bool
	// Power above the band would leak into it, so the estimate covers all that the grid holds.
	lmax, widest := max(a.band.LMax, min(a.UsualBand().LMax, sphere.MaxMaskedBandLimit)), 1
	for i := range a.Len() {
		field, missing, err := a.ReadMasked(nil, i, 1)
		err = cmp.Or(err, ctx.Err())
		if err == nil && !slices.Equal(mask, missing) {
			mask = missing
			estimator, err = sphere.NewMaskedSpectrum(a.Grid(), weightsOf(mask), lmax, cmd.Bin)
		}
		if err != nil {
			return fmt.Errorf("field %d: %w", i, err)
		}
		var known areamean.Mean
		for _, ring := range a.Grid().Rings() {
			known.AddRing(field[ring.Start:][:ring.Points], ring.Weight)
		}
		mean := known.Value()
		floats.AddConst(-mean, field)
		power, err := estimator.Power(nil, field)
		if err != nil {
			return err
		}
		power[0] = 4 * math.Pi * mean * mean
		spectrum, edges := make([]float64, lmax), estimator.Edges()
		for bin, value := range power {
			widest = max(widest, edges[bin+1]-edges[bin])
			for l := edges[bin]; l < edges[bin+1]; l++ {
				spectrum[l] = value
				if cmd.PerDegree {
					spectrum[l] *= float64(2*l+1) / (4 * math.Pi)
				}
			}
		}
		if err := visit(spectrum[:a.band.LMax]); err != nil {
			return err
		}
	}
	c.logFound(a.Fields)
	c.logf("This is corrected for the mask, in bins of up to %d degrees. It is right on average for an isotropic "+
		"field, and may be negative.", widest)
	c.logf("Degree 0 is from the mean of the valid points. That was taken away first, " +
		"which makes the lowest few degrees a little low.")
	return nil
}

func weightsOf(missing []bool) []float64 {
	weights := make([]float64, len(missing))
	for i, isMissing := range missing {
		if !isMissing {
			weights[i] = 1
		}
	}
	return weights
}
