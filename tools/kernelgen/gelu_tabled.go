package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// AVX-512 looks up a table of 32 floats in one instruction. So in float32 it takes g(a) = a·Φ(−a) from short
// polynomials, one for each of 32 pieces of the axis. GELU(x) is max(x, 0) − g(|x|), and its slope at −a is g′(a). In
// the last piece both are zero. The errors are below 1e-7.
const (
	pieces      = 32
	pieceWidth  = 13.0 / 64
	pieceDegree = 5
)

// pieceTables returns, for each power of the distance from a piece's middle, that coefficient in all pieces.
// They are the integrals of fits to g′.
func pieceTables() (tables [pieceDegree + 1][pieces]float64) {
	tail := func(a float64) float64 { return math.Erfc(a/math.Sqrt2) / 2 }
	for piece := range pieces - 1 {
		middle, radius := float64(piece)*pieceWidth, pieceWidth/2
		slope := interpolate(pieceDegree-1, func(u float64) float64 {
			a := middle + radius*u
			return tail(a) - a*math.Exp(-a*a/2)/math.Sqrt(2*math.Pi)
		})
		tables[0][piece] = middle * tail(middle)
		for power, coefficient := range slope {
			tables[power+1][piece] = coefficient / math.Pow(radius, float64(power)) / float64(power+1)
		}
	}
	return tables
}

// A pieceReader holds in registers what every turn of the loop needs.
type pieceReader struct {
	*target
	sign, end, perWidth, width, rounding vector
	// upper has the second half of each table. The lookup overwrites the first, which so comes from memory each time.
	upper bundle
}

func (t *target) pieceTable(power, half int) Mem {
	return NewDataAddr(NewStaticSymbol("geluPieces"), (2*power+half)*t.vectorBytes)
}

func (t *target) newPieceReader() pieceReader {
	const roundsToWhole = 1 << 23
	r := pieceReader{
		target: t, sign: t.signBit(), end: t.constant((pieces - 1) * pieceWidth),
		perWidth: t.constant(1 / pieceWidth), width: t.constant(pieceWidth), rounding: t.constant(roundsToWhole),
	}
	r.upper = make(bundle, pieceDegree+1).each(func(power int) vector { return t.load(t.pieceTable(power, 1)) })
	return r
}

// locate returns the piece of each |x| in the low bits of index, and the distance from its middle. That keeps a NaN.
func (r pieceReader) locate(x bundle) (index, distance bundle) {
	distance = x.each(func(i int) vector { return r.smaller(r.end, r.binary(VANDNPS, VANDNPD, r.sign, x[i])) })
	index = x.each(func(i int) vector {
		rounded := r.newVector()
		VMOVAPS(r.rounding, rounded)
		r.addProduct(rounded, distance[i], r.perWidth)
		return rounded
	})
	for i := range x {
		r.subProduct(distance[i], r.sub(index[i], r.rounding), r.width)
	}
	return index, distance
}

func (r pieceReader) coefficient(power int, index vector) vector {
	v := r.load(r.pieceTable(power, 0))
	VPERMT2PS(r.upper[power], index, v)
	return v
}

// evaluate returns g at each |x| by Horner's rule, and g′ too if it is wanted.
func (r pieceReader) evaluate(x bundle, withSlopes bool) (values, slopes bundle) {
	index, distance := r.locate(x)
	values = x.each(func(i int) vector { return r.coefficient(pieceDegree, index[i]) })
	for power := pieceDegree - 1; power >= 0; power-- {
		for i, value := range values {
			switch {
			case !withSlopes:
			case power == pieceDegree-1:
				slopes = append(slopes, r.newVector())
				VMOVAPS(value, slopes[i])
			default:
				r.scaleAndAdd(slopes[i], distance[i], value)
			}
			r.scaleAndAdd(value, distance[i], r.coefficient(power, index[i]))
		}
	}
	return values, slopes
}

func (t *target) tabledGELU() {
	t.kernel("gelu", geluSignature, func() {
		dst, input, r := sliceParam("dst"), sliceParam("x"), t.newPieceReader()
		t.eachBundle(lenParam("dst"), bundleSize, func(all cursors) {
			values, _ := r.evaluate(all.read(input), false)
			for i, c := range all {
				c.write(dst, t.sub(t.larger(t.zero(), c.read(input)), values[i]))
			}
		})
	})
	t.kernel("geluBackward", geluBackwardSignature, func() {
		dst := sliceParam("dst")
		gelus := sliceParam("values")
		input := sliceParam("x")
		upstream := sliceParam("upstream")
		r := t.newPieceReader()
		// The slopes take registers too.
		t.eachBundle(lenParam("dst"), bundleSize-1, func(all cursors) {
			values, slopes := r.evaluate(all.read(input), true)
			for i, c := range all {
				x := c.read(input)
				slope := t.mul(t.slopeOf(x, slopes[i]), c.read(upstream))
				c.write(gelus, t.sub(t.larger(t.zero(), x), values[i]))
				c.write(dst, slope)
			}
		})
	})
	GLOBL("geluPieces", RODATA|NOPTR)
	for power, table := range pieceTables() {
		for piece, coefficient := range table {
			DATA((power*pieces+piece)*t.floatBytes, U32(math.Float32bits(float32(coefficient))))
		}
	}
}
