package local

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A Stencil takes, for each centre and each function of a basis, a weighted sum over the neighbours.
type Stencil[T kernel.Float] struct {
	Search
	Size int
	// patterns has one period of each ring of centres.
	patterns [][]pattern[T]
	// slides, if set, has the same weights for each ring and function.
	slides [][]slide[T]
	// Widest is the most neighbours of any centre.
	Widest int
}

type pattern[T kernel.Float] struct {
	arcs    []Arc
	weights []T // (neighbours, functions)
}

// weigher sets the weights of one pair, which is given by the ring and the place of each.
type weigher func(weights []float64, centreRing, centre, pointRing, point int)

func newStencil[T kernel.Float](s Search, size int, period func(ring int) int, weigh weigher) *Stencil[T] {
	stencil := &Stencil[T]{Search: s, Size: size, patterns: make([][]pattern[T], len(s.Centres))}
	parallel.For(len(s.Centres), func(ring int) {
		for place := range period(ring) {
			p := pattern[T]{arcs: s.Arcs(nil, ring, place)}
			s.eachPair(p.arcs, ring, place, size, weigh, func(_ int, weights []float64) {
				for _, weight := range weights {
					p.weights = append(p.weights, T(weight))
				}
			})
			stencil.patterns[ring] = append(stencil.patterns[ring], p)
		}
	})
	for _, patterns := range stencil.patterns {
		for _, p := range patterns {
			stencil.Widest = max(stencil.Widest, len(p.weights)/size)
		}
	}
	stencil.findSlides()
	return stencil
}

func (s Search) eachPair(
	arcs []Arc, ring, place, size int, weigh weigher, visit func(pointRing int, weights []float64),
) {
	weights := make([]float64, size)
	for _, arc := range arcs {
		for i := range arc.Count {
			weigh(weights, ring, place, arc.Ring, (arc.First+i)%s.Points[arc.Ring].Points)
			visit(arc.Ring, weights)
		}
	}
}

// convolution returns the stencil whose weights are q·ψ/Σ q·|ψ|, where q is a point's area and ψ a function of the
// basis, and that of its transpose. With byArea the upper q is the centre's, which makes the second stencil the
// convolution's adjoint under integrals over the sphere.
func convolution[T kernel.Float](s Search, basis Basis, byArea bool) (forward, transposed *Stencil[T]) {
	size := basis.Size()
	raw := func(weights []float64, centreRing, centre, pointRing, point int) {
		distance, direction := Polar(s.Centres[centreRing], centre, s.Points[pointRing], point)
		basis.evaluate(weights, min(distance/s.Radius, 1), direction)
		for k, value := range weights {
			// A value that is only rounding could be all that a function sees, and would then be normalised to 1.
			if math.Abs(value) < slack {
				weights[k] = 0
			}
		}
	}
	totals := make([][]float64, len(s.Centres)) // (period, functions)
	parallel.For(len(s.Centres), func(ring int) {
		totals[ring] = make([]float64, s.Period(ring)*size)
		for place, sums := range slices.Collect(slices.Chunk(totals[ring], size)) {
			s.eachPair(s.Arcs(nil, ring, place), ring, place, size, raw, func(pointRing int, values []float64) {
				for k, value := range values {
					sums[k] += math.Abs(value) * s.Points[pointRing].Weight
				}
			})
		}
	})
	normalized := func(weights []float64, centreRing, centre, pointRing, point int) {
		raw(weights, centreRing, centre, pointRing, point)
		area := s.Points[pointRing].Weight
		if byArea {
			area = s.Centres[centreRing].Weight
		}
		for k, total := range totals[centreRing][centre*size%len(totals[centreRing]):][:size] {
			weights[k] *= area / total
			if total == 0 {
				weights[k] = 0
			}
		}
	}
	// A weight of the transpose has the total of its centre in it, and so repeats no more often than those do.
	back := Search{s.Points, s.Centres, s.Radius}
	backPeriod := func(ring int) int {
		return back.periodWith(ring, func(centreRing int) int {
			return s.Centres[centreRing].Points * size / len(totals[centreRing])
		})
	}
	swapped := func(weights []float64, pointRing, point, centreRing, centre int) {
		normalized(weights, centreRing, centre, pointRing, point)
	}
	return newStencil[T](s, size, s.Period, normalized), newStencil[T](back, size, backPeriod, swapped)
}

// EachStretch goes along a ring of centres, and visits the sums of up to [Stretch] of them at a time. values is
// ([Stencil.Rows], width). The sums of a function are (centres, width), and those of the next lie a stride further on.
func (s *Stencil[T]) EachStretch(
	k *kernel.Set[T], values []T, width, ring int, visit func(centres Run, sums []T, stride int),
) {
	// Dense patterns have wide rows, so fewer of them fit the cache.
	stretch, workSize, offsets := Stretch/2, s.Widest*width, []int(nil)
	if s.Slides() {
		stretch, workSize, offsets = Stretch, 0, make([]int, s.Widest)
	}
	stride, own := scratch.Stride[T](stretch*width), s.Centres[ring]
	memory := scratch.Get[T](s.Size*stride + workSize)
	defer memory.Release()
	sums, work := memory.Data[:s.Size*stride], memory.Data[s.Size*stride:]
	for first := 0; first < own.Points; first += stretch {
		count := min(stretch, own.Points-first)
		if s.Slides() {
			s.sumSlides(k, sums, stride, values, width, ring, Run{first, count}, offsets)
		} else {
			for i := range count {
				s.sumPattern(k, sums[i*width:], stride, values, width, ring, first+i, work)
			}
		}
		visit(Run{own.Start + first, count}, sums, stride)
	}
}

// sumPattern sets the sums of one centre. work has room for Widest rows of the values.
func (s *Stencil[T]) sumPattern(k *kernel.Set[T], sums []T, stride int, values []T, width, ring, place int, work []T) {
	const fewRows = 24
	period := len(s.patterns[ring])
	p := &s.patterns[ring][place%period]
	weights, start, waiting := p.weights, []T(nil), 0
	add := func(rows []T, count int) {
		k.Product(s.Size, width, count, weights, 1, s.Size, rows, width, sums, stride, start, stride)
		weights, start = weights[count*s.Size:], sums
	}
	flush := func() {
		if waiting > 0 {
			add(work, waiting)
			waiting = 0
		}
	}
	// Short runs are copied together first, since each product has to load and store all the sums.
	for _, arc := range p.arcs {
		for _, run := range s.Runs(s.Shifted(arc, ring, place-place%period)) {
			if run.Count > fewRows {
				flush()
				add(values[run.Start*width:], run.Count)
			} else if run.Count > 0 {
				k.CopyRows(work[waiting*width:], 0, values[run.Start*width:], 0, 1, run.Count*width)
				waiting += run.Count
			}
		}
	}
	flush()
	for function := 0; function < s.Size && start == nil; function++ {
		clear(sums[function*stride:][:width])
	}
}
