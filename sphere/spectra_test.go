package sphere

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestSpectraAddUpToTheIntegralOfTheProduct(t *testing.T) {
	band := Band{9, 6}
	plan, a, b := must(NewPlan[float64](band.Grid(), band)), randomCoeffs[float64](1, 1, band), randomCoeffs[float64](2, 1, band)
	f, g := must(plan.Synthesize(nil, a)), must(plan.Synthesize(nil, b))
	var integral, sum float64
	for _, ring := range band.Grid().Rings() {
		integral += ring.Weight * floats.Dot(f[ring.Start:][:ring.Points], g[ring.Start:][:ring.Points])
	}
	for l, c := range must(CrossSpectrum(nil, withIgnored(a, band, math.NaN()), b, band)) {
		sum += float64(2*l+1) * c
	}
	require.InEpsilon(t, integral, sum, 1e-12)
	require.Equal(t, must(CrossSpectrum(nil, a, a, band)), must(PowerSpectrum(nil, a, band)))
}

func TestRandomFieldsHaveTheirSpectrumEverywhere(t *testing.T) {
	const count = 4000
	band, power := BandLimit(4), []float64{1, 4, 0, 0.25}
	coeffs := must(RandomCoefficients[float64](7, count, band, power))
	mean := make([]float64, 4)
	for spectrum := range slices.Chunk(must(PowerSpectrum(nil, coeffs, band)), 4) {
		floats.AddScaled(mean, 1.0/count, spectrum)
	}
	for l := range power {
		require.InDelta(t, power[l], mean[l], 4*power[l]*math.Sqrt(2/float64((2*l+1)*count)))
	}
	for _, point := range []Point{LatLon(90, 0), LatLon(0, 40)} {
		variance := stat.Variance(must(Evaluate(nil, coeffs, band, []Point{point})), nil)
		require.InEpsilon(t, (1+3*4+7*0.25)/(4*math.Pi), variance, 4*math.Sqrt(2.0/count))
	}
	smaller := Band{2, 1}
	require.Equal(t, must(Resize(nil, coeffs[:2*band.Size()], band, smaller)), must(RandomCoefficients[float64](7, 2, smaller, power[:2])))
	require.NotEqual(t, coeffs[:band.Size()], must(RandomCoefficients[float64](8, 1, band, power)))
}

func TestSmoothedSpikeFallsToHalfAtHalfItsWidth(t *testing.T) {
	const fwhm = 0.1
	band := Band{200, 1}
	spike := make([]float64, band.Size())
	for l := range band.LMax {
		spike[band.Index(l, 0)] = math.Sqrt(float64(2*l + 1))
	}
	values := must(Evaluate(nil, must(Smooth(nil, spike, band, fwhm)), band, []Point{{0, 0}, {fwhm / 2, 1}}))
	require.InDelta(t, 0.5, values[1]/values[0], 1e-3)
}

func TestInverseLaplacianUndoesAllButTheMean(t *testing.T) {
	band := Band{7, 4}
	coeffs := randomCoeffs[float64](1, 1, band)
	again := must(InverseLaplacian(stale(coeffs), must(Laplacian(nil, withIgnored(coeffs, band, math.NaN()), band)), band))
	testkit.Close(t, must(Filter(nil, coeffs, band, []float64{0, 1, 1, 1, 1, 1, 1})), again, 1e-15)
}

func TestResampleKeepsASmoothField(t *testing.T) {
	f := func(theta, phi float64) float64 { return math.Exp(math.Sin(theta)*math.Cos(phi-1) + math.Cos(theta)/2) }
	for _, from := range Kinds() {
		for _, to := range Kinds() {
			source, target := from.GridFor(BandLimit(17)), to.GridFor(BandLimit(22))
			testkit.Close(t, sample(target, f), must(Resample(nil, sample(source, f), source, target)), 1e-13, from, to)
		}
	}
}

func TestEvaluateMatchesDucc(t *testing.T) {
	reference := testkit.Reference(t, "points")
	var points []Point
	for p := range slices.Chunk(reference["points"].Data, 2) {
		points = append(points, Point{p[0], p[1]})
	}
	for _, n := range []int{3, len(points)} {
		testkit.Close(t, reference["values"].Data[:n], must(Evaluate(nil, reference["coeffs"].Data, BandLimit(10), points[:n])), 1e-12)
	}
}

