package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (t *target) copyRows() {
	t.kernel("copyRows", "func(dst []T, dstRow int, src []T, srcRow, rows, cols int)", func() {
		dst, src := sliceParam("dst"), sliceParam("src")
		dstRow, srcRow := t.strideParam("dstRow"), t.strideParam("srcRow")
		t.eachRow(func(c cursor) { c.write(dst, c.read(src)) }, func() {
			ADDQ(dstRow, dst)
			ADDQ(srcRow, src)
		})
	})
}

func (t *target) addRows() {
	t.kernel("addRows", "func(dst, addend []T, dstRow int, src []T, srcRow, rows, cols int)", func() {
		dst := sliceParam("dst")
		addend := sliceParam("addend")
		src := sliceParam("src")
		dstRow, srcRow := t.strideParam("dstRow"), t.strideParam("srcRow")
		t.eachRow(func(c cursor) { c.write(dst, t.add(c.read(src), c.read(addend))) }, func() {
			ADDQ(dstRow, dst)
			ADDQ(dstRow, addend)
			ADDQ(srcRow, src)
		})
	})
}

// eachRow runs body over a matrix of the kernel's rows and cols. The transforms move rows of exactly one vector. Those
// get a loop of their own, whose few instructions let the processor wait for many rows at once.
func (t *target) eachRow(body func(cursor), nextRow func()) {
	other, done := t.label("other"), t.label("done")
	CMPQ(intParam("cols"), U32(t.lanes))
	JNE(LabelRef(other))
	only := cursor{target: t, offset: zeroed()}
	t.repeat(intParam("rows"), func() {
		body(only)
		nextRow()
	})
	JMP(LabelRef(done))
	Label(other)
	t.repeat(intParam("rows"), func() {
		t.eachVector(intParam("cols"), body)
		nextRow()
	})
	Label(done)
}

// prefetch takes a row that is shorter than a cache line for a whole one.
// It does nothing on NEON, where it could not be timed.
func (t *target) prefetch() {
	const lineBytes = 64
	t.kernel("prefetch", "func(src []T, srcRow, rows, cols int)", func() {
		if t.narrow() {
			return
		}
		src, srcRow := sliceParam("src"), t.strideParam("srcRow")
		longer, done := t.label("longer"), t.label("done")
		CMPQ(intParam("cols"), U32(lineBytes/t.floatBytes))
		JG(LabelRef(longer))
		t.repeat(intParam("rows"), func() {
			PREFETCHT1(Mem{Base: src})
			ADDQ(srcRow, src)
		})
		JMP(LabelRef(done))
		Label(longer)
		t.repeat(intParam("rows"), func() {
			line := copyOf(src)
			t.whileAtLeast(intParam("cols"), lineBytes/t.floatBytes, func() {
				PREFETCHT1(Mem{Base: line})
				advance(line, lineBytes)
			})
			ADDQ(srcRow, src)
		})
		Label(done)
	})
}

// transpose handles whole square tiles, of one vector each way.
func (t *target) transpose() {
	t.kernel("transpose", "func(dst []T, dstRow int, src []T, srcRow, rows, cols int)", func() {
		dst, src := sliceParam("dst"), sliceParam("src")
		dstRow, srcRow := t.strideParam("dstRow"), t.strideParam("srcRow")
		t.whileAtLeast(intParam("rows"), t.lanes, func() {
			to, corner := copyOf(dst), copyOf(src)
			t.whileAtLeast(intParam("cols"), t.lanes, func() {
				from := copyOf(corner)
				tile := make([]vector, t.lanes)
				for i := range tile {
					tile[i] = t.load(Mem{Base: from})
					ADDQ(srcRow, from)
				}
				t.transposeTile(tile)
				for _, v := range tile {
					t.store(Mem{Base: to}, v)
					ADDQ(dstRow, to)
				}
				advance(corner, t.vectorBytes)
			})
			advance(dst, t.vectorBytes)
			ADDQ(scaled(copyOf(srcRow), t.lanes), src)
		})
	})
}

// transposeEdge handles one tile of at most a vector each way.
func (t *target) transposeEdge() {
	t.kernel("transposeEdge", "func(dst []T, dstRow int, src []T, srcRow, rows, cols int)", func() {
		tile := make([]vector, t.lanes)
		for i := range tile {
			tile[i] = t.zero()
		}
		eachLine := func(slice, count, length string, move func(v vector, selected mask, at Mem)) {
			pointer := sliceParam(slice)
			stride := t.strideParam(slice + "Row")
			left := intParam(count)
			done := t.label("done")
			selected := t.firstLanes(intParam(length))
			for _, v := range tile {
				move(v, selected, Mem{Base: pointer})
				ADDQ(stride, pointer)
				DECQ(left)
				JZ(LabelRef(done))
			}
			Label(done)
		}
		eachLine("src", "rows", "cols", func(v vector, selected mask, at Mem) { t.loadInto(v, selected, at) })
		t.transposeTile(tile)
		eachLine("dst", "cols", "rows", func(v vector, selected mask, at Mem) { t.storeLanes(selected, at, v) })
	})
}

// transposeTile works within the 128-bit quarters first, then across them.
func (t *target) transposeTile(tile []vector) {
	exchange := func(distance int, low, high instruction) {
		for i := range tile {
			if i&distance == 0 {
				a, b := tile[i], tile[i+distance]
				tile[i] = t.binary(low, low, a, b)
				tile[i+distance] = t.binary(high, high, a, b)
			}
		}
	}
	perQuarter := 16 / t.floatBytes
	if t.double() {
		exchange(1, VUNPCKLPD, VUNPCKHPD)
	} else {
		exchange(2, VUNPCKLPS, VUNPCKHPS)
		exchange(1, VUNPCKLPS, VUNPCKHPS)
	}
	quarters := func(order uint8) instruction {
		if t.wide() {
			return func(ops ...Op) { VSHUFF32X4(U8(order), ops[0], ops[1], ops[2]) }
		}
		return func(ops ...Op) { VPERM2F128(U8(order), ops[0], ops[1], ops[2]) }
	}
	if t.wide() {
		exchange(perQuarter, quarters(0x88), quarters(0xdd))
		exchange(2*perQuarter, quarters(0x88), quarters(0xdd))
	} else if !t.narrow() {
		exchange(perQuarter, quarters(0x20), quarters(0x31))
	}
}

// widen takes whole vectors of float32 values, and first reorders the bytes of each 16 by a shuffle.
func (t *target) widen() {
	t.kernel("widen", "func(dst []T, raw, order []byte)", func() {
		dst, raw, order := sliceParam("dst"), sliceParam("raw"), YMM()
		VBROADCASTI128(Mem{Base: sliceParam("order")}, order)
		t.whileAtLeast(lenParam("dst"), t.lanes, func() {
			singles, doubles := YMM(), t.newVector()
			half := Op(singles)
			if !t.wide() {
				half = singles.AsX()
			}
			VMOVDQU(Mem{Base: raw}, half)
			VPSHUFB(order, singles, singles)
			VCVTPS2PD(half, doubles)
			t.store(Mem{Base: dst}, doubles)
			advance(raw, t.vectorBytes/2)
			advance(dst, t.vectorBytes)
		})
	})
}
