// Package engine computes the sums of spherical harmonic transforms. Package sphere checks their arguments,
// and the CPU back end also calls them with layouts of its own.
//
// A transform is an FFT along each ring, and a sum over rings or degrees for each order m: the Legendre step.
//
// The kernels work on packets. A packet is one complex number in every lane: a vector of real parts, then a vector of
// imaginary parts. The lanes are independent, so an FFT butterfly needs no shuffle.
//
// A ring and its mirror image in the equator form a ring pair. One complex FFT of north + i·south serves both. The
// harmonic P_lm is even or odd about the equator as l + m is, so Fold stores north + south for the even degrees and
// north − south for the odd ones. That halves the Legendre step, and skipping m > l halves it again.
//
// There are two engines, and a plan picks one for each call.
//
//	               tabled                            streamed
//	For            batches                           large or lone fields
//	A lane is      a field                           a ring pair
//	After the FFT  (m, ring pair, parity, packet)    (vector of ring pairs, m, parity, packet)
//	Legendre step  a product with a stored table     the recurrence, in registers
//	Memory         L³                                L²
//	Computes in    the plan's precision              float64
//
// Near the poles, P_lm of high order is below 2⁻⁶⁶ up to some degree, and sinᵐ θ underflows long before that. The
// streamed engine walks that stretch once, with an exponent of its own, and stores two seeds for each ring and order.
// Transforms start from the seeds.
//
// Both engines take a spin, and a vector is spin 1. All else is a thin layer on them, in a file that starts with its
// mathematics:
//
//   - meridian.go makes analysis exact on equiangular grids. The tabled engine folds that into a second table, and
//     streamed_coarse.go goes through fewer rings where the grid is much finer than the band.
//   - ring_fft.go has rings that are short or shifted, as on HEALPix and reduced grids.
//   - streamed_scalar.go has spin 0, by a recurrence in cos² θ that passes two degrees in each step.
//   - streamed_lowered.go has spins 1 and 2. Chains of plane rotations turn each order into two scalar sums, at half
//     the arithmetic.
//   - streamed_spin.go has the higher spins: both maps, from one run of the spin's own recurrence on each hemisphere.
package engine
