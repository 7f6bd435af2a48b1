package machine

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
)

// engine is the stock one with a fast Add. Grad sums with that wherever a value
// is used twice, and the stock loop takes one value at a time on one core.
type engine struct{ gorgonia.StandardEngine }

func (e engine) Add(a, b tensor.Tensor, options ...tensor.FuncOpt) (tensor.Tensor, error) {
	parsed := tensor.ParseFuncOpts(options...)
	sum := parsed.Reuse()
	if sum == nil && !parsed.Safe() {
		sum = a
	}
	if parsed.Incr() == nil && (add[float32](sum, a, b) || add[float64](sum, a, b)) {
		return sum, nil
	}
	return e.StandardEngine.Add(a, b, options...)
}

// add reports false unless all three are plain arrays of T with one shape.
func add[T kernel.Float](sum, a, b tensor.Tensor) bool {
	var data [3][]T
	for i, t := range [...]tensor.Tensor{sum, a, b} {
		dense, ok := t.(*tensor.Dense)
		if !ok || dense.RequiresIterator() || dense.DataOrder().IsColMajor() || !slices.Equal(dense.Shape(), a.Shape()) {
			return false
		}
		if data[i], ok = dense.Data().([]T); !ok {
			return false
		}
	}
	k := kernel.Active[T]()
	parallel.Ranges(len(data[0]), 1, func(from, to int) { k.AddScaled(data[0][from:to], data[1][from:], data[2][from:], 1) })
	return true
}
