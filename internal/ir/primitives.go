package ir

import (
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

var primitiveFunctions = []kernel.Function{
	kernel.Copy, kernel.Abs, kernel.Sqrt, kernel.Exp, kernel.Log, kernel.Sin, kernel.Cos, kernel.Tanh, kernel.Floor,
	kernel.Add, kernel.Sub, kernel.Mul, kernel.Div, kernel.Pow, kernel.Minimum, kernel.Maximum,
	kernel.Less, kernel.Equal, kernel.Keep,
}

// IsPrimitive reports whether every back end must run a kind.
func IsPrimitive(kind Kind) bool {
	switch kind := kind.(type) {
	case Input, Setting, Constant, Reshape, Arrange, Transpose, Gather, Scatter, Reduce, MatMul, Erf, Uniform, Pool:
		return true
	case Elementwise:
		return slices.Contains(primitiveFunctions, kind.Function)
	}
	return false
}

// RoundsFactors reports whether the matrix products of a kind may round their factors, in a step
// that asks for bfloat16.
func RoundsFactors(kind Kind) bool {
	switch kind := kind.(type) {
	case MatMul:
		return !kind.Exact
	case Linear, ChannelMix, ChannelMLP, Attention, Custom:
		return true
	}
	return false
}

// Repeatable reports whether an op may be computed again. Others have an effect, or may give another result.
func Repeatable(kind Kind) bool {
	switch kind := kind.(type) {
	case Custom:
		return kind.Pointwise
	case Pool:
		return false
	}
	return true
}
