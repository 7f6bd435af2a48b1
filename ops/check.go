package ops

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// byDtype picks the instance of a generic function that suits x. Apply refuses other dtypes.
func byDtype[F any](x *gorgonia.Node, single, double F) F {
	if x != nil && x.Type() != nil && x.Dtype() == tensor.Float32 {
		return single
	}
	return double
}

// checkNodes makes sure that the nodes' shapes can be relied on.
func checkNodes(op string, nodes ...*gorgonia.Node) error {
	if len(nodes) == 0 {
		return fmt.Errorf("%s needs an input", op)
	}
	for i, node := range nodes {
		switch {
		case node == nil || node.Type() == nil:
			return fmt.Errorf("%s: input %d is nil", op, i)
		case node.Graph() != nil && nodes[0].Graph() != nil && node.Graph() != nodes[0].Graph():
			return fmt.Errorf("%s: inputs 0 and %d belong to different graphs", op, i)
		case node.Dims() != len(node.Shape()):
			return fmt.Errorf("%s: input %d has %d axes but shape %v", op, i, node.Dims(), node.Shape())
		}
		if _, err := value.Size(node.Shape()); err != nil {
			return fmt.Errorf("%s, input %d: %w", op, i, err)
		}
	}
	return nil
}

// shapeError says what the op needs, and lists the shapes it got.
func shapeError(op, needs string, nodes ...*gorgonia.Node) error {
	shapes := make([]string, len(nodes))
	for i, node := range nodes {
		shapes[i] = fmt.Sprint(node.Shape())
	}
	return fmt.Errorf("%s needs %s, got %s", op, needs, strings.Join(shapes, " and "))
}

// hasShape is exact, where Shape.Eq takes (n) for (n, 1).
func hasShape(x *gorgonia.Node, shape ...int) bool { return slices.Equal(x.Shape(), shape) }

// endsWith reports whether x's last axes are the given ones.
func endsWith(x *gorgonia.Node, axes ...int) bool {
	return x.Dims() >= len(axes) && slices.Equal(x.Shape()[x.Dims()-len(axes):], axes)
}

// replaceLast returns x's shape with other axes in place of its last n.
func replaceLast(x *gorgonia.Node, n int, axes ...int) []int {
	return slices.Concat([]int(x.Shape()[:x.Dims()-n]), axes)
}

// withChannels returns x's shape with another length on axis 1.
func withChannels(x *gorgonia.Node, channels int) []int {
	return slices.Replace(x.Shape(), 1, 2, channels)
}

func lastAxis(x *gorgonia.Node) int { return x.Shape()[x.Dims()-1] }

// bandOf reads the band from coefficients (..., LMax, MMax, 2).
func bandOf(x *gorgonia.Node) (band sphere.Band, ok bool) {
	if x.Dims() < 3 || lastAxis(x) != 2 {
		return band, false
	}
	band = sphere.Band{LMax: x.Shape()[x.Dims()-3], MMax: x.Shape()[x.Dims()-2]}
	return band, band.Validate() == nil
}

func checkCoefficients(op string, coeffs *gorgonia.Node) (sphere.Band, error) {
	if err := checkNodes(op, coeffs); err != nil {
		return sphere.Band{}, err
	}
	band, ok := bandOf(coeffs)
	if !ok {
		return band, shapeError(op, "coefficients (..., LMax, MMax, 2) with MMax ≤ LMax", coeffs)
	}
	return band, nil
}

// batchBandOf reads the band from coefficients (batch, channels, LMax, MMax, 2).
func batchBandOf(x *gorgonia.Node) (sphere.Band, bool) {
	band, ok := bandOf(x)
	return band, ok && x.Dims() == 5
}

// withOptional appends a node that may be nil.
func withOptional(optional *gorgonia.Node, nodes ...*gorgonia.Node) gorgonia.Nodes {
	if optional == nil {
		return nodes
	}
	return append(nodes, optional)
}

func product(axes []int) int {
	size := 1
	for _, n := range axes {
		size *= n
	}
	return size
}
