package score

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A regression is a number of components, and a ridge as a share of the first one's sum of squares.
type regression struct {
	modes int
	ridge float64
}

// pairSums are the sums of z·zᵀ and z·eᵀ over some starts, for their components z and their errors e.
type pairSums struct{ gram, cross *mat.Dense }

// sums covers the pairs that use both of their rows.
func (c *components) sums(missed linalg.Matrix[float32], lag int, uses func(row int) bool) pairSums {
	starts := newMatrix(c.series.Rows, c.count())
	for row := range starts.Rows {
		if c.sketch.follows(row, lag) && uses(row) && uses(row+lag) {
			copy(starts.Row(row), c.series.Row(row))
		}
	}
	with := func(other linalg.Matrix[float32]) *mat.Dense {
		return mat.NewDense(c.count(), c.count(), widened(times(starts.T(), other).Data))
	}
	return pairSums{with(starts), with(missed)}
}

// solve returns the matrix from a start's components to its error's, or nil if the sums do not settle it.
func (p pairSums) solve(r regression) *mat.Dense {
	gram := mat.NewSymDense(r.modes, nil)
	for i := range r.modes {
		for j := range i {
			gram.SetSym(i, j, p.gram.At(i, j))
		}
		gram.SetSym(i, i, p.gram.At(i, i)+r.ridge*p.gram.At(0, 0))
	}
	var factors mat.Cholesky
	var gain mat.Dense
	if !factors.Factorize(gram) || factors.SolveTo(&gain, p.cross.Slice(0, r.modes, 0, r.modes)) != nil {
		return nil
	}
	return &gain
}

// change returns what a correction adds to the square error of the pairs.
func (p pairSums) change(gain *mat.Dense) (change float64) {
	if gain == nil {
		return 0
	}
	modes, _ := gain.Dims()
	var through mat.Dense
	through.Mul(p.gram.Slice(0, modes, 0, modes), gain)
	for i := range modes {
		row := gain.RawRowView(i)
		change += floats.Dot(row, through.RawRowView(i)) - 2*floats.Dot(row, p.cross.RawRowView(i)[:modes])
	}
	return change
}

func regressionsUpTo(most int) (all []regression) {
	for _, modes := range distinct([]int{min(4, most), min(12, most), min(24, most), min(48, most), most}) {
		for _, ridge := range []float64{1e-4, 0.01, 0.03, 0.1, 0.3, 1, 3} {
			all = append(all, regression{modes, ridge})
		}
	}
	return all
}

// chooseRegressions returns the best for each lead from 1 on, by blocked cross-validation. The components too are
// found without the block that is held out. A lead at which none helps has the zero regression.
func chooseRegressions(ctx context.Context, s *sketch, d damping, mostModes int) ([]regression, error) {
	// The search ends after some leads in a row at which nothing helps.
	const patience = 3
	var without [sketchBlocks]*components
	for held := range without {
		uses := func(row int) bool { return s.block[row] != held }
		found, err := newComponents(s.centredOn(uses), mostModes, uses)
		if err := cmp.Or(err, ctx.Err()); err != nil || found == nil {
			return nil, err
		}
		without[held] = found
	}
	candidates := regressionsUpTo(mostModes)
	var choices []regression
	lastUseful := 0
	for lag := 1; lag <= min(s.lags(), lastUseful+patience); lag++ {
		changes, helped := make([]float64, len(candidates)), make([]int, len(candidates))
		for held, c := range without {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			missed := c.errorsAt(d, lag)
			fitted := c.sums(missed, lag, func(row int) bool { return s.block[row] != held })
			tested := c.sums(missed, lag, func(row int) bool { return s.block[row] == held })
			parallel.For(len(candidates), func(i int) {
				possible := regression{min(candidates[i].modes, c.count()), candidates[i].ridge}
				change := tested.change(fitted.solve(possible))
				changes[i] += change
				if change < 0 {
					helped[i]++
				}
			})
		}
		best, least := regression{}, 0.0
		for i, change := range changes {
			// A gain on one block may be chance.
			if change < least && 2*helped[i] > sketchBlocks {
				best, least, lastUseful = candidates[i], change, lag
			}
		}
		choices = append(choices, best)
	}
	return choices[:lastUseful], nil
}
