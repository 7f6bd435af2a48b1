package sphere

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// healpixRings follows Górski et al. (2005), section 4.1.
func healpixRings(nside int) []Ring {
	rings, n, start := make([]Ring, 4*nside-1), float64(nside), 0
	for j := range rings {
		fromPole := min(j+1, 4*nside-1-j)
		i := float64(fromPole)
		cos, belowOne := (4*n-2*i)/(3*n), (2*i-n)/(3*n)
		if fromPole < nside {
			belowOne = i * i / (3 * n * n)
			cos = 1 - belowOne
		}
		ring := newRing(math.Copysign(cos, float64(2*nside-1-j)), math.Sqrt(belowOne*(1+cos)), math.Pi/(3*n*n))
		ring.Start, ring.Points = start, 4*min(fromPole, nside)
		if fromPole < nside || (fromPole-nside)%2 == 0 {
			ring.Longitude = math.Pi / float64(ring.Points)
		}
		rings[j], start = ring, start+ring.Points
	}
	return rings
}

// NestedToRing reorders HEALPix fields from nested order to the ring order that
// the package uses. It takes a batch and a destination as a [Plan] does. It is an
// error unless the grid is HEALPix and its nside a power of two.
func NestedToRing[T Float](dst, fields []T, grid Grid) ([]T, error) {
	return reorder("NestedToRing", dst, fields, grid, func(dst, src []T, nested, ring int) { dst[ring] = src[nested] })
}

// RingToNested is the inverse of [NestedToRing].
func RingToNested[T Float](dst, fields []T, grid Grid) ([]T, error) {
	return reorder("RingToNested", dst, fields, grid, func(dst, src []T, nested, ring int) { dst[nested] = src[ring] })
}

func reorder[T Float](op string, dst, fields []T, grid Grid, move func(dst, src []T, nested, ring int)) ([]T, error) {
	if err := grid.Validate(); err != nil {
		return nil, err
	}
	nside, size := grid.nside(), grid.Size()
	if grid.kind != KindHEALPix || nside&(nside-1) != 0 {
		return nil, fmt.Errorf("sphere: %s needs a healpix grid whose nside is a power of two, got a %v", op, grid)
	}
	dst, count, err := batchOf(op, dst, size, fields, size)
	if err != nil {
		return nil, err
	}
	rings := grid.Rings()
	parallel.Ranges(size, count, func(from, to int) {
		for nested := from; nested < to; nested++ {
			ring := ringPlace(rings, nside, nested)
			for i := range count {
				move(dst, fields, i*size+nested, i*size+ring)
			}
		}
	})
	return dst, nil
}

// ringPlace finds a nested pixel. The 12 faces lie in three rows of four, and within a
// face the bits of the pixel's number alternate between steps north-east and north-west.
func ringPlace(rings []Ring, nside, nested int) int {
	face, northEast, northWest := nested/(nside*nside), 0, 0
	for bit := 0; 1<<bit < nside; bit++ {
		northEast |= nested >> (2 * bit) & 1 << bit
		northWest |= nested >> (2*bit + 1) & 1 << bit
	}
	row := face / 4
	ring := rings[(row+2)*nside-northEast-northWest-2]
	centre := 2*(face%4) + 1 - row%2 // in eighths of a turn
	halfSteps := centre*ring.Points/4 + northEast - northWest
	return ring.Start + (halfSteps+2*ring.Points)/2%ring.Points
}
