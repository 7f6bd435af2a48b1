package engine

import (
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// recurrences run the Legendre recurrences of the streamed engine. Towards the poles
// the functions of high order vanish up to some degree, so each chunk of ring
// pairs starts from stored seeds at the first degree that matters to it.
type recurrences struct {
	kernels *kernel.Set[float64]
	pairs   []RingPair
	chunk   int // ring pairs in one run of the kernel
	// arguments has, for each hemisphere that needs a run of its own, (chunk, the recurrence's variable or the second
	// sum's factor, ring pair).
	arguments [][]float64
	orders    []seededOrder
}

type seededOrder struct {
	// steps has each step's factor and then its shift, as the kernel takes them.
	steps, scales []float64
	hemispheres   []seeds
}

type seeds struct {
	starts []int     // for each chunk, an index into Steps
	values []float64 // (chunk, previous or current, ring pair)
}

// newRecurrences leaves the orders to [recurrences.set]. argumentsAt gives the kernel's two numbers for a ring.
func newRecurrences(
	kernels *kernel.Set[float64], pairs []RingPair, hemispheres, orders int,
	argumentsAt func(cos float64) (variable, factor float64),
) *recurrences {
	r := &recurrences{kernels: kernels, pairs: pairs, chunk: chunkOf(kernels), orders: make([]seededOrder, orders)}
	for hemisphere := range hemispheres {
		arguments := make([]float64, 2*r.chunks()*r.chunk)
		for j, pair := range pairs {
			own := item(arguments, j/r.chunk, 2*r.chunk)
			own[j%r.chunk], own[r.chunk+j%r.chunk] = argumentsAt(pair.Cos * alternate(hemisphere))
		}
		r.arguments = append(r.arguments, arguments)
	}
	return r
}

func chunkOf(kernels *kernel.Set[float64]) int { return kernels.ChunkVectors * kernels.Lanes }

func (r *recurrences) chunks() int { return (len(r.pairs) + r.chunk - 1) / r.chunk }

func (r *recurrences) set(m int, o legendre.Order) {
	seeded := seededOrder{steps: make([]float64, 0, 2*len(o.Steps)), scales: o.Scales}
	for i, step := range o.Steps {
		seeded.steps = append(seeded.steps, step, o.Shifts[i])
	}
	for hemisphere := range r.arguments {
		seeded.hemispheres = append(seeded.hemispheres, r.seed(o, alternate(hemisphere)))
	}
	r.orders[m] = seeded
}

func (r *recurrences) seed(o legendre.Order, side float64) seeds {
	// A ring this far below its chunk's largest never catches up, and would bring slow subnormal numbers.
	const hopeless = 1e-200
	s := seeds{make([]int, r.chunks()), make([]float64, 2*r.chunks()*r.chunk)}
	cos := func(j int) float64 { return side * r.pairs[j].Cos }
	for c := range s.starts {
		first, last := c*r.chunk, min((c+1)*r.chunk, len(r.pairs))
		earliest := first
		for j := first; j < last; j++ {
			if math.Abs(cos(j)-o.Peak()) < math.Abs(cos(earliest)-o.Peak()) {
				earliest = j
			}
		}
		walk := o.Start(cos(earliest), r.pairs[earliest].Sin)
		walk.SkipNegligible()
		s.starts[c] = walk.Index
		previous, current := s.values[2*first:][:r.chunk], s.values[2*first+r.chunk:]
		for j := first; j < last && s.starts[c] < len(o.Steps); j++ {
			walk := o.Start(cos(j), r.pairs[j].Sin)
			walk.SkipTo(s.starts[c])
			if before, now := walk.Values(); math.Abs(now) > hopeless {
				previous[j-first], current[j-first] = before, now
			}
		}
	}
	return s
}

// A run is the recurrence of one order on one hemisphere, with the place of its rings: order m of a working array.
type run struct {
	order, hemisphere int
	array             workingArray
	m                 int
}

type recurrenceKernel func(degrees, rings []float64, stride int, arguments, seeds, steps []float64)

func (r *recurrences) apply(sum recurrenceKernel, at run, degrees []float64, perStep int) {
	o, arguments := &r.orders[at.order], r.arguments[at.hemisphere]
	seeds := o.hemispheres[at.hemisphere]
	for c, start := range seeds.starts {
		rings := at.array.from(c*r.kernels.ChunkVectors, at.m)
		sum(degrees[start*perStep:], rings, at.array.groupStride, arguments[2*c*r.chunk:], seeds.values[2*c*r.chunk:],
			o.steps[2*start:])
	}
}

// termSize is the number of floats that a step sums: two complex numbers.
const termSize = 4

// toRings sets the rings to the sums of some terms, times the order's functions without their scales.
func (r *recurrences) toRings(at run, terms []float64) {
	r.apply(r.kernels.SumShiftedDegrees, at, terms, termSize)
}

// toTerms is the transpose of toRings. It adds to packets, which have every lane's share of the terms.
func (r *recurrences) toTerms(packets []float64, at run) {
	r.apply(r.kernels.SumShiftedRings, at, packets, termSize*r.kernels.Lanes)
}

// sumLanes adds up the lanes of each vector. The result is in work, which is as long as the vectors.
func (r *recurrences) sumLanes(vectors, work []float64) []float64 {
	lanes := r.kernels.Lanes
	count := len(vectors) / lanes
	r.kernels.Transpose(work, count, vectors, lanes, count, lanes)
	for lane := 1; lane < lanes; lane++ {
		r.kernels.AddScaled(work[:count], work, item(work, lane, count), 1)
	}
	return work[:count]
}

// alternate returns (−1)^k.
func alternate(k int) float64 { return float64(1 - k&1*2) }
