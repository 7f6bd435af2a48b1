package interval

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIntervalUsesStudentsT(t *testing.T) {
	// The 97.5% point of t with two degrees of freedom is 4.3027.
	m := Paired([]float64{11, 22, 33}, []float64{10, 20, 30})
	require.InDelta(t, 2+4.3027/math.Sqrt(3), m.High, 1e-4)
	require.Equal(t, "2.000 ± 2.484", m.String())
	require.Equal(t, Mean{5, 5, 5, 1}, Of([]float64{5}))
}
