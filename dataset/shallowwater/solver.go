// Package shallowwater solves the shallow-water equations on the rotating Earth, by the spectral method.
//
// A state is the coefficients (3, L, L, 2) of the geopotential Φ in m²/s², and of the vorticity ζ and the divergence δ
// in 1/s. With the wind u and the Coriolis parameter f = 2Ω·sin(latitude),
//
//	∂Φ/∂t = −div(Φu),   ∂ζ/∂t = −div((ζ+f)u),   ∂δ/∂t = curl((ζ+f)u) − ∇²(Φ + |u|²/2).
//
// The solver is a layer of package graph, so a gradient can pass through any number of its steps.
package shallowwater

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/sphere"
)

// The Earth, in metres and seconds.
const (
	Radius   = 6.37122e6
	Rotation = 7.292e-5
	Gravity  = 9.80616
)

// The limits of a solver's band.
const (
	minBandLimit = 2
	maxBandLimit = 512
)

// A Solver takes Runge–Kutta steps of third order, with its products on a grid that leaves no aliasing.
// The zero Solver is that of the comparison's task.
type Solver struct {
	// BandLimit is 32 by default.
	BandLimit int
	// Undamped leaves out the diffusion after each step, which multiplies ζ and δ by
	// exp(−(step/7200 s)·(l(l+1)/(L(L−1)))⁴).
	Undamped bool
}

// Band returns that of the states.
func (s Solver) Band() sphere.Band { return sphere.BandLimit(cmp.Or(s.BandLimit, 32)) }

// StepsPerHour is 24 up to band limit 32, which makes a step 150 s. Above that it keeps pace with the fastest waves.
func (s Solver) StepsPerHour() int { return (3*min(max(s.Band().LMax, 32), maxBandLimit) + 3) / 4 }

func (s Solver) validate() error {
	if lmax := s.Band().LMax; lmax < minBandLimit || lmax > maxBandLimit {
		return fmt.Errorf("the band limit of shallow water must be from %d to %d, got %d",
			minBandLimit, maxBandLimit, lmax)
	}
	return nil
}

func (s Solver) shape(count int) []int { return []int{count, 3, s.Band().LMax, s.Band().MMax, 2} }

func (s Solver) checkShape(shape []int) error {
	if len(shape) == 0 || !slices.Equal(shape, s.shape(shape[0])) {
		return cmp.Or(s.validate(),
			fmt.Errorf("shallow water needs states (batch, 3, %d, %[1]d, 2), got %v", s.Band().LMax, shape))
	}
	return s.validate()
}

// byDegree returns a factor for each degree of each of some fields, in a shape that broadcasts to their coefficients.
func (s Solver) byDegree(scope *graph.Scope, fields int, factor func(field int, l float64) float64) *graph.Node {
	lmax := s.Band().LMax
	factors := make([]float64, fields*lmax)
	for i := range factors {
		factors[i] = factor(i/lmax, float64(i%lmax))
	}
	return scope.Constant(factors, fields, lmax, 1, 1)
}

// Tendency is a [graph.Layer] from states (batch, 3, L, L, 2) to their change in a second.
func (s Solver) Tendency(scope *graph.Scope, states *graph.Node) *graph.Node {
	if err := s.checkShape(states.Shape()); err != nil {
		scope.Failf("%w", err)
	}
	band := s.Band()
	grid, planetary := band.ProductGrid(), make([]float64, band.Size())
	planetary[band.Index(1, 0)] = 2 * Rotation * math.Sqrt(4*math.Pi/3)
	geopotential := states.Slice(1, 0, 1)
	absoluteVorticity := states.Slice(1, 1, 2).Add(scope.Constant(planetary, band.LMax, band.MMax, 2))

	// This is the wind over the radius.
	// The radius then cancels in the fluxes, whose curl and divergence come as a pair.
	wind := states.Slice(1, 1, 3).InverseVectorSHT(grid)
	flux := func(scalar *graph.Node) *graph.Node { return scalar.InverseSHT(grid).Mul(wind).VectorSHT(grid, band) }
	ofMass, ofVorticity := flux(geopotential), flux(absoluteVorticity)
	energy := wind.Square().Over(1).Keep().Sum().SHT(grid, band).Scale(Radius * Radius / 2).Add(geopotential)
	laplacian := s.byDegree(scope, 1, func(_ int, l float64) float64 { return -l * (l + 1) / (Radius * Radius) })
	return graph.Concat(1, ofMass.Slice(1, 1, 2).Scale(-1), ofVorticity.Slice(1, 1, 2).Scale(-1),
		ofVorticity.Slice(1, 0, 1).Sub(energy.Mul(laplacian)))
}

