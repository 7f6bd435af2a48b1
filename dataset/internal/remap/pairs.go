package remap

import (
	"context"
	"math"

	"github.com/sphaera/sphaera/sphere"
)

// The parts of a vector or of a spin-2 field refer to each point's own east and north, so neighbours can be averaged
// only if those agree. They do between regular grids with the same poles, where even a cell at a pole is a thin wedge
// along its meridian. Otherwise the parts are turned into the components of a tensor in space, which are scalars.

// A Pair describes two such parts.
type Pair struct {
	// Spin is 1 for an eastward and a northward part, or 2 for Q and U.
	Spin int
	// Reversed says that the second part has the other sign, as U has in the IAU's convention.
	Reversed bool
	// Upright says that the source's parts already refer to the target's east and north.
	Upright bool
}

// A Method is one of a Map's.
type Method func(ctx context.Context, dst, field []float64) error

// Both moves two fields, which lie one after the other, by a method that is linear.
func (m *Map) Both(ctx context.Context, method Method, pair Pair, dst, fields []float64) error {
	from, to := m.source.Size(), m.target.Size()
	if m.Same() || m.columns != nil {
		if err := method(ctx, dst[:to], fields[:from]); err != nil {
			return err
		}
		return method(ctx, dst[to:], fields[from:])
	}
	component, moved := make([]float64, from), make([]float64, to)
	back := m.turn.inverse()
	clear(dst)
	for _, axes := range pair.components() {
		eachPointOf(m.source, func(place int, point vector) {
			east, north := directionsAt(back.apply(point))
			if !pair.Upright {
				east, north = directionsAt(point)
				east, north = back.apply(east), back.apply(north).times(back.handedness())
			}
			first, second := pair.shares(east, north, axes)
			component[place] = first*fields[place] + second*fields[from+place]
		})
		if err := method(ctx, moved, component); err != nil {
			return err
		}
		eachPointOf(m.target, func(place int, point vector) {
			east, north := directionsAt(point)
			first, second := pair.shares(east, north, axes)
			dst[place] += first * moved[place]
			dst[to+place] += second * moved[place]
		})
	}
	return nil
}

func eachPointOf(grid sphere.Grid, visit func(place int, point vector)) {
	for _, ring := range grid.Rings() {
		eachPoint(ring, visit)
	}
}

func directionsAt(point vector) (east, north vector) {
	east = vector{-point[1], point[0], 0}.times(1 / max(math.Hypot(point[0], point[1]), math.SmallestNonzeroFloat32))
	return east, point.cross(east)
}

// components lists the axes of those that differ. A vector has one axis.
func (p Pair) components() [][2]int {
	if p.Spin == 1 {
		return [][2]int{{0}, {1}, {2}}
	}
	return [][2]int{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}}
}

// shares returns those of the two parts in a component. Over all components they are orthonormal.
func (p Pair) shares(east, north vector, axes [2]int) (first, second float64) {
	i, j := axes[0], axes[1]
	if p.Reversed {
		north = north.times(-1)
	}
	if p.Spin == 1 {
		return east[i], north[i]
	}
	first, second = east[i]*east[j]-north[i]*north[j], east[i]*north[j]+north[i]*east[j]
	if i == j { // the others stand for two entries each
		return first / math.Sqrt2, second / math.Sqrt2
	}
	return first, second
}
