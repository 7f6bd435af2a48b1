package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (t *target) arithmetic() {
	t.kernel("affine", "func(dst, x []T, scale, shift T)", func() {
		dst := sliceParam("dst")
		x := sliceParam("x")
		scale := t.scalarParam("scale")
		shift := t.scalarParam("shift")
		t.eachVector(lenParam("dst"), func(c cursor) {
			v := c.read(x)
			t.scaleAndAdd(v, scale, shift)
			c.write(dst, v)
		})
	})
	t.kernel("addScaled", "func(dst, x, y []T, scale T)", func() {
		dst := sliceParam("dst")
		x := sliceParam("x")
		y := sliceParam("y")
		scale := t.scalarParam("scale")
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
		dst := sliceParam("dst")
		x := sliceParam("x")
		factors := sliceParam("factors")
		zero := t.zero()
		t.eachVector(lenParam("dst"), func(c cursor) {
			factor := c.read(factors)
			c.write(dst, t.keep(t.compare(factor, notEqual, zero), t.mul(c.read(x), factor)))
		})
	})
	t.kernel("keepOr", "func(dst, keep []T, other T)", func() {
		dst := sliceParam("dst")
		keep := sliceParam("keep")
		other := t.scalarParam("other")
		zero := t.zero()
		t.eachVector(lenParam("dst"), func(c cursor) {
			c.write(dst, t.choose(t.compare(c.read(keep), notEqual, zero), c.read(dst), other))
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

// reduction runs step over x in four chains, so that none waits on its own last result, and returns them combined.
func (t *target) reduction(start func() vector, step func(chain vector, c cursor), single, double instruction) {
	chains := []vector{start(), start(), start(), start()}
	length, offset := lenParam("x"), zeroed()
	t.whileAtLeast(length, len(chains)*t.lanes, func() {
		for _, chain := range chains {
			step(chain, cursor{target: t, offset: offset})
			advance(offset, t.vectorBytes)
		}
	})
	t.eachVectorFrom(offset, length, func(c cursor) { step(chains[0], c) })
	combine := func(a, b vector) vector { return t.binary(single, double, a, b) }
	t.reduce(combine(combine(chains[0], chains[1]), combine(chains[2], chains[3])), single, double)
}

func (t *target) reductions() {
	t.kernel("sum", "func(x []T) T", func() {
		x := sliceParam("x")
		t.reduction(t.zero, func(sum vector, c cursor) { t.addTo(sum, c.read(x)) }, VADDPS, VADDPD)
	})
	t.kernel("dot", "func(x, y []T) T", func() {
		x, y := sliceParam("x"), sliceParam("y")
		t.reduction(t.zero, func(sum vector, c cursor) { t.addProduct(sum, c.read(x), c.read(y)) }, VADDPS, VADDPD)
	})
	t.extreme("largest", VMAXPS, VMAXPD)
	t.extreme("smallest", VMINPS, VMINPD)
}

func (t *target) extreme(name string, single, double instruction) {
	t.kernel(name, "func(x []T) T", func() {
		x := sliceParam("x")
		t.reduction(func() vector { return t.broadcast(Mem{Base: x}) }, func(best vector, c cursor) {
			v := c.read(x)
			if c.selected != nil {
				v = t.choose(c.selected, v, best)
			}
			t.pick(single, double)(v, best, best)
		}, single, double)
	})
}

// peak does nothing but multiply and add, in as many chains as the processor can overlap.
func (t *target) peak() {
	t.kernel("peak", "func(rounds int, x T) T", func() {
		const chains = 12 // kernel.PeakChains
		x, sums := t.scalarParam("x"), make([]vector, chains)
		for i := range sums {
			sums[i] = t.zero()
		}
		t.repeat(intParam("rounds"), func() {
			for _, sum := range sums {
				t.addProduct(sum, x, x)
			}
		})
		for _, sum := range sums[1:] {
			t.addTo(sums[0], sum)
		}
		t.reduce(sums[0], VADDPS, VADDPD)
	})
}

// pairOrders returns the operands of VPERMILPS or VPERMILPD that spread the real parts, spread the imaginary
// parts, and swap the two.
func (t *target) pairOrders() (reals, imaginaries, swapped int) {
	if t.double() {
		return 0x00, 0xff, 0x55
	}
	return 0xa0, 0xf5, 0xb1
}

// mulPairs multiplies complex numbers that are stored as adjacent pairs.
func (t *target) mulPairs() {
	reals, imaginaries, swapped := t.pairOrders()
	permute := func(v vector, order int) vector { return t.binary(VPERMILPS, VPERMILPD, v, U8(order)) }

	t.kernel("mulPairs", "func(dst, x, y, keep []T, sign T)", func() {
		dst := sliceParam("dst")
		x := sliceParam("x")
		y := sliceParam("y")
		keep := sliceParam("keep")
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
