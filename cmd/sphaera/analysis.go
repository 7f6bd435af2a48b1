package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// An analysis is one open variable, the two of a vector or those of a polarised sky, and the band that was asked of it.
type analysis struct {
	// Fields is the first of the parts. A field has a set of coefficients for each of those.
	*dataset.Fields
	parts    []*dataset.Fields
	analyzer analyzer
	band     sphere.Band
	fits     bool
}

type analyzer interface {
	Analyze(dst []float64, first, count int, band sphere.Band) ([]float64, sphere.FitReport, error)
	CreateCoefficients(path string, band sphere.Band) (*dataset.Writer, error)
}

func newAnalysis(parts []*dataset.Fields, band sphere.Band) (a analysis, err error) {
	a = analysis{Fields: parts[0], parts: parts, analyzer: parts[0], band: band}
	if len(parts) == 1 {
		return a, nil
	}
	first, second := parts[len(parts)-2], parts[len(parts)-1]
	if err := checkOrder(first, second); err != nil {
		return a, err
	}
	if len(parts) == 2 {
		a.analyzer, err = dataset.NewVectors(first, second)
	} else {
		a.analyzer, err = dataset.NewPolarization(parts[0], first, second)
	}
	return a, err
}

// checkOrder refuses the parts of a pair if the file has them the other way round.
func checkOrder(first, second *dataset.Fields) error {
	pairs, err := dataset.FindPairs(first, second)
	if err != nil || len(pairs) == 0 || pairs[0].First == 0 {
		return err
	}
	leading := map[dataset.Kind]string{
		dataset.KindVector: "the eastward part comes first",
		dataset.KindStokes: "Q comes before U",
	}
	return fmt.Errorf("%s, and that is %q, not %q", leading[pairs[0].Kind], second.Name(), first.Name())
}

func (in fieldInput) variables() ([]string, error) {
	switch {
	case in.Vector != nil && (len(in.Vector) != 2 || in.Var != "" || in.Polarized):
		return nil, errors.New("--vector takes two variables, as U,V, in place of --var or --polarized")
	case in.Vector != nil:
		return in.Vector, nil
	case !in.Polarized:
		return []string{in.Var}, nil
	case in.Var != "":
		return strings.Split(in.Var, ","), nil
	}
	options, err := in.Reading.options()
	if err != nil {
		return nil, err
	}
	return dataset.Variables(in.paths(), options)
}

// stokesAmong returns the places of the first Q and U that the file tells.
func stokesAmong(all []*dataset.Fields) (q, u int, found bool, err error) {
	pairs, err := dataset.FindPairs(all...)
	for _, pair := range pairs {
		if pair.Kind == dataset.KindStokes {
			return pair.First, pair.Second, true, err
		}
	}
	return 0, 0, false, err
}

// polarizedParts returns T, Q and U. Unless the user names them, T is the variable before the others.
func (in fieldInput) polarizedParts(all []*dataset.Fields) ([]*dataset.Fields, error) {
	q, u, found, err := stokesAmong(all)
	switch {
	case err != nil:
		return nil, err
	case in.Var == "" && found && min(q, u) > 0:
		return []*dataset.Fields{all[min(q, u)-1], all[q], all[u]}, nil
	case (in.Var != "" || !found) && len(all) == 3:
		return all, nil
	}
	var names []string
	for _, f := range all {
		names = append(names, f.Name())
	}
	return nil, fmt.Errorf("--polarized needs three variables, and cannot tell them among %q: "+
		"name them with --var T,Q,U", names)
}

// analyzing opens the files for as long as use runs.
func (in fieldInput) analyzing(use func(analysis) error) error {
	in.Reading.fit, in.Reading.residualEvery = in.Fitting, residualEvery
	names, err := in.variables()
	if err != nil {
		return err
	}
	return in.Reading.opening(in.paths(), names, func(all []*dataset.Fields) (err error) {
		if in.Polarized {
			all, err = in.polarizedParts(all)
		}
		if err != nil {
			return err
		}
		band, err := bandFor(in.BandLimit, all[0].UsualBand().MMax, all[0].Grid())
		if err != nil {
			return err
		}
		if err := requireAnalysis(all, band, in.Fitting.Fit); err != nil {
			return err
		}
		a, err := newAnalysis(all, band)
		if err != nil {
			return err
		}
		a.fits = in.Fitting.Fit
		return use(a)
	})
}

