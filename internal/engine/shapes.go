package engine

import (
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A Grid is what an engine must know of one. Size counts its points.
type Grid struct {
	NLat, NLon, Size int
	Ragged           bool
	Spacing          Spacing
	// RingPairs lists them from the poles to the equator. It is slow, and is called only once an engine is used.
	RingPairs func() []RingPair
}

// A Spacing says whether a grid's rings are equal steps apart, and where they then begin.
type Spacing int

// PoleToPole has a ring at each pole, and Centres begin half a step from those.
const (
	Uneven Spacing = iota
	PoleToPole
	Centres
)

// A RingPair is a northern ring and its mirror image. The harmonics are even or
// odd between them, which halves the Legendre step.
type RingPair struct {
	// Cos and Sin are those of the Colatitude, and Longitude is that of the first point.
	Colatitude, Cos, Sin, Longitude float64
	// Start and South are where the two rings start in a field. South is NoRing for one that has no mirror image.
	Start, South, Points int
	// Weight is that of each point in a quadrature, apart from what a meridian supplies.
	Weight float64
}

// NoRing stands for a ring that is not there.
const NoRing = -1

// A Band is degrees 0 to LMax−1 and orders 0 to MMax−1, laid out as package sphere has them.
type Band struct{ LMax, MMax int }

func (b Band) size() int          { return 2 * b.LMax * b.MMax }
func (b Band) index(l, m int) int { return 2 * (l*b.MMax + m) }
func (b Band) orders(l int) int   { return min(l+1, b.MMax) }

// item returns item i of a batch of items that have size values each.
func item[T kernel.Float | complex128](batch []T, i, size int) []T { return batch[i*size : (i+1)*size] }

// view takes the same memory as values of another type.
func view[To, From kernel.Float | complex128](values []From) []To {
	var to To
	var from From
	length := len(values) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), length)
}

func convert[To, From kernel.Float](dst []To, src []From) {
	if unsafe.Sizeof(To(0)) == unsafe.Sizeof(From(0)) {
		copy(dst, view[To](src))
		return
	}
	for i, v := range src[:len(dst)] {
		dst[i] = To(v)
	}
}
