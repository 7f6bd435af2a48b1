package train

import (
	"math"

	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// Muon moves each matrix equally far in all the directions of its gradient's momentum, and the
// other parameters by [AdamW].
//
// A matrix is a parameter of two axes, the weight of a convolution, or each degree or knot of a filter.
// Biases and positions are not. An embedding is, unless a [ParameterGroup] gives it another optimiser.
// On a matrix the steps are those of PyTorch's Muon with adjust_lr_fn="match_rms_adamw", so that AdamW's rates serve.
// They are in the model's own precision, where PyTorch rounds to bfloat16.
type Muon struct {
	// Momentum is Nesterov's, 0.95 by default. For none, write [Zero].
	Momentum float64
	// AdamW is for the other parameters. Its WeightDecay is for all.
	AdamW AdamW
}

func (o Muon) rule() rule {
	r := o.AdamW.rule()
	r.Orthogonal, r.Momentum = true, orDefault(o.Momentum, 0.95)
	return r
}

// moveMatrices is the twin of the rule's own Move, on the host.
func moveMatrices[T sphere.Float](r rule, m Move[T]) {
	k, shape, factors := kernel.Active[T](), r.Matrices, r.Factors(m.Rate, m.Step)
	size := shape.Rows * shape.Cols
	parallel.For(shape.Count, func(i int) {
		work := scratch.Get[T](size)
		defer work.Release()
		own := func(all []T) []T { return all[i*size:][:size] }
		direction := work.Data
		weights := own(m.Parameter.Data)
		gradient := own(m.Gradient)
		momentum := own(m.Moments[0])
		k.AddScaled(direction, gradient, momentum, -1)
		k.AddScaled(momentum, momentum, direction, T(1-r.Momentum))
		k.AddScaled(direction, momentum, gradient, -1)
		k.AddScaled(direction, gradient, direction, T(r.Momentum))
		orthogonalize(k, linalg.Dense(direction, shape.Rows, shape.Cols))
		k.Affine(weights, weights, T(factors[descent.Shrinking]), 0)
		k.AddScaled(weights, weights, direction, T(-factors[descent.Stride]))
	})
}

func orthogonalize[T sphere.Float](k *kernel.Set[T], x linalg.Matrix[T]) {
	side := min(x.Rows, x.Cols)
	work := scratch.Get[T](2*side*side + len(x.Data))
	defer work.Release()
	square := func(i int) linalg.Matrix[T] { return linalg.Dense(work.Data[i*side*side:][:side*side], side, side) }
	gram := square(0)
	polynomial := square(1)
	change := linalg.Dense(work.Data[2*side*side:], x.Rows, x.Cols)
	ofGram := linalg.Product[T]{A: x, B: x.T()}
	ofChange := linalg.Product[T]{A: polynomial, B: x}
	if x.Rows > x.Cols {
		ofGram = linalg.Product[T]{A: x.T(), B: x}
		ofChange = linalg.Product[T]{A: x, B: polynomial}
	}
	k.Affine(x.Data, x.Data, T(1/max(math.Sqrt(sumOfSquares(x.Data)), descent.LeastNorm)), 0)
	for range descent.Iterations {
		ofGram.Parallel(k, gram)
		linalg.Product[T]{A: gram, B: gram}.Parallel(k, polynomial)
		k.Affine(polynomial.Data, polynomial.Data, descent.Quintic, 0)
		k.AddScaled(polynomial.Data, polynomial.Data, gram.Data, descent.Cubic)
		ofChange.Parallel(k, change)
		k.AddScaled(x.Data, change.Data, x.Data, descent.Linear)
	}
}
