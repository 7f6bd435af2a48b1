package sphere

import (
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// circles are neighbouring great circles through the poles, of one field.
// Each goes south along a column of the first half of the grid, and north along the opposite one.
// The filter is real, so a packet's real and imaginary parts each take one.
type circles[T Float] struct {
	*scattered[T]
	count int
	// These start at the first circle's column.
	coarseField, fineField []T
	coarseWork, fineWork   []T
}

func (e *scattered[T]) eachCircles(coarse, fine []T, visit func(circles[T])) {
	packet, half := e.kernels.PacketSize(), e.grid.nlon/2
	perField := (half + packet - 1) / packet
	parallel.For(len(coarse)/e.grid.Size()*perField, func(task int) {
		work := scratch.Get[T](e.coarseCircle.WorkSize() + e.fineCircle.WorkSize())
		defer work.Release()
		field, column := task/perField, task%perField*packet
		visit(circles[T]{
			scattered: e, count: min(packet, half-column),
			coarseField: item(coarse, field, e.grid.Size())[column:],
			fineField:   item(fine, field, e.SamplesSize())[e.margin+column:],
			coarseWork:  work.Data[:e.coarseCircle.WorkSize()], fineWork: work.Data[e.coarseCircle.WorkSize():],
		})
	})
}

// eachCoarse pairs the packets of a coarse circle with their places in the field.
func (c circles[T]) eachCoarse(packets []T, visit func(packet, inField []T)) {
	rings, columns := c.grid.nlat, c.grid.nlon
	for ring := range rings {
		row := c.coarseField[ring*columns:]
		visit(c.packet(packets, ring), row[:c.count])
		visit(c.packet(packets, 2*rings-1-ring), row[columns/2:][:c.count])
	}
}

// eachFine is the same for a fine circle. That starts at the first coarse ring, which is one fine step from the pole.
func (c circles[T]) eachFine(packets []T, visit func(packet, inField []T)) {
	round := 4 * c.grid.nlat
	for i := range c.Rows {
		row, fromPole := c.fineField[i*c.Stride:], i-c.margin
		visit(c.packet(packets, (round+fromPole-1)%round), row[:c.count])
		visit(c.packet(packets, (round-fromPole-1)%round), row[c.grid.nlon/2:][:c.count])
	}
}

func (c circles[T]) packet(packets []T, i int) []T {
	return packets[i*c.kernels.PacketSize():][:c.count]
}

func (c circles[T]) refine() {
	input := c.coarseCircle.Input(c.coarseWork)
	clear(input)
	c.eachCoarse(input, func(packet, inField []T) { copy(packet, inField) })
	c.filter(c.fineCircle.Input(c.fineWork), c.coarseCircle.Forward(c.coarseWork))
	c.eachFine(c.fineCircle.Forward(c.fineWork), func(packet, inField []T) { copy(inField, packet) })
}

func (c circles[T]) adjointRefine() {
	input := c.fineCircle.Input(c.fineWork)
	clear(input)
	c.eachFine(input, c.add)
	c.filter(c.coarseCircle.Input(c.coarseWork), c.fineCircle.Forward(c.fineWork))
	c.eachCoarse(c.coarseCircle.Forward(c.coarseWork), func(packet, inField []T) { copy(inField, packet) })
}

// filter moves the band's frequencies to a spectrum of another length.
// It negates them, so that a forward FFT inverts that.
func (c circles[T]) filter(dst, spectrum []T) {
	size := c.kernels.PacketSize()
	at := func(packets []T, frequency int) []T {
		count := len(packets) / size
		return item(packets, (count+frequency)%count, size)
	}
	clear(dst)
	for frequency, gain := range c.circleGains {
		c.kernels.Affine(at(dst, -frequency), at(spectrum, frequency), gain, 0)
		c.kernels.Affine(at(dst, frequency), at(spectrum, -frequency), gain, 0)
	}
}
