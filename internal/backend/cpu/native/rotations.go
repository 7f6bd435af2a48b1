package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/so3"
	"github.com/sphaera/sphaera/sphere"
)

func rotationTransform[T sphere.Float](kind ir.RotationTransform) definition[T] {
	key := ir.RotationTransform{Grid: kind.Grid, LMax: kind.LMax}
	plan := must(shared.Get(key, func(ir.RotationTransform) (*sphere.RotationPlan[T], error) {
		return sphere.NewRotationPlan[T](kind.Grid, kind.LMax)
	}))
	run := plan.Synthesize
	if kind.Adjoint {
		run = plan.AdjointSynthesize
	}
	return infallible(func(dst []T, in [][]T) { must(run(dst, in[0])) })
}

// The inputs of a rotational attention.
const (
	ofQueries = iota
	ofKeys
	ofValues
	ofNearness
)

func rotationalAttention[T sphere.Float](kind ir.RotationalAttention, shapes [][]int) definition[T] {
	x := shapes[ofQueries]
	heads := shapes[ofNearness][0]
	band := ir.BandOf(shapes[ofQueries])
	key := ir.RotationTransform{Grid: kind.Grid, LMax: band.LMax}
	engine := must(shared.Get(key, func(ir.RotationTransform) (*so3.Engine[T], error) {
		return so3.New[T](band.LMax, kind.Grid.Rings, true), nil
	}))
	scale := T(ir.ScoreScale(x[1] / heads))
	a := &rotational[T]{
		Engine: engine, heads: heads, count: x[0] * heads, size: x[1] / heads * band.Size(),
		counted: ir.Entries[T](band, 1, 1), scored: ir.Entries(band, scale, 2*scale),
	}
	a.logSums = make([]float64, a.count)
	return definition[T]{
		forward: a.forward,
		joint:   a.backward,
		saved:   []saved[T]{{&a.means, a.count * engine.MatricesSize()}},
	}
}

// rotational takes one head of one sample through the grid a ring at a time, with a running softmax.
// No pattern is ever whole.
type rotational[T sphere.Float] struct {
	*so3.Engine[T]
	// count is the number of heads of all samples, and size the number of values in each one's coefficients.
	heads, count, size int
	// counted is 1 at the entries that count. scored has their weights in the scores.
	counted, scored []T

	// means has each head's mean rotation, and logSums the logarithm of what its softmax divides by.
	means   []T
	logSums []float64
}

// A turnedHead is the work on one head of one sample.
type turnedHead[T sphere.Float] struct {
	*rotational[T]
	workspace[T]
	ring     *so3.Ring[T]
	index    int
	nearness float64
	// q has been weighted for the scores, and scores has the halves of their coefficients.
	q, k, v, scores []T
	matrices, plane []T
}

func (a *rotational[T]) eachHead(in [][]T, visit func(h *turnedHead[T])) {
	parallel.For(a.count, func(i int) {
		h := &turnedHead[T]{rotational: a, workspace: workspace[T]{kernels: a.Set}, ring: a.NewRing(), index: i}
		defer h.release()
		defer h.ring.Release()
		h.nearness = float64(in[ofNearness][i%a.heads])
		h.q = h.weighted(in[ofQueries], a.scored)
		h.k = h.weighted(in[ofKeys], a.counted)
		h.v = h.weighted(in[ofValues], a.counted)
		h.matrices, h.plane = h.values(a.MatricesSize()), h.values(a.PlaneSize())
		h.scores = h.correlation(h.q, h.k)
		visit(h)
	})
}

func (h *turnedHead[T]) own(all []T) []T { return row(all, h.index, h.size) }

// weighted returns a copy of the head's channels, each times the same weights.
func (h *turnedHead[T]) weighted(all, weights []T) []T {
	own := h.values(h.size)
	h.weigh(own, h.own(all), weights)
	return own
}

func (h *turnedHead[T]) weigh(dst, channels, weights []T) {
	for c := range len(dst) / len(weights) {
		h.MulKept(row(dst, c, len(weights)), row(channels, c, len(weights)), weights)
	}
}

func (h *turnedHead[T]) correlation(a, b []T) (halves []T) {
	halves = h.values(h.HalvesSize())
	h.Correlation(h.matrices, a, b)
	h.Split(halves, h.matrices)
	return halves
}

// score puts the scores of a ring in the plane.
func (h *turnedHead[T]) score(ring int) {
	h.ring.MoveTo(ring)
	h.ring.Synthesize(h.plane, h.scores, so3.Bias{Constant: math.Log(h.Shares[ring]), Nearness: h.nearness})
}

// turn multiplies each degree of some channels by its matrix, or by the transpose of that.
func (h *turnedHead[T]) turn(dst, channels, matrices []T, transposed bool) {
	clear(dst)
	for l := range h.LMax {
		matrix := h.Degree(matrices, l)
		if !transposed { // the channels are rows, and so come first
			matrix = matrix.T()
		}
		linalg.Product[T]{A: h.Rows(channels, l), B: matrix}.Serial(h.Set, h.Rows(dst, l))
	}
}

func (a *rotational[T]) forward(dst []T, in [][]T) error {
	a.eachHead(in, func(h *turnedHead[T]) {
		total := h.values(a.HalvesSize())
		clear(total)
		largest, sum := T(math.Inf(-1)), 0.0
		for ring := range a.Rings {
			h.score(ring)
			if own := a.Max(h.plane); own > largest {
				lowering := math.Exp(float64(largest - own))
				a.Affine(total, total, T(lowering), 0)
				largest, sum = own, sum*lowering
			}
			sum += float64(a.ExpSum(h.plane, h.plane, largest, 1))
			h.ring.AddAdjoint(total, h.plane)
		}
		mean := row(a.means, h.index, a.MatricesSize())
		a.Join(mean, total, T(1/sum))
		a.logSums[h.index] = float64(largest) + math.Log(sum)
		h.turn(h.own(dst), h.v, mean, false)
	})
	return nil
}

func (a *rotational[T]) backward(dst [][]T, p pass[T]) {
	nearnessShares := make([]float64, a.count)
	a.eachHead(p.Inputs, func(h *turnedHead[T]) {
		upstream := h.weighted(p.Upstream, a.counted)
		h.turn(h.own(dst[ofValues]), upstream, row(a.means, h.index, a.MatricesSize()), true)
		// A rotation's probability has the slope upstream·(R·v), and the mean of those is known
		// from the values' gradient.
		slopes := h.correlation(upstream, h.v)
		meanSlope := a.Dot(h.own(dst[ofValues]), h.v)
		onRing, total := h.values(a.PlaneSize()), h.values(a.HalvesSize())
		clear(total)
		for ring := range a.Rings {
			h.score(ring)
			a.ExpSum(h.plane, h.plane, T(a.logSums[h.index]), 1)
			h.ring.Synthesize(onRing, slopes, so3.Bias{})
			a.MulShifted(h.plane, h.plane, onRing, meanSlope, 1)
			nearnessShares[h.index] += h.ring.AddAdjoint(total, h.plane)
		}
		a.Join(h.matrices, total, 1)
		h.turn(h.own(dst[ofKeys]), h.q, h.matrices, true)
		h.turn(h.own(dst[ofQueries]), h.k, h.matrices, false)
		h.weigh(h.own(dst[ofQueries]), h.own(dst[ofQueries]), a.scored)
	})
	clear(dst[ofNearness])
	for i, share := range nearnessShares {
		dst[ofNearness][i%a.heads] += T(share)
	}
}
