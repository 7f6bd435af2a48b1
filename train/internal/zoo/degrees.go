package zoo

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// Degree returns the entries of degree l in one field's coefficients. The second of them is always zero.
func Degree[T sphere.Float](field []T, band sphere.Band, l int) []T {
	return field[band.Index(l, 0):band.Index(l, band.Orders(l))]
}

// DegreeSquares returns each degree's share of one field's mean square over the sphere.
func DegreeSquares[T sphere.Float](field []T, band sphere.Band) []float64 {
	squares := make([]float64, band.LMax)
	for l := range squares {
		entries := Degree(field, band, l)
		for _, v := range entries[2:] {
			squares[l] += 2 * float64(v) * float64(v)
		}
		squares[l] = (squares[l] + float64(entries[0])*float64(entries[0])) / (4 * math.Pi)
	}
	return squares
}

// WhiteShares returns each degree's share of the mean square of white noise.
func WhiteShares(band sphere.Band) []float64 {
	shares := make([]float64, band.LMax)
	for l := range shares {
		shares[l] = float64(2*band.Orders(l) - 1)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// Noise is white, with a root mean square over the sphere that is log-uniform between two levels.
type Noise struct{ Least, Most float64 }

// UsualNoise is for fields with a mean square of 1.
var UsualNoise = Noise{0.1, 3}

// MeanSquare averages over the levels.
func (n Noise) MeanSquare() float64 {
	if n.Least == n.Most {
		return n.Most * n.Most
	}
	return (n.Most*n.Most - n.Least*n.Least) / (2 * math.Log(n.Most/n.Least))
}

// AddNoise draws one level for all channels of a sample, and returns it.
func AddNoise[T sphere.Float](sample []T, band sphere.Band, n Noise, rng *rand.Rand) float64 {
	level := n.Least * math.Pow(n.Most/n.Least, rng.Float64())
	// Degree 0 has one parameter, so its share gives the variance of every one.
	deviation := level * math.Sqrt(4*math.Pi*WhiteShares(band)[0])
	for ; len(sample) > 0; sample = sample[band.Size():] {
		for l := range band.LMax {
			entries := Degree(sample, band, l)
			entries[0] += T(deviation * rng.NormFloat64())
			for i := 2; i < len(entries); i++ {
				entries[i] += T(deviation / math.Sqrt2 * rng.NormFloat64())
			}
		}
	}
	return level
}

// Shrink keeps signal/(signal + noise) of each degree of a field, which is the best static filter for white noise of that mean square.
func Shrink[T sphere.Float](field []T, band sphere.Band, signal []float64, noise float64) {
	for l, share := range WhiteShares(band) {
		entries := Degree(field, band, l)
		for i := range entries {
			entries[i] *= T(signal[l] / (signal[l] + noise*share))
		}
	}
}
