package ops_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// These tests use sizes past one tile, slab or task, against the definitions as plain loops.

// A bilinear op is given by its terms: result[out] += x[i]·y[j]. So are its gradients.
func checkTerms[T sphere.Float](t *testing.T, op opFn, xShape, yShape []int, size int, terms func(term func(out, i, j int))) {
	t.Helper()
	x, y, upstream := random[T](1, xShape...), random[T](2, yShape...), testkit.Normal[T](3, size)
	want := [][]float64{make([]float64, size), make([]float64, len(x.Data)), make([]float64, len(y.Data))}
	terms(func(out, i, j int) {
		a, b, g := float64(x.Data[i]), float64(y.Data[j]), float64(upstream[out])
		want[0][out] += a * b
		want[1][i] += g * b
		want[2][j] += g * a
	})
	checkOnAnyThreads(t, want, op, upstream, x, y)
}

func checkOnAnyThreads[T sphere.Float](t *testing.T, want [][]float64, op opFn, upstream []T, inputs ...graph.Array[T]) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	got := outputAndGradients(op, upstream, inputs...)
	for i := range want {
		testkit.Close(t, want[i], got[i], testkit.Tolerance[T](1e-5, 1e-13), "result", i)
	}
	runtime.GOMAXPROCS(3)
	require.Equal(t, got, outputAndGradients(op, upstream, inputs...))
}

func TestLargeMixes(t *testing.T) { testkit.EachLevel(t, largeMixes[float32], largeMixes[float64]) }

func largeMixes[T sphere.Float](t *testing.T) {
	const batch, in, out = 5, 19, 17
	eachWeight := func(visit func(b, o, i int)) {
		for n := range batch * out * in {
			visit(n/in/out, n/in%out, n%in)
		}
	}
	const places = 1100
	checkTerms[T](t, func(n ...node) (node, error) { return ops.ChannelMix(n[0], n[1], nil) },
		[]int{batch, in, places}, []int{out, in}, batch*out*places, func(term func(out, i, j int)) {
			eachWeight(func(b, o, i int) {
				for p := range places {
					term((b*out+o)*places+p, (b*in+i)*places+p, o*in+i)
				}
			})
		})
	checkTerms[T](t, func(n ...node) (node, error) { return ops.Linear(n[0], n[1], nil) },
		[]int{batch, places, in}, []int{out, in}, batch*out*places, func(term func(out, i, j int)) {
			eachWeight(func(b, o, i int) {
				for p := range places {
					term((b*places+p)*out+o, (b*places+p)*in+i, o*in+i)
				}
			})
		})
	band := sphere.Band{LMax: 37, MMax: 33}
	checkTerms[T](t, binary(ops.DegreeMix), []int{batch, in, 37, 33, 2}, []int{37, out, in}, batch*out*band.Size(), func(term func(out, i, j int)) {
		eachWeight(func(b, o, i int) {
			for p := range band.Size() {
				if l, entry := p/66, p%66; entry != 1 && entry/2 <= l {
					term((b*out+o)*band.Size()+p, (b*in+i)*band.Size()+p, (l*out+o)*in+i)
				}
			}
		})
	})
}

func TestTiledAttention(t *testing.T) {
	testkit.EachLevel(t, tiledAttention[float32], tiledAttention[float64])
}

func tiledAttention[T sphere.Float](t *testing.T) {
	checkAttention[T](t, 150, 530, false)
	checkAttention[T](t, 700, 720, true) // in two parts, and with keys that no query sees
}

