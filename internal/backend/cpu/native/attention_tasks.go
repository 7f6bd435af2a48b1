package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A headLayout says where the heads of q, k or v lie in one of the op's inputs.
type headLayout struct{ input, tokens, stride, offset, width int }

// tokenAttention splits standard attention into tasks: a head of a sample, or
// a part of its queries when there are too few heads to keep the cores busy.
type tokenAttention[T sphere.Float] struct {
	scoreRules
	kernels                     *kernel.Set[T]
	qkv                         [3]headLayout
	output                      headLayout
	batch, heads, queries, keys int
	parts, partQueries          int
	// For each query, its largest score and one over the sum of exp(score − largest).
	largest, inverses []T
}

func attend[T sphere.Float](kind ir.Attention, shapes [][]int) definition[T] {
	const enoughTasks, leastQueries = 16, 4 * queryTile
	a := &tokenAttention[T]{
		scoreRules: rulesOf(kind, shapes),
		kernels:    kernel.Active[T]().Own(),
		batch:      shapes[0][0],
		heads:      kind.Heads,
	}
	for i := range a.qkv {
		if width := shapes[0][2] / 3; kind.Packed {
			a.qkv[i] = headLayout{tokens: shapes[0][1], stride: 3 * width, offset: i * width, width: width / a.heads}
		} else {
			a.qkv[i] = headLayout{input: i, tokens: shapes[i][1], stride: shapes[i][2], width: shapes[i][2] / a.heads}
		}
	}
	a.queries, a.keys = a.qkv[0].tokens, a.qkv[1].tokens
	a.output = headLayout{tokens: a.queries, stride: a.heads * a.qkv[2].width, width: a.qkv[2].width}
	a.partQueries = max(leastQueries, ceilDiv(a.queries, ceilDiv(enoughTasks, a.batch*a.heads)*queryTile)*queryTile)
	a.parts = ceilDiv(a.queries, a.partQueries)

	d := infallible(func(dst []T, in [][]T) {
		visit := func(t *attentionTask[T]) { t.forward(t.queriesOf(dst, a.output)) }
		if kind.WeightsOnly {
			visit = func(t *attentionTask[T]) {
				t.showWeights(linalg.Dense(dst[(t.index*a.queries+t.first)*a.keys:], len(t.largest), a.keys))
			}
		}
		parallel.For(a.tasks(), func(i int) { a.do(i, in, visit) })
	})
	rows := a.batch * a.heads * a.queries
	d.saved, d.products = []saved[T]{{&a.largest, rows}, {&a.inverses, rows}}, a.kernels
	d.joint, d.constants, d.readsResult = a.backward, len(shapes)-kind.FirstMask(), true
	return d
}

func (a *tokenAttention[T]) tasks() int { return a.batch * a.heads * a.parts }

func (a *tokenAttention[T]) do(task int, in [][]T, visit func(*attentionTask[T])) {
	// The last part goes first, since under a causal mask it is the longest.
	index, first := task/a.parts, (a.parts-1-task%a.parts)*a.partQueries
	from, to := index*a.queries+first, index*a.queries+min(first+a.partQueries, a.queries)
	t := attentionTask[T]{
		workspace: workspace[T]{kernels: a.kernels},
		op:        a,
		in:        in,
		index:     index,
		sample:    index / a.heads,
		head:      index % a.heads,
		first:     first,
		scale:     T(1 / math.Sqrt(float64(a.qkv[0].width))),
		largest:   a.largest[from:to],
		inverses:  a.inverses[from:to],
	}
	defer t.release()
	visit(&t)
}

func (a *tokenAttention[T]) backward(dst [][]T, p pass[T]) {
	w := workspace[T]{kernels: a.kernels}
	defer w.release()
	// Every part of a head's queries has its own share in the gradients of k and v.
	var shares linalg.Matrix[T]
	if a.parts > 1 {
		shares = w.matrix(a.tasks()*a.keys, a.qkv[1].width+a.qkv[2].width)
	}
	split := func(task int) (dk, dv linalg.Matrix[T]) {
		both := shares.RowRange(task*a.keys, a.keys)
		return both.ColRange(0, a.qkv[1].width), both.ColRange(a.qkv[1].width, a.qkv[2].width)
	}
	backward := func(bias []T, task int) {
		a.do(task, p.Inputs, func(t *attentionTask[T]) {
			dk, dv := t.view(dst, 1), t.view(dst, 2)
			if a.parts > 1 {
				dk, dv = split(task)
			}
			t.backward(t.queriesOf(dst[a.qkv[0].input], a.qkv[0]), dk, dv, bias, t.queriesOf(p.Output, a.output),
				t.queriesOf(p.Upstream, a.output))
		})
	}
	if a.bias == nil {
		parallel.For(a.tasks(), func(task int) { backward(nil, task) })
	} else {
		accumulate(a.kernels, dst[a.bias.input], a.tasks(), a.partQueries*a.keys, backward)
	}
	if a.parts == 1 {
		return
	}
	parallel.For(2*a.batch*a.heads, func(i int) {
		index, input := i/2, 1+i%2
		sum := headView(dst[a.qkv[input].input], a.qkv[input], index/a.heads, index%a.heads)
		for key := range a.keys {
			clear(sum.Row(key))
			for task := index * a.parts; task < (index+1)*a.parts; task++ {
				a.kernels.AddScaled(sum.Row(key), sum.Row(key),
					shares.Row(task*a.keys + key)[(input-1)*a.qkv[1].width:], 1)
			}
		}
	})
}

func headView[T sphere.Float](values []T, at headLayout, sample, head int) linalg.Matrix[T] {
	start := sample*at.tokens*at.stride + at.offset + head*at.width
	return linalg.Matrix[T]{Data: values[start:], Rows: at.tokens, Cols: at.width, Stride: at.stride}
}
