package sphere

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// RandomCoefficients draws count isotropic Gaussian fields whose expected
// [PowerSpectrum] is power, which needs LMax finite values that are not negative.
// The same seed with a larger band or count gives the same coefficients, and more.
func RandomCoefficients[T Float](seed uint64, count int, band Band, power []float64) ([]T, error) {
	if err := band.Validate(); err != nil {
		return nil, err
	}
	if count < 1 || count > maxValues/band.Size() {
		return nil, fmt.Errorf("sphere: RandomCoefficients draws 1 to %d fields of this band, not %d",
			maxValues/band.Size(), count)
	}
	if len(power) != band.LMax {
		return nil, fmt.Errorf("sphere: RandomCoefficients needs the power of each of %d degrees, got %d",
			band.LMax, len(power))
	}
	for l, p := range power {
		if !(p >= 0) || math.IsInf(p, 0) {
			return nil, fmt.Errorf("sphere: RandomCoefficients needs finite power that is not negative, "+
				"got %v at degree %d", p, l)
		}
	}
	coeffs := make([]T, count*band.Size())
	source := rand.NewPCG(0, 0)
	mixer := rand.NewPCG(0, 0)
	rng := rand.New(source)
	for i := range count {
		for l, p := range power {
			// Neighbouring seeds give related streams, so each degree's is scrambled first.
			mixer.Seed(seed, uint64(i)*MaxBandLimit+uint64(l))
			source.Seed(mixer.Uint64(), mixer.Uint64())
			entries := item(coeffs, i, band.Size())[band.Index(l, 0):band.Index(l, band.Orders(l))]
			entries[0] = T(math.Sqrt(p) * rng.NormFloat64())
			for k := 2; k < len(entries); k++ {
				entries[k] = T(math.Sqrt(p/2) * rng.NormFloat64())
			}
		}
	}
	return coeffs, nil
}
