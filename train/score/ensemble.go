package score

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// An ensemble describes the members of one forecast at each point.
type ensemble struct {
	members int
	// network has the pairs of members to put in order, one after another, which sorts any values.
	network [][2]int
	// The variance divides by one less than the members, and the CRPS is the fair one.
	mean, variance, crps []float64
	// below and tied count the members that are less than the truth, and equal to it.
	below, tied []int32
}

func newEnsemble(members, size int) *ensemble {
	e := &ensemble{members: members, network: mergeExchange(members)}
	e.mean = make([]float64, size)
	e.variance = make([]float64, size)
	e.crps = make([]float64, size)
	e.below, e.tied = make([]int32, size), make([]int32, size)
	return e
}

// mergeExchange returns Batcher's sorting network. It takes the same steps at every point, without a branch.
func mergeExchange(count int) (pairs [][2]int) {
	for merged := 1; merged < count; merged *= 2 {
		for gap := merged; gap >= 1; gap /= 2 {
			for first := gap % merged; first+gap < count; first += 2 * gap {
				for i := first; i < min(first+gap, count-gap); i++ {
					if i/(2*merged) == (i+gap)/(2*merged) {
						pairs = append(pairs, [2]int{i, i + gap})
					}
				}
			}
		}
	}
	return pairs
}

// lanes is the number of points that are sorted together, which keeps 32 members in the fastest cache.
const lanes = 64

// flipNegative turns the bits of floats into integers of the same order, and back. Their min and max are quicker.
func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

// describe takes members of (members, values).
func (e *ensemble) describe(members, truth []float64) {
	blocks := (len(truth) + lanes - 1) / lanes
	parallel.Ranges(blocks, lanes*len(e.network), func(from, to int) {
		keys := make([][lanes]int64, e.members)
		for block := from; block < to; block++ {
			first := block * lanes
			count := min(lanes, len(truth)-first)
			for m := range keys {
				for i, v := range members[m*len(truth)+first:][:count] {
					keys[m][i] = flipNegative(int64(math.Float64bits(v)))
				}
			}
			for _, pair := range e.network {
				low, high := &keys[pair[0]], &keys[pair[1]]
				for i := range lanes {
					low[i], high[i] = min(low[i], high[i]), max(low[i], high[i])
				}
			}
			for i := range count {
				e.describePoint(keys, i, first+i, truth[first+i])
			}
		}
	})
}

// describePoint uses that, for M members in order, Σ_{i<j} |x_i − x_j| = Σ_i (2i − M + 1)·x_i.
func (e *ensemble) describePoint(sorted [][lanes]int64, lane, point int, truth float64) {
	valueOf := func(m int) float64 { return math.Float64frombits(uint64(flipNegative(sorted[m][lane]))) }
	count, median := float64(e.members), valueOf(e.members/2)
	var sum, square, miss, apart float64
	var below, tied int32
	factor := 1 - count
	for m := range sorted {
		v := valueOf(m)
		offset := v - median
		sum += offset
		square += offset * offset
		miss += math.Abs(v - truth)
		apart += factor * offset
		factor += 2
		if v < truth {
			below++
		}
		if v == truth {
			tied++
		}
	}
	e.mean[point] = median + sum/count
	e.variance[point] = max(square-sum*sum/count, 0) / (count - 1)
	e.crps[point] = miss/count - apart/(count*(count-1))
	e.below[point], e.tied[point] = below, tied
}

// quantileCRPS fills dst with the CRPS of the distribution that has the normal plus each quantile with equal chance.
func quantileCRPS(dst []float64, quantiles [][]float64, normal, truth []float64) {
	count := float64(len(quantiles))
	parallel.Ranges(len(dst), len(quantiles), func(from, to int) {
		own, normal, truth := dst[from:to], normal[from:to], truth[from:to]
		clear(own)
		for rank, quantile := range quantiles {
			factor := (2*float64(rank) + 1 - count) / count
			for i, q := range quantile[from:to] {
				own[i] += math.Abs(normal[i]+q-truth[i]) - factor*q
			}
		}
		for i := range own {
			own[i] /= count
		}
	})
}
