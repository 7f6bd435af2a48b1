package native

import (
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// headOverlap works in float64, and so also serves keys in float32 whose rows are nearly dependent.
func headOverlap[T sphere.Float](shape []int) definition[T] {
	groups, heads, d, width := shape[0], shape[1], shape[2], shape[3]
	o := &overlap{
		d:     d,
		rows:  mat.NewDense(heads*d, width, nil),
		duals: mat.NewDense(heads*d, width, nil),
		slope: mat.NewDense(heads*d, width, nil),
	}
	size, scale := heads*d*width, 1/float64(groups*max(heads*(heads-1), 1)*d)
	var gradient []T
	return definition[T]{
		saved: []saved[T]{{&gradient, groups * size}},
		forward: func(dst []T, in [][]T) error {
			var total float64
			for group := range groups {
				for i, v := range row(in[0], group, size) {
					o.rows.RawMatrix().Data[i] = float64(v)
				}
				sum, err := o.measure()
				if err != nil {
					return err
				}
				total += sum
				for i, v := range o.slope.RawMatrix().Data {
					gradient[group*size+i] = T(4 * scale * v)
				}
			}
			dst[0] = T(scale * total)
			return nil
		},
		gradients: []gradientFunc[T]{func(dst []T, p pass[T]) {
			for i, v := range gradient {
				dst[i] = v * p.Upstream[0]
			}
		}},
	}
}

// An overlap works on one group, with all heads' rows W in one matrix. A head's duals are V = (W·Wᵀ + ε)⁻¹W.
type overlap struct {
	d                  int
	rows, duals, slope *mat.Dense
	gram               mat.SymDense
	factor             mat.Cholesky
	pairs, inner, part mat.Dense
}

func (o *overlap) head(all *mat.Dense, first int) *mat.Dense {
	return all.Slice(first, first+o.d, 0, all.RawMatrix().Cols).(*mat.Dense)
}

// measure returns the sum over ordered pairs, and leaves in slope a quarter of its gradient: V·ΣP′·(1 − P).
func (o *overlap) measure() (sum float64, err error) {
	count := o.rows.RawMatrix().Rows
	for first := 0; first < count; first += o.d {
		o.gram.SymOuterK(1, o.head(o.rows, first))
		floor := ir.OverlapRidge * max(1, o.gram.Trace())
		for i := range o.d {
			o.gram.SetSym(i, i, o.gram.At(i, i)+floor)
		}
		if !o.factor.Factorize(&o.gram) {
			return 0, errors.New("the keys are not finite")
		}
		// A poor condition is reported, but is harmless here.
		_ = o.factor.SolveTo(o.head(o.duals, first), o.head(o.rows, first))
	}
	o.pairs.Mul(o.duals, o.rows.T())
	for i := range count {
		clear(o.pairs.RawRowView(i)[i/o.d*o.d:][:o.d])
	}
	o.slope.Mul(&o.pairs, o.duals)
	for first := 0; first < count; first += o.d {
		slope := o.head(o.slope, first)
		o.inner.Mul(slope, o.head(o.rows, first).T())
		sum += o.inner.Trace()
		o.part.Mul(&o.inner, o.head(o.duals, first))
		slope.Sub(slope, &o.part)
	}
	return sum, nil
}
