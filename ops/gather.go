package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Gather picks values of x along an axis, with indices of their own for each place on the other axes: along
// axis 1, result[i][j] = x[i][indices[i][j]]. The result has the shape of indices, which is x's but for that axis.
//
// Indices are ints, or whole numbers in x's dtype. One that is not on the axis is an error when the graph runs.
func Gather(x *gorgonia.Node, axis int, indices *gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula("Gather", 1, func(in []term) term {
		x, indices, along := in[0], in[1], []int{in[0].Axis(axis)}
		if indices.Dims() != x.Dims() || !slices.Equal(indices.Dropped(along), x.Dropped(along)) {
			expr.Failf("needs indices in the shape of %v but for axis %d, got %v: Take shares one list among the other axes", x.Shape(), axis, indices.Shape())
		}
		return lookupOf(x, along[0], indices.Dim(axis), false).gather(x, indices, indices.Shape())
	}, x, indices)
}

// Take picks places along an axis of x, the same for all of the other axes. In the result, the shape
// of indices stands in place of that axis. Indices are as in [Gather].
func Take(x *gorgonia.Node, axis int, indices *gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula("Take", 1, func(in []term) term { return taken(in[0], in[0].Axis(axis), in[1]) }, x, indices)
}

func taken(x term, axis int, indices term) term {
	return lookupOf(x, axis, indices.Size(), true).gather(x, indices, slices.Replace(x.Shape(), axis, axis+1, indices.Shape()...))
}

// A lookup maps (outer, length, inner) to (outer, picks, inner). Its indices have the latter shape, or are (picks) if shared.
type lookup struct {
	outer, length, picks, inner int
	shared                      bool
}

func lookupOf(x term, axis, picks int, shared bool) lookup {
	const exactInFloat32 = 1 << 24
	if x.Dtype() == tensor.Float32 && x.Dim(axis) > exactInFloat32 {
		expr.Failf("can index up to %d places in float32, got %v", exactInFloat32, x.Shape())
	}
	return lookup{product(x.Shape()[:axis]), x.Dim(axis), picks, product(x.Shape()[axis+1:]), shared}
}

// along marks the first axes that do not stay: that of x if it is looked up, and else that of a shared list of indices.
func (l lookup) along(x, indices term) [][]int {
	untraced := func(t term) []int { return slices.Repeat([]int{expr.Untraced}, t.Dims()) }
	switch {
	case l.outer == 1:
		return [][]int{untraced(x)}
	case l.shared:
		return [][]int{nil, untraced(indices)}
	}
	return nil
}

// gather and scatter are each other's adjoint.
func (l lookup) gather(x, indices term, shape []int) term {
	return expr.New(expr.Op{
		Shape: shape, Compute: expr.ByDtype(x.Dtype(), gather[float32], gather[float64])(l), Differentiable: expr.All(1),
		Along:  l.along(x, indices),
		Derive: func(_ int, p *expr.Pass) term { return l.scatter(p.Upstream, p.Inputs[1], p.Inputs[0].Shape()) },
	}, x, indices)
}

func (l lookup) scatter(picked, indices term, shape []int) term {
	return expr.New(expr.Op{
		Shape: shape, Compute: expr.ByDtype(picked.Dtype(), scatter[float32], scatter[float64])(l), Differentiable: expr.All(1),
		Along:  l.along(picked, indices),
		Derive: func(_ int, p *expr.Pass) term { return l.gather(p.Upstream, p.Inputs[1], p.Inputs[0].Shape()) },
	}, picked, indices)
}

func checkIndices[T sphere.Float](indices []T, length int) error {
	if i := slices.IndexFunc(indices, func(v T) bool { return !isIndex(v, length) }); i >= 0 {
		return fmt.Errorf("index %d is %v, not a whole number from 0 to %d", i, indices[i], length-1)
	}
	return nil
}

func gather[T sphere.Float](l lookup) expr.Compute {
	return expr.Typed(func(dst []T, in [][]T) error {
		if err := checkIndices(in[1], l.length); err != nil {
			return err
		}
		parallel.Each(l.outer*l.picks, l.inner, func(i int) {
			picked, source := row(dst, i, l.inner), row(in[0], i/l.picks, l.length*l.inner)
			if l.shared {
				copy(picked, row(source, int(in[1][i%l.picks]), l.inner))
				return
			}
			for j, index := range row(in[1], i, l.inner) {
				picked[j] = source[int(index)*l.inner+j]
			}
		})
		return nil
	})
}

func scatter[T sphere.Float](l lookup) expr.Compute {
	k := kernel.Active[T]()
	return expr.Typed(func(dst []T, in [][]T) error {
		if err := checkIndices(in[1], l.length); err != nil {
			return err
		}
		parallel.Each(l.outer, (l.length+l.picks)*l.inner, func(outer int) {
			sums := row(dst, outer, l.length*l.inner)
			clear(sums)
			for pick := range l.picks {
				i := outer*l.picks + pick
				if l.shared {
					sum := row(sums, int(in[1][pick]), l.inner)
					k.AddScaled(sum, sum, row(in[0], i, l.inner), 1)
					continue
				}
				for j, index := range row(in[1], i, l.inner) {
					sums[int(index)*l.inner+j] += in[0][i*l.inner+j]
				}
			}
		})
		return nil
	})
}
