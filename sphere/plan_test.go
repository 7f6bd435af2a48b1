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

	"github.com/sphaera/sphaera/internal/engine"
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
	return []*Plan[T]{must(newPlan[T](grid, band, always)), must(newPlan[T](grid, band, never))}
}

func always(int, engine.Grid, engine.Band) int { return 1 }

var never = engine.NeverTabled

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
	for name, grid := range map[string]Grid{
		"sht_gauss": Gauss(16, 32), "sht_gauss_odd": Gauss(13, 27),
		"sht_equiangular_poles": EquiangularPoles(19, 36), "sht_equiangular_centres": EquiangularCentres(18, 36),
		"sht_equiangular_interior": EquiangularInterior(17, 36),
		"sht_driscoll_healy":       DriscollHealy(32, 32), "sht_lobatto": Lobatto(11, 19), "sht_healpix_ring": HEALPix(8), "sht_octahedral": Octahedral(32),
	} {
		reference := testkit.Reference(t, name)
		field, coeffs := reference["field"], reference["coeffs"]
		require.Equal(t, field.Shape, grid.Shape())
		for _, plan := range bothEngines[T](grid, Band{coeffs.Shape[0], coeffs.Shape[1]}) {
			tolerance := testkit.Tolerance[T](1e-6, 1e-13)
			testkit.Close(t, coeffs.Data, must(plan.Analyze(nil, testkit.Convert[T](field.Data))), tolerance, name)
			testkit.Close(t, field.Data, must(plan.Synthesize(nil, testkit.Convert[T](coeffs.Data))), tolerance, name)
		}
	}
}

func TestIdentitiesOnAnyGrid(t *testing.T) {
	testkit.EachLevel(t, identities[float32], identities[float64])
}

func TestHemispheresWithRingsOfDifferentLengths(t *testing.T) {
	testkit.EachLevel(t, unlikeHemispheres[float32], unlikeHemispheres[float64])
}

// No ring has a mirror image of its length, so whole vectors of lanes are half empty.
func unlikeHemispheres[T Float](t *testing.T) {
	grid, band := ReducedGauss(slices.Concat(slices.Repeat([]int{16}, 16), slices.Repeat([]int{18}, 16))), BandLimit(8)
	coeffs := randomCoeffs[T](1, 3, band)
	for _, plan := range bothEngines[T](grid, band) {
		testkit.Close(t, coeffs, must(plan.Analyze(nil, must(plan.Synthesize(nil, coeffs)))), testkit.Tolerance[T](5e-6, 1e-13))
	}
}

func anyGridAndBand(r *rapid.T) (Grid, Band) {
	kind := rapid.SampledFrom(Kinds()).Draw(r, "kind")
	grid := kind.Grid(kind.spareRings()+rapid.IntRange(1, 40).Draw(r, "nlat"), rapid.IntRange(1, 70).Draw(r, "nlon"))
	if kind == KindHEALPix {
		grid = HEALPix(1 + grid.nlat/7)
	}
	if kind == KindOctahedral {
		grid = Octahedral(2 * (1 + grid.nlat/3))
	}
	if kind == KindGauss && rapid.Bool().Draw(r, "reduced") { // with mirror rings that mostly differ
		grid = ReducedGauss(rapid.SliceOfN(rapid.IntRange(grid.nlon, grid.nlon+3), grid.nlat, grid.nlat).Draw(r, "lengths"))
	}
	band := grid.UsualBand()
	band.LMax -= rapid.IntRange(0, band.LMax-1).Draw(r, "spare degrees")
	band.MMax = min(band.LMax, band.MMax)
	band.MMax -= rapid.IntRange(0, band.MMax-1).Draw(r, "spare orders")
	return grid, band
}

func identities[T Float](t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rapid.Check(t, func(r *rapid.T) {
		grid, band := anyGridAndBand(r)
		count := rapid.IntRange(1, 35).Draw(r, "count")
		runtime.GOMAXPROCS(rapid.IntRange(1, 3).Draw(r, "threads"))
		for _, plan := range bothEngines[T](grid, band) {
			checkIdentities(r, plan, randomCoeffs[T](1, count, band))
		}
	})
}

