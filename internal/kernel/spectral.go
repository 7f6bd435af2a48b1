package kernel

// The kernels of this file work on points. A point is one complex number in
// every lane: a vector of real parts, then a vector of imaginary parts.

// PointSize returns the number of floats in a point.
func (s *Set[T]) PointSize() int { return 2 * s.Lanes }

// FFTPass is one Stockham pass of radix r, from 2 to 5. For each group p and each q < span,
//
//	dst[(p·r + j)·span + q] = w[p][j] · Σ_k src[(k·groups + p)·span + q] · exp(−2πi·jk/r).
//
// twiddles holds w[p][j] for j ≥ 1 as complex pairs. Those of group 0 must be 1.
func (s *Set[T]) FFTPass(radix int, dst, src, twiddles []T, groups, span int) {
	if groups <= 0 || span <= 0 {
		return
	}
	size := radix * groups * span * s.PointSize()
	need(dst, size)
	need(src, size)
	need(twiddles, 2*(radix-1)*groups)
	passes := [...]func(dst, src, twiddles []T, groups, span int){s.radix2, s.radix3, s.radix4, s.radix5}
	passes[radix-2](dst, src, twiddles, groups, span)
}

// Twist multiplies each point by its own complex pair of factors.
func (s *Set[T]) Twist(points, factors []T) {
	need(points, len(factors)*s.Lanes)
	s.twist(points, factors)
}

// Fold takes the Fourier transform of north + i·south, for two real rings, and
// writes orders 0 to count−1, stride apart. An order is two points: the
// coefficient of north + south and that of north − south, each times twice its
// scale. scales is two vectors, one for order 0 and one for the others.
func (s *Set[T]) Fold(orders []T, stride, count int, points, scales []T) {
	s.checkFold(orders, stride, count, points, scales)
	s.fold(orders, stride, count, points, scales)
}

// Unfold goes the other way. From scaled orders (E, O) it fills points, whose
// forward transform is then north + i·south, where the rings have the
// coefficients E ± O at m and their conjugates at −m. Imaginary parts at order
// 0 are not read.
func (s *Set[T]) Unfold(orders []T, stride, count int, points, scales []T) {
	s.checkFold(orders, stride, count, points, scales)
	clear(points[count*s.PointSize() : len(points)-(count-1)*s.PointSize()])
	s.unfold(orders, stride, count, points, scales)
}

func (s *Set[T]) checkFold(orders []T, stride, count int, points, scales []T) {
	if count <= 0 {
		panic("kernel: no orders")
	}
	needRows(orders, stride, count, 2*s.PointSize())
	need(points, (2*count-1)*s.PointSize())
	need(scales, 2*s.Lanes)
}

// SumDegrees runs the recurrence p[l+1] = steps[l]·cos·p[l] − p[l−1] on a chunk
// of rings, for an even number of steps. seeds holds p[−1], then p[0]. Each
// vector of rings, stride apart, gets two points: Σ degrees[l]·p[l] over even
// l, and over odd l. degrees holds complex pairs. It is for float64 only.
func (s *Set[T]) SumDegrees(degrees, rings []T, stride int, cos, seeds, steps []T) {
	need(degrees, 2*len(steps))
	s.checkChunk(rings, stride, cos, seeds)
	s.sumDegrees(degrees, rings, stride, cos, seeds, steps)
}

// SumRings is the transpose of SumDegrees. It adds to degrees, which holds one
// point for each step, and leaves the sum over lanes to the caller.
func (s *Set[T]) SumRings(degrees, rings []T, stride int, cos, seeds, steps []T) {
	need(degrees, s.PointSize()*len(steps))
	s.checkChunk(rings, stride, cos, seeds)
	s.sumRings(degrees, rings, stride, cos, seeds, steps)
}

func (s *Set[T]) checkChunk(rings []T, stride int, cos, seeds []T) {
	needRows(rings, stride, s.ChunkVectors, 2*s.PointSize())
	need(cos, s.ChunkVectors*s.Lanes)
	need(seeds, 2*s.ChunkVectors*s.Lanes)
}
