package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// function emits the kernel of the kernel.Function that has the given name.
func (t *target) function(name string, body func()) {
	t.functions = append(t.functions, name)
	t.emit("apply"+name, "func(dst, x, y []T)", body)
}

func (t *target) unaryFunctions() {
	unary := func(name string, f func(x vector) vector) {
		t.function(name, func() {
			dst, x := sliceParam("dst"), sliceParam("x")
			t.eachVector(lenParam("dst"), func(c cursor) { c.write(dst, f(c.read(x))) })
		})
	}
	unary("Abs", t.abs)
	unary("Sqrt", t.sqrt)
	unary("Exp", t.wideExp)
	unary("Log", t.log)
	unary("Log1p", t.log1p)
	unary("Sin", func(x vector) vector { return t.wave(x, 0) })
	unary("Cos", func(x vector) vector { return t.wave(x, 0.5) })
	unary("Tanh", t.tanh)
	unary("Sigmoid", t.sigmoid)
	unary("Softplus", t.softplus)
}

// binaryFunction emits three loops: for a lone x, for a lone y, and for two slices. f must not change its operands.
func (t *target) binaryFunction(name string, f func(x, y vector) vector) {
	each := t.eachVector
	if slices.Contains([]string{"Add", "Sub", "Mul"}, name) {
		each = t.eachVectorUnrolled
	}
	t.function(name, func() {
		dst := sliceParam("dst")
		x := sliceParam("x")
		y := sliceParam("y")
		done := t.label("done")
		ifLone := func(slice string, at reg.Register, result func(c cursor, lone vector) vector) {
			longer := t.label("longer")
			CMPQ(lenParam(slice), U32(1))
			JNE(LabelRef(longer))
			lone := t.broadcast(Mem{Base: at})
			each(lenParam("dst"), func(c cursor) { c.write(dst, result(c, lone)) })
			JMP(LabelRef(done))
			Label(longer)
		}
		ifLone("x", x, func(c cursor, lone vector) vector { return f(lone, c.read(y)) })
		ifLone("y", y, func(c cursor, lone vector) vector { return f(c.read(x), lone) })
		each(lenParam("dst"), func(c cursor) { c.write(dst, f(c.read(x), c.read(y))) })
		Label(done)
	})
}

func (t *target) binaryFunctions() {
	t.binaryFunction("Add", func(x, y vector) vector { return t.add(x, y) })
	t.binaryFunction("Sub", func(x, y vector) vector { return t.sub(x, y) })
	t.binaryFunction("Mul", func(x, y vector) vector { return t.mul(x, y) })
	t.binaryFunction("Div", func(x, y vector) vector { return t.div(x, y) })

	// Only a NaN differs from itself. The instructions already keep one in y.
	keepingNaN := func(x, result vector) vector { return t.choose(t.compare(x, notEqual, x), x, result) }
	t.binaryFunction("Minimum", func(x, y vector) vector { return keepingNaN(x, t.smaller(x, y)) })
	t.binaryFunction("Maximum", func(x, y vector) vector { return keepingNaN(x, t.larger(x, y)) })

	less := func(x, y vector) vector { return t.keep(t.compare(x, lessThan, y), t.constant(1)) }
	t.binaryFunction("Less", less)
	t.binaryFunction("LessEqual", func(x, y vector) vector {
		return t.choose(t.compare(x, notEqual, y), less(x, y), t.constant(1))
	})
	t.binaryFunction("Equal", func(x, y vector) vector {
		return t.choose(t.compare(x, notEqual, y), t.zero(), t.constant(1))
	})
	t.binaryFunction("NotEqual", func(x, y vector) vector { return t.keep(t.compare(x, notEqual, y), t.constant(1)) })
	t.binaryFunction("Keep", func(x, y vector) vector { return t.keep(t.compare(y, notEqual, t.zero()), x) })
	t.binaryFunction("Drop", func(x, y vector) vector {
		zero := t.zero()
		return t.choose(t.compare(y, notEqual, zero), zero, x)
	})

	t.binaryFunction("TanhSlope", func(x, y vector) vector {
		slope := t.constant(1)
		t.subProduct(slope, y, y)
		return t.mul(x, slope)
	})
	t.binaryFunction("SigmoidSlope", func(x, y vector) vector { return t.mul(x, t.mul(y, t.sub(t.constant(1), y))) })
	t.binaryFunction("GELUSlope", func(x, y vector) vector {
		if !t.double() && t.wide() {
			_, slopes := t.newPieceReader().evaluate(bundle{y}, true)
			return t.mul(t.slopeOf(y, slopes[0]), x)
		}
		if !t.double() {
			a := t.magnitudes(bundle{y})
			return t.mul(t.slopeOf(y, t.mul(t.tails(a)[0], t.polynomials(a, tailSlope)[0])), x)
		}
		slope, bell := t.normal(y)
		t.addProduct(slope, t.mul(y, t.constant(1/math.Sqrt(2*math.Pi))), bell)
		return t.mul(slope, x)
	})
}

func (t *target) addCompensated() {
	t.kernel("addCompensated", "func(sums, lost, x []T)", func() {
		sums, lost, x := sliceParam("sums"), sliceParam("lost"), sliceParam("x")
		t.eachVector(lenParam("sums"), func(c cursor) {
			before, term := c.read(sums), t.sub(c.read(x), c.read(lost))
			after := t.add(before, term)
			excess := t.sub(t.sub(after, before), term)
			c.write(sums, after)
			c.write(lost, t.keep(t.compare(t.abs(excess), lessThan, t.constant(math.Inf(1))), excess))
		})
	})
}
