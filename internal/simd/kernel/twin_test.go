package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A trial hands a kernel seeded buffers with guard values round them.
type trial[T Float] struct {
	*rand.Rand
	*Set[T]
	buffers [][]T
}

const guard = 40

func (r *trial[T]) buffer(n int) []T {
	whole := make([]T, n+2*guard)
	for i := range whole {
		whole[i] = T(r.NormFloat64())
	}
	r.buffers = append(r.buffers, whole)
	return whole[guard : guard+n : guard+n]
}

func (r *trial[T]) matrix(rows, cols int) ([]T, int) {
	stride := cols + r.IntN(4)
	return r.buffer((rows-1)*stride + cols), stride
}

func (r *trial[T]) record(v T) { r.buffer(1)[0] = v }

func (r *trial[T]) size(most int) int { return 1 + r.IntN(most) }

// rowLength is often exactly one vector, which has a loop of its own.
func (r *trial[T]) rowLength() int {
	if r.IntN(3) == 0 {
		return r.Lanes
	}
	return r.size(50)
}

func matrixTrials[T Float]() map[string]func(*trial[T]) {
	return map[string]func(*trial[T]){
		"product": func(r *trial[T]) {
			m, n, k := r.size(20), r.size(130), r.size(9)
			a, aRow := r.matrix(m, k)
			aCol := 1
			if r.IntN(2) == 0 {
				a, aCol = r.matrix(k, m)
				aRow = 1
			}
			b, bRow := r.matrix(k, n)
			c, cRow := r.matrix(m, n)
			starts, rows := [][]T{nil, c, r.buffer(n)}, []int{0, cRow, 0}
			i := r.IntN(3)
			r.Product(m, n, k, a, aRow, aCol, b, bRow, c, cRow, starts[i], rows[i])
		},
		"transpose": func(r *trial[T]) {
			rows, cols := r.size(50), r.size(50)
			src, srcRow := r.matrix(rows, cols)
			dst, dstRow := r.matrix(cols, rows)
			r.Transpose(dst, dstRow, src, srcRow, rows, cols)
		},
		"columns": func(r *trial[T]) {
			rows, cols := r.size(5), r.size(10*r.Lanes)
			x, xRow := r.matrix(rows, cols)
			y, yRow := r.matrix(rows, cols)
			r.DotColumns(r.buffer(cols), x, xRow, y, yRow, rows)
			r.ScaleColumns(y, yRow, x, xRow, rows, r.buffer(cols))
		},
		"combineColumns": func(r *trial[T]) {
			rows, cols := r.size(5), r.size(50)
			c := Combination[T]{r.buffer(cols), r.buffer(cols), r.buffer(cols), r.buffer(cols)}
			r.CombineColumns(r.buffer(rows*cols), r.buffer(rows*cols), r.buffer(rows*cols), rows, &c)
		},
		"sumShifted": func(r *trial[T]) {
			const reach = 40
			n, offsets := r.size(20*r.Lanes), make([]int, r.IntN(9))
			for i := range offsets {
				offsets[i] = r.IntN(reach + 1)
			}
			r.SumShifted(r.buffer(n), r.buffer(n+reach), offsets, r.buffer(len(offsets)))
		},
		"transposeEdge": func(r *trial[T]) {
			rows, cols := r.size(r.Lanes), r.size(r.Lanes)
			src, srcRow := r.matrix(rows, cols)
			dst, dstRow := r.matrix(cols, rows)
			r.transposeEdge(dst, dstRow, src, srcRow, rows, cols)
		},
		"peak": func(r *trial[T]) { r.record(r.Peak(r.size(9), 0.5)) },
		"copyRows": func(r *trial[T]) {
			rows, cols := r.size(5), r.rowLength()
			src, srcRow := r.matrix(rows, cols)
			dst, dstRow := r.matrix(rows, cols)
			r.Prefetch(src, srcRow, 1000*rows, cols)
			r.CopyRows(dst, dstRow, src, srcRow, rows, cols)
		},
		"addRows": func(r *trial[T]) {
			rows, cols := r.size(5), r.rowLength()
			src, srcRow := r.matrix(rows, cols)
			dst, dstRow := r.matrix(rows, cols)
			addend := slices.Clone(dst)
			slices.Reverse(addend)
			r.AddRows(dst, addend, dstRow, src, srcRow, rows, cols)
		},
	}
}

