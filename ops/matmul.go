package ops

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// MatMul multiplies matrices as NumPy's matmul does: x (..., m, k) and y (..., k, n) give (..., m, n), and the
// leading axes broadcast. A vector counts as a row on the left or a column on the right, and the result lacks that axis.
func MatMul(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("MatMul", x, y, func(x, y term) term {
		a, b := x, y
		if x.Dims() == 1 {
			a = unsqueezed(x, 0)
		}
		if y.Dims() == 1 {
			b = unsqueezed(y, 1)
		}
		if a.Dims() < 2 || b.Dims() < 2 || a.Dim(-1) != b.Dim(-2) || !batchesBroadcast(a, b) {
			expr.Failf("needs (..., m, k) and (..., k, n) whose leading axes broadcast, got %v and %v", x.Shape(), y.Shape())
		}
		result := multiplied(factor{term: a}, factor{term: b})
		shape := batchOf(result)
		if x.Dims() > 1 {
			shape = append(shape, result.Dim(-2))
		}
		if y.Dims() > 1 {
			shape = append(shape, result.Dim(-1))
		}
		return result.Shaped(shape)
	})
}

func batchOf(x term) []int { return x.Shape()[:x.Dims()-2] }

func batchesBroadcast(a, b term) bool {
	_, ok := expr.Broadcast(batchOf(a), batchOf(b))
	return ok
}

// A factor is a batch of matrices, each of which may stand for its transpose. The product kernel takes those without a copy.
type factor struct {
	term
	turned bool
}

func (f factor) transpose() factor { return factor{f.term, !f.turned} }

func (f factor) rows() int { return f.transpose().cols() }

func (f factor) cols() int {
	if f.turned {
		return f.Dim(-2)
	}
	return f.Dim(-1)
}

// along returns the axes that the factor's become in a product of the given rank, with those of its rows and columns.
func (f factor) along(rank, rows, cols int) (axes []int) {
	for axis := rank - f.Dims(); axis < rank-2; axis++ {
		axes = append(axes, axis)
	}
	if f.turned {
		return append(axes, cols, rows)
	}
	return append(axes, rows, cols)
}

// shapedAs gives each matrix another shape. That is only right for a single row or column, which has no order to lose.
func (f factor) shapedAs(rows, cols int) term { return f.Shaped(append(batchOf(f.term), rows, cols)) }

func multiplied(a, b factor) term {
	m, k, n := a.rows(), a.cols(), b.cols()
	batch, _ := expr.Broadcast(batchOf(a.term), batchOf(b.term))
	shape := slices.Concat(batch, []int{m, n})
	switch {
	case k == 1:
		return a.shapedAs(m, 1).Mul(b.shapedAs(1, n))
	case m == 1 && n == 1:
		return a.shapedAs(1, k).Mul(b.shapedAs(1, k)).SumTo(shape)
	case a.Dims() > 2 && !a.turned && b.Size() == k*n:
		// All of a meets one matrix, so its batch is only more rows.
		single := factor{b.Shaped(b.Shape()[b.Dims()-2:]), b.turned}
		return multiplied(factor{term: a.Reshape(a.Size()/k, k)}, single).Shaped(shape)
	}
	compute, useBFloat16 := expr.ByDtype(a.Dtype(), multiply[float32], multiply[float64])(a, b, batch)
	return expr.New(expr.Op{
		Shape: shape, Compute: compute, UseBFloat16: useBFloat16, Differentiable: expr.All(2),
		Along: [][]int{a.along(len(shape), len(shape)-2, expr.Mixed), b.along(len(shape), expr.Mixed, len(shape)-1)},
		Derive: func(i int, p *expr.Pass) term {
			factors, upstream := [2]factor{{p.Inputs[0], a.turned}, {p.Inputs[1], b.turned}}, factor{term: p.Upstream}
			left, right := upstream, factors[1].transpose()
			if i == 1 {
				left, right = factors[0].transpose(), upstream
			}
			if factors[i].turned {
				left, right = right.transpose(), left.transpose()
			}
			return multiplied(left, right).SumTo(p.Inputs[i].Shape())
		},
	}, a.term, b.term)
}

// matrixFinder returns a function that finds the factor's matrix for each place in the result's batch.
func matrixFinder[T sphere.Float](f factor, batch []int) func(values []T, place int) linalg.Matrix[T] {
	own, rows, cols, turned := batchOf(f.term), f.Dim(-2), f.Dim(-1), f.turned
	return func(values []T, place int) linalg.Matrix[T] {
		index, stride := 0, 1
		for back := 1; back <= len(own); back++ {
			length, ownLength := batch[len(batch)-back], own[len(own)-back]
			index += place % length % ownLength * stride
			place, stride = place/length, stride*ownLength
		}
		matrix := linalg.Dense(row(values, index, rows*cols), rows, cols)
		if turned {
			return matrix.T()
		}
		return matrix
	}
}

func multiply[T sphere.Float](a, b factor, batch []int) (_ expr.Compute, useBFloat16 func()) {
	kernels, m, k, n := kernel.Active[T]().Own(), a.rows(), a.cols(), b.cols()
	left, right := matrixFinder[T](a, batch), matrixFinder[T](b, batch)
	return expr.Typed(func(dst []T, in [][]T) error {
		at := func(i int) (linalg.Product[T], linalg.Matrix[T]) {
			return linalg.Product[T]{A: left(in[0], i), B: right(in[1], i)}, linalg.Dense(row(dst, i, m*n), m, n)
		}
		count := len(dst) / (m * n)
		if count < 2*parallel.Workers() {
			for i := range count {
				p, result := at(i)
				p.Parallel(kernels, result)
			}
			return nil
		}
		const productsPerValue = 16 // about as costly as touching one
		parallel.Each(count, m*n+m*n/productsPerValue*k, func(i int) {
			p, result := at(i)
			p.Serial(kernels, result)
		})
		return nil
	}), kernels.UseBFloat16
}
