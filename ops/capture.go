package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/sphere"
)

// Capture adds a gradient-free node that copies x into the returned slice on
// every run. Unlike [gorgonia.Read], it can be applied to one node twice.
func Capture[T sphere.Float](x *gorgonia.Node) (*gorgonia.Node, []T, error) {
	const op = "Capture"
	if err := checkNodes(op, x); err != nil {
		return nil, nil, err
	}
	captured := make([]T, product(x.Shape()))
	node, err := Apply(Definition[T]{Name: op, Forward: func(_ []T, in [][]T) error {
		copyAll(captured, in[0])
		return nil
	}}, x)
	return node, captured, err
}
