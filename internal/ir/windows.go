package ir

// A Window slides along one axis of an image, over so many Positions.
type Window struct{ Size, Pad, Stride, Dilation, Positions int }

// places lists the window's first place at each position, then its second, and so on.
// Those beyond the axis are negative. In that order most of them are long runs.
func (w Window) places(length int) (places []int) {
	for i := range w.Size {
		for position := range w.Positions {
			place := position*w.Stride - w.Pad + i*w.Dilation
			if place >= length {
				place = -1
			}
			places = append(places, place)
		}
	}
	return places
}

// Windows turns images (batch, channels, height, width) into (batch, channels, places in a window, rows, columns).
// Beyond the image they hold zeros.
func (x Term) Windows(down, across Window) Term {
	batch, channels := x.Dim(0), x.Dim(1)
	picked := x.Pick(3, across.places(x.Dim(3))).Pick(2, down.places(x.Dim(2)))
	split := picked.Reshape(batch*channels, down.Size, down.Positions, across.Size, across.Positions)
	return split.Transposed(0, 1, 3, 2, 4).
		Reshape(batch, channels, down.Size*across.Size, down.Positions, across.Positions)
}

// WindowsOr is Windows with another value beyond the image.
func (x Term) WindowsOr(beyond float64, down, across Window) Term {
	inside := x.Number(1).BroadcastTo([]int{1, 1, x.Dim(2), x.Dim(3)}).Windows(down, across)
	return Where(inside, x.Windows(down, across), x.Number(beyond))
}