type anyPlan[T Float] interface {
	Grid() Grid
	Band() Band
	Analyze(dst, src []T) ([]T, error)
	Synthesize(dst, src []T) ([]T, error)
	AdjointAnalyze(dst, src []T) ([]T, error)
	AdjointSynthesize(dst, src []T) ([]T, error)
}

func checkIdentities[T Float](r *rapid.T, plan anyPlan[T], coeffs []T) {
	band := plan.Band()
	fields := testkit.Normal[T](2, len(coeffs)/band.Size()*plan.Grid().Size())
	dirty, original := withIgnored(coeffs, band, math.NaN()), slices.Clone(fields)
	synthesized := must(plan.Synthesize(stale(fields), dirty))
	require.Less(r, testkit.Distance(coeffs, must(plan.Analyze(nil, synthesized))), testkit.Tolerance[T](5e-6, 1e-13))
	analyzed := must(plan.Analyze(stale(coeffs), fields))
	require.Equal(r, withIgnored(analyzed, band, 0), analyzed)
	checkAdjoint(r, coeffs, synthesized, fields, must(plan.AdjointSynthesize(stale(coeffs), fields)))
	checkAdjoint(r, fields, analyzed, coeffs, must(plan.AdjointAnalyze(stale(fields), dirty)))
	require.Equal(r, original, fields)
}

func stale[T Float](like []T) []T { return slices.Repeat([]T{T(math.NaN())}, len(like)) }

func checkAdjoint[T Float](r *rapid.T, x, ax, y, aty []T) {
	wide := testkit.Convert[float64, T]
	scale := floats.Norm(wide(ax), 2)*floats.Norm(wide(y), 2) + floats.Norm(wide(x), 2)*floats.Norm(wide(aty), 2)
	require.InDelta(r, floats.Dot(wide(ax), wide(y)), floats.Dot(wide(x), wide(aty)), testkit.Tolerance[T](5e-7, 1e-14)*scale)
}

func TestEnginesAgreeWhereThePolesAreSkipped(t *testing.T) {
	testkit.EachLevel(t, enginesAgree[float32], enginesAgree[float64])
}

func enginesAgree[T Float](t *testing.T) {
	band := BandLimit(161)
	for _, grid := range []Grid{band.Grid(), KindEquiangularPoles.GridFor(band)} {
		plans, coeffs := bothEngines[T](grid, band), randomCoeffs[T](1, 1, band)
		field := must(plans[0].Synthesize(nil, coeffs))
		tolerance := testkit.Tolerance[T](5e-6, 1e-12)
		testkit.Close(t, field, must(plans[1].Synthesize(nil, coeffs)), tolerance)
		for _, plan := range plans {
			testkit.Close(t, coeffs, must(plan.Analyze(nil, field)), tolerance)
		}
	}
}

// The fields have detail beyond the band, which only exact weights keep out of the coefficients.
func TestCoarseRingsGiveWhatTheMeridianDoes(t *testing.T) {
	testkit.EachLevel(t, coarseRingsAgree[float32], coarseRingsAgree[float64])
}

func coarseRingsAgree[T Float](t *testing.T) {
	for _, c := range []struct {
		grid Grid
		band Band
	}{
		{Grid{kind: KindEquiangularPoles, nlat: 129, nlon: 40}, Band{LMax: 64, MMax: 19}},
		{Grid{kind: KindEquiangularPoles, nlat: 130, nlon: 8}, Band{LMax: 3, MMax: 1}},
		{Grid{kind: KindEquiangularCentres, nlat: 131, nlon: 50}, BandLimit(25)},
		{Grid{kind: KindEquiangularCentres, nlat: 256, nlon: 200}, BandLimit(98)},
	} {
		for _, h := range []engine.Harmonics{{}, {Spin: 1, Vector: true}, {Spin: 2}, {Spin: 3}} {
			if c.band.MMax > 50 && h.Spin != 0 { // the widest is there for its many orders, and its tables are slow
				continue
			}
			field := testkit.Normal[T](1, h.Components()*c.grid.Size())
			want, got := make([]T, h.Components()*c.band.Size()), make([]T, h.Components()*c.band.Size())
			newEngine[T](c.grid, c.band, h, always).ToCoefficients(want, field, 1, engine.Analysis)
			newEngine[T](c.grid, c.band, h, never).ToCoefficients(got, field, 1, engine.Analysis)
			testkit.Close(t, want, got, testkit.Tolerance[T](5e-6, 1e-12))
		}
	}
}

