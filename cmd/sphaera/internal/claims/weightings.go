package claims

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/internal/interval"
)

// weightings compares ways to weigh random heads, which differ in how much of the truth they see.
func weightings(l lab) (Verdict, error) {
	const heads, width, dimension, samples = 8, 2, 8, 256
	errs, err := l.repeat(func(rng *rand.Rand) (errs []float64, err error) {
		problem := newRegression(rng, dimension)
		keys := headsOf(normalMatrix(rng, dimension, heads*width), width, 1/math.Sqrt(dimension))
		heldOut, heldOutErr := problem.measure(rng.Uint64(), samples, keys)
		test, testErr := problem.measure(rng.Uint64(), samples, keys)
		uniform, uniformErr := ensemble.UniformWeights(heads)
		geometric, geometricErr := ensemble.GeometricWeights(heldOut.OfHeads(), 0.5)
		fibonacci, fibonacciErr := ensemble.FibonacciWeights(heldOut.OfHeads())
		best, bestErr := heldOut.BestWeights()
		if err := errors.Join(heldOutErr, testErr, uniformErr, geometricErr, fibonacciErr, bestErr); err != nil {
			return nil, err
		}
		for _, weights := range [][]float64{uniform, geometric, fibonacci, best} {
			d, err := test.Decompose(weights)
			if err != nil {
				return nil, err
			}
			errs = append(errs, d.MSE)
		}
		return errs, nil
	})
	if err != nil {
		return Verdict{}, err
	}
	var curve Curve
	var changes []Interval
	for i, name := range []string{"uniform", "geometric", "Fibonacci", "minimum error"} {
		changes = append(changes, interval.Paired(errs[i], errs[0]))
		curve.Points = append(curve.Points, Point{X: float64(i), Label: name, Y: changes[i]})
	}
	return Verdict{
		Name:  weightsName,
		Claim: "Geometric and Fibonacci weights beat uniform ones on unequal heads",
		Held:  changes[1].High < 0 && changes[2].High < 0,
		Finding: fmt.Sprintf("Uniform weights give an error of %v. Geometric ones change it by %v, "+
			"Fibonacci ones by %v, and minimum-error ones by %v.",
			interval.Of(errs[0]), changes[1], changes[2], changes[3]),
		Y: "change in mean square error", Curves: []Curve{curve},
	}, nil
}
