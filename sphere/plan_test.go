package sphere

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestMain(m *testing.M) { testkit.SeededMain(m) }

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// bothEngines returns a plan that is held to tables, and one that is held to the recurrence.
func bothEngines[T Float](grid Grid, band Band) []*Plan[T] {
	tabled, streamed := must(NewPlan[T](grid, band)), must(NewPlan[T](grid, band))
	tabled.leastTabled, streamed.leastTabled = 1, 0
	return []*Plan[T]{tabled, streamed}
}

// withIgnored returns a copy with value in every entry that transforms must ignore.
func withIgnored[T Float](coeffs []T, band Band, value float64) []T {
	coeffs = slices.Clone(coeffs)
	for i := range coeffs {
		l, part := i%band.Size()/(2*band.MMax), i%(2*band.MMax)
		if part == 1 || part/2 > l {
			coeffs[i] = T(value)
		}
	}
	return coeffs
}

func randomCoeffs[T Float](seed uint64, count int, band Band) []T {
	return withIgnored(testkit.Normal[T](seed, count*band.Size()), band, 0)
}

func TestMatchesDucc(t *testing.T) { testkit.EachLevel(t, matchesDucc[float32], matchesDucc[float64]) }

func matchesDucc[T Float](t *testing.T) {
	for _, name := range []string{"sht_gauss", "sht_gauss_odd"} {
		reference := testkit.Reference(t, name)
		field, coeffs := reference["field"], reference["coeffs"]
		for _, plan := range bothEngines[T](Gauss(field.Shape[0], field.Shape[1]), Band{coeffs.Shape[0], coeffs.Shape[1]}) {
			tolerance := testkit.Tolerance[T](1e-6, 1e-13)
			testkit.Close(t, coeffs.Data, must(plan.Analyze(nil, testkit.Convert[T](field.Data))), tolerance, name)
			testkit.Close(t, field.Data, must(plan.Synthesize(nil, testkit.Convert[T](coeffs.Data))), tolerance, name)
		}
	}
}

func TestIdentitiesOnAnyGrid(t *testing.T) {
	testkit.EachLevel(t, identities[float32], identities[float64])
}

func identities[T Float](t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	tolerance := testkit.Tolerance[T](5e-6, 1e-13)
	rapid.Check(t, func(r *rapid.T) {
		grid := Gauss(rapid.IntRange(1, 40).Draw(r, "nlat"), rapid.IntRange(1, 70).Draw(r, "nlon"))
		band := Band{LMax: grid.nlat - rapid.IntRange(0, grid.nlat-1).Draw(r, "spare degrees")}
		most := min(band.LMax, grid.MaxBand().MMax)
		band.MMax = most - rapid.IntRange(0, most-1).Draw(r, "spare orders")
		count := rapid.IntRange(1, 35).Draw(r, "count")
		runtime.GOMAXPROCS(rapid.IntRange(1, 3).Draw(r, "threads"))

		coeffs, fields := randomCoeffs[T](1, count, band), testkit.Normal[T](2, count*grid.Size())
		dirty, original := withIgnored(coeffs, band, math.NaN()), slices.Clone(fields)
		stale := func(like []T) []T { return slices.Repeat([]T{T(math.NaN())}, len(like)) }
		adjoint := func(x, ax, y, aty []T) {
			wide := testkit.Convert[float64, T]
			scale := floats.Norm(wide(ax), 2)*floats.Norm(wide(y), 2) + floats.Norm(wide(x), 2)*floats.Norm(wide(aty), 2)
			require.InDelta(r, floats.Dot(wide(ax), wide(y)), floats.Dot(wide(x), wide(aty)), tolerance*scale/10)
		}
		for _, plan := range bothEngines[T](grid, band) {
			synthesized := must(plan.Synthesize(stale(fields), dirty))
			require.Less(r, testkit.Distance(coeffs, must(plan.Analyze(nil, synthesized))), tolerance)
			analyzed := must(plan.Analyze(stale(coeffs), fields))
			require.Equal(r, withIgnored(analyzed, band, 0), analyzed)
			adjoint(coeffs, synthesized, fields, must(plan.AdjointSynthesize(stale(coeffs), fields)))
			adjoint(fields, analyzed, coeffs, must(plan.AdjointAnalyze(stale(fields), dirty)))
			require.Equal(r, original, fields)
		}
	})
}

func TestEnginesAgreeWhereThePolesAreSkipped(t *testing.T) {
	testkit.EachLevel(t, enginesAgree[float32], enginesAgree[float64])
}

func enginesAgree[T Float](t *testing.T) {
	band := BandLimit(161)
	plans, coeffs := bothEngines[T](band.Grid(), band), randomCoeffs[T](1, 1, band)
	field := must(plans[0].Synthesize(nil, coeffs))
	tolerance := testkit.Tolerance[T](5e-6, 1e-12)
	testkit.Close(t, field, must(plans[1].Synthesize(nil, coeffs)), tolerance)
	for _, plan := range plans {
		testkit.Close(t, coeffs, must(plan.Analyze(nil, field)), tolerance)
	}
}

func TestRoundTripWhereTheDiagonalUnderflows(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	band := BandLimit(2048)
	plan, coeffs := must(NewPlan[float64](band.Grid(), band)), randomCoeffs[float64](1, 1, band)
	again := must(plan.Analyze(nil, must(plan.Synthesize(nil, coeffs))))
	relative := floats.Distance(coeffs, again, 2) / floats.Norm(coeffs, 2)
	t.Log("relative error", relative)
	require.Less(t, relative, 1e-11)
}

