package sphere

import (
	"math"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/parallel"
)

// recurrences is the Legendre step of the streamed engine. Towards the poles
// the functions of high order vanish up to some degree, so each chunk of ring
// pairs starts from stored seeds at the first degree that matters to it.
//
// At spin 0 the functions are even or odd about the equator, so one run serves both rings of a pair. At other spins each hemisphere has its own.
type recurrences struct {
	kernels *kernel.Set[float64]
	pairs   []ringPair
	cos     [][]float64 // for each hemisphere, padded to whole chunks
	chunk   int         // ring pairs in one run of the kernel
	orders  []seededOrder
}

type seededOrder struct {
	legendre.Order
	// steps are as the kernel takes them.
	steps       []float64
	hemispheres []seeds
}

type seeds struct {
	starts []int     // for each chunk, an index into Steps
	values []float64 // (chunk, previous or current, ring pair)
}

func newRecurrences(kernels *kernel.Set[float64], pairs []ringPair, band Band, h harmonics) *recurrences {
	chunk := kernels.ChunkVectors * kernels.Lanes
	r := &recurrences{kernels: kernels, pairs: pairs, chunk: chunk, orders: make([]seededOrder, band.MMax)}
	for hemisphere := range h.components() {
		cos := make([]float64, (len(pairs)+chunk-1)/chunk*chunk)
		for j, pair := range pairs {
			cos[j] = pair.cos * alternate(hemisphere)
		}
		r.cos = append(r.cos, cos)
	}
	parallel.For(band.MMax, func(m int) {
		o := seededOrder{Order: legendre.NewOrder(m, h.spin, band.LMax)}
		if o.steps = o.Steps; h.spin > 0 {
			o.steps = make([]float64, 0, 2*len(o.Steps))
			for i, step := range o.Steps {
				o.steps = append(o.steps, step, o.Shifts[i])
			}
		}
		for _, cos := range r.cos {
			o.hemispheres = append(o.hemispheres, r.seed(o.Order, cos))
		}
		o.Shifts = nil // the steps have them
		r.orders[m] = o
	})
	return r
}

func (r *recurrences) seed(o legendre.Order, cos []float64) seeds {
	// A ring this far below its chunk's largest never catches up, and would bring slow subnormal numbers.
	const hopeless = 1e-200
	s := seeds{make([]int, len(cos)/r.chunk), make([]float64, 2*len(cos))}
	for c := range s.starts {
		first, last := c*r.chunk, min((c+1)*r.chunk, len(r.pairs))
		earliest := first
		for j := first; j < last; j++ {
			if math.Abs(cos[j]-o.Peak()) < math.Abs(cos[earliest]-o.Peak()) {
				earliest = j
			}
		}
		walk := o.Start(cos[earliest], r.pairs[earliest].sin)
		walk.SkipNegligible()
		s.starts[c] = walk.Index
		previous, current := s.values[2*first:][:r.chunk], s.values[2*first+r.chunk:]
		for j := first; j < last && s.starts[c] < len(o.Steps); j++ {
			walk := o.Start(cos[j], r.pairs[j].sin)
			walk.SkipTo(s.starts[c])
			if before, now := walk.Values(); math.Abs(now) > hopeless {
				previous[j-first], current[j-first] = before, now
			}
		}
	}
	return s
}

type recurrenceKernel func(degrees, rings []float64, stride int, cos, seeds, steps []float64)

// run applies a kernel to every chunk of one hemisphere, between the degrees of order m and its place in a working array.
func (r *recurrences) run(sum recurrenceKernel, m, hemisphere int, degrees []float64, array workingArray) {
	o := &r.orders[m]
	perDegree, perStep := len(degrees)/max(len(o.Steps), 1), len(r.cos)
	for c, start := range o.hemispheres[hemisphere].starts {
		rings := array.from(c*r.kernels.ChunkVectors, m)
		sum(degrees[start*perDegree:], rings, array.groupStride, r.cos[hemisphere][c*r.chunk:], o.hemispheres[hemisphere].values[2*c*r.chunk:], o.steps[start*perStep:])
	}
}

// alternate returns (−1)^k.
func alternate(k int) float64 { return float64(1 - k&1*2) }
