package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// downRows runs body on each row of two matrices, for one vector of columns.
func (t *target) downRows(first, second string, body func(a, b reg.Register)) {
	a, b := sliceParam(first), sliceParam(second)
	aRow, bRow := t.strideParam(first+"Row"), t.strideParam(second+"Row")
	t.repeat(intParam("rows"), func() {
		body(a, b)
		ADDQ(aRow, a)
		ADDQ(bRow, b)
	})
}

func (t *target) columns() {
	t.kernel("scaleColumns", "func(dst []T, dstRow int, x []T, xRow, rows int, factors []T)", func() {
		factors := sliceParam("factors")
		t.eachVector(lenParam("factors"), func(c cursor) {
			factor := c.read(factors)
			t.downRows("dst", "x", func(dst, x reg.Register) { c.write(dst, t.mul(c.read(x), factor)) })
		})
	})
	t.kernel("dotColumns", "func(sums, x []T, xRow int, y []T, yRow, rows int)", func() {
		sums := sliceParam("sums")
		t.eachBundle(lenParam("sums"), bundleSize, func(all cursors) {
			own := all.read(sums)
			t.downRows("x", "y", func(x, y reg.Register) {
				for i, c := range all {
					t.addProduct(own[i], c.read(x), c.read(y))
				}
			})
			for i, c := range all {
				c.write(sums, own[i])
			}
		})
	})
	t.kernel("combineColumns", "func(dst, x, y []T, rows int, centres, ofX, ofY, shifts []T)", func() {
		dst := sliceParam("dst")
		x := sliceParam("x")
		y := sliceParam("y")
		rowBytes := scaled(lenParam("centres"), t.floatBytes)
		centres := sliceParam("centres")
		ofX := sliceParam("ofX")
		ofY := sliceParam("ofY")
		shifts := sliceParam("shifts")
		t.repeat(intParam("rows"), func() {
			t.eachVector(lenParam("centres"), func(c cursor) {
				sum := c.read(shifts)
				t.addProduct(sum, t.sub(c.read(x), c.read(centres)), c.read(ofX))
				t.addProduct(sum, c.read(y), c.read(ofY))
				c.write(dst, sum)
			})
			for _, pointer := range []reg.Register{dst, x, y} {
				ADDQ(rowBytes, pointer)
			}
		})
	})
}

// sumShifted keeps enough sums in registers that none waits on its own last result.
func (t *target) sumShifted() {
	const together, offsetBytes = 8, 8
	t.kernel("sumShifted", "func(dst, src []T, offsets []int, weights []T)", func() {
		dst, src := sliceParam("dst"), sliceParam("src")
		t.eachBundle(lenParam("dst"), together, func(all cursors) {
			sums := make(bundle, len(all)).each(func(int) vector { return t.zero() })
			offsets := sliceParam("offsets")
			weights := sliceParam("weights")
			base := copyOf(src)
			ADDQ(all[0].offset, base)
			t.repeat(lenParam("weights"), func() {
				weight, from := t.broadcast(Mem{Base: weights}), GP64()
				MOVQ(Mem{Base: offsets}, from)
				LEAQ(Mem{Base: base, Index: from, Scale: uint8(t.floatBytes)}, from)
				for i, c := range all {
					t.addProduct(sums[i], weight, t.loadInto(t.newVector(), c.selected, t.at(from, i)))
				}
				advance(offsets, offsetBytes)
				advance(weights, t.floatBytes)
			})
			for i, c := range all {
				c.write(dst, sums[i])
			}
		})
	})
}
