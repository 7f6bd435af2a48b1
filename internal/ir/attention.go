package ir

import "math"

// An Attention op is scaled dot-product attention. It takes q, k and v, or one input that has them side by side. Then
// come its bias, its masks and the seeds of its dropout, if it has them.
// The bias and the masks have the four axes of the scores.
type Attention struct {
	Heads                  int
	Packed, Causal, Biased bool
	Masks                  int
	Dropout                float64
	// WeightsOnly gives the softmax in place of the result, with no gradient.
	WeightsOnly bool
}

// BiasInput and FirstMask return the places of those inputs.
func (a Attention) BiasInput() int {
	if a.Packed {
		return 1
	}
	return 3
}

// FirstMask is also the number of inputs that have a gradient.
func (a Attention) FirstMask() int {
	if a.Biased {
		return a.BiasInput() + 1
	}
	return a.BiasInput()
}

func (a Attention) takesGradient(input int) bool { return !a.WeightsOnly && input < a.FirstMask() }

func (a Attention) decompose(in []Term, shape []int) Term {
	// part returns q, k or v as (batch, heads, tokens, width).
	part := func(i int) Term {
		x := in[min(i, a.BiasInput()-1)]
		if width := x.Dim(2) / 3; a.Packed {
			x = x.Slice(2, i*width, (i+1)*width)
		}
		return x.Reshape(x.Dim(0), x.Dim(1), a.Heads, x.Dim(2)/a.Heads).Transposed(0, 2, 1, 3)
	}
	q, k, v := part(0), part(1), part(2)
	q = q.Scale(1 / math.Sqrt(float64(q.Dim(3))))
	queries, keys := q.Dim(2), k.Dim(2)
	if a.WeightsOnly {
		return a.weights(in, q, k, 0, queries).Detach()
	}
	mixed := func(from, to int) Term { return a.weights(in, q, k, from, to).Plain().Times(v.Plain()) }
	// Many queries go in blocks, whose scores are computed again for the gradients.
	// So there is never a table of all pairs.
	const mostPairs, leastQueries, mostBlocks = 1 << 20, 256, 64
	perBlock := max(mostPairs/keys, leastQueries, (queries+mostBlocks-1)/mostBlocks)
	if queries <= perBlock {
		return mixed(0, queries).Transposed(0, 2, 1, 3).Reshape(shape...)
	}
	var blocks []Term
	for from := 0; from < queries; from += perBlock {
		eachNew := Mark(q.Graph())
		block := mixed(from, min(from+perBlock, queries))
		// The blocks of a model count up from 1.
		eachNew(func(made *Op) { made.Block = -int(block.ID()) })
		blocks = append(blocks, block)
	}
	return Concat(2, blocks...).Transposed(0, 2, 1, 3).Reshape(shape...)
}

// weights returns those of some of the queries, after any dropout.
func (a Attention) weights(in []Term, q, k Term, from, to int) Term {
	rows := func(x Term) Term {
		if x.Dim(2) == 1 || x.Dim(2) == to-from {
			return x
		}
		return x.Slice(2, from, to)
	}
	scores := rows(q).Plain().Times(k.T())
	if a.Biased {
		scores = scores.Add(rows(in[a.BiasInput()]))
	}
	forbidden := scores.Number(math.Inf(-1))
	for _, mask := range in[a.FirstMask():][:a.Masks] {
		scores = Where(rows(mask), scores, forbidden)
	}
	if a.Causal {
		queries := q.Count(to-from).Shift(float64(from)).Along(0, 2)
		keys := q.Count(k.Dim(2))
		scores = Where(queries.Less(keys), forbidden, scores)
	}
	weights := weightsOf(scores, scores.ShapeWith(1, 1))
	if a.Dropout == 0 {
		return weights
	}
	// A compiler that fuses never stores the draws of the other queries.
	draws := q.sibling(Uniform{}, q.ShapeWith(1, k.Dim(2)), in[len(in)-1])
	return Dropout{Share: a.Dropout}.by(rows(draws), weights)
}

// weightsOf is a softmax that gives zeros where all the scores are −∞.
func weightsOf(scores Term, reduced []int) Term {
	lowered, _ := scores.Lowered(reduced)
	powers := lowered.Exp()
	sums := powers.SumTo(reduced)
	return powers.Div(sums.Add(sums.Equal(sums.Number(0))))
}
