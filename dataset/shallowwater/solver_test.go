package shallowwater_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset/shallowwater"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// after returns all members' states after some hours.
func after(t *testing.T, solver shallowwater.Solver, starts graph.Array[float64], hours int) []float64 {
	t.Helper()
	last := make([]float64, len(starts.Data))
	require.NoError(t, solver.Simulate(t.Context(), starts, hours, func(member, _ int, state []float64) error {
		copy(last[member*len(state):], state)
		return nil
	}))
	return last
}

func TestTendencyMatchesTorchHarmonics(t *testing.T) {
	reference, solver := testkit.Reference(t, "shallow_water"), shallowwater.Solver{BandLimit: 16}
	got := must(graph.NewModel[float64](0, solver.Tendency).Predict(graph.NewArray(reference["state"].Data, 1, 3, 16, 16, 2)))
	for i, want := range slices.Collect(slices.Chunk(reference["tendency"].Data, solver.Band().Size())) {
		t.Log(testkit.Distance(want, got.Data[i*len(want):][:len(want)]))
		testkit.Close(t, want, got.Data[i*len(want):][:len(want)], 1e-10, "field", i)
	}
}

func TestMassIsKeptAndMembersAreIndependent(t *testing.T) {
	solver := shallowwater.Solver{BandLimit: 8}
	starts, size := must(solver.Random(3, 19)), 3*solver.Band().Size()
	all := after(t, solver, starts, 3)
	for first := 0; first < len(all); first += size {
		require.Equal(t, starts.Data[first], all[first])
	}
	require.Greater(t, testkit.Distance(starts.Data[1:size], all[1:size]), 0.1)
	testkit.Close(t, after(t, solver, graph.NewArray(starts.Data[18*size:], 1, 3, 8, 8, 2), 3), all[18*size:], 1e-14)
	require.Equal(t, starts.Data[:size], must(solver.Random(3, 1)).Data)
}

// This is the second test of Williamson et al. (1992), whose geopotential is known in closed form.
func TestAGeostrophicFlowStaysSteadyForFiveDays(t *testing.T) {
	testkit.TakesSeconds(t)
	const speed = 2 * math.Pi * shallowwater.Radius / (12 * 86400)
	for undamped, tolerance := range map[bool]float64{true: 1e-11, false: 1e-6} {
		solver := shallowwater.Solver{BandLimit: 16, Undamped: undamped}
		start, size := must(solver.Balanced(func(latitude float64) float64 { return speed * math.Cos(latitude) })), solver.Band().Size()
		dip := shallowwater.Radius*shallowwater.Rotation*speed + speed*speed/2
		require.InEpsilon(t, -dip*2/3*math.Sqrt(4*math.Pi/5), start.Data[solver.Band().Index(2, 0)], 1e-12)

		end := after(t, solver, start, 5*24)
		t.Log(testkit.Distance(start.Data[1:size], end[1:size]), testkit.Distance(start.Data[size:], end[size:]))
		testkit.Close(t, start.Data[1:size], end[1:size], tolerance)
		testkit.Close(t, start.Data[size:], end[size:], tolerance)
	}
}

func TestTheStepIsOfThirdOrder(t *testing.T) {
	// One step of such a method misses a wave by the fourth power of its phase, over 24.
	solver := shallowwater.Solver{BandLimit: 8, Undamped: true}
	start := must(solver.Random(1, 1))
	fine := must(graph.NewModel[float64](0, func(s *graph.Scope, x *graph.Node) *graph.Node {
		for range 10 { // the classical method of fourth order, in steps of 15 s
			a := solver.Tendency(s, x)
			b := solver.Tendency(s, x.Add(a.Scale(7.5)))
			c := solver.Tendency(s, x.Add(b.Scale(7.5)))
			x = x.Add(a.Add(b.Add(c).Scale(2)).Add(solver.Tendency(s, x.Add(c.Scale(15)))).Scale(2.5))
		}
		return x
	}).Predict(start))
	got, size := must(graph.NewModel[float64](0, solver.Step).Predict(start)), solver.Band().Size()
	phase := 150 * math.Sqrt(1e4*shallowwater.Gravity*7*8) / shallowwater.Radius
	testkit.Close(t, fine.Data[size:], got.Data[size:], math.Pow(phase, 4)/8)
}

func TestTheGalewskyJet(t *testing.T) {
	solver := shallowwater.Solver{BandLimit: 64}
	start, band := must(solver.Galewsky()), solver.Band()
	grid := sphere.EquiangularPoles(73, 144)
	wind := must(must(sphere.NewVectorPlan[float64](grid, band)).Synthesize(nil, start.Data[band.Size():]))
	require.InDelta(t, 80, wind[18*144]*shallowwater.Radius, 0.1)

	// The balanced height is 10,158.186 m at the south pole, and the hill adds a third of a metre to the mean.
	geopotential := must(must(sphere.NewPlan[float64](grid, band)).Synthesize(nil, start.Data[:band.Size()]))
	require.InDelta(t, 10158.186, geopotential[72*144]/shallowwater.Gravity, 0.5)
	require.InDelta(t, 1e4+1.0/3, start.Data[0]/math.Sqrt(4*math.Pi)/shallowwater.Gravity, 0.01)
}

func TestTheGradientPassesThroughAStep(t *testing.T) {
	solver := shallowwater.Solver{BandLimit: 3}
	start := must(solver.Random(1, 1))
	report := must(gradcheck.Layer(graph.NewParameters[float64](1), func(s *graph.Scope) *graph.Node {
		scales := s.Constant([]float64{1e4, 1e-4, 1e-4}, 3, 1, 1, 1)
		return solver.Step(s, s.Param("change", graph.Normal(1), start.Shape...).Mul(scales).Add(s.Constant(start.Data, start.Shape...))).Div(scales)
	}, gradcheck.Settings{}))
	require.True(t, report.Passed(), report)
}

func TestBadFlowsAreRefused(t *testing.T) {
	solver, ignore := shallowwater.Solver{BandLimit: 8}, func(int, int, []float64) error { return nil }
	start := must(solver.Random(1, 1))
	require.ErrorContains(t, shallowwater.Solver{}.Simulate(t.Context(), start, 1, ignore), "(batch, 3, 32, 32, 2)")
	floats.Scale(1e6, start.Data)
	require.ErrorContains(t, solver.Simulate(t.Context(), start, 5, ignore), "not finite at hour 1")
}
