package native

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

func fieldsLayout(batch, channels, points int) layout.Layout {
	return layout.Layout{Batch: batch, Channels: channels, Points: points}
}

// pointsOf views a sample of one of an op's sides as (points, channels).
// Unless its channels are last, the view is transposed.
func pointsOf[T sphere.Float](fields []T, side *layout.Side, sample int) linalg.Matrix[T] {
	own := row(fields, sample, side.Points*side.Channels)
	if side.ChannelsLast {
		return linalg.Dense(own, side.Points, side.Channels)
	}
	return linalg.Dense(own, side.Channels, side.Points).T()
}

// A strip is room for a few points in all channels, as (points, channels).
// It serves ops that work in that order alone, where their fields lie in the other.
type strip[T sphere.Float] struct {
	kernels *kernel.Set[T]
	room    linalg.Matrix[T]
}

func (w *workspace[T]) strip(points int, side *layout.Side) strip[T] {
	if side.ChannelsLast {
		return strip[T]{}
	}
	return strip[T]{w.kernels, linalg.Dense(w.values(points*side.Channels), points, side.Channels)}
}

// read returns some of the rows of [pointsOf], with their channels last.
func (s *strip[T]) read(points linalg.Matrix[T]) linalg.Matrix[T] {
	if !points.Transposed() {
		return points
	}
	linalg.Copy(s.kernels, s.room, points)
	s.prefetchNext(points)
	return s.room.RowRange(0, points.Rows)
}

// write is the opposite of read. compute sets the rows that it is given.
func (s *strip[T]) write(points linalg.Matrix[T], compute func(rows linalg.Matrix[T])) {
	if !points.Transposed() {
		compute(points)
		return
	}
	rows := s.room.RowRange(0, points.Rows)
	compute(rows)
	linalg.Copy(s.kernels, points.T(), rows.T())
	s.prefetchNext(points)
}

func (s *strip[T]) prefetchNext(points linalg.Matrix[T]) {
	s.kernels.Prefetch(points.Data[points.Rows:], points.Stride, points.Cols, points.Rows)
}
