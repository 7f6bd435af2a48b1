// Package seen recognises the samples that a model was trained and validated on, in any file.
//
// A copy may have been packed, regridded or given other dates, so exact values cannot tell. Dates alone cannot
// either, since another member or another run has the same ones. So each sample leaves a sketch: a few random sums
// of its largest scales, which those changes hardly move. Two sketches are of one field if they are much nearer to each
// other than fields of the record are.
package seen

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// SketchSize is part of the stored format, as is all of [SketchOf].
const SketchSize = 32

// sketchedDegrees is the most that a sketch looks at.
const sketchedDegrees = 32

// A Sample is known by its sketch and its time, which is NaN if it has none.
type Sample struct {
	Sketch [SketchSize]float64
	Time   float64
}

// SketchOf takes the coefficients of a sample's channels, less their mean in training.
func SketchOf(coeffs []float64, band sphere.Band) (sketch [SketchSize]float64) {
	draws := rand.NewPCG(0, 0)
	for channel := range slices.Chunk(coeffs, band.Size()) {
		for l := range min(band.LMax, sketchedDegrees) {
			// Regridding damps the smaller scales most.
			weight := 1 / float64(l+1)
			for _, value := range channel[band.Index(l, 0):band.Index(l, band.Orders(l))] {
				draw := draws.Uint64()
				sign := float64(draw>>63)*2 - 1
				sketch[draw%SketchSize] += sign * weight * value
			}
		}
	}
	return sketch
}

// These are shares of the size of a usual sketch.
const (
	// packingError bounds what rounding and packing do.
	packingError = 1e-3
	// regriddingError is allowed for a field with the right date, however much the record's fields are alike.
	regriddingError = 0.05
)

// A record is the samples that were used, with what it takes to find one.
type record struct {
	samples []Sample
	// spacing has each sample's distance from the nearest that differs from it.
	spacing []float64
	size    float64
	atTime  map[float64][]int
	// byFirst lists the samples by the first number of their sketches.
	byFirst []int
	widest  float64
}

func newRecord(samples []Sample) *record {
	r := &record{samples: samples, atTime: map[float64][]int{}}
	for i, s := range samples {
		r.size += floats.Dot(s.Sketch[:], s.Sketch[:]) / float64(len(samples))
		r.byFirst = append(r.byFirst, i)
		if !math.IsNaN(s.Time) {
			r.atTime[s.Time] = append(r.atTime[s.Time], i)
		}
	}
	r.size = math.Sqrt(r.size)
	sort.Slice(r.byFirst, func(a, b int) bool { return r.first(a) < r.first(b) })
	for i := range samples {
		r.spacing = append(r.spacing, r.spacingOf(i))
	}
	r.widest = slices.Max(r.spacing)
	return r
}

func (r *record) first(place int) float64 { return r.samples[r.byFirst[place]].Sketch[0] }

// spacingOf looks among the neighbours in the record's order, which has other members, and days or years of cycles.
func (r *record) spacingOf(i int) float64 {
	const neighbours = 64
	nearest := r.size
	for k := max(0, i-neighbours); k < min(len(r.samples), i+neighbours); k++ {
		if d := distance(&r.samples[i], &r.samples[k], nearest); d > packingError*r.size {
			nearest = min(nearest, d)
		}
	}
	return nearest
}

// distance may return any number above the bound, once it is sure to be past that.
func distance(a, b *Sample, bound float64) float64 {
	var squares float64
	for i := 0; i < SketchSize && squares <= bound*bound; i++ {
		squares += (a.Sketch[i] - b.Sketch[i]) * (a.Sketch[i] - b.Sketch[i])
	}
	return math.Sqrt(squares)
}

// within lists the record's samples that may be within a distance.
func (r *record) within(s *Sample, reach float64) []int {
	from := sort.Search(len(r.byFirst), func(place int) bool { return r.first(place) >= s.Sketch[0]-reach })
	to := sort.Search(len(r.byFirst), func(place int) bool { return r.first(place) > s.Sketch[0]+reach })
	return r.byFirst[from:to]
}

