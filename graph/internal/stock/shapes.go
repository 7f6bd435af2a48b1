package stock

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/ops"
)

func (u use) transposed() term {
	return ir.Must(ops.Transpose(u.in[0].Node, field[[]int](u.node, "pattern")...))
}

func (u use) concatenated() term {
	return ir.Must(ops.ConcatAll(field[int](u.node, "axis"), ir.Nodes(u.in...)...))
}

func (u use) sliced() term {
	x, slice := u.in[0], field[tensor.Slice](u.node, "Slice")
	if slice == nil {
		return x
	}
	axis := x.Axis(field[int](u.node, "along"))
	var places []int
	for place := slice.Start(); place >= 0 && place < min(slice.End(), x.Dim(axis)); place += max(slice.Step(), 1) {
		places = append(places, place)
	}
	// gorgonia.Slice works out the axis of the next slice from this one's ends, and not from its shape.
	dropped, countedAsDropped := u.node.Dims() < x.Dims(), slice.End()-slice.Start() == 1
	slicedAgain := slices.ContainsFunc(peek.Readers(u.node), func(n *gorgonia.Node) bool {
		return kindOf(n) == "sliceOp"
	})
	if len(places) == 0 || slicedAgain && dropped != countedAsDropped && u.node.Shape().TotalSize() > 1 {
		ir.Failf("loses track of the axes of %v%s", x.Shape(), advice["sliceOp"])
	}
	return x.Pick(axis, places)
}

// repeatedAlong repeats each place of an axis.
func repeatedAlong(x term, axis, times int) term {
	shape := x.Shape()
	spread := x.Reshape(slices.Insert(x.Shape(), axis+1, 1)...).BroadcastTo(slices.Insert(x.Shape(), axis+1, times))
	shape[axis] *= times
	return spread.Reshape(shape...)
}

func (u use) repeated() term {
	axis, shape := field[int](u.node, "along"), u.node.Shape()
	x := u.in[0].Reshape(slices.Concat(u.in[0].Shape(), slices.Repeat([]int{1}, max(0, len(shape)-u.in[0].Dims())))...)
	return repeatedAlong(x, x.Axis(axis), max(1, u.node.Shape().TotalSize()/x.Size()))
}

func (u use) element() term {
	x := u.in[0]
	for axis, place := range field[[]int](u.node, "coordinates") {
		x = ir.Must(ops.Slice(x.Node, axis, place, place+1))
	}
	return x
}

func (u use) taken() term {
	return ir.Must(ops.Take(u.in[0].Node, field[int](u.node, "axis"), u.in[1].Reshape(u.in[1].Size()).Node))
}

func (u use) diagonal() term {
	n := u.in[0].Size()
	segments := make([]ir.Segment, n)
	for i := range segments {
		segments[i] = ir.Segment{From: i, To: i*n + i, Length: 1}
	}
	return ir.Arranged([]int{n * n}, 0, segments, u.in[0].Reshape(n)).Reshape(n, n)
}
