package claims

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/attention/ensemble"
)

func TestSpreadRunsFromIdenticalToOrthogonalHeadsOfOneScale(t *testing.T) {
	own := headsOf(randomRotation(rand.New(rand.NewPCG(1, 1)), 6), 2, 1)
	var indices []float64
	for _, share := range []float64{0, 0.3, 0.7, 1} {
		heads, err := ensemble.NewHeads(spread(own, share)...)
		require.NoError(t, err)
		gram, err := heads.CrossGram(1, 1)
		require.NoError(t, err)
		require.True(t, mat.EqualApprox(gram, mat.NewDiagDense(2, []float64{0.5, 0.5}), 1e-14))
		indices = append(indices, heads.DiversityIndex())
	}
	require.IsIncreasing(t, indices)
	require.InDeltaSlice(t, []float64{0, 1}, []float64{indices[0], indices[3]}, 1e-14)
}
