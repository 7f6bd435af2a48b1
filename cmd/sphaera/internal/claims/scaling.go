package claims

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/internal/interval"
)

// errorAgainstHeads splits one budget into orthogonal heads in every even way.
func errorAgainstHeads(l lab) (Verdict, error) {
	const budget = 8
	counts := []float64{1, 2, 4, 8}
	v := Verdict{
		Name: headsName, Claim: "At a fixed budget, the scaling law gives the best number of heads", Held: true,
		X: "heads", Y: "mean square error", logarithmic: true,
	}
	var findings []string
	for _, samples := range []int{64, 1024} {
		errs, err := l.repeat(func(rng *rand.Rand) (errs []float64, err error) {
			problem := newRegression(rng, budget)
			basis := randomRotation(rng, budget)
			heldOut := rng.Uint64()
			test := rng.Uint64()
			for _, count := range counts {
				mse, err := withBestScale(problem, basis, budget/int(count), samples, heldOut, test)
				if err != nil {
					return nil, err
				}
				errs = append(errs, mse)
			}
			return errs, nil
		})
		if err != nil {
			return v, err
		}
		predicted, _, err := ensemble.ScalingLaw{}.Split(budget, samples, budget)
		if err != nil {
			return v, err
		}
		var means []float64
		for _, trials := range errs {
			means = append(means, interval.Of(trials).Mean)
		}
		best := floats.MinIdx(means)
		excess := interval.Paired(errs[slices.Index(counts, float64(predicted))], errs[best])
		v.Held = v.Held && excess.Low <= 0
		v.Curves = append(v.Curves, curveOf(fmt.Sprintf("%d samples: law says %d", samples, predicted), counts, errs))
		findings = append(findings, fmt.Sprintf("With %d samples the law gives %d heads and the best number is %g, "+
			"with an error that is lower by %v.",
			samples, predicted, counts[best], excess))
	}
	v.Finding = strings.Join(findings, " ")
	return v, nil
}

// withBestScale chooses the heads' scale, and so their bandwidth, on held-out data, as training would.
// It returns the test error.
func withBestScale(problem regression, basis *mat.Dense, width, samples int, heldOut, test uint64) (float64, error) {
	var best []*mat.Dense
	least := math.Inf(1)
	for _, scale := range []float64{0.7, 1, 1.4, 2, 2.8} {
		heads := headsOf(basis, width, scale)
		d, err := problem.evenly(heldOut, samples, heads)
		if err != nil {
			return 0, err
		}
		if d.MSE < least {
			best, least = heads, d.MSE
		}
	}
	d, err := problem.evenly(test, samples, best)
	return d.MSE, err
}
