package local

import (
	"cmp"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/sphere"
)

// A Neighbourhood links each point of the grid To with the points of the grid From that lie within a Radius of it.
type Neighbourhood struct {
	From, To sphere.Grid
	Radius   float64
}

// Search has the points of To for its centres.
func (n Neighbourhood) Search() Search { return Search{n.To.Rings(), n.From.Rings(), n.Radius} }

func (n Neighbourhood) reversed() Neighbourhood { return Neighbourhood{n.To, n.From, n.Radius} }

// check also refuses patterns that would be too large, with so many values for each pair of points.
func (n Neighbourhood) check(values int) error {
	if err := cmp.Or(n.From.Validate(), n.To.Validate()); err != nil {
		return err
	}
	if !(n.Radius > 0 && n.Radius <= math.Pi) {
		return fmt.Errorf("the radius is in radians, above 0 and up to π, got %v", n.Radius)
	}
	return n.Search().checkSize(values)
}

// CheckAttention returns an error unless each centre has a neighbour with an area.
func (n Neighbourhood) CheckAttention() error {
	if err := n.check(tileWaste); err != nil {
		return err
	}
	s := n.Search()
	for arcs := range s.patterns {
		if len(s.withArea(arcs)) == 0 {
			return fmt.Errorf("a point has no neighbour within a radius of %g: make it larger", n.Radius)
		}
	}
	return nil
}

// A Convolution is all that a local convolution has besides its weights.
type Convolution struct {
	Neighbourhood
	Basis      Basis
	Transposed bool
}

// Check returns an error unless the convolution's stencils can be made, and some centre has a neighbour.
func (c Convolution) Check() error {
	if err := c.Basis.check(); err != nil {
		return err
	}
	if err := cmp.Or(c.check(c.Basis.Size()), c.reversed().check(c.Basis.Size())); err != nil {
		return err
	}
	for arcs := range c.Search().patterns {
		if len(arcs) > 0 {
			return nil
		}
	}
	return fmt.Errorf("no point has a neighbour within a radius of %g: make it larger", c.Radius)
}

// Stencils are those of a convolution's two passes.
type Stencils[T kernel.Float] struct{ Forward, Backward *Stencil[T] }

// SharedStencils makes a convolution's stencils, unless another op has them.
func SharedStencils[T kernel.Float](c Convolution) (*Stencils[T], error) {
	return shared.Get(c, func(c Convolution) (*Stencils[T], error) {
		s := &Stencils[T]{}
		if c.Transposed {
			s.Backward, s.Forward = convolution[T](c.reversed().Search(), c.Basis, true)
		} else {
			s.Forward, s.Backward = convolution[T](c.Search(), c.Basis, false)
		}
		return s, nil
	})
}

// Areas returns the stencil whose one function is each neighbour's area.
func Areas(s Search) *Stencil[float64] {
	area := func(weights []float64, _, _, pointRing, _ int) { weights[0] = s.Points[pointRing].Weight }
	return newStencil[float64](s, 1, s.Period, area)
}

// A Table has a stencil's patterns for one ring of centres, all padded to as many neighbours by weights of zero.
type Table struct {
	// The ring has Repeats times a Period of centres.
	Repeats, Period, Neighbours int
	// Points covers all the neighbours. Places counts from its start, and is (Repeats, Period, Neighbours).
	Points Run
	Places []float64
	// Weights is (Period, Neighbours, functions).
	Weights []float64
}

// Table returns that of a ring.
func (s *Stencil[T]) Table(ring int) Table {
	patterns := s.patterns[ring]
	t := Table{
		Repeats:    s.Centres[ring].Points / len(patterns),
		Period:     len(patterns),
		Neighbours: 1,
		Points:     Run{Count: 1},
	}
	if from, to := s.Near(ring); from < to {
		last := s.Points[to-1]
		t.Points = Run{s.Points[from].Start, last.Start + last.Points - s.Points[from].Start}
	}
	for _, p := range patterns {
		t.Neighbours = max(t.Neighbours, len(p.weights)/s.Size)
	}
	t.Weights = make([]float64, t.Period*t.Neighbours*s.Size)
	for place, p := range patterns {
		for i, weight := range p.weights {
			t.Weights[place*t.Neighbours*s.Size+i] = float64(weight)
		}
	}
	t.Places = make([]float64, t.Repeats*t.Period*t.Neighbours)
	for centre := range t.Repeats * t.Period {
		own := t.Places[centre*t.Neighbours:][:0]
		for _, arc := range patterns[centre%t.Period].arcs {
			arc = s.Shifted(arc, ring, centre-centre%t.Period)
			for i := range arc.Count {
				on := s.Points[arc.Ring]
				own = append(own, float64(on.Start+(arc.First+i)%on.Points-t.Points.Start))
			}
		}
	}
	return t
}
