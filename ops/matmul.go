package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// MatMul multiplies matrices as NumPy's matmul does: x (..., m, k) and y (..., k, n) give (..., m, n), and the
// leading axes broadcast.
// A vector counts as a row on the left or a column on the right, and the result lacks that axis.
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
			ir.Failf("needs (..., m, k) and (..., k, n) whose leading axes broadcast, got %v and %v",
				x.Shape(), y.Shape())
		}
		result := a.Plain().Times(b.Plain())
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
	_, ok := ir.Broadcast(batchOf(a), batchOf(b))
	return ok
}
