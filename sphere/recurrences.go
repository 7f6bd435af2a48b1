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
type recurrences struct {
	kernels *kernel.Set[float64]
	band    Band
	pairs   []ringPair
	cos     []float64 // padded to whole chunks
	chunk   int       // ring pairs in one run of the kernel
	orders  []seededOrder
}

type seededOrder struct {
	legendre.Order
	starts []int     // for each chunk, an index into Steps
	seeds  []float64 // (chunk, previous or current, ring pair)
}

func newRecurrences(kernels *kernel.Set[float64], pairs []ringPair, band Band) *recurrences {
	chunk := kernels.ChunkVectors * kernels.Lanes
	r := &recurrences{kernels: kernels, band: band, pairs: pairs, chunk: chunk, orders: make([]seededOrder, band.MMax)}
	r.cos = make([]float64, (len(pairs)+chunk-1)/chunk*chunk)
	for j, pair := range pairs {
		r.cos[j] = pair.cos
	}
	parallel.For(band.MMax, func(m int) { r.orders[m] = r.seed(m) })
	return r
}

func (r *recurrences) seed(m int) seededOrder {
	// A ring this far below its chunk's largest never catches up, and would bring slow subnormal numbers.
	const hopeless = 1e-200
	o := seededOrder{legendre.NewOrder(m, r.band.LMax), make([]int, len(r.cos)/r.chunk), make([]float64, 2*len(r.cos))}
	start := 0
	for c := len(o.starts) - 1; c >= 0; c-- {
		pairs := r.pairs[c*r.chunk : min((c+1)*r.chunk, len(r.pairs))]
		if start < len(o.Steps) {
			widest := pairs[len(pairs)-1]
			walk := o.Start(widest.cos, widest.sin)
			walk.SkipNegligible()
			start = walk.Index
		}
		if o.starts[c] = start; start == len(o.Steps) {
			continue
		}
		for j, pair := range pairs {
			walk := o.Start(pair.cos, pair.sin)
			walk.SkipTo(start)
			if previous, current := walk.Values(); math.Abs(current) > hopeless {
				o.seeds[2*c*r.chunk+j], o.seeds[(2*c+1)*r.chunk+j] = previous, current
			}
		}
	}
	return o
}

// sumDegrees fills order m of the working array from the scaled coefficients in degrees.
func (r *recurrences) sumDegrees(m int, degrees, orders []float64, groupStride int) {
	r.eachChunk(m, r.kernels.SumDegrees, degrees, orders, groupStride)
}

// sumRings adds order m of the working array to degrees, which holds a point for each degree.
func (r *recurrences) sumRings(m int, degrees, orders []float64, groupStride int) {
	r.eachChunk(m, r.kernels.SumRings, degrees, orders, groupStride)
}

type recurrenceKernel func(degrees, rings []float64, stride int, cos, seeds, steps []float64)

func (r *recurrences) eachChunk(m int, run recurrenceKernel, degrees, orders []float64, groupStride int) {
	o := &r.orders[m]
	perDegree := len(degrees) / len(o.Steps)
	for c, start := range o.starts {
		rings := orders[c*r.kernels.ChunkVectors*groupStride+m*2*r.kernels.PointSize():]
		run(degrees[start*perDegree:], rings, groupStride, r.cos[c*r.chunk:], o.seeds[2*c*r.chunk:], o.Steps[start:])
	}
}