// checkAttention with rules is causal, has a bias for each head and key, and masks the first 300 keys of every third query.
func checkAttention[T sphere.Float](t *testing.T, queries, keys int, rules bool) {
	const heads, d, e = 2, 9, 5
	inputs := []graph.Array[T]{random[T](1, 1, queries, heads*d), random[T](2, 1, keys, heads*d), random[T](3, 1, keys, heads*e), random[T](5, 1, heads, 1, keys)}
	upstream, allowed := testkit.Normal[T](4, queries*heads*e), make([]T, queries*keys)
	wide := testkit.Convert[float64, T]
	q, k, v, bias, g := wide(inputs[0].Data), wide(inputs[1].Data), wide(inputs[2].Data), wide(inputs[3].Data), wide(upstream)
	y, dq, dk, dv, dBias := make([]float64, len(g)), make([]float64, len(q)), make([]float64, len(k)), make([]float64, len(v)), make([]float64, len(bias))
	for n := range heads * queries {
		h, i := n/queries, n%queries
		at := func(values []float64, token, width int) []float64 { return values[(token*heads+h)*width:][:width] }
		p := make([]float64, keys)
		for j := range p {
			p[j] = math.Exp(floats.Dot(at(q, i, d), at(k, j, d)) / math.Sqrt(d))
			if i%3 > 0 || j >= 300 {
				allowed[i*keys+j] = 1
			}
			if rules {
				p[j] *= math.Exp(bias[h*keys+j]) * float64(allowed[i*keys+j]) * float64(min(max(i-j+1, 0), 1))
			}
		}
		floats.Scale(1/max(floats.Sum(p), 1e-300), p)
		for j := range p {
			floats.AddScaled(at(y, i, e), p[j], at(v, j, e))
		}
		for j := range p {
			slope := p[j] * (floats.Dot(at(g, i, e), at(v, j, e)) - floats.Dot(at(g, i, e), at(y, i, e)))
			floats.AddScaled(at(dq, i, d), slope/math.Sqrt(d), at(k, j, d))
			floats.AddScaled(at(dk, j, d), slope/math.Sqrt(d), at(q, i, d))
			floats.AddScaled(at(dv, j, e), p[j], at(g, i, e))
			dBias[h*keys+j] += slope
		}
	}
	want := [][]float64{y, dq, dk, dv, dBias}
	if !rules {
		want, inputs = want[:4], inputs[:3]
	}
	checkOnAnyThreads(t, want, func(in ...node) (node, error) {
		var options ops.AttentionOptions
		if rules {
			options = ops.AttentionOptions{Causal: true, Bias: in[3], Allowed: value.Input(in[0].Graph(), "allowed", allowed, []int{queries, keys})}
		}
		return ops.ScaledDotProductAttention(in[0], in[1], in[2], heads, options)
	}, upstream, inputs...)
}

func TestPackedAttentionAgreesWithTheSeparateOp(t *testing.T) {
	const tokens, width = 2 * 7, 6
	qkv := random[float64](1, 2, 7, 3*width)
	parts := func(packed []float64) (split []graph.Array[float64]) {
		for part := range 3 {
			split = append(split, graph.NewArray[float64](nil, 2, 7, width))
			for token := range tokens {
				split[part].Data = append(split[part].Data, packed[(3*token+part)*width:][:width]...)
			}
		}
		return split
	}
	upstream := testkit.Normal[float64](2, tokens*width)
	packed := outputAndGradients(func(in ...node) (node, error) { return ops.PackedSelfAttention(in[0], 2, ops.AttentionOptions{}) }, upstream, qkv)
	separate := outputAndGradients(func(in ...node) (node, error) {
		return ops.ScaledDotProductAttention(in[0], in[1], in[2], 2, ops.AttentionOptions{})
	},
		upstream, parts(qkv.Data)...)
	require.Equal(t, separate[0], packed[0])
	for i, gradient := range parts(packed[1]) {
		require.Equal(t, separate[i+1], gradient.Data)
	}
}

func TestAttentionWithHugeScores(t *testing.T) {
	q, k, v := graph.NewArray([]float32{1e15}, 1, 1, 1), graph.NewArray([]float32{-1e15, 3e15}, 1, 2, 1), graph.NewArray([]float32{1, 3}, 1, 2, 1)
	got := outputAndGradients(func(in ...node) (node, error) {
		return ops.ScaledDotProductAttention(in[0], in[1], in[2], 1, ops.AttentionOptions{})
	}, []float32{1}, q, k, v)
	require.Equal(t, [][]float32{{3}, {0}, {0, 0}, {0, 1}}, got)
}