func sample(grid Grid, f func(theta, phi float64) float64) (field []float64) {
	for _, ring := range grid.Rings() {
		for k := range grid.NLon() {
			field = append(field, f(ring.Colatitude, 2*math.Pi*float64(k)/float64(grid.NLon())))
		}
	}
	return field
}

func TestKnownFields(t *testing.T) {
	for _, c := range []struct {
		grid Grid
		f    func(theta, phi float64) float64
		l, m int
		want float64
	}{
		{Gauss(1, 1), func(_, _ float64) float64 { return 1 }, 0, 0, math.Sqrt(4 * math.Pi)},
		{Gauss(4, 8), func(theta, _ float64) float64 { return math.Cos(theta) }, 1, 0, 2.046653},
		{Gauss(3, 5), func(theta, phi float64) float64 { return math.Pow(math.Sin(theta), 2) * math.Cos(2*phi) }, 2, 2, 1.294417},
	} {
		band := c.grid.MaxBand()
		want := make([]float64, band.Size())
		want[band.Index(c.l, c.m)] = c.want
		testkit.Close(t, want, must(must(NewPlan[float64](c.grid, band)).Analyze(nil, sample(c.grid, c.f))), 1e-6, c.grid)
	}
}

func TestNaNStaysInItsField(t *testing.T) {
	band := BandLimit(9)
	for _, plan := range bothEngines[float32](band.Grid(), band) {
		fields := testkit.Normal[float32](1, 3*band.Grid().Size())
		clean := must(plan.Analyze(nil, fields))
		fields[0] = float32(math.NaN())
		require.Equal(t, clean[band.Size():], must(plan.Analyze(nil, fields))[band.Size():])
	}
}

func TestPlanIsSafeToShare(t *testing.T) {
	band := BandLimit(40)
	shared := must(NewPlan[float64](band.Grid(), band))
	var users sync.WaitGroup
	for count := 1; count <= 12; count++ {
		users.Go(func() {
			coeffs := randomCoeffs[float64](uint64(count), count, band)
			assert.Less(t, testkit.Distance(coeffs, must(shared.Analyze(nil, must(shared.Synthesize(nil, coeffs))))), 1e-13)
		})
	}
	users.Wait()
}

func TestBadInputNamesItsCause(t *testing.T) {
	planning := func(grid Grid, band Band) error { _, err := NewPlan[float32](grid, band); return err }
	require.ErrorContains(t, planning(Gauss(8, 11), BandLimit(8)), "holds at most LMax 8 and MMax 6")
	require.ErrorContains(t, planning(Gauss(8, 16), Band{3, 4}), "MMax ≤ LMax")
	require.ErrorContains(t, planning(Grid{}, BandLimit(1)), "got 0 × 0")
	require.ErrorContains(t, planning(Gauss(math.MaxInt32, 4), BandLimit(1)), "1 to 16384 rings")

	analyzing := func(p *Plan[float32], dst, src []float32) error { _, err := p.Analyze(dst, src); return err }
	plan, memory := must(NewPlan[float32](Gauss(2, 4), BandLimit(2))), make([]float32, 16)
	require.ErrorContains(t, analyzing(plan, nil, nil), "multiple of 8 values, got 0")
	require.ErrorContains(t, analyzing(plan, nil, memory[:9]), "multiple of 8 values, got 9")
	require.ErrorContains(t, analyzing(plan, memory[8:15], memory[:8]), "writes 8 values, but dst has 7")
	require.ErrorContains(t, analyzing(plan, memory[7:15], memory[:8]), "overlaps")
	require.ErrorContains(t, analyzing(new(Plan[float32]), nil, memory), "NewPlan")
}

func TestComplexViewsShareMemory(t *testing.T) {
	double, single := []complex128{1 + 2i, 3 + 4i}, []complex64{1 + 2i}
	require.Equal(t, []float64{1, 2, 3, 4}, Pairs128(double))
	require.Same(t, &double[1], &Complex128(Pairs128(double))[1])
	require.Equal(t, []float32{1, 2}, Pairs64(single))
	require.Same(t, &single[0], &Complex64(Pairs64(single))[0])
	require.Empty(t, Complex64([]float32{1}))
}

func BenchmarkRoundTrip(b *testing.B) {
	roundTrip[float32](b, 32, 512)
	roundTrip[float32](b, 64, 256)
	roundTrip[float32](b, 256, 16)
	roundTrip[float64](b, 64, 256)
	roundTrip[float64](b, 1024, 1)
}

func roundTrip[T Float](b *testing.B, lmax, count int) {
	b.Run(fmt.Sprintf("%T/L=%d/n=%d", T(0), lmax, count), func(b *testing.B) {
		band := BandLimit(lmax)
		plan, fields := must(NewPlan[T](band.Grid(), band)), testkit.Normal[T](1, count*band.Grid().Size())
		coeffs := must(plan.Analyze(nil, fields))
		again := must(plan.Synthesize(nil, coeffs))
		for b.Loop() {
			must(plan.Synthesize(again, must(plan.Analyze(coeffs, fields))))
		}
	})
}
