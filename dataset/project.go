package dataset

import (
	"errors"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// Project lays each image on the northern hemisphere by stereographic
// projection, and returns the coefficients (count, 1, LMax, MMax, 2).
//
// The image's centre is at the pole, its corners touch the equator, and its
// right edge faces longitude 0. White is 1, and the rest of the sphere is 0.
func Project[T sphere.Float](images Images, band sphere.Band) (graph.Array[T], error) {
	if err := errors.Join(images.Validate(), band.Validate()); err != nil {
		return graph.Array[T]{}, err
	}
	shape := []int{images.Len(), 1, band.LMax, band.MMax, 2}
	size, err := value.Size(shape)
	if err != nil {
		return graph.Array[T]{}, fmt.Errorf("dataset: %w", err)
	}
	// The grid is finer than the pixels, so that their detail does not alias into the band.
	rings := max(3*band.LMax, 3*max(images.Height, images.Width)/2)
	grid := sphere.Gauss(rings, 2*rings)
	plan, err := sphere.NewPlan[T](grid, band)
	if err != nil {
		return graph.Array[T]{}, fmt.Errorf("dataset: the images or the band are too large: %w", err)
	}

	const batchValues = 1 << 20
	taps, pixels := bilinearTaps[T](grid, images.Height, images.Width), images.Height*images.Width
	batch := max(1, batchValues/grid.Size())
	coeffs, fields := make([]T, size), make([]T, batch*grid.Size())
	for first := 0; first < images.Len(); first += batch {
		count := min(batch, images.Len()-first)
		clear(fields)
		parallel.For(count, func(i int) {
			field, image := fields[i*grid.Size():], images.Pixels[(first+i)*pixels:]
			for _, tap := range taps {
				field[tap.point] += tap.weight * T(image[tap.pixel])
			}
		})
		if _, err := plan.Analyze(coeffs[first*band.Size():][:count*band.Size()], fields[:count*grid.Size()]); err != nil {
			return graph.Array[T]{}, err
		}
	}
	return graph.NewArray(coeffs, shape...), nil
}

// A tap is one pixel's share in one point of the grid.
type tap[T sphere.Float] struct {
	point, pixel int
	weight       T
}

func bilinearTaps[T sphere.Float](grid sphere.Grid, height, width int) (taps []tap[T]) {
	halfDiagonal := math.Hypot(float64(height), float64(width)) / 2
	for j, ring := range grid.Rings() {
		radius := halfDiagonal * math.Tan(ring.Colatitude/2)
		for k := range grid.NLon() {
			sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(grid.NLon()))
			y, x := float64(height-1)/2-radius*sin, float64(width-1)/2+radius*cos
			for row := max(0, math.Floor(y)); row <= min(float64(height-1), math.Ceil(y)); row++ {
				for col := max(0, math.Floor(x)); col <= min(float64(width-1), math.Ceil(x)); col++ {
					weight := (1 - math.Abs(y-row)) * (1 - math.Abs(x-col)) / math.MaxUint8
					taps = append(taps, tap[T]{j*grid.NLon() + k, int(row)*width + int(col), T(weight)})
				}
			}
		}
	}
	return taps
}