func TestRoundTripWhereTheDiagonalUnderflows(t *testing.T) {
	testkit.TakesSeconds(t)
	band := BandLimit(2048)
	plan, coeffs := must(NewPlan[float64](band.Grid(), band)), randomCoeffs[float64](1, 1, band)
	again := must(plan.Analyze(nil, must(plan.Synthesize(nil, coeffs))))
	relative := floats.Distance(coeffs, again, 2) / floats.Norm(coeffs, 2)
	t.Log("relative error", relative)
	require.Less(t, relative, 1e-11)
}

func sample(grid Grid, f func(theta, phi float64) float64) (field []float64) {
	for _, ring := range grid.Rings() {
		for k := range ring.Points {
			field = append(field, f(ring.Colatitude, ring.Longitude+2*math.Pi*float64(k)/float64(ring.Points)))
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

func TestReversedRowsFlipTheSignOfCosine(t *testing.T) {
	band := BandLimit(2)
	for _, grid := range []Grid{Gauss(4, 8), EquiangularPoles(5, 8), EquiangularCentres(4, 8), Lobatto(4, 8), HEALPix(2)} {
		plan, field := must(NewPlan[float64](grid, band)), sample(grid, func(theta, _ float64) float64 { return math.Cos(theta) })
		require.InDelta(t, 2.046653, must(plan.Analyze(nil, field))[band.Index(1, 0)], 1e-6)
		slices.Reverse(field)
		require.InDelta(t, -2.046653, must(plan.Analyze(nil, field))[band.Index(1, 0)], 1e-6)
	}
}

func TestTheLastCoefficientComesBack(t *testing.T) {
	for _, c := range []struct {
		grid Grid
		band Band
		m    int
	}{
		{DriscollHealy(32, 32), BandLimit(16), 15},
		{Gauss(5, 4), Band{5, 2}, 1},
		{EquiangularPoles(73, 144), BandLimit(72), 0},
		{EquiangularPoles(73, 144), BandLimit(72), 1},
		{EquiangularPoles(73, 144), BandLimit(72), 71},
		{EquiangularCentres(72, 143), BandLimit(72), 0},
	} {
		coeffs := make([]float64, c.band.Size())
		coeffs[c.band.Index(c.band.LMax-1, c.m)] = 1
		for _, plan := range bothEngines[float64](c.grid, c.band) {
			testkit.Close(t, coeffs, must(plan.Analyze(nil, must(plan.Synthesize(nil, coeffs)))), 1e-13, c)
		}
	}
}

func TestImaginaryPartAtOrderZeroIsIgnored(t *testing.T) {
	for _, kind := range Kinds() {
		plan := must(NewPlan[float64](kind.GridFor(BandLimit(1)), BandLimit(1)))
		ones := slices.Repeat([]float64{1}, plan.Grid().Size())
		testkit.Close(t, ones, must(plan.Synthesize(nil, []float64{math.Sqrt(4 * math.Pi), 100})), 1e-15)
		require.Zero(t, must(plan.AdjointSynthesize(nil, ones))[1])
	}
}

func TestWeightsIntegrateHalfTheDegrees(t *testing.T) {
	for _, kind := range Kinds()[:6] {
		for nlat := 3; nlat < 60; nlat++ {
			rings := kind.Grid(nlat, 1).Rings()
			for power := range nlat {
				var sum float64
				for _, ring := range rings {
					sum += ring.Weight * math.Pow(math.Cos(ring.Colatitude), float64(power))
				}
				require.InDelta(t, 4*math.Pi*float64(1-power%2)/float64(power+1), sum, 1e-13, "%v %d %d", kind, nlat, power)
			}
		}
	}
}

func TestNaNStaysInItsField(t *testing.T) {
	band := BandLimit(9)
	for _, kind := range Kinds() {
		for _, plan := range bothEngines[float32](kind.GridFor(band), band) {
			fields := testkit.Normal[float32](1, 3*plan.Grid().Size())
			clean := must(plan.Analyze(nil, fields))
			fields[0] = float32(math.NaN())
			spoilt := must(plan.Analyze(nil, fields))
			require.True(t, math.IsNaN(float64(spoilt[0])), kind)
			require.Equal(t, clean[band.Size():], spoilt[band.Size():], kind)
		}
	}
}

func TestPlanIsSafeToShare(t *testing.T) {
	band := BandLimit(40)
	var users sync.WaitGroup
	for _, kind := range Kinds() {
		shared := must(NewPlan[float64](kind.GridFor(band), band))
		for count := 1; count <= 6; count++ {
			users.Go(func() {
				coeffs := randomCoeffs[float64](uint64(count), count, band)
				assert.Less(t, testkit.Distance(coeffs, must(shared.Analyze(nil, must(shared.Synthesize(nil, coeffs))))), 1e-13)
			})
		}
	}
	users.Wait()
}

func TestBadInputNamesItsCause(t *testing.T) {
	planning := func(grid Grid, band Band) error { _, err := NewPlan[float32](grid, band); return err }
	require.ErrorContains(t, planning(Gauss(8, 11), BandLimit(8)), "holds at most LMax 8 and MMax 6")
	require.ErrorContains(t, planning(EquiangularPoles(73, 144), BandLimit(73)), "equiangular-poles grid holds at most LMax 72")
	require.ErrorContains(t, planning(HEALPix(4), BandLimit(13)), "nside 4 holds at most LMax 12")
	require.ErrorContains(t, planning(HEALPix(math.MaxInt), BandLimit(1)), "nside from 1 to 4096")
	require.ErrorContains(t, planning(KindHEALPix.Grid(8, 16), BandLimit(1)), "4·nside − 1 rings")
	require.ErrorContains(t, planning(Lobatto(1, 4), BandLimit(1)), "2 to 16384 rings")
	require.ErrorContains(t, planning(Kind("cubed").Grid(4, 4), BandLimit(1)), `no grid of kind "cubed"`)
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
	require.ErrorContains(t, analyzing(nil, nil, memory), "NewPlan")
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

func BenchmarkSpin(b *testing.B) {
	for _, spin := range []int{1, 2} {
		b.Run(fmt.Sprintf("s=%d/L=1024", spin), func(b *testing.B) {
			band := BandLimit(1024)
			plan, maps := must(NewSpinPlan[float64](band.Grid(), band, spin)), testkit.Normal[float64](1, 2*band.Grid().Size())
			coeffs := must(plan.Analyze(nil, maps))
			again := must(plan.Synthesize(nil, coeffs))
			for b.Loop() {
				must(plan.Synthesize(again, must(plan.Analyze(coeffs, maps))))
			}
		})
	}
}

func BenchmarkRotate(b *testing.B) {
	b.Run("L=512", func(b *testing.B) {
		band := BandLimit(512)
		coeffs, rotated := testkit.Normal[float64](1, band.Size()), make([]float64, band.Size())
		for b.Loop() {
			must(Rotate(rotated, coeffs, band, Rotation{1, 0.7, 2}))
		}
	})
}

func BenchmarkRotateEach(b *testing.B) {
	band, rotations := BandLimit(32), slices.Repeat([]Rotation{{1, 0.7, 2}}, 256)
	coeffs, rotated := testkit.Normal[float32](1, 256*band.Size()), make([]float32, 256*band.Size())
	for b.Loop() {
		must(RotateEach(rotated, coeffs, band, rotations))
	}
}

// BenchmarkLongitudes keeps the band small, so that the FFT is most of the cost.
func BenchmarkLongitudes(b *testing.B) {
	for _, nlon := range []int{128, 144, 256, 360, 1024, 1440, 127, 1021, 8191} {
		b.Run(fmt.Sprint("nlon=", nlon), func(b *testing.B) {
			plan := must(NewPlan[float32](Gauss(32, nlon), BandLimit(32)))
			fields, coeffs := testkit.Normal[float32](1, 64*plan.Grid().Size()), make([]float32, 64*plan.Band().Size())
			for b.Loop() {
				must(plan.Synthesize(fields, must(plan.Analyze(coeffs, fields))))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(fields)), "ns/point")
		})
	}
}
