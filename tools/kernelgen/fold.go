package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const foldSignature = "func(orders []T, stride, count int, packets, scales []T)"

// eachOrder emits zeroth for order 0 and higher for the rest. They get the
// order's place in orders, the packets m and n−m, and the order's scale.
func (t *target) eachOrder(zeroth, higher func(order reg.Register, up, down Mem, scale vector)) {
	order := sliceParam("orders")
	stride := t.strideParam("stride")
	left := intParam("count")
	up, scales := sliceParam("packets"), sliceParam("scales")
	down := scaled(lenParam("packets"), t.floatBytes)
	ADDQ(up, down)

	zeroth(order, Mem{Base: up}, Mem{Base: up}, t.load(t.at(scales, 0)))
	scale := t.load(t.at(scales, 1))
	DECQ(left)
	t.whileAtLeast(left, 1, func() {
		ADDQ(stride, order)
		advance(up, t.packetBytes())
		SUBQ(U32(t.packetBytes()), down)
		higher(order, Mem{Base: up}, Mem{Base: down}, scale)
	})
}

func (t *target) scalePacket(p packet, scale vector) packet {
	return packet{t.mul(p.re, scale), t.mul(p.im, scale)}
}

func (t *target) fold() {
	t.kernel("fold", foldSignature, func() {
		step := func(order reg.Register, up, down Mem, scale vector) {
			sum, difference := t.sumAndDifference(t.loadPacket(up), t.loadPacket(down))
			sum, difference = t.scalePacket(sum, scale), t.scalePacket(difference, scale)
			t.storePacket(t.at(order, 0), packet{t.add(sum.re, sum.im), t.sub(difference.im, difference.re)})
			t.storePacket(t.at(order, 2), packet{t.sub(sum.re, sum.im), t.add(difference.im, difference.re)})
		}
		t.eachOrder(step, step)
	})
}

func (t *target) unfold() {
	t.kernel("unfold", foldSignature, func() {
		t.eachOrder(func(order reg.Register, up, _ Mem, scale vector) {
			even, odd := t.load(t.at(order, 0)), t.load(t.at(order, 2))
			t.storePacket(up, t.scalePacket(packet{t.add(even, odd), t.sub(even, odd)}, scale))
		}, func(order reg.Register, up, down Mem, scale vector) {
			north, south := t.sumAndDifference(t.loadPacket(t.at(order, 0)), t.loadPacket(t.at(order, 2)))
			north, south = t.scalePacket(north, scale), t.scalePacket(south, scale)
			t.storePacket(up, packet{t.add(north.re, south.im), t.sub(south.re, north.im)})
			t.storePacket(down, packet{t.sub(north.re, south.im), t.add(south.re, north.im)})
		})
	})
}
