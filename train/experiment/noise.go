package experiment

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// A sample's noise level, its root mean square over the sphere, is log-uniform between these.
const leastNoise, mostNoise = 0.1, 3

// whiteShares returns each degree's share of the mean square of white noise.
func whiteShares(band sphere.Band) []float64 {
	shares := make([]float64, band.LMax)
	for l := range shares {
		shares[l] = float64(2*band.Orders(l) - 1)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// addNoise returns the level that each field got.
func addNoise(fields coefficients, rng *rand.Rand) []float64 {
	band, levels := fields.band(), make([]float64, fields.Len())
	// Degree 0 has one parameter, so its share gives the variance of every one.
	variance := 4 * math.Pi * whiteShares(band)[0]
	for i := range levels {
		levels[i] = leastNoise * math.Pow(mostNoise/leastNoise, rng.Float64())
		field, deviations := fields.sample(i), [...]float64{1: levels[i] * math.Sqrt(variance), 2: levels[i] * math.Sqrt(variance/2)}
		for l := range band.LMax {
			for at, weight := range degreeEntries(band, l) {
				field[at] += float32(deviations[int(weight)] * rng.NormFloat64())
			}
		}
	}
	return levels
}

// wienerFilter keeps signal/(signal + noise) of each degree.
func wienerFilter(noisy coefficients, signal, levels []float64) coefficients {
	filtered, shares := noisy.scaled(1), whiteShares(noisy.band())
	for i, level := range levels {
		field := filtered.sample(i)
		for l, share := range shares {
			gain := float32(signal[l] / (signal[l] + level*level*share))
			for at := range degreeEntries(noisy.band(), l) {
				field[at] *= gain
			}
		}
	}
	return filtered
}