func TestInterpolationAgreesWithTheSum(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		band := Band{LMax: rapid.IntRange(1, 70).Draw(r, "LMax")}
		band.MMax = rapid.IntRange(1, band.LMax).Draw(r, "MMax")
		points := []Point{{0, 1}, {math.Pi, 2}, LatLon(0, 0), {1, 3}}
		points = append(points, Point{rapid.Float64Range(0, math.Pi).Draw(r, "θ"), rapid.Float64Range(-20, 20).Draw(r, "φ")})
		coeffs := withIgnored(randomCoeffs[float64](1, 2, band), band, math.NaN())
		want, got := make([]float64, 2*len(points)), make([]float64, 2*len(points))
		sumAtPoints(want, coeffs, band, points)
		must(must(NewPointPlan[float64](points, band)).Evaluate(got, coeffs))
		require.Less(r, testkit.Distance(want, got), 1e-12)
	})
}

func TestValuesAtHighDegree(t *testing.T) {
	for _, c := range []struct {
		l, m      int
		cos, want float64
	}{{151, 151, 0, -1.05173159}, {3000, 1000, 0.9375, -0.46007827}} {
		band := Band{c.l + 1, c.m + 1}
		coeffs := make([]float64, band.Size())
		coeffs[band.Index(c.l, c.m)] = 0.5
		require.InDelta(t, c.want, must(Evaluate(nil, coeffs, band, []Point{{math.Acos(c.cos), 0}}))[0], 1e-8)
	}
}

func TestOtherConventions(t *testing.T) {
	// Schmidt's functions are P_1^1 = sin θ, P_2^0 = (3cos²θ − 1)/2 and P_2^2 = √3/2·sin²θ.
	band := BandLimit(3)
	field := sample(band.Grid(), func(theta, phi float64) float64 {
		sin, cos := math.Sincos(theta)
		return 1 + sin*(2*math.Cos(phi)+3*math.Sin(phi)) + 4*(3*cos*cos-1)/2 + 5*math.Sqrt(3)/2*sin*sin*math.Sin(2*phi)
	})
	coeffs := must(must(NewPlan[float64](band.Grid(), band)).Analyze(nil, field))
	schmidt := []float64{1, 0, 0, 0, 0, 0, 0, 0, 2, 3, 0, 0, 4, 0, 0, 0, 0, 5}
	fourPi := must(Filter(nil, schmidt, band, []float64{1, 1 / math.Sqrt(3), 1 / math.Sqrt(5)}))
	testkit.Close(t, schmidt, must(Renormalize(nil, coeffs, band, Orthonormal, Schmidt)), 1e-14)
	testkit.Close(t, fourPi, must(Renormalize(nil, coeffs, band, Orthonormal, FourPi)), 1e-14)
	testkit.Close(t, coeffs, must(Renormalize(nil, fourPi, band, FourPi, Orthonormal)), 1e-14)

	reference := testkit.Reference(t, "vectors")
	require.Equal(t, reference["packed"].Data, must(Pack(nil, reference["coeffs"].Data, BandLimit(10))))
	fewer := Band{10, 4}
	require.Equal(t, must(Resize(nil, reference["coeffs"].Data, BandLimit(10), fewer)), must(Unpack(nil, reference["packed"].Data[:fewer.PackedSize()], fewer)))
}

func TestBadArgumentsNameTheirCause(t *testing.T) {
	band, coeffs := BandLimit(2), make([]float64, 8)
	failure := func(_ []float64, err error) error { return err }
	for want, err := range map[string]error{
		"a gain for each of 2 degrees": failure(Filter(nil, coeffs, band, nil)),
		"finite width":                 failure(Smooth(nil, coeffs, band, math.NaN())),
		"two batches of one length":    failure(CrossSpectrum(nil, coeffs, coeffs[:4], band)),
		"got LMax 0":                   failure(PowerSpectrum(nil, coeffs, Band{})),
		"got -1 at degree 1":           failure(RandomCoefficients[float64](1, 1, band, []float64{1, -1})),
		"fields of this band, not 0":   failure(RandomCoefficients[float64](1, 0, band, []float64{1, 1})),
		"point 0 is":                   failure(Evaluate(nil, coeffs, band, []Point{LatLon(91, 0)})),
		"no normalization 3":           failure(Renormalize(nil, coeffs, band, FourPi, 3)),
		"multiple of 6 values":         failure(Unpack(nil, coeffs, band)),
		"multiple of 12 values":        failure(Resample(nil, coeffs, HEALPix(1), band.Grid())),
	} {
		require.ErrorContains(t, err, want)
	}
}
