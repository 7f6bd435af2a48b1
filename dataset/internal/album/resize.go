package album

import (
	"context"

	"github.com/sphaera/sphaera/dataset/internal/remap"
	"github.com/sphaera/sphaera/sphere"
)

// A Size is that of a picture, in pixels.
type Size struct{ Height, Width int }

// Grid returns the one whose cells are the pixels of a panorama.
func (s Size) Grid() sphere.Grid { return sphere.EquiangularCentres(s.Height, s.Width) }

// Frame says how the Grid lies if its columns are in the order of the picture, whose left edge is at 180° west.
func (s Size) Frame() remap.Frame {
	first := -180 + 180/float64(s.Width)
	return remap.FrameOf(func(latitude, longitude float64) (float64, float64) { return latitude, longitude - first })
}

// Resize fills a panorama from a field in a frame. Each pixel gets the mean over its area on the sphere, or else the
// class that covers most of it. It is missing if most of it is.
func (s Size) Resize(dst, field []float64, grid sphere.Grid, frame remap.Frame, classes bool) error {
	const leastValid = 0.5
	m := remap.New(grid, frame, s.Grid(), s.Frame(), leastValid)
	if classes {
		return m.Dominant(context.Background(), dst, field)
	}
	return m.Conservative(context.Background(), dst, field)
}

// Shrink makes a flat picture smaller by a whole factor, with the mean of each block. Blocks are counted from the
// middle, so that it stays there.
func (s Size) Shrink(plane []float64, factor int) ([]float64, Size) {
	if factor <= 1 {
		return plane, s
	}
	small := Size{Height: (s.Height + factor - 1) / factor, Width: (s.Width + factor - 1) / factor}
	top, left := (small.Height*factor-s.Height)/2, (small.Width*factor-s.Width)/2
	means := make([]float64, small.Height*small.Width)
	for y := range s.Height {
		row := means[(y+top)/factor*small.Width:]
		for x, value := range plane[y*s.Width:][:s.Width] {
			row[(x+left)/factor] += value / float64(factor*factor)
		}
	}
	return means, small
}
