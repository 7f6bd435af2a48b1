package fft

import (
	"math/cmplx"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/testkit"
)

func TestMatchesGonum(t *testing.T) {
	testkit.EachLevel(t, matchesGonum[float32], matchesGonum[float64])
}

func matchesGonum[T kernel.Float](t *testing.T) {
	kernels := kernel.Active[T]()
	lengths := []int{53, 59, 85, 118, 127, 128, 196, 144, 360, 509, 1440}
	for n := 1; n <= 50; n++ {
		lengths = append(lengths, n)
	}
	for _, n := range lengths {
		plan := NewPlan(kernels, n)
		work := testkit.Normal[T](uint64(n), plan.WorkSize())
		lane := n % kernels.Lanes
		sequence := func(packets []T) []complex128 {
			values := make([]complex128, n)
			for j := range values {
				at := j*kernels.PacketSize() + lane
				values[j] = complex(float64(packets[at]), float64(packets[at+kernels.Lanes]))
			}
			return values
		}
		want := fourier.NewCmplxFFT(n).Coefficients(nil, sequence(plan.Input(work)))
		for k, got := range sequence(plan.Forward(work)) {
			require.Less(t, cmplx.Abs(got-want[k]), testkit.Tolerance[T](5e-5, 1e-10), "n = %d, k = %d", n, k)
		}
	}
}
