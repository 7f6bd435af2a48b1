package ops

import (
	"math"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// A spectrum has the loops over coefficients that the spectral ops share.
type spectrum[T sphere.Float] struct {
	*kernel.Set[T]
	sphere.Band
	// keep is 1 at the entries that count, and 0 at those that are ignored.
	keep []T
}

func newSpectrum[T sphere.Float](band sphere.Band) spectrum[T] {
	s := spectrum[T]{kernel.Active[T](), band, scratch.Aligned[T](band.Size())}
	for l := range band.LMax {
		s.fillDegree(s.keep, l, 1, 1)
	}
	return s
}

// withoutIgnored sets the entries of coefficients that do not count to zero.
func withoutIgnored(coeffs term, band sphere.Band) term {
	return coeffs.Keep(coeffs.Table(newSpectrum[float64](band).keep, band.LMax, band.MMax, 2))
}

// fillDegree sets the entries of degree l that count: the one at m = 0, and those above.
func (s spectrum[T]) fillDegree(dst []T, l int, zeroth, higher T) {
	entries := dst[s.Index(l, 0):s.Index(l, s.Orders(l))]
	entries[0] = zeroth
	fill(entries[2:], higher)
}

// areaShares returns scale times each entry's factor in a field's mean square over the sphere.
func (s spectrum[T]) areaShares(scale float64) []T {
	shares := make([]T, s.Size())
	for l := range s.LMax {
		s.fillDegree(shares, l, T(scale/(4*math.Pi)), T(2*scale/(4*math.Pi)))
	}
	return shares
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
