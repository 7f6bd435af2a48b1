// Package remap moves fields between grids of rings cell by cell, without a transform. A NaN is a missing value.
package remap

import (
	"context"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A Map goes from one grid to another. Its methods take one field, run on all cores, and are for one caller at a time.
type Map struct {
	source, target sphere.Grid
	// turn takes the target's coordinates to the source's.
	turn Frame
	// aligned says that the grids have the same poles. Then from has the source's cells where the target sees them.
	aligned  bool
	from, to cells
	// leastValid is the share of a cell that valid values must cover, or else it is missing.
	leastValid float64

	// columns has the overlaps of any two rings for a unit of height, if all rings are alike.
	columns []overlap
	// kept has the overlaps of as many rings as there is room for, once the Map proves to be used again.
	kept [][]overlap
	room atomic.Int64
}

const (
	mostKept     = 1 << 24
	overlapBytes = float64(unsafe.Sizeof(overlap{}))
)

// Bytes returns about the most memory that a Map between the grids holds, beside the fields.
func Bytes(source, target sphere.Grid, aligned bool) float64 {
	const overlapsPerCell = 16
	if aligned && !source.Ragged() && !target.Ragged() {
		return 0
	}
	return overlapBytes * min(overlapsPerCell*float64(source.Size()+target.Size()), mostKept)
}

// Aligned reports whether grids in the two frames have the same poles.
func Aligned(a, b Frame) bool { return a.from(b).keepsRings() }

// New takes valid grids.
func New(source sphere.Grid, sourceFrame Frame, target sphere.Grid, targetFrame Frame, leastValid float64) *Map {
	m := &Map{source: source, target: target, from: cellsOf(source), to: cellsOf(target), leastValid: leastValid}
	m.turn = sourceFrame.from(targetFrame)
	mirrors := m.turn.handedness() < 0
	m.aligned = m.turn.keepsRings() && (!mirrors || m.from.nside == 0)
	if !m.aligned {
		return m
	}
	m.from.shift = m.turn.shift()
	if mirrors {
		m.from = m.from.mirrored()
	}
	if !source.Ragged() && !target.Ragged() {
		m.columns = m.overlapsOfColumns()
	}
	return m
}

// Same reports whether the grids have the same points, so that every method copies.
func (m *Map) Same() bool {
	return m.source == m.target && m.aligned && m.turn.handedness() > 0 && math.Abs(m.from.shift) < sliver
}

// isValid reports whether a cell of the ring has a value, if valid ones cover so much of it. A tie goes to the values.
func (m *Map) isValid(ring int, covered, missing float64) bool {
	const rounding = 1e-7
	return covered > rounding*m.to.area(ring) && covered >= (m.leastValid-rounding)*(covered+missing)
}

// eachRing shares out the target's rings. Each thread calls start, and the function that it returns for each ring.
func (m *Map) eachRing(ctx context.Context, start func() func(ring int)) error {
	// Each task has working memory of its own, so there are only a few for each core.
	const tasksPerCore = 4
	rings := len(m.to.rings)
	cost := (m.source.Size() + m.target.Size()) / rings
	parallel.Ranges(rings, min(cost, parallel.TaskCost*tasksPerCore*parallel.Workers()/rings), func(from, to int) {
		visit := start()
		for ring := from; ring < to && ctx.Err() == nil; ring++ {
			visit(ring)
		}
	})
	return ctx.Err()
}

// A gatherer makes a ring of the result from its overlaps.
type gatherer interface {
	add(overlaps []overlap)
	// finish leaves it ready for the next ring.
	finish(ring int, dst []float64)
}

func (m *Map) gather(ctx context.Context, dst []float64, start func() gatherer) error {
	err := m.eachRing(ctx, func() func(int) {
		s, g := &sweep{Map: m}, start()
		return func(ring int) {
			s.eachKeptPart(ring, g.add)
			g.finish(ring, dst[m.to.rings[ring].Start:][:m.to.rings[ring].Points])
		}
	})
	if m.kept == nil {
		m.kept = make([][]overlap, len(m.to.rings))
		m.room.Store(mostKept)
	}
	return err
}

// eachKeptPart is eachPart by way of the overlaps that are kept.
func (s *sweep) eachKeptPart(ring int, visit func([]overlap)) {
	if s.kept != nil && s.kept[ring] != nil {
		visit(s.kept[ring])
		return
	}
	var all []overlap
	fits := s.kept != nil
	s.eachPart(ring, func(part []overlap) {
		visit(part)
		fits = fits && s.room.Add(-int64(len(part))) >= 0
		if fits {
			all = append(all, part...)
		}
	})
	if fits {
		s.kept[ring] = all
	}
}
