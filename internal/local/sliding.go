package local

import (
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/sphere"
)

// Stretch is the most centres that a stencil sums at once.
const Stretch = 32

// A slide is the weights of one function, for the first centre of a ring, without the zeros.
//
// Where all rings are equally long, the next centre has the same weights one point further east.
// So for a stretch of centres each weight meets one run of values, and those that are zero cost nothing.
// Most of them are, in a basis of hats.
type slide[T kernel.Float] struct {
	weights []T
	// Each weight's point is at a place of the ring whose rows begin at a start.
	starts, places []int
}

// findSlides gives the stencil its slides, if it can have them.
func (s *Stencil[T]) findSlides() {
	length := s.Centres[0].Points
	if slices.ContainsFunc(slices.Concat(s.Centres, s.Points), func(ring sphere.Ring) bool {
		return ring.Points != length
	}) {
		return
	}
	slides := make([][]slide[T], len(s.Centres))
	for ring, patterns := range s.patterns {
		slides[ring] = make([]slide[T], s.Size)
		weights := patterns[0].weights
		for _, arc := range patterns[0].arcs {
			for i := range arc.Count {
				for function, weight := range weights[:s.Size] {
					if own := &slides[ring][function]; weight != 0 {
						own.weights = append(own.weights, weight)
						own.starts = append(own.starts, arc.Ring*(length+Stretch))
						own.places = append(own.places, (arc.First+i)%length)
					}
				}
				weights = weights[s.Size:]
			}
		}
	}
	s.slides = slides
}

// Slides reports whether the stencil works best on narrow rows, and many of them at once.
func (s *Stencil[T]) Slides() bool { return s.slides != nil }

// Rows returns the number of rows of the values that the stencil sums.
func (s *Stencil[T]) Rows() int {
	last := len(s.Points) - 1
	return s.RowsOf(last).Start + s.RowsOf(last).Count
}

// RowsOf returns the rows of those values that a ring of points takes.
// They go on past its end, as far as a stretch can reach, and its points repeat there.
func (s *Stencil[T]) RowsOf(ring int) Run {
	own := Run{s.Points[ring].Start, s.Points[ring].Points}
	if s.Slides() {
		return Run{own.Start + ring*Stretch, own.Count + Stretch}
	}
	return own
}

func (s *Stencil[T]) sumSlides(
	k *kernel.Set[T], sums []T, stride int, values []T, width, ring int, centres Run, offsets []int,
) {
	length := s.Centres[ring].Points
	for function := range s.slides[ring] {
		own := &s.slides[ring][function]
		for i, place := range own.places {
			place += centres.Start
			if place >= length {
				place -= length
			}
			offsets[i] = (own.starts[i] + place) * width
		}
		k.SumShifted(sums[function*stride:][:centres.Count*width], values, offsets, own.weights)
	}
}
