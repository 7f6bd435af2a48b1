package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (t *target) arithmetic() {
	t.kernel("affine", "func(dst, x []T, scale, shift T)", func() {
		dst, x, scale, shift := sliceParam("dst"), sliceParam("x"), t.scalarParam("scale"), t.scalarParam("shift")
		t.eachVector(lenParam("dst"), func(c cursor) {
			v := c.read(x)
			t.scaleAndAdd(v, scale, shift)
			c.write(dst, v)
		})
	})
	t.kernel("addScaled", "func(dst, x, y []T, scale T)", func() {
		dst, x, y, scale := sliceParam("dst"), sliceParam("x"), sliceParam("y"), t.scalarParam("scale")
		t.eachVector(lenParam("dst"), func(c cursor) {
			v := c.read(x)
			t.addProduct(v, scale, c.read(y))
			c.write(dst, v)
		})
	})
	t.kernel("addProduct", "func(dst, x, y []T)", func() {
		dst, x, y := sliceParam("dst"), sliceParam("x"), sliceParam("y")
		t.eachVector(lenParam("dst"), func(c cursor) {
			v := c.read(dst)
			t.addProduct(v, c.read(x), c.read(y))
			c.write(dst, v)
		})
	})
	t.kernel("mulKept", "func(dst, x, factors []T)", func() {
		dst, x, factors, zero := sliceParam("dst"), sliceParam("x"), sliceParam("factors"), t.zero()
		t.eachVector(lenParam("dst"), func(c cursor) {
			factor := c.read(factors)
			c.write(dst, t.keep(t.compare(factor, notEqual, zero), t.mul(c.read(x), factor)))
		})
	})
	t.kernel("mulShifted", "func(dst, x, y []T, shift, scale T)", func() {
		dst, x, y := sliceParam("dst"), sliceParam("x"), sliceParam("y")
		shift, scale := t.scalarParam("shift"), t.scalarParam("scale")
		t.eachVector(lenParam("dst"), func(c cursor) {
			c.write(dst, t.mul(t.mul(c.read(x), scale), t.sub(c.read(y), shift)))
		})
	})
}

func (t *target) reductions() {
	t.kernel("sum", "func(x []T) T", func() {
		x, sum := sliceParam("x"), t.zero()
		t.eachVector(lenParam("x"), func(c cursor) { t.addTo(sum, c.read(x)) })
		t.reduce(sum, VADDPS, VADDPD)
	})
	t.kernel("dot", "func(x, y []T) T", func() {
		x, y, sum := sliceParam("x"), sliceParam("y"), t.zero()
		t.eachVector(lenParam("x"), func(c cursor) { t.addProduct(sum, c.read(x), c.read(y)) })
		t.reduce(sum, VADDPS, VADDPD)
	})
	t.kernel("largest", "func(x []T) T", func() {
		x := sliceParam("x")
		best := t.broadcast(Mem{Base: x})
		t.eachVector(lenParam("x"), func(c cursor) {
			v := c.read(x)
			if c.selected != nil {
				v = t.choose(c.selected, v, best)
			}
			t.pick(VMAXPS, VMAXPD)(v, best, best)
		})
		t.reduce(best, VMAXPS, VMAXPD)
	})
}

// mulPairs multiplies complex numbers that are stored as adjacent pairs.
func (t *target) mulPairs() {
	// The operands of VPERMILPS and VPERMILPD that spread the real parts,
	// spread the imaginary parts, and swap the two.
	reals, imaginaries, swapped := 0xa0, 0xf5, 0xb1
	if t.double() {
		reals, imaginaries, swapped = 0x00, 0xff, 0x55
	}
	permute := func(v vector, order int) vector { return t.binary(VPERMILPS, VPERMILPD, v, U8(order)) }

	t.kernel("mulPairs", "func(dst, x, y, keep []T, sign T)", func() {
		dst, x, y, keep := sliceParam("dst"), sliceParam("x"), sliceParam("y"), sliceParam("keep")
		sign, zero := t.scalarParam("sign"), t.zero()
		t.eachVector(lenParam("dst"), func(c cursor) {
			kept := t.compare(c.read(keep), notEqual, zero)
			a, b := t.keep(kept, c.read(x)), t.keep(kept, c.read(y))
			product := t.mul(permute(a, swapped), t.mul(permute(b, imaginaries), sign))
			t.pick(VFMADDSUB231PS, VFMADDSUB231PD)(permute(b, reals), a, product)
			c.write(dst, product)
		})
	})
}
