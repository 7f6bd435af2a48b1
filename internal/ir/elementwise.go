package ir

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// Broadcast returns the shape that two have in common by NumPy's rules, and whether there is one.
func Broadcast(a, b []int) ([]int, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	common := slices.Clone(a)
	for i, n := range b {
		own := &common[len(a)-len(b)+i]
		if *own != n && *own != 1 && n != 1 {
			return nil, false
		}
		*own = max(*own, n)
	}
	return common, true
}

// An Elementwise op applies a function to one operand, or to two that broadcast.
// Copy repeats its operand to fill the op's shape.
type Elementwise struct {
	Function kernel.Function
	slope    slopeRule
}

// A slopeRule tells apart the uses of one function that have different gradients. Back ends need not know of it.
type slopeRule int

const (
	usualSlope slopeRule = iota
	// squared is a product of the first operand with itself.
	squared
	// rectified is a maximum with zero, whose slope is 0 at the tie.
	rectified
	// clamped is a minimum or a maximum with a limit, whose slope is 1 at the tie.
	clamped
)

func (e Elementwise) of(operands ...Term) Term {
	x, y := operands[0], operands[len(operands)-1]
	shape, ok := Broadcast(x.Shape(), y.Shape())
	if !ok {
		Failf("needs shapes that broadcast together, got %v and %v", x.Shape(), y.Shape())
	}
	return New(e, shape, operands...)
}

func mapped(f kernel.Function, operands ...Term) Term {
	return Elementwise{Function: f}.of(operands...)
}

// Add returns x + y. Like all functions of two terms, it broadcasts them.
func (x Term) Add(y Term) Term { return mapped(kernel.Add, x, y) }

// Sub returns x − y.
func (x Term) Sub(y Term) Term { return mapped(kernel.Sub, x, y) }

// Mul returns x·y.
func (x Term) Mul(y Term) Term {
	if x == y {
		return x.Square()
	}
	return mapped(kernel.Mul, x, y)
}

// Square returns x².
func (x Term) Square() Term { return Elementwise{kernel.Mul, squared}.of(x, x) }

// Div returns x/y.
func (x Term) Div(y Term) Term { return mapped(kernel.Div, x, y) }

// Scale returns x times a number.
func (x Term) Scale(factor float64) Term { return x.Mul(x.Number(factor)) }

// Shift returns x plus a number.
func (x Term) Shift(term float64) Term { return x.Add(x.Number(term)) }

// Inverse returns 1/x.
func (x Term) Inverse() Term { return x.Number(1).Div(x) }

// Pow returns xʸ.
func (x Term) Pow(y Term) Term { return mapped(kernel.Pow, x, y) }

// Power is Pow with a fixed exponent. The usual ones need no general power.
func (x Term) Power(exponent float64) Term {
	switch exponent {
	case 1:
		return x.Alias()
	case 2:
		return x.Square()
	case 3:
		return x.Square().Mul(x)
	case 4:
		return x.Square().Square()
	case 0.5:
		return x.Sqrt()
	case -0.5, -1, -2:
		return x.Power(-exponent).Inverse()
	}
	return x.Pow(x.Number(exponent))
}

// Minimum and Maximum share the gradient equally where x and y tie.
func (x Term) Minimum(y Term) Term { return mapped(kernel.Minimum, x, y) }

// Maximum is the opposite of Minimum.
func (x Term) Maximum(y Term) Term { return mapped(kernel.Maximum, x, y) }

// Less is 1 where x < y, and 0 elsewhere. Like the other comparisons, it is gradient-free.
func (x Term) Less(y Term) Term { return mapped(kernel.Less, x, y) }

// LessEqual is 1 where x ≤ y.
func (x Term) LessEqual(y Term) Term { return mapped(kernel.LessEqual, x, y) }

// Equal is 1 where x = y.
func (x Term) Equal(y Term) Term { return mapped(kernel.Equal, x, y) }

// NotEqual is 1 where x ≠ y.
func (x Term) NotEqual(y Term) Term { return mapped(kernel.NotEqual, x, y) }

// IsFinite is 1 where x is neither NaN nor infinite.
func (x Term) IsFinite() Term { return x.Detach().Abs().Less(x.Number(math.Inf(1))) }

// Keep is x where the mask is not zero, and zero elsewhere, even if x is NaN there.
func (x Term) Keep(mask Term) Term { return mapped(kernel.Keep, x, mask) }

// Drop is the opposite of Keep.
func (x Term) Drop(mask Term) Term { return mapped(kernel.Drop, x, mask) }

// Where is a where the condition is not zero, and b elsewhere.
func Where(condition, a, b Term) Term { return a.Keep(condition).Add(b.Drop(condition)) }

// ReLU returns max(x, 0), with a slope of 0 at 0.
func (x Term) ReLU() Term { return Elementwise{kernel.Maximum, rectified}.of(x, x.Number(0)) }

// Clamp limits x to a range, at whose ends the slope is still 1.
func (x Term) Clamp(low, high float64) Term {
	raised := Elementwise{kernel.Maximum, clamped}.of(x, x.Number(low))
	return Elementwise{kernel.Minimum, clamped}.of(raised, x.Number(high))
}

// Sign is −1, 0 or 1, and gradient-free.
func (x Term) Sign() Term {
	zero := x.Number(0)
	return zero.Less(x).Sub(x.Less(zero))
}

// Floor is gradient-free.
func (x Term) Floor() Term { return mapped(kernel.Floor, x) }

// Abs returns |x|, with a slope of 0 at 0.
func (x Term) Abs() Term { return mapped(kernel.Abs, x) }

// Sqrt returns √x.
func (x Term) Sqrt() Term { return mapped(kernel.Sqrt, x) }

// Exp returns eˣ.
func (x Term) Exp() Term { return mapped(kernel.Exp, x) }

// Expm1 returns eˣ − 1.
func (x Term) Expm1() Term { return mapped(kernel.Expm1, x) }

// Log returns ln x.
func (x Term) Log() Term { return mapped(kernel.Log, x) }

// Log1p returns ln(1 + x).
func (x Term) Log1p() Term { return mapped(kernel.Log1p, x) }

// Sin returns sin x.
func (x Term) Sin() Term { return mapped(kernel.Sin, x) }

// Cos returns cos x.
func (x Term) Cos() Term { return mapped(kernel.Cos, x) }

// Softplus returns ln(1 + eˣ).
func (x Term) Softplus() Term { return mapped(kernel.Softplus, x) }

// Tanh returns tanh x.
func (x Term) Tanh() Term { return mapped(kernel.Tanh, x) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func (x Term) Sigmoid() Term { return mapped(kernel.Sigmoid, x) }

// GELU returns x·Φ(x).
func (x Term) GELU() Term { return mapped(kernel.GELU, x) }

// BroadcastTo repeats x to fill a shape.
func (x Term) BroadcastTo(shape []int) Term {
	if common, ok := Broadcast(x.Shape(), shape); !ok || !slices.Equal(common, shape) {
		Failf("needs a shape that %v can be repeated to fill, got %v", x.Shape(), tensor.Shape(shape))
	}
	if x.Size() == size(shape) {
		return x.Shaped(shape)
	}
	return New(Elementwise{Function: kernel.Copy}, shape, x)
}
