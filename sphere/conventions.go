package sphere

import (
	"errors"
	"fmt"
	"math"
)

// A Normalization is a convention for the coefficients.
type Normalization int

const (
	// Orthonormal is the package's own.
	Orthonormal Normalization = iota
	// FourPi is that of geodesy and SHTOOLS. The pair at (l, m) is the real C and S of
	//
	//	f = Σ (C·cos mφ + S·sin mφ)·P̄_lm(cos θ),
	//
	// where each term's function has a mean square of 1 and no Condon–Shortley phase.
	FourPi
	// Schmidt is that of geomagnetism: the g and h of FourPi's sum with a mean square of 1/(2l+1).
	Schmidt
)

// factors returns what turns the real and imaginary parts of an orthonormal coefficient into n's pair.
func (n Normalization) factors(l, m int) (first, second float64) {
	if n == Orthonormal {
		return 1, 1
	}
	square := float64(min(m+1, 2)) / (4 * math.Pi)
	if n == Schmidt {
		square *= float64(2*l + 1)
	}
	first = math.Sqrt(square) * float64(1-m%2*2)
	return first, -first
}

func (n Normalization) validate() error {
	if n < Orthonormal || n > Schmidt {
		return fmt.Errorf("sphere: there is no normalization %d", n)
	}
	return nil
}

// Renormalize converts coefficients between conventions. It takes a batch and a destination as a [Plan] does.
func Renormalize[T Float](dst, coeffs []T, band Band, from, to Normalization) ([]T, error) {
	if err := errors.Join(from.validate(), to.validate()); err != nil {
		return nil, err
	}
	dst, count, err := coefficientBatch("Renormalize", dst, band.Size(), coeffs, band)
	clear(dst)
	eachEntry(count, band, func(i, l, m int) {
		at := i*band.Size() + band.Index(l, m)
		fromFirst, fromSecond := from.factors(l, m)
		toFirst, toSecond := to.factors(l, m)
		setEntry(dst[at:], m, T(float64(coeffs[at])*toFirst/fromFirst), T(float64(coeffs[at+1])*toSecond/fromSecond))
	})
	return dst, err
}

// PackedSize returns the number of floats in one field's coefficients in healpy's order.
func (b Band) PackedSize() int { return b.packedIndex(b.MMax, b.MMax) }

func (b Band) packedIndex(l, m int) int { return m*(2*b.LMax-1-m) + 2*l }

// Pack lists coefficients in the order of healpy and ducc0: by m, then by l from m up.
// Their lmax and mmax are LMax−1 and MMax−1. It takes a batch and a destination as a [Plan] does.
func Pack[T Float](dst, coeffs []T, band Band) ([]T, error) {
	dst, count, err := coefficientBatch("Pack", dst, band.PackedSize(), coeffs, band)
	eachEntry(count, band, func(i, l, m int) {
		at := i*band.Size() + band.Index(l, m)
		setEntry(dst[i*band.PackedSize()+band.packedIndex(l, m):], m, coeffs[at], coeffs[at+1])
	})
	return dst, err
}

// Unpack is the inverse of [Pack].
func Unpack[T Float](dst, packed []T, band Band) ([]T, error) {
	if err := band.Validate(); err != nil {
		return nil, err
	}
	dst, count, err := batchOf("Unpack", dst, band.Size(), packed, band.PackedSize())
	clear(dst)
	eachEntry(count, band, func(i, l, m int) {
		at := i*band.PackedSize() + band.packedIndex(l, m)
		setEntry(dst[i*band.Size()+band.Index(l, m):], m, packed[at], packed[at+1])
	})
	return dst, err
}

func eachEntry(count int, band Band, visit func(i, l, m int)) {
	for i := range count {
		for l := range band.LMax {
			for m := range band.Orders(l) {
				visit(i, l, m)
			}
		}
	}
}
