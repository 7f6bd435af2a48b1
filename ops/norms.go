package ops

import (
	"cmp"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// Norms has the normalisations as methods, for another epsilon than the usual one.
type Norms struct {
	// Epsilon is added to a variance or a mean square before its root is taken. It is 1e-5 by default, as in PyTorch.
	Epsilon float64
}

func (n Norms) epsilon() float64 {
	if !(n.Epsilon >= 0) || math.IsInf(n.Epsilon, 0) {
		ir.Failf("needs an Epsilon that is finite and not negative, got %v", n.Epsilon)
	}
	return cmp.Or(n.Epsilon, ir.VarianceFloor)
}

// LayerNorm brings the last axis of x (..., n) to mean 0 and variance 1, then
// applies gain (n) and bias (n). It adds 1e-5 to the variance.
func LayerNorm(x, gain, bias *gorgonia.Node) (*gorgonia.Node, error) {
	return Norms{}.LayerNorm(x, gain, bias)
}

// LayerNorm is the function of that name.
func (n Norms) LayerNorm(x, gain, bias *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "LayerNorm"
	if err := checkNodes(op, x, gain, bias); err != nil {
		return nil, err
	}
	if x.Dims() == 0 || !hasShape(gain, lastAxis(x)) || !hasShape(bias, lastAxis(x)) {
		return nil, shapeError(op, "x (..., n), gain (n) and bias (n)", x, gain, bias)
	}
	return formula(op, func(in []term) term {
		return ir.New(ir.LayerNorm{Epsilon: n.epsilon()}, x.Shape(), in...)
	}, x, gain, bias)
}

// RMSNorm divides the last axis of x (..., n) by its root mean square, and multiplies by gain (n).
// It adds 1e-5 to the mean square.
func RMSNorm(x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	return Norms{}.RMSNorm(x, gain)
}

// RMSNorm is the function of that name.
func (n Norms) RMSNorm(x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("RMSNorm", x, gain, func(x, gain term) term {
		if x.Dims() == 0 || !hasShape(gain.Node, x.Dim(-1)) {
			ir.Failf("needs x (..., n) and gain (n), got %v and %v", x.Shape(), gain.Shape())
		}
		return x.OverRootMeanSquare(n.epsilon()).Mul(gain)
	})
}

// InstanceNorm is [GroupNorm] with a group for each channel.
func InstanceNorm(x, gain, bias *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return Norms{}.InstanceNorm(x, gain, bias, grid)
}

// InstanceNorm is the function of that name.
func (n Norms) InstanceNorm(x, gain, bias *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return formula("InstanceNorm", func(in []term) term { return n.inGroups(in, in[1].Size(), grid) }, x, gain, bias)
}

// GroupNorm splits the channels of fields (batch, channels, NLat, NLon) into equal runs. It brings each run of each
// sample to mean 0 and variance 1 over the sphere, then applies gain and bias, both (channels).
// It adds 1e-5 to the variance.
//
// Each point counts by its area.
// With the zero Grid all count alike, as in PyTorch, and x may be any (batch, channels, ...).
func GroupNorm(x, gain, bias *gorgonia.Node, groups int, grid sphere.Grid) (*gorgonia.Node, error) {
	return Norms{}.GroupNorm(x, gain, bias, groups, grid)
}

// GroupNorm is the function of that name.
func (n Norms) GroupNorm(x, gain, bias *gorgonia.Node, groups int, grid sphere.Grid) (*gorgonia.Node, error) {
	return formula("GroupNorm", func(in []term) term { return n.inGroups(in, groups, grid) }, x, gain, bias)
}

func (n Norms) inGroups(in []term, groups int, grid sphere.Grid) term {
	checkGroupNorm(in[0], in[1], in[2], groups, grid)
	return ir.New(ir.GroupNorm{Groups: groups, Grid: grid, Epsilon: n.epsilon()}, in[0].Shape(), in...)
}

func checkGroupNorm(x, gain, bias term, groups int, grid sphere.Grid) {
	if x.Dims() < 2 || !hasShape(gain.Node, x.Dim(1)) || !hasShape(bias.Node, x.Dim(1)) {
		ir.Failf("needs x (batch, channels, ...), gain (channels) and bias (channels), got %v and %v and %v",
			x.Shape(), gain.Shape(), bias.Shape())
	}
	if groups < 1 || x.Dim(1)%groups != 0 {
		ir.Failf("needs a number of groups that divides the %d channels, got %d", x.Dim(1), groups)
	}
	if grid == (sphere.Grid{}) {
		return
	}
	checkOnGrid(x, grid, 2)
	if grid.Size() != product(x.Shape()[2:]) {
		ir.Failf("needs only the batch and the channels before the grid's axes, got %v", x.Shape())
	}
}

// checkOnGrid fails unless x has the grid's shape after at least some leading axes.
func checkOnGrid(x term, grid sphere.Grid, leading int) {
	if err := grid.Validate(); err != nil {
		ir.Failf("needs a valid grid: %w", err)
	}
	if x.Dims() < leading+len(grid.Shape()) || !endsWith(x.Node, grid.Shape()...) {
		ir.Failf("needs fields that end in the axes %v of their grid, got %v", grid.Shape(), x.Shape())
	}
}

// SphereNorm divides each sample of coefficients (batch, channels, LMax, MMax, 2) by its
// root mean square over the sphere and the channels, and multiplies by gain (channels).
// It commutes with every rotation. It adds 1e-5 to the mean square.
func SphereNorm(x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	return Norms{}.SphereNorm(x, gain)
}

// SphereNorm is the function of that name.
func (n Norms) SphereNorm(x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "SphereNorm"
	if err := checkNodes(op, x, gain); err != nil {
		return nil, err
	}
	_, ok := batchBandOf(x)
	if !ok || !hasShape(gain, x.Shape()[1]) {
		return nil, shapeError(op, "coefficients (batch, channels, LMax, MMax, 2) and a gain (channels)", x, gain)
	}
	return binary(op, x, gain, func(x, gain term) term {
		return ir.New(ir.SphereNorm{Epsilon: n.epsilon()}, x.Shape(), x, gain)
	})
}
