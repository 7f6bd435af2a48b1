package claims

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/internal/interval"
)

// errorAgainstDiversity turns heads from one shared plane into orthogonal planes of their own.
func errorAgainstDiversity(l lab) (Verdict, error) {
	const heads, width, samples, levels, measures = 4, 2, 256, 7, 4
	results, err := l.repeat(func(rng *rand.Rand) (measurements []float64, err error) {
		problem := newRegression(rng, heads*width)
		own := headsOf(randomRotation(rng, heads*width), width, 1)
		seed := rng.Uint64()
		for level := range levels {
			turned := spread(own, float64(level)/(levels-1))
			subspaces, err := ensemble.NewHeads(turned...)
			if err != nil {
				return nil, err
			}
			d, err := problem.evenly(seed, samples, turned)
			if err != nil {
				return nil, err
			}
			measurements = append(measurements, subspaces.DiversityIndex(), d.MSE, d.BiasSquared,
				d.Variance+d.Covariance)
		}
		return measurements, nil
	})
	if err != nil {
		return Verdict{}, err
	}
	var indices []float64
	var mse, bias, spreads [][]float64
	held := true
	for level := range levels {
		at := results[level*measures:]
		indices = append(indices, interval.Of(at[0]).Mean)
		mse = append(mse, at[1])
		bias = append(bias, at[2])
		spreads = append(spreads, at[3])
		held = held && (level == 0 || interval.Paired(mse[level], mse[level-1]).Low <= 0)
	}
	change := func(of [][]float64) Interval { return interval.Paired(of[levels-1], of[0]) }
	return Verdict{
		Name:  diversityName,
		Claim: "The error never rises with the heads' diversity",
		Held:  held && change(mse).High < 0,
		Finding: fmt.Sprintf("From identical to orthogonal heads the error changes by %v. Of that, "+
			"%v is squared bias, and %v is variance and covariance.",
			change(mse), change(bias), change(spreads)),
		X: "Head Diversity Index", Y: "mean square error",
		Curves: []Curve{
			curveOf("error", indices, mse), curveOf("squared bias", indices, bias),
			curveOf("variance and covariance", indices, spreads),
		},
	}, nil
}

// spread moves each of some orthogonal heads a share of the way from their common diagonal to itself,
// and keeps it orthonormal.
func spread(own []*mat.Dense, share float64) (heads []*mat.Dense) {
	n := float64(len(own))
	sin, cos := math.Sincos(share * math.Acos(1/math.Sqrt(n)))
	common, extra := cos/math.Sqrt(n)-sin/math.Sqrt(n*(n-1)), sin*math.Sqrt(n/(n-1))
	for _, self := range own {
		var head mat.Dense
		head.Apply(func(i, j int, v float64) float64 {
			v *= extra
			for _, other := range own {
				v += common * other.At(i, j)
			}
			return v
		}, self)
		heads = append(heads, &head)
	}
	return heads
}
