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
	return groupNorm("InstanceNorm", x, gain, bias, func(channels int) int { return channels }, grid)
}

// GroupNorm splits the channels of fields (batch, channels, NLat, NLon) into equal runs. It brings each run of each
// sample to mean 0 and variance 1 over the sphere, then applies gain and bias, both (channels). It adds 1e-5 to the variance.
//
// Each point counts by its area. With the zero Grid all count alike, as in PyTorch, and x may be any (batch, channels, ...).
func GroupNorm(x, gain, bias *gorgonia.Node, groups int, grid sphere.Grid) (*gorgonia.Node, error) {
	return groupNorm("GroupNorm", x, gain, bias, func(int) int { return groups }, grid)
}

// groupNorm is written in the algebra, which is quickest on channels that lie one after another. After an op that can put them last, it is an op of its own.
func groupNorm(op string, x, gain, bias *gorgonia.Node, groupsOf func(channels int) int, grid sphere.Grid) (*gorgonia.Node, error) {
	return formula(op, func(in []term) term {
		x, groups := in[0], groupsOf(in[1].Size())
		checkGroupNorm(x, in[1], in[2], groups, grid)
		inAlgebra := func(in []term) term { return groupNormalized(in[0], in[1], in[2], groups, grid) }
		if !mayHaveChannelsLast(x) {
			return inAlgebra(in)
		}
		return expr.Must(byDtype(x.Node, normAlongPoints[float32], normAlongPoints[float64])(op, expr.Nodes(in...), groups, grid, inAlgebra))
	}, x, gain, bias)
}

func checkGroupNorm(x, gain, bias term, groups int, grid sphere.Grid) {
	if x.Dims() < 2 || !hasShape(gain.Node, x.Dim(1)) || !hasShape(bias.Node, x.Dim(1)) {
		expr.Failf("needs x (batch, channels, ...), gain (channels) and bias (channels), got %v and %v and %v", x.Shape(), gain.Shape(), bias.Shape())
	}
	if groups < 1 || x.Dim(1)%groups != 0 {
		expr.Failf("needs a number of groups that divides the %d channels, got %d", x.Dim(1), groups)
	}
	if grid == (sphere.Grid{}) {
		return
	}
	if checkOnGrid(x, grid, 2); grid.Size() != product(x.Shape()[2:]) {
		expr.Failf("needs only the batch and the channels before the grid's axes, got %v", x.Shape())
	}
}

func groupNormalized(x, gain, bias term, groups int, grid sphere.Grid) term {
	members, kept := x.Dim(1)/groups, []int{x.Dim(0), groups, 1, 1}
	grouped := x.Reshape(x.Dim(0), groups, members, product(x.Shape()[2:]))
	mean := func(v term) term { return v.MeanTo(kept) }
	if grid != (sphere.Grid{}) {
		shares := areaShares(x, grid, 2).Scale(1 / float64(members)).Reshape(grid.Size())
		mean = func(v term) term { return v.Mul(shares).SumTo(kept) }
	}
	centred := grouped.Sub(mean(grouped))
	factors := mean(centred.Square()).Shift(varianceFloor).Power(-0.5).Mul(gain.Reshape(groups, members, 1))
	return centred.Mul(factors).Add(bias.Reshape(groups, members, 1)).Reshape(x.Shape()...)
}

// checkOnGrid fails unless x has the grid's shape after at least some leading axes.
func checkOnGrid(x term, grid sphere.Grid, leading int) {
	if err := grid.Validate(); err != nil {
		expr.Failf("needs a valid grid: %w", err)
	}
	if x.Dims() < leading+len(grid.Shape()) || !endsWith(x.Node, grid.Shape()...) {
		expr.Failf("needs fields that end in the axes %v of their grid, got %v", grid.Shape(), x.Shape())
	}
}

// areaShares returns each point's share of the sphere, in the grid's shape. It first calls checkOnGrid.
func areaShares(x term, grid sphere.Grid, leading int) term {
	checkOnGrid(x, grid, leading)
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
