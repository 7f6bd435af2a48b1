package main

import (
	"fmt"
	"math"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A packet is one complex number in every lane: a vector of real parts, then one of imaginary parts.
type packet struct{ re, im vector }

func (t *target) packetBytes() int { return 2 * t.vectorBytes }

func (t *target) loadPacket(from Mem) packet {
	return packet{t.load(from), t.load(from.Offset(t.vectorBytes))}
}

func (t *target) storePacket(to Mem, p packet) {
	t.store(to, p.re)
	t.store(to.Offset(t.vectorBytes), p.im)
}

// storeTwisted stores p times the complex scalar at factor.
func (t *target) storeTwisted(to Mem, p packet, factor Mem) {
	cos, sin := t.broadcast(factor), t.broadcast(factor.Offset(t.floatBytes))
	re := t.mul(p.re, cos)
	t.subProduct(re, p.im, sin)
	t.store(to, re)
	im := t.mul(p.re, sin)
	t.addProduct(im, p.im, cos)
	t.store(to.Offset(t.vectorBytes), im)
}

// sumAndDifference returns a+b and a−b.
func (t *target) sumAndDifference(a, b packet) (sum, difference packet) {
	sum.re, difference.re = t.add(a.re, b.re), t.sub(a.re, b.re)
	sum.im, difference.im = t.add(a.im, b.im), t.sub(a.im, b.im)
	return sum, difference
}

// quarterTurns returns a−ib and a+ib.
func (t *target) quarterTurns(a, b packet) (minus, plus packet) {
	minus.re, plus.re = t.add(a.re, b.im), t.sub(a.re, b.im)
	minus.im, plus.im = t.sub(a.im, b.re), t.add(a.im, b.re)
	return minus, plus
}

// butterfly emits a discrete Fourier transform of the radix's length.
func (t *target) butterfly(radix int, in func(int) packet, out func(int, packet)) {
	switch radix {
	case 2:
		sum, difference := t.sumAndDifference(in(0), in(1))
		out(0, sum)
		out(1, difference)
	case 4:
		evenSum, evenDifference := t.sumAndDifference(in(0), in(2))
		oddSum, oddDifference := t.sumAndDifference(in(1), in(3))
		first, third := t.sumAndDifference(evenSum, oddSum)
		second, fourth := t.quarterTurns(evenDifference, oddDifference)
		for j, p := range []packet{first, second, third, fourth} {
			out(j, p)
		}
	case 8:
		t.eightfoldButterfly(in, out)
	default:
		t.oddButterfly(radix, in, out)
	}
}

// eightfoldButterfly makes the even outputs from the sums of inputs j and j+4, and the odd ones from their differences,
// turned by j eighths. It reads the inputs twice, so that sixteen registers are enough.
func (t *target) eightfoldButterfly(in func(int) packet, out func(int, packet)) {
	t.butterfly(4, func(j int) packet {
		a, b := in(j), in(j+4)
		return packet{t.add(a.re, b.re), t.add(a.im, b.im)}
	}, func(j int, p packet) { out(2*j, p) })
	t.butterfly(4, func(j int) packet {
		a, b := in(j), in(j+4)
		var turned packet
		if j < 2 {
			turned = packet{t.sub(a.re, b.re), t.sub(a.im, b.im)}
		} else {
			turned = packet{t.sub(a.im, b.im), t.sub(b.re, a.re)}
		}
		if j%2 == 0 {
			return turned
		}
		return t.scalePacket(packet{t.add(turned.re, turned.im), t.sub(turned.im, turned.re)}, t.constant(1/math.Sqrt2))
	}, func(j int, p packet) { out(2*j+1, p) })
}

// oddButterfly pairs input j with radix−j, whose factors are conjugate.
func (t *target) oddButterfly(radix int, in func(int) packet, out func(int, packet)) {
	half := radix / 2
	sums, differences := make([]packet, half), make([]packet, half)
	for j := range half {
		sums[j], differences[j] = t.sumAndDifference(in(j+1), in(radix-1-j))
	}
	total := in(0)
	for _, sum := range sums {
		t.addTo(total.re, sum.re)
		t.addTo(total.im, sum.im)
	}
	out(0, total)
	addScaled := func(to packet, factor float64, p packet) {
		scale := t.constant(factor)
		t.addProduct(to.re, scale, p.re)
		t.addProduct(to.im, scale, p.im)
	}
	for k := 1; k <= half; k++ {
		cosines, sines := in(0), packet{t.zero(), t.zero()}
		for j := range half {
			sin, cos := math.Sincos(2 * math.Pi * float64((j+1)*k%radix) / float64(radix))
			addScaled(cosines, cos, sums[j])
			addScaled(sines, sin, differences[j])
		}
		minus, plus := t.quarterTurns(cosines, sines)
		out(k, minus)
		out(radix-k, plus)
	}
}

// multiples returns a way to address base + j·stride for j below the radix.
// An address can scale its index by a power of two, so only odd multiples need registers.
func multiples(base, stride reg.Register, radix int) func(j int) Mem {
	odd := map[int]reg.Register{1: stride}
	for j := 3; j < radix; j += 2 {
		odd[j] = scaled(copyOf(stride), j)
	}
	return func(j int) Mem {
		if j == 0 {
			return Mem{Base: base}
		}
		twos := bits.TrailingZeros(uint(j))
		return Mem{Base: base, Index: odd[j>>twos], Scale: 1 << twos}
	}
}

func (t *target) fftPasses() {
	for _, radix := range []int{2, 3, 4, 5, 8} {
		t.kernel(fmt.Sprint("radix", radix), "func(dst, src, twiddles []T, groups, span int)",
			func() { t.fftPass(radix) })
	}
}

func (t *target) fftPass(radix int) {
	dst := sliceParam("dst")
	src := sliceParam("src")
	twiddles := sliceParam("twiddles")
	groups := intParam("groups")
	dstStride := scaled(intParam("span"), t.packetBytes())
	srcStride := copyOf(dstStride)
	IMULQ(groups, srcStride)
	input, output := multiples(src, srcStride, radix), multiples(dst, dstStride, radix)

	group := func(twisted bool) {
		t.repeat(intParam("span"), func() {
			t.butterfly(radix, func(j int) packet { return t.loadPacket(input(j)) }, func(j int, p packet) {
				if twisted && j > 0 {
					t.storeTwisted(output(j), p, Mem{Base: twiddles, Disp: 2 * (j - 1) * t.floatBytes})
				} else {
					t.storePacket(output(j), p)
				}
			})
			advance(src, t.packetBytes())
			advance(dst, t.packetBytes())
		})
		LEAQ(output(radix-1), dst)
		advance(twiddles, 2*(radix-1)*t.floatBytes)
	}
	group(false) // The first group's twiddles are all 1.
	DECQ(groups)
	t.whileAtLeast(groups, 1, func() { group(true) })
}

func (t *target) twist() {
	t.kernel("twist", "func(packets, factors []T)", func() {
		packets, factors := sliceParam("packets"), sliceParam("factors")
		t.whileAtLeast(lenParam("factors"), 2, func() {
			t.storeTwisted(Mem{Base: packets}, t.loadPacket(Mem{Base: packets}), Mem{Base: factors})
			advance(packets, t.packetBytes())
			advance(factors, 2*t.floatBytes)
		})
	})
}
