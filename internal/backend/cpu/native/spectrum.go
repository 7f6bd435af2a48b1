package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

func degreeDot[T sphere.Float](w ir.OrderWeights, shape []int) definition[T] {
	s := newSpectrum[T](ir.BandOf(shape))
	return infallible(func(dst []T, in [][]T) {
		s.dotDegrees(dst, in[0], in[1], orderWeights[T]{T(w.Zeroth), T(w.Higher)})
	})
}

func degreeScale[T sphere.Float](w ir.OrderWeights, shape []int) definition[T] {
	s := newSpectrum[T](ir.BandOf(shape))
	return infallible(func(dst []T, in [][]T) {
		s.scaleDegrees(dst, in[0], in[1], orderWeights[T]{T(w.Zeroth), T(w.Higher)})
	})
}

func resize[T sphere.Float](from, to []int) definition[T] {
	return onSlices(func(dst, src []T) ([]T, error) { return sphere.Resize(dst, src, ir.BandOf(from), ir.BandOf(to)) })
}

// A spectrum has the loops over coefficients that the spectral ops share.
type spectrum[T sphere.Float] struct {
	*kernel.Set[T]
	sphere.Band
	// keep is 1 at the entries that count, and 0 at those that are ignored.
	keep []T
}

func newSpectrum[T sphere.Float](band sphere.Band) spectrum[T] {
	s := spectrum[T]{kernel.Active[T](), band, scratch.Aligned[T](band.Size())}
	copy(s.keep, ir.Entries[T](band, 1, 1))
	return s
}

// fillDegree sets the entries of degree l that count: the one at m = 0, and those above.
func (s spectrum[T]) fillDegree(dst []T, l int, zeroth, higher T) {
	entries := dst[s.Index(l, 0):s.Index(l, s.Orders(l))]
	entries[0] = zeroth
	fill(entries[2:], higher)
}

// orderWeights are the factors of the entries at m = 0 and at m > 0.
type orderWeights[T sphere.Float] struct{ zeroth, higher T }

// eachGroup lends visit a buffer of zeros, the size of one channel, for each of the groups that split values.
func (s spectrum[T]) eachGroup(groups, values int, visit func(group int, buffer []T)) {
	parallel.Ranges(groups, values/groups, func(from, to int) {
		buffer := scratch.Get[T](s.Size())
		defer buffer.Release()
		for group := from; group < to; group++ {
			clear(buffer.Data)
			visit(group, buffer.Data)
		}
	})
}

// scaleDegrees multiplies x by the weights, and each group of its channels by its own row of gains.
func (s spectrum[T]) scaleDegrees(dst, x, gains []T, w orderWeights[T]) {
	groups := len(gains) / s.LMax
	channels := len(x) / s.Size() / groups
	s.eachGroup(groups, len(x), func(group int, factors []T) {
		for l, gain := range row(gains, group, s.LMax) {
			s.fillDegree(factors, l, gain*w.zeroth, gain*w.higher)
		}
		for c := group * channels; c < (group+1)*channels; c++ {
			s.MulKept(row(dst, c, s.Size()), row(x, c, s.Size()), factors)
		}
	})
}

// dotDegrees is the transpose of scaleDegrees: it sums x·y over each group's channels and each degree's entries.
func (s spectrum[T]) dotDegrees(dst, x, y []T, w orderWeights[T]) {
	groups := len(dst) / s.LMax
	channels := len(x) / s.Size() / groups
	s.eachGroup(groups, len(x), func(group int, products []T) {
		for c := group * channels; c < (group+1)*channels; c++ {
			s.AddProduct(products, row(x, c, s.Size()), row(y, c, s.Size()))
		}
		for l := range s.LMax {
			entries := products[s.Index(l, 0):s.Index(l, s.Orders(l))]
			dst[group*s.LMax+l] = w.zeroth*entries[0] + w.higher*s.Sum(entries[2:])
		}
	})
}
