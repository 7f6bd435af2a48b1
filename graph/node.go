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

// Scope returns the scope that the node was made in.
func (x *Node) Scope() *Scope { return x.scope }

// Shape returns a copy of the node's shape.
func (x *Node) Shape() tensor.Shape { return x.raw.Shape().Clone() }

// Dim returns the length of an axis. Negative axes count from the end.
func (x *Node) Dim(axis int) int {
	shape := x.raw.Shape()
	if axis < -len(shape) || axis >= len(shape) {
		x.scope.Failf("%v has no axis %d", shape, axis)
	}
	return shape[(axis+len(shape))%len(shape)]
}

// Add is [ops.Add].
func (x *Node) Add(y *Node) *Node { return x.scope.Must(ops.Add(x.raw, y.Raw())) }

// Mul is [ops.Mul].
func (x *Node) Mul(y *Node) *Node { return x.scope.Must(ops.Mul(x.raw, y.Raw())) }

// Slice is [ops.Slice].
func (x *Node) Slice(axis, from, to int) *Node { return x.scope.Must(ops.Slice(x.raw, axis, from, to)) }

// Scale is [ops.Scale].
func (x *Node) Scale(factor float64) *Node { return x.scope.Must(ops.Scale(x.raw, factor)) }

// GELU is [ops.GELU].
func (x *Node) GELU() *Node { return x.scope.Must(ops.GELU(x.raw)) }

// Softmax is [ops.Softmax].
func (x *Node) Softmax() *Node { return x.scope.Must(ops.Softmax(x.raw)) }

// Reshape is [ops.Reshape].
func (x *Node) Reshape(shape ...int) *Node { return x.scope.Must(ops.Reshape(x.raw, shape...)) }

// Transpose is [ops.Transpose].
func (x *Node) Transpose(axes ...int) *Node { return x.scope.Must(ops.Transpose(x.raw, axes...)) }

// Sum is [ops.Sum].
func (x *Node) Sum() *Node { return x.scope.Must(ops.Sum(x.raw)) }

// Mean is [ops.Mean].
func (x *Node) Mean(axis int) *Node { return x.scope.Must(ops.Mean(x.raw, axis)) }

// SphereMean is [ops.SphereMean].
func (x *Node) SphereMean() *Node { return x.scope.Must(ops.SphereMean(x.raw)) }

// SHT is [ops.SHT].
func (x *Node) SHT(grid sphere.Grid, band sphere.Band) *Node {
	return x.scope.Must(ops.SHT(x.raw, grid, band))
}

// InverseSHT is [ops.InverseSHT].
func (x *Node) InverseSHT(grid sphere.Grid) *Node { return x.scope.Must(ops.InverseSHT(x.raw, grid)) }

// VectorSHT is [ops.VectorSHT].
func (x *Node) VectorSHT(grid sphere.Grid, band sphere.Band) *Node {
	return x.scope.Must(ops.VectorSHT(x.raw, grid, band))
}

// InverseVectorSHT is [ops.InverseVectorSHT].
func (x *Node) InverseVectorSHT(grid sphere.Grid) *Node {
	return x.scope.Must(ops.InverseVectorSHT(x.raw, grid))
}

// PowerSpectrum is [ops.PowerSpectrum].
func (x *Node) PowerSpectrum() *Node { return x.scope.Must(ops.PowerSpectrum(x.raw)) }

// Invariants is [ops.Invariants].
func (x *Node) Invariants() *Node { return x.scope.Must(ops.Invariants(x.raw)) }
