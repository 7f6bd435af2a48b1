package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/testkit"
)

func randomMatrix[T kernel.Float](rng *rand.Rand, rows, cols int, transposed bool) (Matrix[T], mat.Matrix) {
	if transposed {
		m, same := randomMatrix[T](rng, cols, rows, false)
		return m.T(), same.T()
	}
	data := testkit.Normal[T](rng.Uint64(), rows*cols)
	return Dense(data, rows, cols), mat.NewDense(rows, cols, testkit.Convert[float64](data))
}

func TestMatchesGonum(t *testing.T) {
	testkit.EachLevel(t, matchesGonum[float32], matchesGonum[float64])
}

func matchesGonum[T kernel.Float](t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][3]int{{1, 1, 1}, {7, 3, 700}, {200, 70, 260}, {5, 1100, 270}, {9, 1050, 530}, {1600, 9, 40}} {
		for variant := range 8 {
			m, n, k := size[0], size[1], size[2]
			a, aSame := randomMatrix[T](rng, m, k, variant&1 != 0)
			b, bSame := randomMatrix[T](rng, k, n, variant&2 != 0)
			var want mat.Dense
			want.Mul(aSame, bSame)
			product := Product[T]{A: a, B: b}
			if variant&4 != 0 {
				bias := testkit.Normal[T](3, n)
				product.Start = Repeated(bias, m)
				want.Apply(func(_, j int, v float64) float64 { return v + float64(bias[j]) }, &want)
			}
			serial := testkit.Normal[T](4, m*n)
			product.Serial(kernel.Active[T](), Dense(serial, m, n))
			testkit.Close(t, want.RawMatrix().Data, serial, testkit.Tolerance[T](1e-5, 1e-13), size, variant)

			runtime.GOMAXPROCS(1 + variant)
			shared := make([]T, m*n)
			product.Parallel(kernel.Active[T](), Dense(shared, m, n))
			require.Equal(t, serial, shared)
		}
	}
}

// nearestBFloat16 is the plain twin of the kernels that round: ties go to the even neighbour.
func nearestBFloat16(v float32) float32 {
	bits := math.Float32bits(v)
	return math.Float32frombits((bits + 0x7fff + bits>>16&1) &^ 0xffff)
}

func TestBFloat16IsTheProductOfTheRoundedFactors(t *testing.T) {
	k := kernel.Active[float32]().Own()
	if k.UseBFloat16(); !k.UsesBFloat16() {
		t.Skip("this processor has no bfloat16 products")
	}
	rounded := func(m mat.Matrix) mat.Matrix {
		var r mat.Dense
		r.Apply(func(_, _ int, v float64) float64 { return float64(nearestBFloat16(float32(v))) }, m)
		return &r
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][3]int{{1, 1, 1}, {7, 3, 701}, {200, 70, 49}, {5, 1100, 530}, {300, 9, 16}, {13, 64, 33}} {
		for variant := range 8 {
			m, n, depth := size[0], size[1], size[2]
			a, aSame := randomMatrix[float32](rng, m, depth, variant&1 != 0)
			b, bSame := randomMatrix[float32](rng, depth, n, variant&2 != 0)
			var want mat.Dense
			want.Mul(rounded(aSame), rounded(bSame))
			product, got := Product[float32]{A: a, B: b}, Dense(testkit.Normal[float32](4, m*n), m, n)
			if variant&4 != 0 {
				product.Start = got
				want.Add(&want, mat.NewDense(m, n, testkit.Convert[float64](got.Data)))
			}
			product.Parallel(k, got)
			testkit.Close(t, want.RawMatrix().Data, got.Data, 1e-5, size, variant)
		}
	}
	lost := []float32{0}
	Product[float32]{A: Dense([]float32{math.Float32frombits(0x7fffffff)}, 1, 1), B: Dense([]float32{1}, 1, 1)}.Serial(k, Dense(lost, 1, 1))
	require.True(t, math.IsNaN(float64(lost[0])), "rounding must not carry a NaN into a number")
}

func BenchmarkProduct(b *testing.B) {
	for _, n := range []int{256, 1024} {
		b.Run(fmt.Sprintf("float32/n=%d", n), func(b *testing.B) {
			square := func() Matrix[float32] { return Dense(testkit.Normal[float32](1, n*n), n, n) }
			product, dst := Product[float32]{A: square(), B: square()}, square()
			for b.Loop() {
				product.Parallel(kernel.Active[float32](), dst)
			}
			b.ReportMetric(2*float64(n*n*n)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}

// BenchmarkPeak is the yardstick for the others: multiply-adds alone, on all cores.
func BenchmarkPeak(b *testing.B) {
	const rounds, tasksPerCore = 1 << 15, 16
	k, tasks := kernel.Active[float32](), tasksPerCore*parallel.Workers()
	for b.Loop() {
		parallel.For(tasks, func(int) { k.Peak(rounds, 0.5) })
	}
	b.ReportMetric(2*rounds*float64(tasks*kernel.PeakChains*k.Lanes)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
