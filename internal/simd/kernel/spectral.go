package kernel

// The kernels of this file work on packets. A packet is one complex number in
// every lane: a vector of real parts, then a vector of imaginary parts.

// PacketSize returns the number of floats in a packet.
func (s *Set[T]) PacketSize() int { return 2 * s.Lanes }

// FFTPass is one Stockham pass of radix r, which is 2 to 5, or 8. For each group p and each q < span,
//
//	dst[(p·r + j)·span + q] = w[p][j] · Σ_k src[(k·groups + p)·span + q] · exp(−2πi·jk/r).
//
// twiddles holds w[p][j] for j ≥ 1 as complex pairs. Those of group 0 must be 1.
func (s *Set[T]) FFTPass(radix int, dst, src, twiddles []T, groups, span int) {
	if groups <= 0 || span <= 0 {
		return
	}
	size := radix * groups * span * s.PacketSize()
	need(dst, size)
	need(src, size)
	need(twiddles, 2*(radix-1)*groups)
	switch radix {
	case 2:
		s.radix2(dst, src, twiddles, groups, span)
	case 3:
		s.radix3(dst, src, twiddles, groups, span)
	case 4:
		s.radix4(dst, src, twiddles, groups, span)
	case 5:
		s.radix5(dst, src, twiddles, groups, span)
	case 8:
		s.radix8(dst, src, twiddles, groups, span)
	default:
		panic("kernel: no such radix")
	}
}

// Twist multiplies each packet by its own complex pair of factors.
func (s *Set[T]) Twist(packets, factors []T) {
	need(packets, len(factors)*s.Lanes)
	s.twist(packets, factors)
}

// Fold takes the Fourier transform of north + i·south, for two real rings, and
// writes orders 0 to count−1, stride apart. An order is two packets: the
// coefficient of north + south and that of north − south, each times twice its
// scale. scales is two vectors, one for order 0 and one for the others.
func (s *Set[T]) Fold(orders []T, stride, count int, packets, scales []T) {
	s.checkFold(orders, stride, count, packets, scales)
	s.fold(orders, stride, count, packets, scales)
}

// Unfold goes the other way. From scaled orders (E, O) it fills packets, whose
// forward transform is then north + i·south, where the rings have the
// coefficients E ± O at m and their conjugates at −m. Imaginary parts at order
// 0 are not read.
func (s *Set[T]) Unfold(orders []T, stride, count int, packets, scales []T) {
	s.checkFold(orders, stride, count, packets, scales)
	clear(packets[count*s.PacketSize() : len(packets)-(count-1)*s.PacketSize()])
	s.unfold(orders, stride, count, packets, scales)
}

func (s *Set[T]) checkFold(orders []T, stride, count int, packets, scales []T) {
	if count <= 0 {
		panic("kernel: no orders")
	}
	needRows(orders, stride, count, 2*s.PacketSize())
	need(packets, (2*count-1)*s.PacketSize())
	need(scales, 2*s.Lanes)
}

// SumDegrees runs the recurrence p[l+1] = steps[l]·cos·p[l] − p[l−1] on a chunk
// of rings, for an even number of steps. seeds holds p[−1], then p[0]. Each
// vector of rings, stride apart, gets two packets: Σ degrees[l]·p[l] over even
// l, and over odd l. degrees holds complex pairs. It is for float64 only.
func (s *Set[T]) SumDegrees(degrees, rings []T, stride int, cos, seeds, steps []T) {
	need(degrees, 2*len(steps))
	s.checkChunk(rings, stride, cos, seeds)
	s.sumDegrees(degrees, rings, stride, cos, seeds, steps)
}

// SumShiftedDegrees is SumDegrees for the recurrence p[l+1] = (steps[2l]·cos + steps[2l+1])·p[l] − p[l−1]. degrees
// holds two complex numbers for each l, and the two packets of a vector of rings are the sums with each of those, over
// all l. After the chunk's cosines, cos has a factor for each ring's second sum.
func (s *Set[T]) SumShiftedDegrees(degrees, rings []T, stride int, cos, seeds, steps []T) {
	need(degrees, 2*len(steps))
	s.checkChunk(rings, stride, cos, seeds)
	need(cos, 2*s.ChunkVectors*s.Lanes)
	s.sumShiftedDegrees(degrees, rings, stride, cos, seeds, steps)
}

// SumShiftedRings is the transpose of SumShiftedDegrees. It adds to degrees, which holds two
// packets for each l, and leaves the sum over lanes to the caller.
func (s *Set[T]) SumShiftedRings(degrees, rings []T, stride int, cos, seeds, steps []T) {
	need(degrees, s.PacketSize()*len(steps))
	s.checkChunk(rings, stride, cos, seeds)
	need(cos, 2*s.ChunkVectors*s.Lanes)
	s.sumShiftedRings(degrees, rings, stride, cos, seeds, steps)
}

func (s *Set[T]) checkChunk(rings []T, stride int, cos, seeds []T) {
	needRows(rings, stride, s.ChunkVectors, 2*s.PacketSize())
	need(cos, s.ChunkVectors*s.Lanes)
	need(seeds, 2*s.ChunkVectors*s.Lanes)
}

// VectorsOf splits two packets into their real and imaginary parts.
func VectorsOf(packets []float64, lanes int) (firstRe, firstIm, secondRe, secondIm []float64) {
	return packets[:lanes], packets[lanes:][:lanes], packets[2*lanes:][:lanes], packets[3*lanes:][:lanes]
}
