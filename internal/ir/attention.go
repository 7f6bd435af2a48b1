package ir

import "math"

// An Attention op is scaled dot-product attention. It takes q, k and v, or one input that has them side by side. Then
// come its bias, its masks and the seeds of its dropout, if it has them. The bias and the masks have the four axes of the scores.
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
	q := part(0)
	scores := q.Scale(1 / math.Sqrt(float64(q.Dim(3)))).Plain().Times(part(1).T())
	if a.Biased {
		scores = scores.Add(in[a.BiasInput()])
	}
	forbidden := scores.Number(math.Inf(-1))
	for _, mask := range in[a.FirstMask():][:a.Masks] {
		scores = Where(mask, scores, forbidden)
	}
	if a.Causal {
		queries, keys := scores.Count(scores.Dim(2)).Along(0, 2), scores.Count(scores.Dim(3))
		scores = Where(queries.Less(keys), forbidden, scores)
	}
	weights := weightsOf(scores, scores.ShapeWith(1, 1))
	if a.WeightsOnly {
		return weights.Detach()
	}
	if a.Dropout > 0 {
		weights = New(Dropout{Share: a.Dropout}, weights.Shape(), weights, in[len(in)-1])
	}
	return weights.Plain().Times(part(2).Plain()).Transposed(0, 2, 1, 3).Reshape(shape...)
}

// weightsOf is a softmax that gives zeros where all the scores are −∞.
func weightsOf(scores Term, kept []int) Term {
	lowered, _ := scores.Lowered(kept)
	powers := lowered.Exp()
	sums := powers.SumTo(kept)
	return powers.Div(sums.Add(sums.Equal(sums.Number(0))))
}
