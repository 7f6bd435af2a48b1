package ops

import (
	"cmp"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// A Window slides over images (batch, channels, height, width). Each setting has the number for the height, then
// that for the width. The image is flat: to close it in longitude, [Pad] it with [PadWrap] first.
type Window struct {
	// Size is taken from the weight in a convolution.
	Size [2]int
	// Stride is 1 by default in a convolution, and the Size in pooling.
	Stride [2]int
	// Padding is added at both ends. Dilation is the step between the window's places, and 1 by default.
	Padding, Dilation [2]int
}

// over checks the window against images, and returns it for each of their two axes.
func (w Window) over(x term, usualStride [2]int) (down, across ir.Window) {
	const most = 1 << 20
	if x.Dims() != 4 {
		ir.Failf("needs images (batch, channels, height, width), got %v", x.Shape())
	}
	along := func(i int) ir.Window {
		own := ir.Window{
			Size:     w.Size[i],
			Pad:      w.Padding[i],
			Stride:   cmp.Or(w.Stride[i], usualStride[i]),
			Dilation: cmp.Or(w.Dilation[i], 1),
		}
		if min(own.Size, own.Stride, own.Dilation) < 1 || own.Pad < 0 ||
			max(own.Size, own.Stride, own.Dilation, own.Pad) > most {
			ir.Failf("needs a Size, a Stride and a Dilation from 1 to %d, and a Padding from 0, got %v, %v, %v and %v",
				most, w.Size, w.Stride, w.Dilation, w.Padding)
		}
		room := x.Dim(2+i) + 2*own.Pad - (own.Size-1)*own.Dilation
		if room < 1 {
			ir.Failf("has a window of %v that is larger than its padded images %v", w.Size, x.Shape())
		}
		own.Positions = (room-1)/own.Stride + 1
		return own
	}
	down, across = along(0), along(1)
	if _, err := value.Size([]int{
		x.Dim(0), x.Dim(1), down.Size, down.Positions, across.Size, across.Positions,
	}); err != nil {
		ir.Failf("needs windows within the limits: %w", err)
	}
	return down, across
}

// forPooling also makes sure that every window has a place within the image.
func (w Window) forPooling(x term) (down, across ir.Window) {
	down, across = w.over(x, w.Size)
	if 2*down.Pad > down.Size || 2*across.Pad > across.Size {
		ir.Failf("needs a Padding of at most half the Size, got %v and %v", w.Padding, w.Size)
	}
	return down, across
}

// Conv2D is PyTorch's: it correlates images (batch, in, height, width) with a weight (out, in/groups, rows, columns),
// and adds a bias (out), which may be nil. With several groups, each run of outputs sees its own run of inputs.
func Conv2D(x, weight, bias *gorgonia.Node, w Window) (*gorgonia.Node, error) {
	return formula("Conv2D", func(in []term) term {
		x, weight := in[0], in[1]
		if x.Dims() != 4 || weight.Dims() != 4 || x.Dim(1)%weight.Dim(1) != 0 ||
			weight.Dim(0)%(x.Dim(1)/weight.Dim(1)) != 0 ||
			bias != nil && !hasShape(bias, weight.Dim(0)) {
			ir.Failf("needs images (batch, in, height, width), a weight (out, in/groups, rows, columns) with out "+
				"a multiple of groups, and any bias (out), got %v and %v", x.Shape(), weight.Shape())
		}
		size := [2]int{weight.Dim(2), weight.Dim(3)}
		if w.Size != size && w.Size != [2]int{} {
			ir.Failf("has a weight %v for a window of %v", weight.Shape(), w.Size)
		}
		w.Size = size
		down, across := w.over(x, [2]int{1, 1})
		out, groups := weight.Dim(0), x.Dim(1)/weight.Dim(1)
		filters := weight.Reshape(groups, out/groups, weight.Size()/out)
		columns := x.Windows(down, across).Reshape(x.Dim(0), groups, filters.Dim(2), down.Positions*across.Positions)
		result := filters.Plain().Times(columns.Plain()).Reshape(x.Dim(0), out, down.Positions, across.Positions)
		if bias == nil {
			return result
		}
		return result.Add(in[2].Along(1, 4))
	}, withOptional(bias, x, weight)...)
}

// AveragePool2D averages each window. As in PyTorch, the padding counts as zeros.
func AveragePool2D(x *gorgonia.Node, w Window) (*gorgonia.Node, error) {
	return unary("AveragePool2D", x, func(x term) term {
		windows := x.Windows(w.forPooling(x))
		return windows.SumOver(2).Scale(1 / float64(windows.Dim(2)))
	})
}

// MaxPool2D takes the largest value of each window, and ignores the padding.
// As in PyTorch, the first of those that tie gets the gradient.
func MaxPool2D(x *gorgonia.Node, w Window) (*gorgonia.Node, error) {
	return unary("MaxPool2D", x, func(x term) term {
		down, across := w.forPooling(x)
		windows := x.WindowsOr(math.Inf(-1), down, across)
		reduced, places := windows.ReducedShape([]int{2}), windows.Dim(2)
		earliness := x.Tabulate(places, func(i int) float64 { return float64(places - i) }).Along(2, 5)
		ranks := earliness.Keep(windows.Equal(windows.Detach().MaxTo(reduced)))
		return windows.Keep(ranks.Equal(ranks.MaxTo(reduced))).SumOver(2)
	})
}
