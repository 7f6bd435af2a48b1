package expr

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/kernel"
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

// A slope gives the gradient of one operand, at the result's shape, from the result's gradient g.
type slope func(g, x, y, result Term) Term

// mapped adds a function of one or two operands, with a slope for each. A nil slope means no gradient.
func mapped(f kernel.Function, operands []Term, slopes ...slope) Term {
	x, y := operands[0], operands[len(operands)-1]
	shape, ok := Broadcast(x.Shape(), y.Shape())
	if !ok {
		Failf("needs shapes that broadcast together, got %v and %v", x.Shape(), y.Shape())
	}
	op := Op{Name: "Elementwise", Shape: shape, Fusable: &fused.Instruction{Function: f, Shape: shape}}
	for _, s := range slopes {
		op.Differentiable = append(op.Differentiable, s != nil)
	}
	op.Derive = func(i int, p *Pass) Term {
		return slopes[i](p.Upstream, p.Inputs[0], p.Inputs[len(p.Inputs)-1], p.Output).SumTo(p.Inputs[i].Shape())
	}
	return New(op, operands...)
}

func (x Term) unary(f kernel.Function, s func(g, x, result Term) Term) Term {
	return mapped(f, []Term{x}, func(g, x, _, result Term) Term { return s(g, x, result) })
}

func same(g, _, _, _ Term) Term { return g }

// Add returns x + y. Like all functions of two terms, it broadcasts them.
func (x Term) Add(y Term) Term { return mapped(kernel.Add, []Term{x, y}, same, same) }

// Sub returns x − y.
func (x Term) Sub(y Term) Term {
	difference := mapped(kernel.Sub, []Term{x, y}, same, same)
	// The sign changes after the sum over the repeats, where there are fewer values.
	OpOf(difference.Node).Derive = func(i int, p *Pass) Term {
		gradient := p.Upstream.SumTo(p.Inputs[i].Shape())
		if i == 1 {
			return gradient.Scale(-1)
		}
		return gradient
	}
	return difference
}

// Mul returns x·y.
func (x Term) Mul(y Term) Term {
	if x == y {
		return x.Square()
	}
	return mapped(kernel.Mul, []Term{x, y},
		func(g, _, y, _ Term) Term { return g.Mul(y) },
		func(g, x, _, _ Term) Term { return g.Mul(x) })
}

// Square returns x².
func (x Term) Square() Term {
	return mapped(kernel.Mul, []Term{x, x}, func(g, x, _, _ Term) Term { return g.Mul(x).Scale(2) }, nil)
}

// Div returns x/y.
func (x Term) Div(y Term) Term {
	quotient := mapped(kernel.Div, []Term{x, y}, same, same)
	OpOf(quotient.Node).Derive = func(i int, p *Pass) Term {
		y := p.Inputs[1]
		if i == 0 {
			return p.Upstream.Div(y).SumTo(p.Inputs[0].Shape())
		}
		return p.Upstream.Mul(p.Output).SumTo(y.Shape()).Div(y).Scale(-1)
	}
	return quotient
}

// Scale returns x times a number.
func (x Term) Scale(factor float64) Term { return x.Mul(x.Number(factor)) }

// Shift returns x plus a number.
func (x Term) Shift(term float64) Term { return x.Add(x.Number(term)) }

// Inverse returns 1/x.
func (x Term) Inverse() Term { return x.Number(1).Div(x) }

// Pow returns xʸ. As in PyTorch, the slopes are zero at y = 0 for x, and at x = 0 for y ≥ 0.
func (x Term) Pow(y Term) Term {
	return mapped(kernel.Pow, []Term{x, y},
		func(g, x, y, _ Term) Term { return g.Mul(y).Mul(x.Pow(y.Sub(y.NotEqual(y.Number(0))))) },
		func(g, x, y, result Term) Term {
			flat := x.Equal(x.Number(0)).Mul(y.Number(0).LessEqual(y))
			return g.Mul(result).Mul(x.Add(flat).Log())
		})
}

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
func (x Term) Minimum(y Term) Term {
	return mapped(kernel.Minimum, []Term{x, y},
		func(g, x, y, _ Term) Term { return g.Mul(shareIfLess(x, y)) },
		func(g, x, y, _ Term) Term { return g.Mul(shareIfLess(y, x)) })
}

// Maximum is the opposite of Minimum.
func (x Term) Maximum(y Term) Term {
	return mapped(kernel.Maximum, []Term{x, y},
		func(g, x, y, _ Term) Term { return g.Mul(shareIfLess(y, x)) },
		func(g, x, y, _ Term) Term { return g.Mul(shareIfLess(x, y)) })
}

func shareIfLess(x, y Term) Term { return x.Less(y).Add(x.LessEqual(y)).Scale(0.5) }

// Less is 1 where x < y, and 0 elsewhere. Like the other comparisons, it is gradient-free.
func (x Term) Less(y Term) Term { return mapped(kernel.Less, []Term{x, y}) }

// LessEqual is 1 where x ≤ y.
func (x Term) LessEqual(y Term) Term { return mapped(kernel.LessEqual, []Term{x, y}) }

// Equal is 1 where x = y.
func (x Term) Equal(y Term) Term { return mapped(kernel.Equal, []Term{x, y}) }

// NotEqual is 1 where x ≠ y.
func (x Term) NotEqual(y Term) Term { return mapped(kernel.NotEqual, []Term{x, y}) }