// bandFor returns the band that was asked for, or else the usual one. It is an error unless all the grids hold it.
func bandFor(asked *int, degrees int, grids ...sphere.Grid) (sphere.Band, error) {
	const mostFitted = 2048
	if asked != nil {
		degrees = *asked
	}
	for _, grid := range grids {
		if grid == (sphere.Grid{}) { // scattered points, whose fit says what they can determine
			grid = sphere.BandLimit(mostFitted).Grid()
		}
		if most := grid.MaxBand().MMax; degrees < 1 || degrees > most {
			return sphere.Band{}, fmt.Errorf("a %v holds band limits from 1 to %d, so --bandlimit cannot be %d",
				grid, most, degrees)
		}
	}
	return sphere.BandLimit(degrees), nil
}

// each hands on the coefficients batch by batch, while the next are read and analysed. It then says what was found.
func (a analysis) each(ctx context.Context, c console, visit func(coeffs []float64) error) error {
	defer collectEagerly()()
	size := len(a.parts) * a.band.Size()
	points := len(a.parts) * cmp.Or(a.Grid().Size(), len(a.Points()))
	batch := min(a.Len(), batchSize(max(points, size)))
	pipeline := parallel.NewPipeline(batch * max(points, size))
	coeffs := make([][]float64, pipeline.Slots())
	reports := make([]sphere.FitReport, pipeline.Slots())
	var worst sphere.FitReport
	err := pipeline.Run((a.Len()+batch-1)/batch, func(item, slot int) (err error) {
		count := min(batch, a.Len()-item*batch)
		coeffs[slot] = withLength(coeffs[slot], count*size)
		_, reports[slot], err = a.analyzer.Analyze(coeffs[slot], item*batch, count, a.band)
		if err == nil && !reports[slot].Converged {
			err = fmt.Errorf("the fit did not converge in %d iterations: lower --bandlimit", reports[slot].Iterations)
		}
		return errors.Join(err, ctx.Err())
	}, func(_, slot int) error {
		worst.Iterations = max(worst.Iterations, reports[slot].Iterations)
		worst.Residual = max(worst.Residual, reports[slot].Residual)
		return visit(coeffs[slot])
	})
	if err != nil {
		return err
	}
	for _, part := range a.parts {
		c.logFound(part)
	}
	c.logFit(a.band, worst, a.Len() > 1 && !a.fits)
	return nil
}

// residualEvery keeps the remark on the residual from costing as much as the analysis.
const residualEvery = 16

// logFit says if only some of the fields were sampled.
func (c console) logFit(band sphere.Band, worst sphere.FitReport, sampled bool) {
	if worst.Iterations > 1 {
		c.logf("The fit took %d iterations.", worst.Iterations)
	}
	among := ""
	if sampled {
		among = fmt.Sprintf(", in the first field and every %dth", residualEvery)
	}
	c.logf("Degrees 0 to %d leave a residual of %.2g of the norm, at most%s.", band.LMax-1, worst.Residual, among)
}

func (c console) logFound(f *dataset.Fields) {
	c.logf("Found %s.", table.Printable(f.String()))
	if share := f.Filled(); share > 0 {
		c.logf("Filled %.3g%% of the values, which were missing.", 100*share)
	}
}

// batchSize returns how many items of so many values go together.
func batchSize(values int) int {
	const inBatch = 1 << 20
	return max(1, inBatch/values)
}

// collectEagerly keeps garbage from doubling the memory of a long stream, until it is undone. That costs
// little, since the heap is then a few large buffers without pointers.
func collectEagerly() (undo func()) {
	const percent = 15
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}
