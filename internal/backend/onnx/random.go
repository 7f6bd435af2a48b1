package onnx

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
)

// uniform returns the values of [ir.Uniform] as (batch, count). ONNX's own random ops promise no particular numbers.
func (g *graph) uniform(seeds string, batch, count int) string {
	long := func(v int) string { return store(g, int64Type, []int64{int64(v)}) }
	places := g.cast(g.node("Range", long(1), long(count+1), long(1)), uint64Type)
	keys := g.reshape(g.scramble(g.bitsOf(seeds)), batch, 1)
	bits := g.scramble(g.node("Add", keys, g.node("Mul", places, g.word(ir.UniformStep))))
	whole := g.cast(g.shiftedRight(bits, 64-ir.UniformBits), float32Type)
	return g.node("Mul", whole, g.number(1.0/(1<<ir.UniformBits)))
}

func (g *graph) word(v uint64) string { return store(g, uint64Type, []uint64{v}) }

func (g *graph) shiftedRight(z string, bits uint64) string {
	return g.nodeWith("BitShift", []string{z, g.word(bits)}, textAttribute("direction", "RIGHT"))
}

func (g *graph) scramble(z string) string {
	mixed := func(z string, bits uint64) string { return g.node("BitwiseXor", z, g.shiftedRight(z, bits)) }
	z = g.node("Mul", mixed(z, ir.ScrambleShift1), g.word(ir.ScrambleFactor1))
	z = g.node("Mul", mixed(z, ir.ScrambleShift2), g.word(ir.ScrambleFactor2))
	return mixed(z, ir.ScrambleShift3)
}

// bitsOf returns those of each number as a float64. The operator set has no cast that keeps them, so it works them out.
func (g *graph) bitsOf(numbers string) string {
	const bias, fractionBits = 1023, 52
	double := func(v float64) string { return store(g, float64Type, []float64{v}) }
	x := g.cast(numbers, float64Type)
	size := g.node("Max", g.node("Abs", x), double(math.SmallestNonzeroFloat32))
	// The margin is far below the step between two float32 values, and above the logarithm's rounding.
	exponent := g.cast(g.node("Add", g.node("Div", g.node("Log", size), double(math.Ln2)), double(bias+1e-10)),
		int64Type)
	power := g.node("Pow", double(2), g.node("Sub", g.cast(exponent, float64Type), double(bias)))
	fraction := g.node("Mul", g.node("Sub", g.node("Div", size, power), double(1)), double(1<<fractionBits))
	bits := g.node("Add", g.node("Mul", g.cast(exponent, uint64Type), g.word(1<<fractionBits)),
		g.cast(fraction, uint64Type))
	isAboveZero := func(y string) string { return g.cast(g.node("Less", double(0), y), uint64Type) }
	sign := g.node("Mul", isAboveZero(g.node("Neg", x)), g.word(1<<63))
	return g.node("Add", g.node("Mul", bits, isAboveZero(g.node("Abs", x))), sign)
}
