package kernel

// The kernels of this file run over len(dst) values, and dst may be one of the inputs.

// Affine sets dst to x·scale + shift.
func (s *Set[T]) Affine(dst, x []T, scale, shift T) {
	need(x, len(dst))
	s.affine(dst, x, scale, shift)
}

// AddScaled sets dst to x + y·scale.
func (s *Set[T]) AddScaled(dst, x, y []T, scale T) {
	need(x, len(dst))
	need(y, len(dst))
	s.addScaled(dst, x, y, scale)
}

// AddProduct adds x·y to dst.
func (s *Set[T]) AddProduct(dst, x, y []T) {
	need(x, len(dst))
	need(y, len(dst))
	s.addProduct(dst, x, y)
}

// MulKept sets dst to x·factors. A factor of zero gives zero whatever x holds.
func (s *Set[T]) MulKept(dst, x, factors []T) {
	need(x, len(dst))
	need(factors, len(dst))
	s.mulKept(dst, x, factors)
}

// KeepOr sets dst to other wherever keep is zero.
func (s *Set[T]) KeepOr(dst, keep []T, other T) {
	need(keep, len(dst))
	s.keepOr(dst, keep, other)
}

// MulShifted sets dst to x·(y − shift)·scale, the shape of a softmax's gradient.
func (s *Set[T]) MulShifted(dst, x, y []T, shift, scale T) {
	need(x, len(dst))
	need(y, len(dst))
	s.mulShifted(dst, x, y, shift, scale)
}

// MulPairs multiplies complex pairs: x·y for a sign of 1, and x·conj(y) for −1.
// Where keep is zero, x and y count as zero whatever they hold.
func (s *Set[T]) MulPairs(dst, x, y, keep []T, sign T) {
	need(x, len(dst))
	need(y, len(dst))
	need(keep, len(dst))
	s.mulPairs(dst, x, y, keep, sign)
}

// ExpSum sets dst to exp((x − shift)·scale) and returns its sum. The exponents must not be positive.
func (s *Set[T]) ExpSum(dst, x []T, shift, scale T) T {
	need(x, len(dst))
	return s.expSum(dst, x, shift, scale)
}

// GELU sets dst to x·Φ(x), where Φ is the standard normal distribution.
func (s *Set[T]) GELU(dst, x []T) {
	need(x, len(dst))
	s.gelu(dst, x)
}

// GELUBackward sets dst to upstream times the slope of GELU at x. It
// first sets values to GELU of x, so a caller who has no use for those passes dst.
func (s *Set[T]) GELUBackward(dst, values, x, upstream []T) {
	need(values, len(dst))
	need(x, len(dst))
	need(upstream, len(dst))
	s.geluBackward(dst, values, x, upstream)
}

// Sum returns Σ x.
func (s *Set[T]) Sum(x []T) T { return s.sum(x) }

// Dot returns Σ x·y over len(x) values.
func (s *Set[T]) Dot(x, y []T) T {
	need(y, len(x))
	return s.dot(x, y)
}

// Min is like Max.
func (s *Set[T]) Min(x []T) T {
	need(x, 1)
	return s.smallest(x)
}

// Max returns the largest value of x. With a NaN among them, it may return any.
func (s *Set[T]) Max(x []T) T {
	need(x, 1)
	return s.largest(x)
}
