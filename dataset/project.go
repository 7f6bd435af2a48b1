package dataset

import (
	"errors"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/parallel"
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
	p, err := newProjector[T](images, band.LMax)
	if err != nil {
		return graph.Array[T]{}, fmt.Errorf("dataset: %w", err)
	}
	plan, err := sphere.NewPlan[T](p.grid, band)
	if err != nil {
		return graph.Array[T]{}, err
	}
	batch := fieldsPerBatch(p.grid)
	coeffs, fields := make([]T, size), make([]T, batch*p.grid.Size())
	for first := 0; first < images.Len(); first += batch {
		count := min(batch, images.Len()-first)
		p.sample(fields[:count*p.grid.Size()], first)
		if _, err := plan.Analyze(coeffs[first*band.Size():][:count*band.Size()],
			fields[:count*p.grid.Size()]); err != nil {
			return graph.Array[T]{}, err
		}
	}
	return graph.NewArray(coeffs, shape...), nil
}

// fieldsPerBatch keeps a batch near a million values.
func fieldsPerBatch(grid sphere.Grid) int { return max(1, 1<<20/grid.Size()) }

// oversampling is the number of rings for each degree that is kept.
const oversampling = 3

// A projector samples images on a grid that is finer than their pixels, so that those do not alias into the band.
type projector[T sphere.Float] struct {
	images Images
	grid   sphere.Grid
	taps   []tap[T]
}

func newProjector[T sphere.Float](images Images, lmax int) (*projector[T], error) {
	const mostRings = 4096
	rings := max(oversampling*lmax, 3*max(images.Height, images.Width)/2)
	if rings > mostRings {
		return nil, fmt.Errorf("images of %d × %d with LMax %d are too large: "+
			"the limits are %d pixels a side and LMax %d",
			images.Height, images.Width, lmax, 2*mostRings/3, mostRings/oversampling)
	}
	grid := sphere.Gauss(rings, 2*rings)
	return &projector[T]{images, grid, bilinearTaps[T](grid, images.Height, images.Width)}, nil
}

// sample fills fields from the images that start at first.
func (p *projector[T]) sample(fields []T, first int) {
	clear(fields)
	parallel.For(len(fields)/p.grid.Size(), func(i int) {
		field := fields[i*p.grid.Size():]
		image := p.images.Pixels[(first+i)*p.images.Height*p.images.Width:]
		for _, tap := range p.taps {
			field[tap.point] += tap.weight * T(image[tap.pixel])
		}
	})
}

func variableOfImages(images Images) (*variable, error) {
	const usualDegrees = 16
	p, err := newProjector[float64](images, usualDegrees)
	if err != nil {
		return nil, err
	}
	v := &variable{Variable: &cf.Variable{}, layout: &geometry.Layout{Grid: p.grid}}
	v.Stack.Axes = axis.Unnamed(images.Len())
	v.band = sphere.BandLimit(p.grid.NLat() / oversampling)
	v.layout.ImageHeight, v.layout.ImageWidth = images.Height, images.Width
	v.layout.Notef("projected from images of %d × %d", images.Height, images.Width)
	v.Read = func(dst []float64, index int) error {
		p.sample(dst, index)
		return nil
	}
	return v, nil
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