// nearest returns −1 if no candidate is within the bound.
func (r *record) nearest(s *Sample, candidates []int, bound float64) (best int, least float64) {
	best, least = -1, bound
	for _, i := range candidates {
		if d := distance(s, &r.samples[i], least); d <= least {
			best, least = i, d
		}
	}
	return best, least
}

// Among reports, for each sample of a file, whether it is one of those that were used.
func Among(ctx context.Context, used, file []Sample) ([]bool, error) {
	found := make([]bool, len(file))
	if len(used) == 0 || len(file) == 0 {
		return found, nil
	}
	r := newRecord(used)
	mark := r.markByDate
	if len(r.atTime) == 0 || math.IsNaN(file[0].Time) {
		mark = r.markByValues
	}
	for _, samples := range [][]Sample{file, r.withoutOffset(ctx, file)} {
		mark(ctx, found, samples)
	}
	return found, ctx.Err()
}

// withoutOffset takes away what regridding does to the mean field, which can be more than the weather's change in a
// step. It returns nil if there are too few samples to tell that from the weather.
func (r *record) withoutOffset(ctx context.Context, file []Sample) []Sample {
	const leastPairs, enoughPairs = 5, 200
	var differences [SketchSize][]float64
	for i := 0; i < len(file) && len(differences[0]) < enoughPairs && ctx.Err() == nil; i++ {
		candidates := r.atTime[file[i].Time]
		if len(r.atTime) == 0 || math.IsNaN(file[i].Time) {
			candidates = r.byFirst
		}
		partner, _ := r.nearest(&file[i], candidates, math.Inf(1))
		for k := 0; k < SketchSize && partner >= 0; k++ {
			differences[k] = append(differences[k], file[i].Sketch[k]-r.samples[partner].Sketch[k])
		}
	}
	if len(differences[0]) < leastPairs {
		return nil
	}
	shifted := slices.Clone(file)
	for k := range SketchSize {
		offset := median(differences[k])
		for i := range shifted {
			shifted[i].Sketch[k] -= offset
		}
	}
	return shifted
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (r *record) markByDate(ctx context.Context, found []bool, file []Sample) {
	for i := 0; i < len(file) && ctx.Err() == nil; i++ {
		found[i] = found[i] || r.hasAtItsDate(&file[i]) || r.hasAtAnotherDate(&file[i])
	}
}

func (r *record) hasAtItsDate(s *Sample) bool {
	partner, d := r.nearest(s, r.atTime[s.Time], math.Inf(1))
	return partner >= 0 && d <= max(r.spacing[partner]/2, regriddingError*r.size)
}

// hasAtAnotherDate is false for a field that the record has at several dates, such as a day without rain:
// that it comes once more does not make it a copy.
func (r *record) hasAtAnotherDate(s *Sample) bool {
	const shareOfSpacing = 0.1
	least := packingError * r.size
	reach := max(shareOfSpacing*r.widest, least)
	dates := map[float64]bool{}
	for _, i := range r.within(s, reach) {
		if distance(s, &r.samples[i], reach) <= max(shareOfSpacing*r.spacing[i], least) {
			dates[r.samples[i].Time] = true
		}
		if len(dates) > 1 {
			return false
		}
	}
	return len(dates) == 1
}

// markByValues is for samples without dates. A copy has changed all its fields about equally, so a match that is
// far worse than the usual one is chance.
func (r *record) markByValues(ctx context.Context, found []bool, file []Sample) {
	const spread = 10
	least, reach := packingError*r.size, r.widest/2
	distances := map[int]float64{}
	var all []float64
	for i := 0; i < len(file) && ctx.Err() == nil; i++ {
		partner, d := r.nearest(&file[i], r.within(&file[i], least), least)
		if partner < 0 {
			partner, d = r.nearest(&file[i], r.within(&file[i], reach), reach)
		}
		if partner >= 0 && d <= max(r.spacing[partner]/2, least) {
			distances[i] = d
			all = append(all, d)
		}
	}
	if all == nil {
		return
	}
	bound := max(spread*median(all), least)
	for i, d := range distances {
		found[i] = found[i] || d <= bound
	}
}
