package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/sphere"
)

// variables returns the names that go together in the two files.
func (cmd alignCommand) variables() (names, otherNames []string, err error) {
	for _, given := range cmd.Var {
		name, other, differ := strings.Cut(given, "=")
		if !differ {
			other = name
		}
		names = append(names, strings.TrimSpace(name))
		otherNames = append(otherNames, strings.TrimSpace(other))
	}
	options, err := cmd.Reading.options()
	if err != nil || names != nil {
		return names, otherNames, err
	}
	own, err := dataset.Variables([]string{cmd.File}, options)
	if err != nil {
		return nil, nil, err
	}
	others, err := dataset.Variables([]string{cmd.Other}, options)
	if err != nil || len(own) == 1 && len(others) == 1 {
		return own, others, err
	}
	names = slices.DeleteFunc(slices.Clone(own), func(name string) bool { return !slices.Contains(others, name) })
	if len(names) == 0 {
		return nil, nil, fmt.Errorf("%s has %q and %s has %q: pair them with --var NAME=OTHER",
			cmd.File, own, cmd.Other, others)
	}
	return names, names, nil
}

// scalarsAmong leaves out the parts of vectors and of polarisation, whose values change when they are turned.
func (cmd alignCommand) scalarsAmong(
	fields, others []*dataset.Fields,
) (scalars, otherScalars []*dataset.Fields, err error) {
	pairs, err := dataset.FindPairs(fields...)
	for i, f := range fields {
		if slices.ContainsFunc(pairs, func(p dataset.Pair) bool { return p.First == i || p.Second == i }) {
			continue
		}
		if f.Len() != others[i].Len() {
			return nil, nil, fmt.Errorf("%s has %d fields where %s has %d: --select as many of each",
				cmd.File, f.Len(), cmd.Other, others[i].Len())
		}
		scalars, otherScalars = append(scalars, f), append(otherScalars, others[i])
	}
	if err == nil && scalars == nil {
		err = errors.New("an alignment needs a scalar, and these variables are all parts of vectors or of polarisation")
	}
	return scalars, otherScalars, err
}

// bandOf refuses a band whose coefficients would not fit in memory.
func (cmd alignCommand) bandOf(fields, others []*dataset.Fields) (sphere.Band, error) {
	// The search has a grid of this many bytes, and each of the peaks that are refined at once has a few
	// copies of the coefficients.
	const usualDegrees, searchBytes, copies, bytesPerValue = 256, 50e6, 24, 8
	degrees, count := usualDegrees, 0
	var grids []sphere.Grid
	for _, f := range slices.Concat(fields, others) {
		degrees = min(degrees, f.UsualBand().MMax)
		count += f.Len()
		grids = append(grids, f.Grid())
	}
	band, err := bandFor(cmd.BandLimit, degrees, grids...)
	if err != nil {
		return band, err
	}
	bytes := streamingBytes + searchBytes + bytesPerValue*copies/2*float64(count)*float64(band.Size())
	what := fmt.Sprintf("aligning %d fields at band limit %d", count/2, band.LMax)
	return band, errors.Join(memory.Require(bytes, what), requireAnalysis(fields[:1], band, false),
		requireAnalysis(others[:1], band, false))
}

// standardCoefficients scales each variable to the same variance, so that its units do not decide how much it counts.
func standardCoefficients(
	ctx context.Context, c console, variables []*dataset.Fields, band sphere.Band,
) (all []float64, err error) {
	// A transform leaves this share of a constant in the other degrees.
	const rounding = 1e-10
	for _, f := range variables {
		coeffs, _, err := f.Analyze(nil, 0, f.Len(), band)
		err = errors.Join(err, ctx.Err())
		if err != nil {
			return nil, err
		}
		c.logFound(f)
		withMeans := floats.Norm(coeffs, 2)
		for mean := 0; mean < len(coeffs); mean += band.Size() {
			coeffs[mean] = 0
		}
		power, err := sphere.PowerSpectrum(nil, coeffs, band)
		if err != nil {
			return nil, err
		}
		var variance float64
		for i, p := range power {
			variance += float64(2*(i%band.LMax)+1) * p
		}
		scale := 0.0
		if deviation := math.Sqrt(variance); deviation > rounding*withMeans {
			scale = 1 / deviation
		}
		all = append(all, floats.ScaleTo(coeffs, scale, coeffs)...)
	}
	return all, nil
}
