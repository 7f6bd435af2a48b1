package ops

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/sphere"
)

// InstanceNorm is [GroupNorm] with a group for each channel.
func InstanceNorm(x, gain, bias *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return formula("InstanceNorm", func(in []term) term { return groupNormalized(in[0], in[1], in[2], in[1].Size(), grid) }, x, gain, bias)
}

// GroupNorm splits the channels of fields (batch, channels, NLat, NLon) into equal runs. It brings each run of each
// sample to mean 0 and variance 1 over the sphere, then applies gain and bias, both (channels). It adds 1e-5 to the variance.
//
// Each point counts by its area. With the zero Grid all count alike, as in PyTorch, and x may be any (batch, channels, ...).
func GroupNorm(x, gain, bias *gorgonia.Node, groups int, grid sphere.Grid) (*gorgonia.Node, error) {
	return formula("GroupNorm", func(in []term) term { return groupNormalized(in[0], in[1], in[2], groups, grid) }, x, gain, bias)
}

func groupNormalized(x, gain, bias term, groups int, grid sphere.Grid) term {
	if x.Dims() < 2 || !hasShape(gain.Node, x.Dim(1)) || !hasShape(bias.Node, x.Dim(1)) {
		expr.Failf("needs x (batch, channels, ...), gain (channels) and bias (channels), got %v and %v and %v", x.Shape(), gain.Shape(), bias.Shape())
	}
	if groups < 1 || x.Dim(1)%groups != 0 {
		expr.Failf("needs a number of groups that divides the %d channels, got %d", x.Dim(1), groups)
	}
	members, kept := x.Dim(1)/groups, []int{x.Dim(0), groups, 1, 1}
	grouped := x.Reshape(x.Dim(0), groups, members, product(x.Shape()[2:]))
	mean := func(v term) term { return v.MeanTo(kept) }
	if grid != (sphere.Grid{}) {
		shares := areaShares(x, grid, 2).Scale(1 / float64(members)).Reshape(grid.Size())
		if grid.Size() != grouped.Dim(-1) {
			expr.Failf("needs only the batch and the channels before the grid's axes, got %v", x.Shape())
		}
		mean = func(v term) term { return v.Mul(shares).SumTo(kept) }
	}
	centred := grouped.Sub(mean(grouped))
	factors := mean(centred.Square()).Shift(varianceFloor).Power(-0.5).Mul(gain.Reshape(groups, members, 1))
	return centred.Mul(factors).Add(bias.Reshape(groups, members, 1)).Reshape(x.Shape()...)
}

// areaShares returns each point's share of the sphere, in the grid's shape. x must have that shape after at least some leading axes.
func areaShares(x term, grid sphere.Grid, leading int) term {
	if err := grid.Validate(); err != nil {
		expr.Failf("needs a valid grid: %w", err)
	}
	if x.Dims() < leading+len(grid.Shape()) || !endsWith(x.Node, grid.Shape()...) {
		expr.Failf("needs fields that end in the axes %v of their grid, got %v", grid.Shape(), x.Shape())
	}
	shares := make([]float64, 0, grid.Size())
	for _, ring := range grid.Rings() {
		shares = append(shares, slices.Repeat([]float64{ring.Weight / (4 * math.Pi)}, ring.Points)...)
	}
	return x.Table(shares, grid.Shape()...)
}

// RMSNorm divides the last axis of x (..., n) by its root mean square, and multiplies by gain (n). It adds 1e-5 to the mean square.
func RMSNorm(x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("RMSNorm", x, gain, func(x, gain term) term {
		if x.Dims() == 0 || !hasShape(gain.Node, x.Dim(-1)) {
			expr.Failf("needs x (..., n) and gain (n), got %v and %v", x.Shape(), gain.Shape())
		}
		return overRootMeanSquare(x).Mul(gain)
	})
}

func overRootMeanSquare(x term) term {
	return x.Mul(x.Square().MeanTo(x.Kept([]int{-1})).Shift(varianceFloor).Power(-0.5))
}
