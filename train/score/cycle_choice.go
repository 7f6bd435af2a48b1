package score

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/calendar"
)

// The waves are chosen by blocked cross-validation. Let G be the sum of w·wᵀ over some samples, where w has the
// waves' values, and B the sum of w·xᵀ, where x is a sample less the mean. The fit to all but one block is H·B, with
// H the inverse of G, smoothed. On that block, whose sums are g and b, it changes the mean's square error by
//
//	trace(Hᵀ·g·H · B·Bᵀ) − 2·trace(H · B·bᵀ).
//
// So one pass gives the error of every set of waves.

const cycleBlocks = 5

// A cycleData is the samples that a cycle is fitted to.
type cycleData struct {
	Record
	cycle   cycle
	mean    []float64
	samples []int
	dates   []calendar.Date
}

func (d cycleData) wavesAt(place int) []float64 { return d.cycle.at(d.calendar(), d.dates[place]) }

func compareDates(a, b calendar.Date) int { return calendar.Compare(a, b, calendar.Parts) }

// blocksByDate gives each date one of some even spans, so that an ensemble's members are held out together.
func blocksByDate(dates []calendar.Date, count int) []int {
	sorted := slices.SortedFunc(slices.Values(dates), compareDates)
	blocks := make([]int, len(dates))
	for place, date := range dates {
		rank, _ := slices.BinarySearchFunc(sorted, date, compareDates)
		blocks[place] = rank * count / len(sorted)
	}
	return blocks
}

// blockSums are g and, for each channel, the transpose of b at some of its points.
type blockSums struct {
	gram    *mat.SymDense
	moments []*mat.Dense
}

// sumBlocks returns the sums of each block, and each channel's sum of squares.
func (d cycleData) sumBlocks(ctx context.Context) (sums [cycleBlocks]blockSums, squares []float64, err error) {
	const fewestPoints, mostPoints = 32, 2048
	waves := len(d.cycle.Waves)
	areas := d.areas()
	blocks := blocksByDate(d.dates, cycleBlocks)
	most := min(max(mostValues/(cycleBlocks*waves*len(d.Channels)), fewestPoints), mostPoints)
	points := make([][]int, len(d.Channels))
	for c := range points {
		points[c] = probes(d.channel(d.mean, c), most)
	}
	for block := range sums {
		sums[block].gram = mat.NewSymDense(waves, nil)
		for c := range points {
			sums[block].moments = append(sums[block].moments, mat.NewDense(max(len(points[c]), 1), waves, nil))
		}
	}
	squares = make([]float64, len(points))
	err = d.each(ctx, d.samples, func(place int, values []float64) error {
		own, w := sums[blocks[place]], d.wavesAt(place)
		own.gram.SymRankOne(own.gram, 1, mat.NewVecDense(waves, w))
		floats.Sub(values, d.mean)
		for c := range points {
			field := d.channel(values, c)
			for row, point := range points[c] {
				x := orZero(field[point]) * math.Sqrt(areas[point])
				floats.AddScaled(own.moments[c].RawRowView(row), x, w)
				squares[c] += x * x
			}
		}
		return nil
	})
	return sums, squares, err
}

// chooseWaves returns the places of each channel's waves, and G of the whole record.
func (d cycleData) chooseWaves(ctx context.Context) (chosen [][]int, gram *mat.SymDense, err error) {
	sums, squares, err := d.sumBlocks(ctx)
	if err != nil {
		return nil, nil, err
	}
	sets := d.cycle.candidates()
	changes := newFields(len(d.Channels), len(sets))
	for held := range sums {
		if err := d.addChanges(ctx, changes, sets, sums[held], sumOfOthers(sums[:], held)); err != nil {
			return nil, nil, err
		}
	}
	for c, change := range changes {
		// A larger set must gain more than rounding could.
		const leastGain = 1e-9
		best := 0
		for set := range sets {
			if change[set] < change[best]-leastGain*squares[c] {
				best = set
			}
		}
		chosen = append(chosen, sets[best])
	}
	return chosen, sumOfOthers(sums[:], -1).gram, nil
}

func sumOfOthers(sums []blockSums, held int) blockSums {
	total := blockSums{gram: mat.NewSymDense(sums[0].gram.SymmetricDim(), nil)}
	for _, moments := range sums[0].moments {
		points, waves := moments.Dims()
		total.moments = append(total.moments, mat.NewDense(points, waves, nil))
	}
	for block, own := range sums {
		if block == held {
			continue
		}
		total.gram.AddSym(total.gram, own.gram)
		for c, moments := range total.moments {
			moments.Add(moments, own.moments[c])
		}
	}
	return total
}

// addChanges adds, for each channel and set of waves, the change in the square error on one block.
func (d cycleData) addChanges(ctx context.Context, changes [][]float64, sets [][]int, held, rest blockSums) error {
	own, cross := make([]mat.Dense, len(changes)), make([]mat.Dense, len(changes))
	for c := range changes {
		own[c].Mul(rest.moments[c].T(), rest.moments[c])
		cross[c].Mul(rest.moments[c].T(), held.moments[c])
	}
	for s, set := range sets {
		var fit, power mat.Dense
		var heldGram mat.SymDense
		root, err := inverseRoot(rest.gram, set)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		fit.Mul(root.T(), root)
		for row, place := range set {
			floats.Scale(d.cycle.smoothing(d.cycle.Waves[place]), fit.RawRowView(row))
		}
		heldGram.SubsetSym(held.gram, set)
		power.Product(fit.T(), &heldGram, &fit)
		for c := range changes {
			for i, row := range set {
				for j, column := range set {
					changes[c][s] += power.At(i, j)*own[c].At(column, row) - 2*fit.At(i, j)*cross[c].At(column, row)
				}
			}
		}
	}
	return nil
}

// inverseRoot returns the R for which Rᵀ·R is the inverse of some rows and columns of a matrix of sums of products.
// A slight ridge settles what the sums leave open.
func inverseRoot(gram mat.Symmetric, set []int) (*mat.Dense, error) {
	const ridge = 1e-8
	var part mat.SymDense
	part.SubsetSym(gram, set)
	lift := ridge * cmp.Or(part.Trace()/float64(len(set)), 1)
	for i := range set {
		part.SetSym(i, i, part.At(i, i)+lift)
	}
	var factors mat.Cholesky
	if !factors.Factorize(&part) {
		return nil, errUnfit
	}
	var lower mat.TriDense
	factors.LTo(&lower)
	if lower.InverseTri(&lower) != nil {
		return nil, errUnfit
	}
	return mat.DenseCopyOf(&lower), nil
}
