package expr

import "github.com/sphaera/sphaera/internal/kernel"

// A Divisor belongs to the op that a weighted mean divides by.
type Divisor struct {
	// Fixed, unless it is zero, takes the place of the sum of the weights. A step that has only a
	// part of a batch needs that, if the parts' losses are to add up to that of the whole.
	Fixed float64
}

// Divide returns what to divide a weighted sum by: the total of its weights, or 1 if that is zero. It passes no gradient.
func Divide(total Term) Term {
	d := &Divisor{}
	return New(Op{Name: "Divisor", Divisor: d, Compute: ByDtype(total.Dtype(), divide[float32], divide[float64])(d)}, total)
}

func divide[T kernel.Float](d *Divisor) Compute {
	return Typed(func(dst []T, in [][]T) error {
		switch total := in[0][0]; {
		case d.Fixed != 0:
			dst[0] = T(d.Fixed)
		case total == 0:
			dst[0] = 1
		default:
			dst[0] = total
		}
		return nil
	})
}
