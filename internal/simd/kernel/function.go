package kernel

// A Function maps one value x, or two values x and y, to one. [Set.Apply] runs it over slices.
type Function int

// The functions of one value. All keep a NaN, and agree with package math to a few roundings.
const (
	Copy Function = iota
	Abs
	Sqrt
	Exp
	Log
	Log1p
	Sin
	Cos
	Tanh
	Sigmoid
	// Softplus is log(1 + eˣ).
	Softplus
	GELU
	Expm1
	Floor

	// Add is the first function of two values.
	Add
	Sub
	Mul
	Div
	Pow
	// Minimum and Maximum give NaN if either value is NaN.
	Minimum
	Maximum
	// The comparisons give 1 or 0. Of them, only NotEqual holds for a NaN.
	Less
	LessEqual
	Equal
	NotEqual
	// Keep gives x where y is not zero, and zero elsewhere, whatever x holds. Drop does the opposite.
	Keep
	Drop
	// TanhSlope is x·(1 − y²) and SigmoidSlope is x·y·(1 − y): a gradient x carried back through a result y.
	TanhSlope
	SigmoidSlope
	// GELUSlope is x times the slope of GELU at y.
	GELUSlope

	functionCount
)

// Operands returns the number of values that the function takes.
func (f Function) Operands() int {
	if f < Add {
		return 1
	}
	return 2
}

// Apply sets each value of dst to f of x and y, either of which may be dst itself. A function of one
// value ignores y. For a function of two, a slice of length 1 stands for that value everywhere.
func (s *Set[T]) Apply(f Function, dst, x, y []T) {
	if f.Operands() == 1 || len(x) != 1 {
		need(x, len(dst))
	}
	if f.Operands() == 2 && (len(y) != 1 || len(x) == 1) {
		need(y, len(dst))
	}
	switch kernel := s.functions[f]; {
	case f == GELUSlope && len(x) != 1 && len(y) != 1:
		s.geluBackward(dst, dst, y, x)
	case kernel != nil:
		kernel(dst, x, y)
		if f == Sin || f == Cos {
			s.finishWaves(f, dst)
		}
	case f == Copy:
		copy(dst, x)
	case f == GELU:
		s.gelu(dst, x)
	default:
		plainFunction(f, dst, x, y)
	}
}

// finishWaves completes a sine or cosine. The vector kernels cannot reduce a huge
// angle exactly, so they leave it as it was, which no sine can be mistaken for.
func (s *Set[T]) finishWaves(f Function, dst []T) {
	if s.dot(dst, dst) <= T(2*len(dst)) && len(dst) < 1<<24 {
		return
	}
	for i, v := range dst {
		if v > 1 || v < -1 {
			plainFunction(f, dst[i:i+1], dst[i:i+1], nil)
		}
	}
}

// AddCompensated adds x to sums by Kahan's method, so that rounding does not grow with the number
// of calls. lost holds what earlier calls rounded away, and starts at zero.
func (s *Set[T]) AddCompensated(sums, lost, x []T) {
	need(lost, len(sums))
	need(x, len(sums))
	s.addCompensated(sums, lost, x)
}
