package ir

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// This file has the gradients of the elementwise functions, which are PyTorch's at ties and kinks too,
// and the decompositions of those that are no primitives.

func (e Elementwise) takesGradient(input int) bool {
	switch e.Function {
	case kernel.Floor, kernel.Less, kernel.LessEqual, kernel.Equal, kernel.NotEqual:
		return false
	case kernel.Keep, kernel.Drop:
		return input == 0
	}
	return input == 0 || e.slope == usualSlope
}

func (e Elementwise) derive(input int, p *Pass) Term {
	g, own := p.Upstream, p.Inputs[input]
	// These factors are applied after the sum over the repeats, where there are fewer values.
	switch {
	case input == 1 && e.Function == kernel.Sub:
		return g.SumTo(own.Shape()).Scale(-1)
	case input == 1 && e.Function == kernel.Div:
		return g.Mul(p.Output).SumTo(own.Shape()).Div(own).Scale(-1)
	case input == 1:
		return e.secondSlope(g, p.Inputs[0], own, p.Output).SumTo(own.Shape())
	}
	return e.firstSlope(g, own, p.Inputs[len(p.Inputs)-1], p.Output).SumTo(own.Shape())
}

// firstSlope returns the gradient of x, in the result's shape, from the result's gradient g.
func (e Elementwise) firstSlope(g, x, y, result Term) Term {
	switch e.slope {
	case squared:
		return g.Mul(x).Scale(2)
	case rectified:
		return g.Keep(result)
	case clamped:
		return g.Keep(x.Equal(result))
	}
	switch e.Function {
	case kernel.Copy, kernel.Add, kernel.Sub:
		return g
	case kernel.Abs:
		return g.Mul(x.Sign())
	case kernel.Sqrt:
		return g.Div(result).Scale(0.5)
	case kernel.Exp:
		return g.Mul(result)
	case kernel.Expm1:
		return g.Mul(x.Exp())
	case kernel.Log:
		return g.Div(x)
	case kernel.Log1p:
		return g.Div(x.Shift(1))
	case kernel.Sin:
		return g.Mul(x.Cos())
	case kernel.Cos:
		return g.Mul(x.Sin()).Scale(-1)
	case kernel.Softplus:
		return g.Mul(x.Sigmoid())
	case kernel.Tanh:
		return mapped(kernel.TanhSlope, g, result)
	case kernel.Sigmoid:
		return mapped(kernel.SigmoidSlope, g, result)
	case kernel.GELU:
		return mapped(kernel.GELUSlope, g, x)
	case kernel.Pow: // it is zero at y = 0
		return g.Mul(y).Mul(x.Pow(y.Sub(y.NotEqual(y.Number(0)))))
	case kernel.Minimum:
		return g.Mul(shareIfLess(x, y))
	case kernel.Maximum:
		return g.Mul(shareIfLess(y, x))
	case kernel.Mul:
		return g.Mul(y)
	}
	// The other functions are linear in x.
	return e.of(g, y)
}

// secondSlope is firstSlope for y.
func (e Elementwise) secondSlope(g, x, y, result Term) Term {
	switch e.Function {
	case kernel.Pow: // it is zero at x = 0 for y ≥ 0
		flat := x.Equal(x.Number(0)).Mul(y.Number(0).LessEqual(y))
		return g.Mul(result).Mul(x.Add(flat).Log())
	case kernel.TanhSlope:
		return g.Mul(x).Mul(y.Scale(-2))
	case kernel.SigmoidSlope:
		return g.Mul(x).Mul(y.Scale(-2).Shift(1))
	case kernel.GELUSlope:
		return g.Mul(x).Mul(normalDensity(y).Mul(y.Number(2).Sub(y.Square())))
	}
	// The other functions are symmetric.
	return e.firstSlope(g, y, x, result)
}

func shareIfLess(x, y Term) Term { return x.Less(y).Add(x.LessEqual(y)).Scale(0.5) }

func (e Elementwise) decompose(in []Term, _ []int) Term {
	x, y := in[0], in[len(in)-1]
	switch e.Function {
	case kernel.Expm1:
		return x.Scale(0.5).Tanh().Mul(x.Exp().Shift(1))
	case kernel.Log1p:
		// The correction gives back the digits of x that the sum has lost.
		sum := x.Shift(1)
		correction := x.Sub(sum.Shift(-1)).Div(sum)
		return sum.Log().Add(correction.Keep(correction.IsFinite()))
	case kernel.Sigmoid:
		return x.Scale(-1).Exp().Shift(1).Inverse()
	case kernel.Softplus:
		return x.ReLU().Add(x.Abs().Scale(-1).Exp().Log1p())
	case kernel.GELU:
		return x.Mul(normalDistribution(x))
	case kernel.LessEqual:
		return x.Less(y).Add(x.Equal(y))
	case kernel.NotEqual:
		return x.Number(1).Sub(x.Equal(y))
	case kernel.Drop:
		return x.Keep(y.Equal(y.Number(0)))
	case kernel.TanhSlope:
		return x.Mul(y.Number(1).Sub(y.Square()))
	case kernel.SigmoidSlope:
		return x.Mul(y).Mul(y.Number(1).Sub(y))
	case kernel.GELUSlope:
		return x.Mul(normalDistribution(y).Add(y.Mul(normalDensity(y))))
	}
	return Term{}
}

// Erf is the error function of each element.
type Erf struct{ allInputs }

func (Erf) derive(_ int, p *Pass) Term {
	return p.Upstream.Mul(p.Inputs[0].Square().Scale(-1).Exp()).Scale(2 / math.SqrtPi)
}

func normalDistribution(x Term) Term {
	return New(Erf{}, x.Shape(), x.Scale(1/math.Sqrt2)).Shift(1).Scale(0.5)
}

func normalDensity(x Term) Term { return x.Square().Scale(-0.5).Exp().Scale(1 / math.Sqrt(2*math.Pi)) }
