package stock

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/ops"
)

func (u use) images() term {
	if u.in[0].Dims() != 4 {
		ir.Failf("needs (batch, channels, height, width), got %v", u.in[0].Shape())
	}
	return u.in[0]
}

// A window slides along one axis of an image.
type window struct{ size, pad, stride, dilation, positions int }

// windows splits an axis into the windows' positions and the places in each. Beyond the
// image they hold zeros or, if they are clamped, the nearest value.
func (w window) windows(x term, axis int, clamped bool) term {
	length := x.Dim(axis)
	if w.positions < 1 || clamped && (w.pad >= w.size || (w.positions-1)*w.stride-w.pad >= length) {
		ir.Failf("has a window that lies outside %v", x.Shape())
	}
	var places []int
	for position := range w.positions {
		for i := range w.size {
			place := position*w.stride - w.pad + i*w.dilation
			if clamped {
				place = min(max(place, 0), length-1)
			} else if place >= length {
				place = -1
			}
			places = append(places, place)
		}
	}
	return x.Pick(axis, places)
}

// slid returns (batch, channels, rows of windows, window's rows, columns of windows, window's columns).
func slid(x term, down, across window, clamped bool) term {
	windows := down.windows(across.windows(x, 3, clamped), 2, clamped)
	return windows.Reshape(x.Dim(0), x.Dim(1), down.positions, down.size, across.positions, across.size)
}

func (u use) patches() term {
	setting := func(name string) int { return field[int](u.node, name) }
	shape := u.node.Shape()
	down := window{setting("h"), setting("padH"), setting("strideH"), setting("dilationH"), shape[1]}
	across := window{setting("w"), setting("padW"), setting("strideW"), setting("dilationW"), shape[2]}
	return ir.Must(ops.Transpose(slid(u.images(), down, across, false).Node, 0, 2, 4, 1, 3, 5)).Reshape(shape...)
}

func (u use) maxPooled() term {
	setting := func(name string) int { return field[int](u.node, name) }
	if setting("padNorth") != setting("padSouth") || setting("padWest") != setting("padEast") {
		ir.Failf("swaps the sides of an uneven padding%s", advice["maxPoolOp"])
	}
	down := window{setting("h"), setting("padNorth"), setting("strideH"), 1, u.node.Shape()[2]}
	across := window{setting("w"), setting("padWest"), setting("strideW"), 1, u.node.Shape()[3]}
	// AveragePool1D builds the very node that MaxPool1D does, so the graph cannot tell which was meant.
	if down.size == 1 && down.pad == 0 && down.stride == 1 {
		ir.Failf("may come from gorgonia.AveragePool1D, which takes the largest value by mistake%s or Max()",
			advice["avgPoolOp"])
	}
	windows := slid(u.images(), down, across, true)
	return windows.MaxTo(windows.Kept([]int{3, 5}))
}

func (u use) averaged() term { return u.images().MeanTo(u.in[0].Kept([]int{2, 3})) }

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
	kept := x.Kept(axes)
	centred := x.Sub(x.MeanTo(kept))
	return centred.Mul(centred.Square().MeanTo(kept).Shift(field[float64](u.node, "epsilon")).Power(-0.5)).Reshape(u.node.Shape()...)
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
