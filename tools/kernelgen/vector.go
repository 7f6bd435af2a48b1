package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file is the vector arithmetic that the kernels are written in. Operands
// read left to right, and only the last may be in memory.

type vector = reg.VecVirtual

type instruction func(...Op)

func (t *target) pick(single, double instruction) instruction {
	if t.double() {
		return double
	}
	return single
}

func (t *target) newVector() vector {
	switch {
	case t.wide():
		return ZMM()
	case t.narrow():
		return XMM()
	}
	return YMM()
}

// binary returns a new vector that holds the instruction's result on a and b.
func (t *target) binary(single, double instruction, a, b Op) vector {
	v := t.newVector()
	t.pick(single, double)(b, a, v)
	return v
}

func (t *target) add(a, b Op) vector { return t.binary(VADDPS, VADDPD, a, b) }
func (t *target) sub(a, b Op) vector { return t.binary(VSUBPS, VSUBPD, a, b) }
func (t *target) mul(a, b Op) vector { return t.binary(VMULPS, VMULPD, a, b) }
func (t *target) div(a, b Op) vector { return t.binary(VDIVPS, VDIVPD, a, b) }
func (t *target) and(a, b Op) vector { return t.binary(VANDPS, VANDPD, a, b) }
func (t *target) xor(a, b Op) vector { return t.binary(VXORPS, VXORPD, a, b) }

// larger returns b where either is NaN.
func (t *target) larger(a, b Op) vector { return t.binary(VMAXPS, VMAXPD, a, b) }

// smaller returns b where either is NaN.
func (t *target) smaller(a, b Op) vector { return t.binary(VMINPS, VMINPD, a, b) }

func (t *target) signBit() vector         { return t.constant(math.Copysign(0, -1)) }
func (t *target) negated(x vector) vector { return t.xor(x, t.signBit()) }
func (t *target) abs(x vector) vector     { return t.xor(x, t.and(x, t.signBit())) }

func (t *target) sqrt(x vector) vector {
	v := t.newVector()
	t.pick(VSQRTPS, VSQRTPD)(x, v)
	return v
}

// shiftLeft and shiftRight treat each lane's bits as an unsigned integer.
func (t *target) shiftLeft(x vector, bits int) vector  { return t.binary(VPSLLD, VPSLLQ, x, U8(bits)) }
func (t *target) shiftRight(x vector, bits int) vector { return t.binary(VPSRLD, VPSRLQ, x, U8(bits)) }

func (t *target) addTo(sum vector, a Op)         { t.pick(VADDPS, VADDPD)(a, sum, sum) }
func (t *target) addProduct(sum vector, a, b Op) { t.pick(VFMADD231PS, VFMADD231PD)(b, a, sum) }
func (t *target) subProduct(sum vector, a, b Op) { t.pick(VFNMADD231PS, VFNMADD231PD)(b, a, sum) }

// scaleAndAdd sets v to v·a + b.
func (t *target) scaleAndAdd(v vector, a, b Op) { t.pick(VFMADD213PS, VFMADD213PD)(b, a, v) }

func (t *target) clear(v vector) { VXORPS(v, v, v) }

func (t *target) zero() vector {
	v := t.newVector()
	t.clear(v)
	return v
}

func (t *target) load(from Mem) vector {
	v := t.newVector()
	VMOVUPS(from, v)
	return v
}

func (t *target) store(to Mem, v vector) { VMOVUPS(v, to) }

func (t *target) broadcast(from Mem) vector {
	v := t.newVector()
	if t.narrow() && t.double() {
		VMOVDDUP(from, v)
	} else {
		t.pick(VBROADCASTSS, VBROADCASTSD)(from, v)
	}
	return v
}

// constant returns a new vector with the value in every lane.
func (t *target) constant(value float64) vector {
	index := slices.IndexFunc(t.constants, func(c float64) bool {
		return math.Float64bits(c) == math.Float64bits(value)
	})
	if index < 0 {
		index = len(t.constants)
		t.constants = append(t.constants, value)
	}
	return t.broadcast(NewDataAddr(NewStaticSymbol("constants"), index*t.floatBytes))
}

func (t *target) writeConstants() {
	GLOBL("constants", RODATA|NOPTR)
	for i, value := range t.constants {
		if t.double() {
			DATA(8*i, U64(math.Float64bits(value)))
		} else {
			DATA(4*i, U32(math.Float32bits(float32(value))))
		}
	}
	// A vector of set bits, then one of clear bits: any window is a tail's mask.
	GLOBL("tailMasks", RODATA|NOPTR)
	for offset := 0; offset < t.vectorBytes; offset += 8 {
		DATA(offset, U64(math.MaxUint64))
	}
	for offset := t.vectorBytes; offset < 2*t.vectorBytes; offset += 8 {
		DATA(offset, U64(0))
	}
}

// reduce folds the lanes of v with an instruction, and returns that from the kernel.
func (t *target) reduce(v vector, single, double instruction) {
	combine := t.pick(single, double)
	other := t.newVector()
	if t.wide() {
		VEXTRACTF64X4(U8(1), v, other.AsY())
		combine(other.AsY(), v.AsY(), v.AsY())
		VEXTRACTF32X4(U8(1), v.AsY(), other.AsX())
	} else if !t.narrow() {
		VEXTRACTF128(U8(1), v, other.AsX())
	}
	if !t.narrow() {
		combine(other.AsX(), v.AsX(), v.AsX())
	}
	VUNPCKHPD(v.AsX(), v.AsX(), other.AsX())
	combine(other.AsX(), v.AsX(), v.AsX())
	if !t.double() {
		VMOVSHDUP(v.AsX(), other.AsX())
		combine(other.AsX(), v.AsX(), v.AsX())
	}
	result, err := ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	t.pick(VMOVSS, VMOVSD)(v.AsX(), result.Addr)
}
