package main

import (
	. "github.com/mmcloughlin/avo/build"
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
		t.eachVector(lenParam("sums"), func(c cursor) {
			sum := c.read(sums)
			t.downRows("x", "y", func(x, y reg.Register) { t.addProduct(sum, c.read(x), c.read(y)) })
			c.write(sums, sum)
		})
	})
}