func spectralTrials[T Float]() map[string]func(*trial[T]) {
	folding := func(kernel func(*Set[T], []T, int, int, []T, []T)) func(*trial[T]) {
		return func(r *trial[T]) {
			count := r.size(6)
			orders, stride := r.matrix(count, 2*r.PacketSize())
			kernel(r.Set, orders, stride, count, r.buffer((2*count-1+r.IntN(4))*r.PacketSize()), r.buffer(2*r.Lanes))
		}
	}
	recurring := func(kernel func(*Set[T], []T, []T, int, []T, []T, []T), perDegree func(*Set[T]) int) func(*trial[T]) {
		return func(r *trial[T]) {
			steps, chunk := r.buffer(4*r.IntN(3)), r.ChunkVectors*r.Lanes
			rings, stride := r.matrix(r.ChunkVectors, 2*r.PacketSize())
			cos := r.buffer(2 * chunk)
			plainAffine(cos, cos, 0.3, 0)
			kernel(r.Set, r.buffer(len(steps)*perDegree(r.Set)), rings, stride, cos, r.buffer(2*chunk), steps)
		}
	}
	trials := map[string]func(*trial[T]){
		"fftPass": func(r *trial[T]) {
			radix, groups, span := []int{2, 3, 4, 5, 8}[r.IntN(5)], r.size(4), r.size(4)
			size, twiddles := radix*groups*span*r.PacketSize(), r.buffer(2*(radix-1)*groups)
			for j := range radix - 1 {
				twiddles[2*j], twiddles[2*j+1] = 1, 0
			}
			r.FFTPass(radix, r.buffer(size), r.buffer(size), twiddles, groups, span)
		},
		"twist": func(r *trial[T]) {
			n := r.IntN(5)
			r.Twist(r.buffer(n*r.PacketSize()), r.buffer(2*n))
		},
		"fold":   folding((*Set[T]).Fold),
		"unfold": folding((*Set[T]).Unfold),
	}
	if epsilon[T]() < 1e-10 {
		trials["sumDegrees"] = recurring((*Set[T]).SumDegrees, func(*Set[T]) int { return 2 })
		trials["sumShiftedDegrees"] = recurring((*Set[T]).SumShiftedDegrees, func(*Set[T]) int { return 2 })
		trials["sumShiftedRings"] = recurring((*Set[T]).SumShiftedRings, (*Set[T]).PacketSize)
	}
	return trials
}

func elementwiseTrials[T Float]() map[string]func(*trial[T]) {
	with := func(run func(r *trial[T], dst, x, y []T)) func(*trial[T]) {
		return func(r *trial[T]) {
			n := r.IntN(70)
			run(r, r.buffer(n), r.buffer(n), r.buffer(n))
		}
	}
	return map[string]func(*trial[T]){
		"affine":     with(func(r *trial[T], dst, x, _ []T) { r.Affine(dst, x, 1.5, -0.25) }),
		"addScaled":  with(func(r *trial[T], dst, x, y []T) { r.AddScaled(dst, x, y, -0.7) }),
		"addProduct": with(func(r *trial[T], dst, x, y []T) { r.AddProduct(dst, x, y) }),
		"mulKept": with(func(r *trial[T], dst, x, y []T) {
			for i := 0; i < len(x); i += 3 {
				x[i], y[i] = T(math.Inf(1)), 0
			}
			r.MulKept(dst, x, y)
			r.KeepOr(x, y, -3)
		}),
		"mulShifted":   with(func(r *trial[T], dst, x, y []T) { r.MulShifted(dst, x, y, 0.3, 1.7) }),
		"expSum":       with(func(r *trial[T], dst, x, _ []T) { r.record(r.ExpSum(dst, x, 6, 0.4)) }),
		"gelu":         with(func(r *trial[T], dst, x, _ []T) { r.GELU(dst, x) }),
		"geluBackward": with(func(r *trial[T], dst, x, y []T) { r.GELUBackward(dst, r.buffer(len(dst)), x, y) }),
		"sum":          with(func(r *trial[T], _, x, _ []T) { r.record(r.Sum(x)) }),
		"dot":          with(func(r *trial[T], _, x, y []T) { r.record(r.Dot(x, y)) }),
		"max": func(r *trial[T]) {
			x := r.buffer(r.size(70))
			plainAffine(x, x, 1, -10) // so that a zero from a masked lane would win
			r.record(r.Max(x))
			plainAffine(x, x, 1, 20)
			r.record(r.Min(x))
		},
		"mulPairs": func(r *trial[T]) {
			n := 2 * r.IntN(35)
			x, y, keep := r.buffer(n), r.buffer(n), r.buffer(n)
			for i := range keep {
				if keep[i] < -0.5 {
					keep[i], x[i], y[i] = 0, T(math.Inf(1)), T(math.Inf(-1))
				}
			}
			r.MulPairs(r.buffer(n), x, y, keep, T(1-2*r.IntN(2)))
		},
	}
}

