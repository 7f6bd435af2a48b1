// Package sphere transforms real fields on the sphere to spherical harmonic
// coefficients and back, on every common [Grid]. It also has transforms of vectors and spin fields, fits to
// scattered points, rotation, spectra, filters and other libraries' conventions. It works on plain slices.
//
// # Layout
//
// A field is (NLat, NLon), or for HEALPix its pixels in ring order. Rings run from
// north to south, and longitude runs east from 0. Coefficients are (LMax, MMax, 2): degree l, order m ≥ 0, then the
// real and the imaginary part. That is the memory of a complex array, and
// [Pairs128] and its kin convert without a copy. A batch is fields or
// coefficients one after another.
//
// Entries with m > l, and imaginary parts at m = 0, are ignored on input and
// zero on output.
//
// # Normalisation
//
// The harmonics are complex and orthonormal, with the Condon–Shortley phase, as
// in ducc0, healpy, SciPy and torch-harmonics:
//
//	f = Σ_l ( a_l0·Y_l0 + 2·Re Σ_{m>0} a_lm·Y_lm ),   a_lm = ∫ f·conj(Y_lm) dΩ.
package sphere

// Float is a precision that the library computes in.
type Float interface{ float32 | float64 }