// Keep is x where the mask is not zero, and zero elsewhere, even if x is NaN there.
func (x Term) Keep(mask Term) Term {
	return mapped(kernel.Keep, []Term{x, mask}, func(g, _, mask, _ Term) Term { return g.Keep(mask) })
}

// Drop is the opposite of Keep.
func (x Term) Drop(mask Term) Term {
	return mapped(kernel.Drop, []Term{x, mask}, func(g, _, mask, _ Term) Term { return g.Drop(mask) })
}

// Where is a where the condition is not zero, and b elsewhere.
func Where(condition, a, b Term) Term { return a.Keep(condition).Add(b.Drop(condition)) }

// ReLU returns max(x, 0), with a slope of 0 at 0.
func (x Term) ReLU() Term {
	return mapped(kernel.Maximum, []Term{x, x.Number(0)}, func(g, _, _, result Term) Term { return g.Keep(result) })
}

// Clamp limits x to a range, at whose ends the slope is still 1.
func (x Term) Clamp(low, high float64) Term {
	whereUnchanged := func(g, x, _, result Term) Term { return g.Keep(x.Equal(result)) }
	raised := mapped(kernel.Maximum, []Term{x, x.Number(low)}, whereUnchanged)
	return mapped(kernel.Minimum, []Term{raised, x.Number(high)}, whereUnchanged)
}

// Sign is −1, 0 or 1, and gradient-free.
func (x Term) Sign() Term {
	zero := x.Number(0)
	return zero.Less(x).Sub(x.Less(zero))
}

// Floor is gradient-free.
func (x Term) Floor() Term { return mapped(kernel.Floor, []Term{x}) }

// Abs returns |x|, with a slope of 0 at 0.
func (x Term) Abs() Term {
	return x.unary(kernel.Abs, func(g, x, _ Term) Term { return g.Mul(x.Sign()) })
}

// Sqrt returns √x.
func (x Term) Sqrt() Term {
	return x.unary(kernel.Sqrt, func(g, _, root Term) Term { return g.Div(root).Scale(0.5) })
}

// Exp returns eˣ.
func (x Term) Exp() Term {
	return x.unary(kernel.Exp, func(g, _, result Term) Term { return g.Mul(result) })
}

// Expm1 returns eˣ − 1.
func (x Term) Expm1() Term {
	return x.unary(kernel.Expm1, func(g, x, _ Term) Term { return g.Mul(x.Exp()) })
}

// Log returns ln x.
func (x Term) Log() Term { return x.unary(kernel.Log, func(g, x, _ Term) Term { return g.Div(x) }) }

// Log1p returns ln(1 + x).
func (x Term) Log1p() Term {
	return x.unary(kernel.Log1p, func(g, x, _ Term) Term { return g.Div(x.Shift(1)) })
}

// Sin returns sin x.
func (x Term) Sin() Term {
	return x.unary(kernel.Sin, func(g, x, _ Term) Term { return g.Mul(x.Cos()) })
}

// Cos returns cos x.
func (x Term) Cos() Term {
	return x.unary(kernel.Cos, func(g, x, _ Term) Term { return g.Mul(x.Sin()).Scale(-1) })
}

// Softplus returns ln(1 + eˣ).
func (x Term) Softplus() Term {
	return x.unary(kernel.Softplus, func(g, x, _ Term) Term { return g.Mul(x.Sigmoid()) })
}

// sloped adds g·s(y) by a kernel of its own. curvature is the derivative of s.
func (x Term) sloped(f kernel.Function, y Term, curvature func(y Term) Term) Term {
	return mapped(f, []Term{x, y},
		func(above, _, y, _ Term) Term { return above.sloped(f, y, curvature) },
		func(above, g, y, _ Term) Term { return above.Mul(g).Mul(curvature(y)) })
}

// Tanh returns tanh x.
func (x Term) Tanh() Term {
	return x.unary(kernel.Tanh, func(g, _, result Term) Term {
		return g.sloped(kernel.TanhSlope, result, func(y Term) Term { return y.Scale(-2) })
	})
}

// Sigmoid returns 1/(1 + e⁻ˣ).
func (x Term) Sigmoid() Term {
	return x.unary(kernel.Sigmoid, func(g, _, result Term) Term {
		return g.sloped(kernel.SigmoidSlope, result, func(y Term) Term { return y.Scale(-2).Shift(1) })
	})
}

// GELU returns x·Φ(x). Its second derivative is φ(x)·(2 − x²).
func (x Term) GELU() Term {
	return x.unary(kernel.GELU, func(g, x, _ Term) Term {
		return g.sloped(kernel.GELUSlope, x, func(x Term) Term {
			square := x.Square()
			return square.Scale(-0.5).Exp().Mul(square.Shift(-2)).Scale(-1 / math.Sqrt(2*math.Pi))
		})
	})
}

// BroadcastTo repeats x to fill a shape.
func (x Term) BroadcastTo(shape []int) Term {
	if common, ok := Broadcast(x.Shape(), shape); !ok || !slices.Equal(common, shape) {
		Failf("needs a shape that %v can be repeated to fill, got %v", x.Shape(), tensor.Shape(shape))
	}
	if x.Size() == size(shape) {
		return x.Shaped(shape)
	}
	shape = slices.Clone(shape)
	return New(Op{
		Name: "BroadcastTo", Shape: shape, Fusable: &fused.Instruction{Function: kernel.Copy, Shape: shape}, Differentiable: All(1),
		Derive: func(_ int, p *Pass) Term { return p.Upstream.SumTo(p.Inputs[0].Shape()) },
	}, x)
}
