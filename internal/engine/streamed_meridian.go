package engine

import (
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// Continued over the poles, the rings of one order are even and those of the next are odd. The meridian keeps either
// symmetry, so it takes their sum at once. Each is also a part that is even about the equator plus one that is odd.
// These four parts and the four quarters of the circle go into each other by two rounds of sums and differences.

// weighRings sends every order of the working array through the meridian, if the transform needs that.
func (e *streamed[T]) weighRings(array workingArray, w Weighting) {
	if e.meridian == nil || !w.Quadrature {
		return
	}
	packet := e.kernels.PacketSize()
	partSize, circleSize := e.groups*e.kernels.Lanes*packet, e.meridian.points*packet
	parallel.For((e.band.MMax+packet-1)/packet, func(task int) {
		memory := scratch.Get[float64](5*partSize + circleSize + e.meridian.fft.WorkSize())
		defer memory.Release()
		q := quarters{meridian: e.meridian, array: array, pairs: len(e.pairs), spin: e.Spin, lowest: task * packet}
		q.orders = min(packet, e.band.MMax-q.lowest)
		for i := range q.parts {
			q.parts[i] = item(memory.Data, i, partSize)[:q.pairs*packet]
		}
		q.spare = item(memory.Data, 4, partSize)[:q.pairs*packet]
		q.circle = memory.Data[5*partSize:][:circleSize]
		q.load()
		e.meridian.weighCircle(q.circle, memory.Data[5*partSize+circleSize:])
		q.store()
	})
}

// quarters are two vectors' worth of orders on their way through the meridian.
type quarters struct {
	*meridian
	array                       workingArray
	pairs, spin, lowest, orders int
	// parts has a packet for each ring pair. At first, part 2·a + b is odd over the poles if a is 1, and about the
	// equator if b is. After the sums, it is beyond the poles if a is 1, and in the south if b is.
	parts         [4][]float64
	spare, circle []float64
}

// eachTile pairs a tile of the working array, (orders, ring pairs), with its transpose in a part.
func (q *quarters) eachTile(visit func(inArray, inPart []float64, orders, pairs int)) {
	lanes := q.kernels.Lanes
	for pair := 0; pair < q.pairs; pair += lanes {
		for i, part := range q.parts {
			offset := (i/2 + q.lowest + q.spin) % 2
			orders := (q.orders + 1 - offset) / 2
			for imaginary := 0; imaginary < 2 && orders > 0; imaginary++ {
				inArray := q.array.from(pair/lanes, q.lowest+offset)[(2*(i%2)+imaginary)*lanes:]
				visit(inArray, part[(2*pair+imaginary)*lanes:], orders, min(lanes, q.pairs-pair))
			}
		}
	}
}

// everySecondOrder is the distance between those in the working array.
func (q *quarters) everySecondOrder() int { return 4 * q.kernels.PacketSize() }

// mix replaces two parts by their sum and their difference.
func (q *quarters) mix(i, j int) {
	q.kernels.AddScaled(q.spare, q.parts[i], q.parts[j], -1)
	q.kernels.AddScaled(q.parts[i], q.parts[i], q.parts[j], 1)
	q.parts[j], q.spare = q.spare, q.parts[j]
}

// eachPoint pairs the packets of the quarters with their places on the circle. The equator counts as north.
func (q *quarters) eachPoint(visit func(inPart, onCircle []float64)) {
	packet := q.kernels.PacketSize()
	for i, part := range q.parts {
		for pair := range q.pairs - i%2*(q.nlat%2) {
			point := pair
			if i%2 == 1 {
				point = q.nlat - 1 - pair
			}
			if i/2 == 1 {
				point = (q.points - q.first - point) % q.points
			}
			visit(item(part, pair, packet), item(q.circle, point, packet))
		}
	}
}

// atPoles returns the packets that a part has at the poles, if the grid has those.
func (q *quarters) atPoles(part int) []float64 {
	if q.first != 0 {
		return nil
	}
	return q.parts[part][:q.kernels.PacketSize()]
}

func (q *quarters) load() {
	k := q.kernels
	for i := 0; i < len(q.parts) && q.orders < k.PacketSize(); i++ {
		clear(q.parts[i])
	}
	q.eachTile(func(inArray, inPart []float64, orders, pairs int) {
		k.Transpose(inPart, k.PacketSize(), inArray, q.everySecondOrder(), orders, pairs)
	})
	// What is odd over a pole vanishes there.
	clear(q.atPoles(2))
	clear(q.atPoles(3))
	q.mix(0, 1)
	q.mix(2, 3)
	q.mix(0, 2)
	q.mix(1, 3)
	// The first round doubled each ring, and the way back will double it again.
	q.eachPoint(func(inPart, onCircle []float64) { k.Affine(onCircle, inPart, 0.25, 0) })
}

func (q *quarters) store() {
	k := q.kernels
	for _, south := range []int{1, 3} {
		clear(item(q.parts[south], q.pairs-1, k.PacketSize()))
	}
	q.eachPoint(func(inPart, onCircle []float64) { copy(inPart, onCircle) })
	q.mix(0, 2)
	q.mix(1, 3)
	q.mix(0, 1)
	q.mix(2, 3)
	// The circle passes other rings twice, and a pole once.
	for part := range 2 {
		k.Affine(q.atPoles(part), q.atPoles(part), 0.5, 0)
	}
	q.eachTile(func(inArray, inPart []float64, orders, pairs int) {
		k.Transpose(inArray, q.everySecondOrder(), inPart, k.PacketSize(), pairs, orders)
	})
}
