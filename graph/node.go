package graph

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A Node is a value in a model that is being built. Its methods apply the
// functions of package ops with the same names. [Scope.Must] applies any other.
type Node struct {
	scope *Scope
	raw   *gorgonia.Node
}

// Raw returns Gorgonia's node. That of a nil Node is nil.
func (x *Node) Raw() *gorgonia.Node {
	if x == nil {
		return nil
	}
	return x.raw
}

// Scope returns the scope that the node was made in. That of a nil Node is nil.
func (x *Node) Scope() *Scope {
	if x == nil {
		return nil
	}
	return x.scope
}

// Shape returns a copy of the node's shape.
func (x *Node) Shape() tensor.Shape {
	if x.Raw() == nil {
		return nil
	}
	return x.raw.Shape().Clone()
}

// Dim returns the length of an axis. Negative axes count from the end.
func (x *Node) Dim(axis int) int {
	shape := x.Shape()
	if axis < -len(shape) || axis >= len(shape) {
		x.Scope().Failf("%v has no axis %d", shape, axis)
	}
	return shape[(axis+len(shape))%len(shape)]
}

// Add is [ops.Add].
func (x *Node) Add(y *Node) *Node { return x.Scope().Must(ops.Add(x.Raw(), y.Raw())) }

// Mul is [ops.Mul].
func (x *Node) Mul(y *Node) *Node { return x.Scope().Must(ops.Mul(x.Raw(), y.Raw())) }

// Slice is [ops.Slice].
func (x *Node) Slice(axis, from, to int) *Node {
	return x.Scope().Must(ops.Slice(x.Raw(), axis, from, to))
}

// Concat is [ops.Concat].
func (x *Node) Concat(y *Node, axis int) *Node {
	return x.Scope().Must(ops.Concat(x.Raw(), y.Raw(), axis))
}

// Map is [ops.Map].
func (x *Node) Map(name string, f, slope func(float64) float64) *Node {
	return x.Scope().Must(ops.Map(x.Raw(), name, f, slope))
}

// Scale is [ops.Scale].
func (x *Node) Scale(factor float64) *Node { return x.Scope().Must(ops.Scale(x.Raw(), factor)) }

// GELU is [ops.GELU].
func (x *Node) GELU() *Node { return x.Scope().Must(ops.GELU(x.Raw())) }

// Softmax is [ops.Softmax].
func (x *Node) Softmax() *Node { return x.Scope().Must(ops.Softmax(x.Raw())) }

// Reshape is [ops.Reshape].
func (x *Node) Reshape(shape ...int) *Node { return x.Scope().Must(ops.Reshape(x.Raw(), shape...)) }

// Transpose is [ops.Transpose].
func (x *Node) Transpose(axes ...int) *Node { return x.Scope().Must(ops.Transpose(x.Raw(), axes...)) }

// Sum is [ops.Sum].
func (x *Node) Sum() *Node { return x.Scope().Must(ops.Sum(x.Raw())) }

// Mean is [ops.Mean].
func (x *Node) Mean(axis int) *Node { return x.Scope().Must(ops.Mean(x.Raw(), axis)) }

// SphereMean is [ops.SphereMean].
func (x *Node) SphereMean() *Node { return x.Scope().Must(ops.SphereMean(x.Raw())) }

// SHT is [ops.SHT].
func (x *Node) SHT(grid sphere.Grid, band sphere.Band) *Node {
	return x.Scope().Must(ops.SHT(x.Raw(), grid, band))
}

// InverseSHT is [ops.InverseSHT].
func (x *Node) InverseSHT(grid sphere.Grid) *Node {
	return x.Scope().Must(ops.InverseSHT(x.Raw(), grid))
}

// VectorSHT is [ops.VectorSHT].
func (x *Node) VectorSHT(grid sphere.Grid, band sphere.Band) *Node {
	return x.Scope().Must(ops.VectorSHT(x.Raw(), grid, band))
}

// InverseVectorSHT is [ops.InverseVectorSHT].
func (x *Node) InverseVectorSHT(grid sphere.Grid) *Node {
	return x.Scope().Must(ops.InverseVectorSHT(x.Raw(), grid))
}

// PowerSpectrum is [ops.PowerSpectrum].
func (x *Node) PowerSpectrum() *Node { return x.Scope().Must(ops.PowerSpectrum(x.Raw())) }

// Invariants is [ops.Invariants].
func (x *Node) Invariants() *Node { return x.Scope().Must(ops.Invariants(x.Raw())) }
