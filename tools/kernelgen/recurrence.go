package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// chunkVectors is how many vectors of rings share one run of the recurrence. Each takes six registers.
func (t *target) chunkVectors() int {
	if t.manyRegisters() {
		return 4
	}
	return 2
}

const recurrenceSignature = "func(degrees, rings []T, stride int, cos, seeds, steps []T)"

// eachRingVector addresses the even and the odd packet of every vector of the chunk.
func (t *target) eachRingVector(do func(i, parity int, at Mem)) {
	rings, stride := sliceParam("rings"), t.strideParam("stride")
	for i := range t.chunkVectors() {
		do(i, 0, t.at(rings, 0))
		do(i, 1, t.at(rings, 2))
		ADDQ(stride, rings)
	}
}

// recur hands use the Legendre values of each degree in turn, with their parity.
func (t *target) recur(use func(parity int, values []vector)) {
	cos := sliceParam("cos")
	seeds := sliceParam("seeds")
	steps := sliceParam("steps")
	var previous, current []vector
	for i := range t.chunkVectors() {
		previous = append(previous, t.load(t.at(seeds, i)))
		current = append(current, t.load(t.at(seeds, t.chunkVectors()+i)))
	}
	t.whileAtLeast(lenParam("steps"), 2, func() {
		for parity := range 2 {
			step := t.broadcast(Mem{Base: steps, Disp: parity * t.floatBytes})
			for i := range current {
				VFMSUB231PD(current[i], t.mul(step, t.at(cos, i)), previous[i])
			}
			use(parity, current)
			previous, current = current, previous
		}
		advance(steps, 2*t.floatBytes)
	})
}

func (t *target) sumDegrees() {
	t.kernel("sumDegrees", recurrenceSignature, func() {
		degrees := sliceParam("degrees")
		sums := make([][2]packet, t.chunkVectors())
		for i := range sums {
			sums[i] = [2]packet{{t.zero(), t.zero()}, {t.zero(), t.zero()}}
		}
		t.recur(func(parity int, values []vector) {
			re := t.broadcast(Mem{Base: degrees})
			im := t.broadcast(Mem{Base: degrees, Disp: t.floatBytes})
			for i, value := range values {
				t.addProduct(sums[i][parity].re, value, re)
				t.addProduct(sums[i][parity].im, value, im)
			}
			advance(degrees, 2*t.floatBytes)
		})
		t.eachRingVector(func(i, parity int, at Mem) { t.storePacket(at, sums[i][parity]) })
	})
}

// recurShifted is recur for steps that are pairs: the factor of the cosine, and a shift.
func (t *target) recurShifted(use func(values []vector)) {
	cos := sliceParam("cos")
	seeds := sliceParam("seeds")
	steps := sliceParam("steps")
	var previous, current []vector
	for i := range t.chunkVectors() {
		previous = append(previous, t.load(t.at(seeds, i)))
		current = append(current, t.load(t.at(seeds, t.chunkVectors()+i)))
	}
	t.whileAtLeast(lenParam("steps"), 4, func() {
		for range 2 {
			step := t.broadcast(Mem{Base: steps})
			shift := t.broadcast(Mem{Base: steps, Disp: t.floatBytes})
			for i := range current {
				factor := t.load(t.at(cos, i))
				t.scaleAndAdd(factor, step, shift)
				VFMSUB231PD(current[i], factor, previous[i])
			}
			use(current)
			previous, current = current, previous
			advance(steps, 2*t.floatBytes)
		}
	})
}

// weighSecondPackets multiplies by the factors that follow the chunk's cosines.
func (t *target) weighSecondPackets(rings [][2]packet) {
	cos := sliceParam("cos")
	for i := range rings {
		factors := t.at(cos, t.chunkVectors()+i)
		rings[i][1] = packet{t.mul(rings[i][1].re, factors), t.mul(rings[i][1].im, factors)}
	}
}

// prefetchNextChunk asks for the rings of the next call, which lie too far apart for the processor to foresee.
func (t *target) prefetchNextChunk() {
	const lineBytes = 64
	if t.narrow() {
		return
	}
	rings, stride := sliceParam("rings"), t.strideParam("stride")
	for i := range 2 * t.chunkVectors() {
		for offset := 0; i >= t.chunkVectors() && offset < 2*t.packetBytes(); offset += lineBytes {
			PREFETCHT0(Mem{Base: rings, Disp: offset})
		}
		ADDQ(stride, rings)
	}
}

func (t *target) sumShiftedDegrees() {
	t.kernel("sumShiftedDegrees", recurrenceSignature, func() {
		degrees := sliceParam("degrees")
		sums := make([][2]packet, t.chunkVectors())
		for i := range sums {
			sums[i] = [2]packet{{t.zero(), t.zero()}, {t.zero(), t.zero()}}
		}
		t.prefetchNextChunk()
		t.recurShifted(func(values []vector) {
			for set := range 2 {
				re := t.broadcast(Mem{Base: degrees, Disp: 2 * set * t.floatBytes})
				im := t.broadcast(Mem{Base: degrees, Disp: (2*set + 1) * t.floatBytes})
				for i, value := range values {
					t.addProduct(sums[i][set].re, value, re)
					t.addProduct(sums[i][set].im, value, im)
				}
			}
			advance(degrees, 4*t.floatBytes)
		})
		t.weighSecondPackets(sums)
		t.eachRingVector(func(i, set int, at Mem) { t.storePacket(at, sums[i][set]) })
	})
}

func (t *target) sumShiftedRings() {
	t.kernel("sumShiftedRings", recurrenceSignature, func() {
		degrees := sliceParam("degrees")
		rings := make([][2]packet, t.chunkVectors())
		t.eachRingVector(func(i, set int, at Mem) { rings[i][set] = t.loadPacket(at) })
		t.weighSecondPackets(rings)
		t.prefetchNextChunk()
		t.recurShifted(func(values []vector) {
			for set := range 2 {
				sum := t.loadPacket(t.at(degrees, 2*set))
				for i, value := range values {
					t.addProduct(sum.re, value, rings[i][set].re)
					t.addProduct(sum.im, value, rings[i][set].im)
				}
				t.storePacket(t.at(degrees, 2*set), sum)
			}
			advance(degrees, 2*t.packetBytes())
		})
	})
}
