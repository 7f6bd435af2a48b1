package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const foldSignature = "func(orders []T, stride, count int, points, scales []T)"

// eachOrder emits zeroth for order 0 and higher for the rest. They get the
// order's place in orders, the points m and n−m, and the order's scale.
func (t *target) eachOrder(zeroth, higher func(order reg.Register, up, down Mem, scale vector)) {
	order, stride, left := sliceParam("orders"), t.strideParam("stride"), intParam("count")
	up, scales := sliceParam("points"), sliceParam("scales")
	down := scaled(lenParam("points"), t.floatBytes)
	ADDQ(up, down)

	zeroth(order, Mem{Base: up}, Mem{Base: up}, t.load(t.at(scales, 0)))
	scale := t.load(t.at(scales, 1))
	DECQ(left)
	t.whileAtLeast(left, 1, func() {
		ADDQ(stride, order)
		advance(up, t.pointBytes())
		SUBQ(U32(t.pointBytes()), down)
		higher(order, Mem{Base: up}, Mem{Base: down}, scale)
	})
}

func (t *target) scalePoint(p point, scale vector) point {
	return point{t.mul(p.re, scale), t.mul(p.im, scale)}
}

func (t *target) fold() {
	t.kernel("fold", foldSignature, func() {
		step := func(order reg.Register, up, down Mem, scale vector) {
			sum, difference := t.sumAndDifference(t.loadPoint(up), t.loadPoint(down))
			sum, difference = t.scalePoint(sum, scale), t.scalePoint(difference, scale)
			t.storePoint(t.at(order, 0), point{t.add(sum.re, sum.im), t.sub(difference.im, difference.re)})
			t.storePoint(t.at(order, 2), point{t.sub(sum.re, sum.im), t.add(difference.im, difference.re)})
		}
		t.eachOrder(step, step)
	})
}

func (t *target) unfold() {
	t.kernel("unfold", foldSignature, func() {
		t.eachOrder(func(order reg.Register, up, _ Mem, scale vector) {
			even, odd := t.load(t.at(order, 0)), t.load(t.at(order, 2))
			t.storePoint(up, t.scalePoint(point{t.add(even, odd), t.sub(even, odd)}, scale))
		}, func(order reg.Register, up, down Mem, scale vector) {
			north, south := t.sumAndDifference(t.loadPoint(t.at(order, 0)), t.loadPoint(t.at(order, 2)))
			north, south = t.scalePoint(north, scale), t.scalePoint(south, scale)
			t.storePoint(up, point{t.add(north.re, south.im), t.sub(south.re, north.im)})
			t.storePoint(down, point{t.sub(north.re, south.im), t.add(south.re, north.im)})
		})
	})
}
