package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// An analysis is one open variable, or the two of a vector, and the band that was asked of it.
type analysis struct {
	*dataset.Fields
	// north and vectors are nil but for a vector, whose eastward part the Fields are.
	north   *dataset.Fields
	vectors *dataset.Vectors
	band    sphere.Band
}

// analyzing opens the files for as long as use runs.
func (in fieldInput) analyzing(use func(analysis) error) error {
	names := []string{in.Var}
	if in.Vector != nil {
		if names = in.Vector; len(names) != 2 || in.Var != "" {
			return errors.New("--vector takes two variables, as U,V, in place of --var")
		}
	}
	return in.Reading.opening(in.paths(), names, func(all []*dataset.Fields) (err error) {
		a := analysis{Fields: all[0]}
		if a.band, err = bandFor(in.BandLimit, a.UsualBand().MMax, a.Grid()); err != nil {
			return err
		}
		if in.Vector != nil {
			a.north = all[1]
			if a.vectors, err = dataset.NewVectors(a.Fields, a.north); err != nil {
				return err
			}
		}
		return use(a)
	})
}

// bandFor returns the band that was asked for, or else the usual one. It is an error unless all the grids hold it.
func bandFor(asked *int, degrees int, grids ...sphere.Grid) (sphere.Band, error) {
	if asked != nil {
		degrees = *asked
	}
	for _, grid := range grids {
		if most := grid.MaxBand().MMax; degrees < 1 || degrees > most {
			return sphere.Band{}, fmt.Errorf("a %v holds band limits from 1 to %d, so --bandlimit cannot be %d", grid, most, degrees)
		}
	}
	return sphere.BandLimit(degrees), nil
}

// sets is how many sets of coefficients a field has.
func (a analysis) sets() int {
	if a.vectors != nil {
		return 2
	}
	return 1
}

// each hands on the coefficients batch by batch, and then says what was found.
func (a analysis) each(ctx context.Context, c console, visit func(coeffs []float64) error) error {
	defer collectEagerly()()
	analyze, size := a.Analyze, a.sets()*a.band.Size()
	if a.vectors != nil {
		analyze = a.vectors.Analyze
	}
	batch := min(a.Len(), batchSize(a.Grid()))
	coeffs, iterations, residual := make([]float64, batch*size), 0, 0.0
	for first := 0; first < a.Len(); first += batch {
		count := min(batch, a.Len()-first)
		part, report, err := analyze(coeffs[:count*size], first, count, a.band)
		if err == nil && !report.Converged {
			err = fmt.Errorf("the fit did not converge in %d iterations: lower --bandlimit", report.Iterations)
		}
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = visit(part)
		}
		if err != nil {
			return err
		}
		iterations, residual = max(iterations, report.Iterations), max(residual, report.Residual)
	}
	if c.logFound(a.Fields); a.north != nil {
		c.logFound(a.north)
	}
	if iterations > 0 {
		c.logf("The fit took %d iterations.", iterations)
	}
	c.logf("Degrees 0 to %d leave a residual of %.2g of the norm, at most.", a.band.LMax-1, residual)
	return nil
}

func (c console) logFound(f *dataset.Fields) {
	c.logf("Found %s.", printable(f.String()))
	if share := f.Filled(); share > 0 {
		c.logf("Filled %.3g%% of the values, which were missing.", 100*share)
	}
}

func batchSize(grid sphere.Grid) int { return max(1, 1<<22/grid.Size()) }

// collectEagerly keeps garbage from doubling the memory of a long stream, until it is undone. That costs
// little, since the heap is then a few large buffers without pointers.
func collectEagerly() (undo func()) {
	const percent = 15
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}
