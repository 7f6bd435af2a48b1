package claims

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A regression has standard normal inputs, and a truth that is a sum of sine waves
// along random directions, with a mean square near 1. Observations carry noise.
type regression struct {
	directions *mat.Dense
	phases     []float64
}

const (
	waves, noise       = 4, 0.5
	points, replicates = 48, 8
)

func normalMatrix(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

func randomRotation(rng *rand.Rand, n int) *mat.Dense {
	m, orthogonal := mat.NewDense(n, n, nil), graph.Orthogonal(1, n, n)
	m.Apply(func(i, j int, _ float64) float64 { return orthogonal(rng, i*n+j) }, m)
	return m
}

func newRegression(rng *rand.Rand, dimension int) regression {
	r := regression{directions: normalMatrix(rng, waves, dimension)}
	for i := range waves {
		floats.Scale(1/floats.Norm(r.directions.RawRowView(i), 2), r.directions.RawRowView(i))
		r.phases = append(r.phases, 2*math.Pi*rng.Float64())
	}
	return r
}

func (r regression) draw(rng *rand.Rand, count int, deviation float64) (inputs *mat.Dense, outputs []float64) {
	inputs = normalMatrix(rng, count, r.directions.RawMatrix().Cols)
	outputs = make([]float64, count)
	for i := range outputs {
		outputs[i] = deviation * rng.NormFloat64()
		for wave, phase := range r.phases {
			outputs[i] += math.Sqrt(2.0/waves) *
				math.Sin(floats.Dot(inputs.RawRowView(i), r.directions.RawRowView(wave))+phase)
		}
	}
	return inputs, outputs
}

// measure estimates the truth at new points with each head, from each of some new data
// sets. A head's matrix projects both queries and keys. One seed gives the same data for any heads.
func (r regression) measure(seed uint64, samples int, heads []*mat.Dense) (*ensemble.Errors, error) {
	queries, truth := r.draw(rand.New(rand.NewPCG(seed, 0)), points, 0)
	estimates := graph.NewArray(make([]float64, replicates*len(heads)*points), replicates, len(heads), points)
	errs := make([]error, replicates)
	parallel.For(replicates, func(replicate int) {
		keys, values := r.draw(rand.New(rand.NewPCG(seed, uint64(1+replicate))), samples, noise)
		for h, w := range heads {
			var q, k mat.Dense
			q.Mul(queries, w)
			k.Mul(keys, w)
			estimate, err := ensemble.NadarayaWatson(ensemble.DotProduct, &q, &k, mat.NewDense(samples, 1, values))
			errs[replicate] = err
			if err != nil {
				return
			}
			copy(estimates.Data[(replicate*len(heads)+h)*points:], estimate.RawMatrix().Data)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return ensemble.Measure(estimates, truth)
}

// evenly decomposes the error of the heads' plain mean.
func (r regression) evenly(seed uint64, samples int, heads []*mat.Dense) (ensemble.Decomposition, error) {
	errs, err := r.measure(seed, samples, heads)
	if err != nil {
		return ensemble.Decomposition{}, err
	}
	weights, err := ensemble.UniformWeights(len(heads))
	if err != nil {
		return ensemble.Decomposition{}, err
	}
	return errs.Decompose(weights)
}

// headsOf cuts a matrix into runs of columns, each times scale.
func headsOf(all *mat.Dense, width int, scale float64) (heads []*mat.Dense) {
	for first := 0; first < all.RawMatrix().Cols; first += width {
		var head mat.Dense
		head.Scale(scale, all.Slice(0, all.RawMatrix().Rows, first, first+width))
		heads = append(heads, &head)
	}
	return heads
}
