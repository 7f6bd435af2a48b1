package ops

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Dropout sets a random share of x (batch, ...) to zero, and scales up the rest
// to keep the mean. The share is in [0, 1). What a sample loses depends on its own
// number in seeds (batch) alone, so give new seeds on each step.
func Dropout(x, seeds *gorgonia.Node, share float64) (*gorgonia.Node, error) {
	return byDtype(x, dropout[float32], dropout[float64])(x, seeds, share)
}

func dropout[T sphere.Float](x, seeds *gorgonia.Node, share float64) (*gorgonia.Node, error) {
	const op = "Dropout"
	d, err := newDropper(op, share, x, seeds)
	if err != nil {
		return nil, err
	}
	k, size := kernel.Active[T](), product(x.Shape()[1:])
	drop := func(dst, src, seeds []T) {
		parallel.Each(len(seeds), size, func(i int) {
			dropFactors(d, row(dst, i, size), seeds[i], 0)
			k.MulKept(row(dst, i, size), row(src, i, size), row(dst, i, size))
		})
	}
	return define(Definition[T]{
		Name: op, Shape: x.Shape(), along: [][]int{expr.Leading(x.Shape(), 0)},
		Formula: asFormula(func(in []term) term {
			factors := expr.Must(Dropout(in[0].Number(1).BroadcastTo(in[0].Shape()).Node, in[1].Node, share))
			return in[0].Keep(factors).Mul(factors)
		}),
		Forward: func(dst []T, in [][]T) error {
			drop(dst, in[0], in[1])
			return nil
		},
		Gradients: []GradientFunc[T]{func(dst []T, p Pass[T]) { drop(dst, p.Upstream, p.Inputs[1]) }},
	}, x, seeds)
}

// A dropper hashes a seed and a place, so that the backward pass can draw the same again without storing it.
type dropper struct{ share float64 }

func newDropper(op string, share float64, x, seeds *gorgonia.Node) (dropper, error) {
	if !(share >= 0 && share < 1) {
		return dropper{}, fmt.Errorf("%s can drop a share from 0 to below 1, not %v", op, share)
	}
	if err := checkNodes(op+" with seeds", x, seeds); err != nil {
		return dropper{}, err
	}
	if x.Dims() == 0 || !hasShape(seeds, x.Shape()[0]) {
		return dropper{}, shapeError(op, "an input (batch, ...) and seeds (batch)", x, seeds)
	}
	return dropper{share}, nil
}

func (d dropper) active() bool { return d.share > 0 }

// dropFactors fills factors for the places from first on.
func dropFactors[T sphere.Float](d dropper, factors []T, seed T, first int) {
	const step = 0x9e3779b97f4a7c15
	choices, threshold := [2]T{0, T(1 / (1 - d.share))}, uint64(d.share*(1<<63))
	state := scramble(math.Float64bits(float64(seed))) + uint64(first)*step
	for i := range factors {
		state += step
		factors[i] = choices[(threshold-1-scramble(state)>>1)>>63]
	}
}

// scramble is the output function of the SplitMix64 generator.
func scramble(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
