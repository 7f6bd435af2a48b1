package models

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestRoundingDoesNotChooseTheEncodersAxes(t *testing.T) {
	const samples, degrees = 200, 8
	rng := rand.New(rand.NewPCG(1, 2))
	for classes := 2; classes <= 6; classes++ {
		spectra, labels := mat.NewDense(samples, degrees, nil), make([]int, samples)
		for i := range labels {
			labels[i] = i % classes
			for l := range degrees {
				spectra.Set(i, l, float64(1+l)*rng.NormFloat64())
			}
			spectra.Set(i, labels[i], spectra.At(i, labels[i])+3)
		}
		var rounded mat.Dense
		rounded.Apply(func(_, _ int, v float64) float64 { return v * (1 + 1e-14*rng.NormFloat64()) }, spectra)

		want, err := fitEncoder(spectra, labels, classes)
		require.NoError(t, err)
		got, err := fitEncoder(&rounded, labels, classes)
		require.NoError(t, err)
		testkit.Close(t, want.directions.RawMatrix().Data, got.directions.RawMatrix().Data, 1e-6, classes)
	}
}
