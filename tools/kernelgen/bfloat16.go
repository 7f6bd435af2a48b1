package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Neither avo nor Go's assembler knows AVX512_BF16. So each of its instructions is emitted as
// another with the same operands, which no other kernel uses, and is then replaced by its bytes.
var (
	addProductsOfPairs instruction = VPDPWSSD
	roundTwoVectors    instruction = VPACKUSDW

	standIn          = regexp.MustCompile(`(VPDPWSSD|VPACKUSDW) +Z(\d+), Z(\d+), Z(\d+)`)
	realInstructions = map[string]struct {
		name           string
		prefix, opcode int
	}{"VPDPWSSD": {"VDPBF16PS", 0b10, 0x52}, "VPACKUSDW": {"VCVTNE2PS2BF16", 0b11, 0x72}}
)

func (t *target) hasBFloat16() bool { return t.wide() && !t.double() }

// encodeBFloat16 writes the EVEX form of Intel's manual, volume 2, section 2.7, for three 512-bit
// registers in opcode map 0F38.
func encodeBFloat16(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	encoded := standIn.ReplaceAllStringFunc(string(source), func(line string) string {
		parts := standIn.FindStringSubmatch(line)
		register := func(i int) int {
			number, _ := strconv.Atoi(parts[i])
			return number
		}
		e := realInstructions[parts[1]]
		second := register(2)
		first := register(3)
		dst := register(4)
		inverted := func(number, bit int) int { return ^number >> bit & 1 }
		p0 := inverted(dst, 3)<<7 | inverted(second, 4)<<6 | inverted(second, 3)<<5 | inverted(dst, 4)<<4 | 0b010
		p1 := ^first&15<<3 | 0b100 | e.prefix
		p2 := 0b10<<5 | inverted(first, 4)<<3
		modRM := 0b11<<6 | dst&7<<3 | second&7
		return fmt.Sprintf("LONG $0x%02x%02x%02x62; WORD $0x%02x%02x // %s Z%d, Z%d, Z%d",
			p2, p1, p0, modRM, e.opcode, e.name, second, first, dst)
	})
	return os.WriteFile(path, []byte(encoded), 0o644)
}

// rounded returns the lanes of low and then those of high, each in half the room.
func (t *target) rounded(low, high vector) vector {
	return t.binary(roundTwoVectors, roundTwoVectors, high, low)
}

func (t *target) bfloat16() {
	t.productBy("productOfPairs", func(sum vector, a, b Op) { addProductsOfPairs(b, a, sum) })
	t.pairColumns()
	t.pairRows()
}

func (t *target) pairColumns() {
	t.kernel("pairColumns", "func(dst []T, dstRow int, src []T, srcRow, rows, cols int)", func() {
		dst, src := sliceParam("dst"), sliceParam("src")
		dstRow, srcRow := t.strideParam("dstRow"), t.strideParam("srcRow")
		t.repeat(intParam("rows"), func() {
			to, from, left := copyOf(dst), copyOf(src), intParam("cols")
			t.whileAtLeast(left, 2*t.lanes, func() {
				t.store(t.at(to, 0), t.rounded(t.load(t.at(from, 0)), t.load(t.at(from, 1))))
				advance(to, t.vectorBytes)
				advance(from, 2*t.vectorBytes)
			})
			t.ifNonzero(left, func() {
				low, high := K(), K()
				KMOVQ(lowBits(left), low)
				KSHIFTRQ(U8(t.lanes), low, high)
				pairs := t.rounded(t.loadInto(t.zero(), low, t.at(from, 0)), t.loadInto(t.zero(), high, t.at(from, 1)))
				INCQ(left)
				SHRQ(U8(1), left)
				t.storeLanes(t.firstLanes(left), t.at(to, 0), pairs)
			})
			ADDQ(dstRow, dst)
			ADDQ(srcRow, src)
		})
	})
}

func lowBits(count reg.Register) reg.Register {
	bits := zeroed()
	BTSQ(count, bits)
	DECQ(bits)
	return bits
}

func (t *target) pairRows() {
	order := GLOBL("interleaved", RODATA|NOPTR)
	for lane := range t.lanes {
		DATA(4*lane, U32(lane|(t.lanes+lane)<<16))
	}
	t.kernel("pairRows", "func(dst []T, dstRow int, even, odd []T, srcRow, rows, cols int)", func() {
		dst := sliceParam("dst")
		even := sliceParam("even")
		odd := sliceParam("odd")
		dstRow := t.strideParam("dstRow")
		srcRow := t.strideParam("srcRow")
		interleaved := t.load(order)
		t.repeat(intParam("rows"), func() {
			t.eachVector(intParam("cols"), func(c cursor) {
				c.write(dst, t.binary(VPERMW, VPERMW, interleaved, t.rounded(c.read(even), c.read(odd))))
			})
			ADDQ(dstRow, dst)
			ADDQ(srcRow, even)
			ADDQ(srcRow, odd)
		})
	})
}