// Step is a [graph.Layer] that moves states on by one of the [Solver.StepsPerHour].
func (s Solver) Step(scope *graph.Scope, states *graph.Node) *graph.Node {
	const dampingTime = 7200
	seconds, next := 3600/float64(s.StepsPerHour()), states
	// This is the scheme of Shu and Osher, with each stage written as a change of the start, so that the
	// mass stays to the last bit.
	for _, share := range []float64{1, 1.0 / 4, 2.0 / 3} {
		next = states.Add(next.Sub(states).Add(s.Tendency(scope, next).Scale(seconds)).Scale(share))
	}
	if s.Undamped {
		return next
	}
	top := float64(s.Band().LMax - 1)
	return next.Mul(s.byDegree(scope, 3, func(field int, l float64) float64 {
		if field == 0 {
			return 1
		}
		return math.Exp(-seconds / dampingTime * math.Pow(l*(l+1)/(top*(top+1)), 4))
	}))
}

func (s Solver) compile(layer graph.Layer, count int) (*graph.Step[float64], error) {
	return graph.NewModel[float64](0, layer).Compile(graph.Shapes{"input": s.shape(count)})
}

// MaxHours is the longest flow.
const MaxHours = 1_000_000

// mostTogether is how many members each core gets at a time: as many as fill a vector and stay in its cache.
const mostTogether = 8

// requireMemory counts the starts, their copy, and the working arrays of the members that are under way.
func (s Solver) requireMemory(members int) error {
	const bytesPerValue, workingFields, tables = 8, 40, 400e6
	states := 2 * 3 * float64(members) * float64(s.Band().Size())
	working := workingFields * float64(min(members, mostTogether*parallel.Workers())) *
		float64(s.Band().ProductGrid().Size())
	what := fmt.Sprintf("%d flows at band limit %d", members, s.Band().LMax)
	return memory.Require(tables+bytesPerValue*(states+working), what)
}

// Simulate moves each of some states (members, 3, L, L, 2) on, and visits it at hour 0 and after each hour.
// The state is good until visit returns. Each member's hours come in order, but members take turns.
// It is an error if a flow blows up.
func (s Solver) Simulate(
	ctx context.Context, starts graph.Array[float64], hours int, visit func(member, hour int, state []float64) error,
) error {
	if err := cmp.Or(starts.Validate(), s.checkShape(starts.Shape)); err != nil {
		return err
	}
	if ctx == nil || visit == nil || hours < 0 || hours > MaxHours {
		return fmt.Errorf("a simulation needs a context, a function and 0 to %d hours, got %d", MaxHours, hours)
	}
	if err := s.requireMemory(starts.Len()); err != nil {
		return err
	}
	size, together := 3*s.Band().Size(), min(mostTogether, starts.Len())
	groups := slices.Collect(slices.Chunk(slices.Clone(starts.Data), together*size))
	first := 0
	for some := range slices.Chunk(groups, parallel.Workers()) {
		if err := s.simulateGroups(ctx, some, hours, func(i, hour int, state []float64) error {
			return visit(first+i, hour, state)
		}); err != nil {
			return err
		}
		first += len(some) * together
	}
	return nil
}

func (s Solver) simulateGroups(
	ctx context.Context, groups [][]float64, hours int, visit func(member, hour int, state []float64) error,
) error {
	size := 3 * s.Band().Size()
	steps := make([]*graph.Step[float64], len(groups))
	errs := make([]error, len(groups))
	for i, group := range groups {
		steps[i], errs[i] = s.compile(s.Step, len(group)/size)
	}
	for hour := 0; hour <= hours && cmp.Or(errs...) == nil; hour++ {
		if hour > 0 {
			parallel.For(len(groups), func(i int) { errs[i] = s.advanceAnHour(ctx, steps[i], groups[i]) })
		}
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for member, state := range slices.Collect(slices.Chunk(slices.Concat(groups...), size)) {
			if sum := floats.Sum(state); math.IsNaN(sum - sum) {
				return fmt.Errorf("a flow is not finite at hour %d: its winds are too strong for the step, "+
					"or its geopotential is not positive", hour)
			}
			if err := visit(member, hour, state); err != nil {
				return err
			}
		}
	}
	return cmp.Or(errs...)
}

func (s Solver) advanceAnHour(ctx context.Context, step *graph.Step[float64], states []float64) error {
	for range s.StepsPerHour() {
		next, err := step.Run(graph.NewArray(states, s.shape(len(states)/(3*s.Band().Size()))...))
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		copy(states, next.Data)
	}
	return nil
}
