package ops

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// Gather picks values of x along an axis, with indices of their own for each place on the other axes: along
// axis 1, result[i][j] = x[i][indices[i][j]]. The result has the shape of indices, which is x's but for that axis.
//
// Indices are ints, or whole numbers in x's dtype. One that is not on the axis is an error when the graph runs.
func Gather(x *gorgonia.Node, axis int, indices *gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula("Gather", 1, func(in []term) term {
		x, indices, along := in[0], in[1], []int{in[0].Axis(axis)}
		if indices.Dims() != x.Dims() || !slices.Equal(indices.Dropped(along), x.Dropped(along)) {
			ir.Failf("needs indices in the shape of %v but for axis %d, got %v: "+
				"Take shares one list among the other axes", x.Shape(), axis, indices.Shape())
		}
		return x.Gathered(along[0], indices)
	}, x, indices)
}

// Take picks places along an axis of x, the same for all of the other axes. In the result, the shape
// of indices stands in place of that axis. Indices are as in [Gather].
func Take(x *gorgonia.Node, axis int, indices *gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula("Take", 1, func(in []term) term { return in[0].Taken(in[0].Axis(axis), in[1]) }, x, indices)
}
