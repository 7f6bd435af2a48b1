package train

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A snapshot is a copy of the parameters' values.
type snapshot[T sphere.Float] struct {
	owner      *graph.Parameters[T]
	parameters []*graph.Parameter[T]
	values     []T
}

func (s *snapshot[T]) taken() bool { return len(s.parameters) > 0 }

func (s *snapshot[T]) take(parameters *graph.Parameters[T]) {
	s.parameters, s.values = nil, s.values[:0]
	s.takeNew(parameters)
}

// takeNew adds the parameters that were made since.
func (s *snapshot[T]) takeNew(parameters *graph.Parameters[T]) {
	all := parameters.All()
	first, size := len(s.values), 0
	for _, p := range all[len(s.parameters):] {
		size += len(p.Data)
	}
	s.values = slices.Grow(s.values, size)[:first+size]
	for _, p := range all[len(s.parameters):] {
		copied := s.values[first:]
		parallel.Ranges(len(p.Data), 1, func(from, to int) { copy(copied[from:to], p.Data[from:to]) })
		first += len(p.Data)
	}
	s.owner, s.parameters = parameters, all
}

// each visits the parameters with their copies.
func (s *snapshot[T]) each(visit func(p *graph.Parameter[T], copied []T)) {
	values := s.values
	for _, p := range s.parameters {
		visit(p, values[:len(p.Data)])
		values = values[len(p.Data):]
	}
}

func (s *snapshot[T]) restore() {
	if s.taken() {
		s.owner.All() // the back end must let go of the weights that are replaced
	}
	s.each(func(p *graph.Parameter[T], copied []T) { copy(p.Data, copied) })
}

// follow keeps an exponential average of the weights after each of the steps so far. Its shares add up to 1 from
// the first step on, so the random weights that a model starts with are no part of it.
func (s *snapshot[T]) follow(parameters *graph.Parameters[T], decay float64, steps int) {
	s.takeNew(parameters)
	share := T(averageShare(decay, steps))
	s.each(func(p *graph.Parameter[T], average []T) {
		for i, w := range p.Data {
			average[i] += share * (w - average[i])
		}
	})
}

func averageShare(decay float64, steps int) float64 {
	return (1 - decay) / (1 - math.Pow(decay, float64(steps)))
}

func (s *snapshot[T]) archive() Archive {
	a := NewArchive()
	s.each(func(p *graph.Parameter[T], copied []T) {
		a.Tensors[p.Name] = TensorOf(graph.NewArray(copied, p.Shape...))
	})
	return a
}

// snapshotFrom reverses archive. Parameters that the archive lacks keep their present values.
func snapshotFrom[T sphere.Float](parameters *graph.Parameters[T], a Archive) (s snapshot[T]) {
	if len(a.Tensors) > 0 {
		s.take(parameters)
		s.each(func(p *graph.Parameter[T], copied []T) { copy(copied, converted[T](a.Tensors[p.Name].Data)) })
	}
	return s
}
