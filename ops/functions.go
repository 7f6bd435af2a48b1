package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// The functions of this file act on each element. At a kink, the slope is PyTorch's.

// Exp returns eˣ.
func Exp(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Exp", x, term.Exp) }

// Log returns the natural logarithm.
func Log(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Log", x, term.Log) }

// Sqrt returns √x.
func Sqrt(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Sqrt", x, term.Sqrt) }

// InverseSqrt returns 1/√x.
func InverseSqrt(x *gorgonia.Node) (*gorgonia.Node, error) {
	return unary("InverseSqrt", x, func(x term) term { return x.Sqrt().Inverse() })
}

// Square returns x².
func Square(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Square", x, term.Square) }

// Abs returns |x|. Its slope at 0 is 0.
func Abs(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Abs", x, term.Abs) }

// Sin returns the sine of radians.
func Sin(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Sin", x, term.Sin) }

// Cos returns the cosine of radians.
func Cos(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Cos", x, term.Cos) }

// Tanh returns the hyperbolic tangent.
func Tanh(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Tanh", x, term.Tanh) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func Sigmoid(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Sigmoid", x, term.Sigmoid) }

// Softplus returns ln(1 + eˣ), and does not overflow.
func Softplus(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Softplus", x, term.Softplus) }

// ReLU returns max(x, 0). Its slope at 0 is 0.
func ReLU(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("ReLU", x, term.ReLU) }

// LeakyReLU returns x where that is positive, and slope·x elsewhere.
func LeakyReLU(x *gorgonia.Node, slope float64) (*gorgonia.Node, error) {
	return unary("LeakyReLU", x, func(x term) term { return ir.Where(x.Number(0).Less(x), x, x.Scale(slope)) })
}

// SiLU returns x·Sigmoid(x).
func SiLU(x *gorgonia.Node) (*gorgonia.Node, error) {
	return unary("SiLU", x, func(x term) term { return x.Mul(x.Sigmoid()) })
}

// GELU returns x·Φ(x), with the exact normal distribution Φ.
func GELU(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("GELU", x, term.GELU) }

// Clamp limits x to a range, either end of which may be infinite. Its slope at the ends is 1.
func Clamp(x *gorgonia.Node, low, high float64) (*gorgonia.Node, error) {
	return unary("Clamp", x, func(x term) term {
		if !(low <= high) {
			ir.Failf("needs low ≤ high, got %v and %v", low, high)
		}
		return x.Clamp(low, high)
	})
}
