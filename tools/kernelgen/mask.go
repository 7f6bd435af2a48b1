package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A mask selects lanes: an opmask on AVX-512, a vector of set and clear bits
// elsewhere. The nil mask selects them all.
type mask = reg.Register

// Predicates of VCMPPS and VCMPPD.
const (
	notEqual = 0x04
	lessThan = 0x11
)

// firstLanes selects the first count lanes.
func (t *target) firstLanes(count reg.Register) mask {
	window := GP64()
	LEAQ(NewDataAddr(NewStaticSymbol("tailMasks"), t.vectorBytes), window)
	SUBQ(scaled(copyOf(count), t.floatBytes), window)
	bits := t.load(Mem{Base: window})
	if !t.wide() {
		return bits
	}
	selected := K()
	t.pick(VPTESTMD, VPTESTMQ)(bits, bits, selected)
	return selected
}

func (t *target) compare(a vector, predicate uint8, b Op) mask {
	selected := mask(t.newVector())
	if t.wide() {
		selected = K()
	}
	t.pick(VCMPPS, VCMPPD)(U8(predicate), b, a, selected)
	return selected
}

// keep returns v with zero in the lanes that are not selected.
func (t *target) keep(selected mask, v vector) vector {
	switch {
	case selected == nil:
		return v
	case !t.wide():
		return t.and(v, selected)
	}
	kept := t.newVector()
	t.pickMasked(VMOVAPS_Z, VMOVAPD_Z)(v, selected, kept)
	return kept
}

// choose returns a in the selected lanes and b in the others.
func (t *target) choose(selected mask, a, b vector) vector {
	chosen := t.newVector()
	switch {
	case t.wide():
		t.pick(VBLENDMPS, VBLENDMPD)(a, b, selected, chosen)
	case t.double():
		VBLENDVPD(selected, a, b, chosen)
	default:
		VBLENDVPS(selected, a, b, chosen)
	}
	return chosen
}

// loadInto reads the selected lanes, and sets the others to zero.
func (t *target) loadInto(v vector, selected mask, from Mem) vector {
	switch {
	case selected == nil:
		VMOVUPS(from, v)
	case t.wide():
		t.pickMasked(VMOVUPS_Z, VMOVUPD_Z)(from, selected, v)
	default:
		t.pickMasked(VMASKMOVPS, VMASKMOVPD)(from, selected, v)
	}
	return v
}

func (t *target) storeLanes(selected mask, to Mem, v vector) {
	switch {
	case selected == nil:
		t.store(to, v)
	case t.wide():
		t.pick(VMOVUPS, VMOVUPD)(v, selected, to)
	default:
		t.pickMasked(VMASKMOVPS, VMASKMOVPD)(v, selected, to)
	}
}

func (t *target) pickMasked(single, double func(a, b, c Op)) func(a, b, c Op) {
	if t.double() {
		return double
	}
	return single
}

// A cursor is one vector's place in several slices of equal length.
type cursor struct {
	*target
	offset   reg.Register
	selected mask
	// ahead is the number of vectors past the offset.
	ahead int
}

func (c cursor) address(slice reg.Register) Mem {
	return Mem{Base: slice, Index: c.offset, Scale: 1, Disp: c.ahead * c.vectorBytes}
}

func (c cursor) read(slice reg.Register) vector {
	return c.loadInto(c.newVector(), c.selected, c.address(slice))
}

func (c cursor) write(slice reg.Register, v vector) { c.storeLanes(c.selected, c.address(slice), v) }

// eachVector emits body for whole vectors, and once more under a mask for the tail.
func (t *target) eachVector(length reg.Register, body func(cursor)) {
	t.eachVectorFrom(zeroed(), length, body)
}

// eachVectorUnrolled is eachVector for a body so short that counting the loop would cost as much.
func (t *target) eachVectorUnrolled(length reg.Register, body func(cursor)) {
	const together = 4
	offset := zeroed()
	t.whileAtLeast(length, together*t.lanes, func() {
		for i := range together {
			body(cursor{target: t, offset: offset, ahead: i})
		}
		advance(offset, together*t.vectorBytes)
	})
	t.eachVectorFrom(offset, length, body)
}

func (t *target) eachVectorFrom(offset, length reg.Register, body func(cursor)) {
	t.whileAtLeast(length, t.lanes, func() {
		body(cursor{target: t, offset: offset})
		advance(offset, t.vectorBytes)
	})
	t.ifNonzero(length, func() { body(cursor{target: t, offset: offset, selected: t.firstLanes(length)}) })
}
