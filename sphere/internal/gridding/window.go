// Package gridding moves values between a plane of samples and any points among them, through a narrow window.
package gridding

import (
	"math"
	"unsafe"

	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A Window is the "exponential of a semicircle" of Barnett, Magland and af Klinteberg, exp(β·(√(1 − z²) − 1)) for |z| <
// 1. On samples twice as fine as a field needs, each sample of its width gains about one digit.
type Window[T kernel.Float] struct {
	Width int
	// series is (terms, Width).
	// It has each sample's weight as a Chebyshev series in the point's place between two samples.
	series []T
	// These are a quadrature of the window, at distances in samples.
	distances, weights []float64
}

// NewWindow returns one that is as exact as the precision allows.
func NewWindow[T kernel.Float]() *Window[T] {
	const nodesPerSample = 4
	w := &Window[T]{Width: 2 * int(unsafe.Sizeof(T(0)))}
	reach := float64(w.Width) / 2
	nodes, weights := legendre.Gauss(nodesPerSample * w.Width)
	for i, z := range nodes {
		w.distances = append(w.distances, reach*z)
		w.weights = append(w.weights, reach*weights[i]*w.at(reach*z))
	}
	terms := w.terms()
	w.series = scratch.Aligned[T](terms * w.Width)
	for i := range w.series {
		term, sample := i/w.Width, i%w.Width
		var sum float64
		for node := range terms {
			angle := math.Pi * (float64(node) + 0.5) / float64(terms)
			beyond := (1 + math.Cos(angle)) / 2
			sum += w.at(float64(sample+1)-reach-beyond) * math.Cos(float64(term)*angle)
		}
		w.series[i] = T(sum * float64(min(term, 1)+1) / float64(terms))
	}
	return w
}

func (w *Window[T]) terms() int { return w.Width + 2 }

// at takes a distance in samples.
func (w *Window[T]) at(distance float64) float64 {
	const steepnessPerSample = 2.3
	z := 2 * distance / float64(w.Width)
	// This is √(1 − z²) − 1, without its cancellation near the middle.
	drop := -z * z / (1 + math.Sqrt(max(0, 1-z*z)))
	return math.Exp(steepnessPerSample * float64(w.Width) * drop)
}

// Response returns the factor by which the window scales a wave of so many cycles in each sample.
func (w *Window[T]) Response(frequency float64) (sum float64) {
	for i, distance := range w.distances {
		sum += w.weights[i] * math.Cos(2*math.Pi*frequency*distance)
	}
	return sum
}

// weigh sets dst to the weights (points, Width) of points whose places between two samples run from −1 to 1.
// It overwrites work, which has a row for each term.
func (w *Window[T]) weigh(k *kernel.Set[T], dst, places, work []T) {
	count := len(places)
	row := func(term int) []T { return work[term*count:][:count] }
	k.Affine(row(0), places, 0, 1)
	copy(row(1), places)
	for term := 2; term < w.terms(); term++ {
		k.MulShifted(row(term), row(term-1), places, 0, 2)
		k.AddScaled(row(term), row(term), row(term-2), -1)
	}
	k.Product(count, w.Width, w.terms(), work, 1, count, w.series, w.Width, dst, w.Width, nil, 0)
}
