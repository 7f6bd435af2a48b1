package dataset

import (
	"math"

	"github.com/sphaera/sphaera/dataset/internal/album"
)

// A flat picture gets a grid with three rings for every two pixels of its longer side, as IDX images do.
func flatRings(size album.Size) int {
	const leastRings, mostRings = 48, 768
	return min(max(3*max(size.Height, size.Width)/2, leastRings), mostRings)
}

// flatTaps are those of the last size that was laid on the grid. The album's lock guards them.
type flatTaps struct {
	size album.Size
	taps []tap[float64]
}

// layFlat puts a plane on the northern hemisphere. The rest of the sphere is black, and has no class.
func (p *pictures) layFlat(dst, plane []float64, size album.Size) {
	if !p.Classes {
		// Pixels that are much finer than the grid would alias.
		plane, size = size.Shrink(plane, max(size.Height, size.Width)/p.grid.NLat())
	}
	if p.flat.size != size {
		p.flat = flatTaps{size, bilinearTaps[float64](p.grid, size.Height, size.Width)}
	}
	clear(dst)
	if !p.Classes {
		for _, t := range p.flat.taps {
			dst[t.point] += t.weight * math.MaxUint8 * plane[t.pixel] // the taps are for bytes
		}
		return
	}
	nearest := make([]float64, len(dst))
	for i := range dst {
		dst[i] = math.NaN()
	}
	for _, t := range p.flat.taps {
		if t.weight > nearest[t.point] {
			nearest[t.point], dst[t.point] = t.weight, plane[t.pixel]
		}
	}
}
