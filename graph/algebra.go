package graph

import "github.com/sphaera/sphaera/ops"

// Add returns x + y: see [ops.Add].
func (x *Node) Add(y *Node) *Node { return x.binary(ops.Add, y) }

// Sub returns x − y: see [ops.Sub].
func (x *Node) Sub(y *Node) *Node { return x.binary(ops.Sub, y) }

// Mul returns x·y, element by element: see [ops.Mul].
func (x *Node) Mul(y *Node) *Node { return x.binary(ops.Mul, y) }

// Div returns x/y: see [ops.Div].
func (x *Node) Div(y *Node) *Node { return x.binary(ops.Div, y) }

// Pow returns xʸ: see [ops.Pow].
func (x *Node) Pow(y *Node) *Node { return x.binary(ops.Pow, y) }

// Minimum returns the smaller of x and y: see [ops.Minimum].
func (x *Node) Minimum(y *Node) *Node { return x.binary(ops.Minimum, y) }

// Maximum returns the larger of x and y: see [ops.Maximum].
func (x *Node) Maximum(y *Node) *Node { return x.binary(ops.Maximum, y) }

// Less returns 1 where x < y, and 0 elsewhere: see [ops.Less].
func (x *Node) Less(y *Node) *Node { return x.binary(ops.Less, y) }

// LessEqual returns 1 where x ≤ y, and 0 elsewhere: see [ops.LessEqual].
func (x *Node) LessEqual(y *Node) *Node { return x.binary(ops.LessEqual, y) }

// Greater returns 1 where x > y, and 0 elsewhere: see [ops.Greater].
func (x *Node) Greater(y *Node) *Node { return x.binary(ops.Greater, y) }

// GreaterEqual returns 1 where x ≥ y, and 0 elsewhere: see [ops.GreaterEqual].
func (x *Node) GreaterEqual(y *Node) *Node { return x.binary(ops.GreaterEqual, y) }

// Equal returns 1 where x = y, and 0 elsewhere: see [ops.Equal].
func (x *Node) Equal(y *Node) *Node { return x.binary(ops.Equal, y) }

// NotEqual returns 1 where x ≠ y, and 0 elsewhere: see [ops.NotEqual].
func (x *Node) NotEqual(y *Node) *Node { return x.binary(ops.NotEqual, y) }

// Where takes a where the condition is not zero, and b elsewhere: see [ops.Where].
func Where(condition, a, b *Node) *Node {
	return condition.Scope().Must(ops.Where(condition.Raw(), a.Raw(), b.Raw()))
}

// Scale returns x times a number. [Scope.Scalar] makes a number for any other op.
func (x *Node) Scale(factor float64) *Node { return x.Scope().Must(ops.Scale(x.Raw(), factor)) }

// AddScalar returns x plus a number.
func (x *Node) AddScalar(v float64) *Node { return x.Scope().Must(ops.AddScalar(x.Raw(), v)) }

// PowScalar returns x to a fixed power.
func (x *Node) PowScalar(exponent float64) *Node {
	return x.Scope().Must(ops.PowScalar(x.Raw(), exponent))
}

// Exp is [ops.Exp].
func (x *Node) Exp() *Node { return x.unary(ops.Exp) }

// Log is [ops.Log].
func (x *Node) Log() *Node { return x.unary(ops.Log) }

// Sqrt is [ops.Sqrt].
func (x *Node) Sqrt() *Node { return x.unary(ops.Sqrt) }

// InverseSqrt is [ops.InverseSqrt].
func (x *Node) InverseSqrt() *Node { return x.unary(ops.InverseSqrt) }

// Square is [ops.Square].
func (x *Node) Square() *Node { return x.unary(ops.Square) }

// Abs is [ops.Abs].
func (x *Node) Abs() *Node { return x.unary(ops.Abs) }

// Sin is [ops.Sin].
func (x *Node) Sin() *Node { return x.unary(ops.Sin) }

// Cos is [ops.Cos].
func (x *Node) Cos() *Node { return x.unary(ops.Cos) }

// Tanh is [ops.Tanh].
func (x *Node) Tanh() *Node { return x.activation("Tanh").Must(ops.Tanh(x.Raw())) }

// Sigmoid is [ops.Sigmoid].
func (x *Node) Sigmoid() *Node { return x.activation("Sigmoid").Must(ops.Sigmoid(x.Raw())) }

// Softplus is [ops.Softplus].
func (x *Node) Softplus() *Node { return x.activation("Softplus").Must(ops.Softplus(x.Raw())) }

// ReLU is [ops.ReLU].
func (x *Node) ReLU() *Node { return x.activation("ReLU").Must(ops.ReLU(x.Raw())) }

// SiLU is [ops.SiLU].
func (x *Node) SiLU() *Node { return x.activation("SiLU").Must(ops.SiLU(x.Raw())) }

// GELU is [ops.GELU].
func (x *Node) GELU() *Node { return x.activation("GELU").Must(ops.GELU(x.Raw())) }

// Detach is [ops.Detach].
func (x *Node) Detach() *Node { return x.unary(ops.Detach) }

// LeakyReLU is [ops.LeakyReLU].
func (x *Node) LeakyReLU(slope float64) *Node {
	return x.activation("LeakyReLU").Must(ops.LeakyReLU(x.Raw(), slope))
}

// Clamp is [ops.Clamp].
func (x *Node) Clamp(low, high float64) *Node { return x.Scope().Must(ops.Clamp(x.Raw(), low, high)) }

// Map is [ops.Map].
func (x *Node) Map(name string, f, slope func(float64) float64) *Node {
	return x.Scope().Must(ops.Map(x.Raw(), name, f, slope))
}

// MatMul is [ops.MatMul].
func (x *Node) MatMul(y *Node) *Node { return x.binary(ops.MatMul, y) }

// Einsum is [ops.Einsum].
func Einsum(equation string, operands ...*Node) *Node {
	s, raw := rawOf(operands)
	return s.Must(ops.Einsum(equation, raw...))
}
