// Package spin has the layers of networks whose channels have spins: scalars, tangent vectors and so on (Esteves,
// Makadia and Daniilidis 2020).
//
// A rotation acts on each set of a spin field's coefficients as on a scalar's.
// So [Filter], [Norm], [Pool] and [ReadOut] commute with every rotation, to rounding error.
// [Gate] and [Block] work at the points of a grid, and do so up to aliasing, which a finer grid lessens.
//
// Long training learns to read an image's orientation from that aliasing.
// So keep the grids fine, and validate on rotated samples.
package spin

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Channels counts those of each spin, from 0 up: {16, 8} is 16 scalars and 8 vectors.
type Channels []int

// setsOf counts the sets of coefficients of one channel.
func setsOf(spin int) int { return min(spin, 1) + 1 }

func (c Channels) sets() (sets int) {
	for spin, count := range c {
		sets += count * setsOf(spin)
	}
	return sets
}

func (c Channels) check(s *graph.Scope) {
	const most = 1 << 16
	if len(c) == 0 || len(c) > sphere.MaxBandLimit || slices.Min(c) < 0 || slices.Max(c) < 1 || slices.Max(c) > most {
		s.Failf("need some channels, and 0 to %d of each spin, got %v", most, []int(c))
	}
}

// present yields the spins that have channels, with their counts.
func (c Channels) present(yield func(spin, count int) bool) {
	for spin, count := range c {
		if count > 0 && !yield(spin, count) {
			return
		}
	}
}

// Fields are a batch of channels of several spins.
type Fields struct {
	// Coeffs is (batch, sets, LMax, MMax, 2), by rising spin. A channel above spin 0 has two sets, its gradient and
	// then its curl, which must be zero below the degree of its spin.
	Coeffs   *graph.Node
	Channels Channels
}

// Join makes fields of one part for each spin, from 0 up, any of which may be nil.
// The parts have the shapes of [Fields.Part].
func Join(s *graph.Scope, parts ...*graph.Node) (f Fields) {
	var sets []*graph.Node
	for spin, part := range parts {
		shape := part.Shape()
		f.Channels = append(f.Channels, 0)
		if part == nil {
			continue
		}
		if len(shape) != 4+setsOf(spin) || spin > 0 && shape[2] != 2 {
			s.Failf("spin 0 needs (batch, channels, LMax, MMax, 2) and the others (batch, channels, 2, LMax, MMax, "+
				"2), got %v at spin %d", shape, spin)
		}
		f.Channels[spin] = shape[1]
		sets = append(sets, part.Reshape(shape[0], -1, part.Dim(-3), part.Dim(-2), part.Dim(-1)))
	}
	f.Channels.check(s)
	f.Coeffs = graph.Concat(1, sets...)
	return f
}

// Part returns the coefficients of one spin, as [graph.Node.InverseSHT] or [graph.Node.InverseSpinSHT] takes them:
// (batch, channels, LMax, MMax, 2) at spin 0, and (batch, channels, 2, LMax, MMax, 2) above.
func (f Fields) Part(s *graph.Scope, spin int) *graph.Node {
	band := f.band(s)
	if spin < 0 || spin >= len(f.Channels) || f.Channels[spin] == 0 {
		s.Failf("the channels %v have none of spin %d", []int(f.Channels), spin)
	}
	sets := f.Coeffs.Slice(1, f.Channels[:spin].sets(), f.Channels[:spin+1].sets())
	if spin == 0 {
		return sets
	}
	return sets.Reshape(sets.Dim(0), f.Channels[spin], 2, band.LMax, band.MMax, 2)
}

// band also checks the fields.
func (f Fields) band(s *graph.Scope) sphere.Band {
	f.Channels.check(s)
	shape := f.Coeffs.Shape()
	if len(shape) != 5 || shape[1] != f.Channels.sets() || shape[4] != 2 {
		s.Failf("the channels %v need coefficients (batch, %d, LMax, MMax, 2), got %v",
			[]int(f.Channels), f.Channels.sets(), shape)
	}
	return sphere.Band{LMax: shape[2], MMax: shape[3]}
}

// eachPart makes fields of a function of each spin's part, in a scope named after the spin.
func (f Fields) eachPart(s *graph.Scope, change func(s *graph.Scope, spin int, part *graph.Node) *graph.Node) Fields {
	parts := make([]*graph.Node, len(f.Channels))
	for spin := range f.Channels.present {
		parts[spin] = change(s.In(fmt.Sprint("spin", spin)), spin, f.Part(s, spin))
	}
	return Join(s, parts...)
}
