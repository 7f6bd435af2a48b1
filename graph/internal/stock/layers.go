package stock

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/ops"
)

func (u use) images() term {
	if u.in[0].Dims() != 4 {
		ir.Failf("needs (batch, channels, height, width), got %v", u.in[0].Shape())
	}
	return u.in[0]
}

func (u use) patches() term {
	setting := func(name string) int { return field[int](u.node, name) }
	shape := u.node.Shape()
	along := func(size, side string, positions int) ir.Window {
		return ir.Window{
			Size: setting(size), Pad: setting("pad" + side), Stride: setting("stride" + side),
			Dilation: setting("dilation" + side), Positions: positions,
		}
	}
	down, across := along("h", "H", shape[1]), along("w", "W", shape[2])
	return u.images().Windows(down, across).Transposed(0, 3, 4, 1, 2).Reshape(shape...)
}

func (u use) maxPooled() term {
	setting := func(name string) int { return field[int](u.node, name) }
	if setting("padNorth") != setting("padSouth") || setting("padWest") != setting("padEast") {
		ir.Failf("swaps the sides of an uneven padding%s", advice["maxPoolOp"])
	}
	along := func(axis int, size, pad, stride string) ir.Window {
		w := ir.Window{
			Size:      setting(size),
			Pad:       setting(pad),
			Stride:    setting(stride),
			Dilation:  1,
			Positions: u.node.Shape()[axis],
		}
		if w.Positions < 1 || w.Pad >= w.Size || (w.Positions-1)*w.Stride-w.Pad >= u.images().Dim(axis) {
			ir.Failf("has a window that lies outside %v", u.in[0].Shape())
		}
		return w
	}
	down := along(2, "h", "padNorth", "strideH")
	across := along(3, "w", "padWest", "strideW")
	// AveragePool1D builds the very node that MaxPool1D does, so the graph cannot tell which was meant.
	if down.Size == 1 && down.Pad == 0 && down.Stride == 1 {
		ir.Failf("may come from gorgonia.AveragePool1D, which takes the largest value by mistake%s or Max()",
			advice["avgPoolOp"])
	}
	windows := u.images().WindowsOr(math.Inf(-1), down, across)
	return windows.MaxTo(windows.ReducedShape([]int{2}))
}

func (u use) averaged() term { return u.images().MeanTo(u.in[0].ReducedShape([]int{2, 3})) }

func (u use) upsampled() term {
	times := field[int](u.node, "stride") + 1
	return repeatedAlong(repeatedAlong(u.images(), 3, times), 2, times)
}

// dropped takes its randomness from the model's seed, and does nothing in evaluation.
func (u use) dropped() term {
	x := u.in[0]
	if !u.place.Training() {
		return x
	}
	if x.Dims() == 0 {
		x = x.Reshape(1)
	}
	return ir.Must(ops.Dropout(x.Node, u.place.Seeds(x.Dim(0)), field[float64](u.node, "probability")))
}

func (u use) standardized(x term, axes ...int) term {
	reduced := x.ReducedShape(axes)
	centred := x.Sub(x.MeanTo(reduced))
	return centred.Mul(centred.Square().MeanTo(reduced).Shift(field[float64](u.node, "epsilon")).Power(-0.5)).
		Reshape(u.node.Shape()...)
}

func (u use) batchNormalized() term {
	if !u.place.Training() || !field[bool](u.node, "training") {
		ir.Failf("loses its running statistics between training and evaluation: use Scope.BatchNorm")
	}
	x := u.in[0]
	return u.standardized(x.Reshape(x.Dim(0), x.Dim(1), x.Size()/x.Dim(0)/x.Dim(1)), 0, 2)
}

func (u use) groupNormalized() term {
	x, groups := u.in[0], field[int](u.node, "numGroups")
	if groups < 1 || x.Dim(1)%groups != 0 || x.Dim(1) != field[int](u.node, "numChannels") {
		ir.Failf("has groups or channels that do not fit %v: use Scope.GroupNorm", x.Shape())
	}
	return u.standardized(x.Reshape(x.Dim(0), groups, x.Size()/x.Dim(0)/groups), 2)
}