func epsilon[T Float]() float64 {
	if T(1+0x1p-30) == 1 {
		return 0x1p-23
	}
	return 0x1p-52
}

func eachLevel(t *testing.T, single, double func(*testing.T)) {
	for _, level := range Levels() {
		restore := level.Use()
		t.Run(level.Name+"/float32", single)
		t.Run(level.Name+"/float64", double)
		restore()
	}
}

func TestKernelsMatchTheirTwins(t *testing.T) { eachLevel(t, matchTwins[float32], matchTwins[float64]) }

func matchTwins[T Float](t *testing.T) {
	if ActiveLevel().Name == "plain" {
		t.Skip("the twins are checked against outside values by the packages that use them")
	}
	fast := Active[T]()
	twin := newPlain[T](fast.Lanes, fast.ChunkVectors)
	for _, trials := range []map[string]func(*trial[T]){matrixTrials[T](), spectralTrials[T](), elementwiseTrials[T]()} {
		for name, run := range trials {
			for seed := range uint64(300) {
				got := &trial[T]{Rand: rand.New(rand.NewPCG(seed, 0)), Set: fast}
				want := &trial[T]{Rand: rand.New(rand.NewPCG(seed, 0)), Set: twin}
				run(got)
				run(want)
				for b, buffer := range want.buffers {
					for i, w := range buffer {
						g := got.buffers[b][i]
						if g != w && !(math.Abs(float64(g-w)) <= 32*epsilon[T]()*(1+math.Abs(float64(w)))) {
							t.Fatalf("%s, seed %d: buffer %d has %v at %d, the twin %v", name, seed, b, g, i-guard, w)
						}
					}
				}
			}
		}
	}
}

func TestExpAndGELUOverTheirRange(t *testing.T) {
	eachLevel(t, wholeRange[float32], wholeRange[float64])
}

func wholeRange[T Float](t *testing.T) {
	const n = 20001
	set, x, got := Active[T](), make([]T, n), make([]T, n)
	lowest := map[bool]float64{true: -87, false: -708}[epsilon[T]() > 1e-10]
	for i := range x {
		x[i] = T(lowest * float64(i) / n)
	}
	set.ExpSum(got, x, 0, 1)
	for i, v := range x {
		require.InEpsilon(t, math.Exp(float64(v)), got[i], 2*epsilon[T](), "exp(%v)", v)
	}

	for i := range x {
		x[i] = T(40*float64(i)/n - 20)
	}
	set.GELU(got, x)
	for i, v := range x {
		want := float64(v) * math.Erfc(-float64(v)/math.Sqrt2) / 2
		require.InDelta(t, want, got[i], 4*epsilon[T]()*math.Abs(float64(v)), "GELU(%v)", v)
	}

	extremes := []T{T(math.Inf(-1)), -1e30, T(math.NaN())}
	set.ExpSum(got[:3], extremes, 0, 1)
	require.Equal(t, []T{0, 0}, got[:2])
	require.True(t, math.IsNaN(float64(got[2])))
	set.GELU(got[:3], []T{1e30, -1e30, T(math.NaN())})
	require.Equal(t, []T{1e30, 0}, got[:2])
	require.True(t, math.IsNaN(float64(got[2])))
}

func TestShortSlicesNeverReachAssembly(t *testing.T) {
	set, long, short := Active[float32](), make([]float32, 64), make([]float32, 63)
	require.Panics(t, func() { set.Affine(long, short, 1, 0) })
	require.Panics(t, func() { set.Product(8, 8, 8, long, 8, 1, long, 8, short, 8, nil, 0) })
	require.Panics(t, func() { set.Transpose(short, 8, long, 8, 8, 8) })
}

// The generator falls back on registers 16 to 31 when it runs out, which only AVX-512 has.
func TestAVX2KernelsKeepToSixteenRegisters(t *testing.T) {
	files, err := filepath.Glob("avx2_*.s")
	require.NoError(t, err)
	require.Len(t, files, 2)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NotRegexp(t, `\b[XY](1[6-9]|[23]\d)\b|AVX512`, string(source))
	}
}
