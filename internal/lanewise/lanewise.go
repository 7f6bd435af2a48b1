// Package lanewise opens the transforms of package sphere to ops in which each lane of a vector carries a channel of its own.
//
// With an [Engine], a fused op goes from coefficients to the points of two rings, acts on those, and comes back, without a whole field ever being
// in memory. A [Batch] transforms tensors whose channels are last. Package sphere supplies both, and keeps them out of its own API in this way.
package lanewise

import (
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/layout"
)

// A Shape is a Gauss grid with an even number of rings, a band that it holds, and a spin.
type Shape struct{ NLat, NLon, LMax, MMax, Spin int }

// A Way says which transform is meant, of the two that go in one direction.
type Way int

// Synthesis goes to the points and its adjoint to the coefficients. For Analysis it is the other way round.
const (
	Synthesis Way = iota
	Analysis
)

// An Engine transforms fields of one Shape. It is safe for concurrent use.
type Engine[T kernel.Float] interface {
	// Borrow lends the memory of one vector of fields.
	Borrow() Fields[T]
	// WorkSize is the number of floats that a ring pair is transformed in.
	WorkSize() int
}

// Fields are on their way through an engine. Above spin 0 they have two parts: two sets of coefficients, or two maps.
//
// A ring pair's values are 2·NLon vectors, in an order that is the same for all shapes of one grid.
type Fields[T kernel.Float] interface {
	// Degrees has a row for each degree, with a vector for each of its real and imaginary parts. Rows below the spin are neither read nor written.
	Degrees(part int) (rows []T, stride int)
	// FromDegrees comes before ToRings, and ToDegrees after FromRings has had every pair.
	FromDegrees()
	ToDegrees()
	// ToRings returns the values of a ring pair, somewhere in work.
	ToRings(part, pair int, way Way, work []T) []T
	// FromRings takes them from the start of work.
	FromRings(part, pair int, way Way, work []T)
	Release()
}

// NewSingle and NewDouble are set when package sphere is loaded.
var (
	NewSingle func(Shape) Engine[float32]
	NewDouble func(Shape) Engine[float64]
)

// A Batch transforms samples whose fields, coefficients or both have their channels last.
// A result that does may have an addend, which lies in the same way. Otherwise that is nil.
type Batch[T kernel.Float] interface {
	ToFields(fields, addend, coeffs []T, way Way, fieldsLie, coeffsLie layout.Side)
	ToCoefficients(coeffs, addend, fields []T, way Way, fieldsLie, coeffsLie layout.Side)
}

// A Plan is a sphere.Plan.
type Plan[T kernel.Float] interface {
	Synthesize(dst, coeffs []T) ([]T, error)
}

// SingleBatch and DoubleBatch return a plan's Batch for so many samples and channels, or nil if it has
// none: if the channels do not fill whole vectors, or the plan would not give each of them a lane.
var (
	SingleBatch func(plan Plan[float32], samples, channels int) Batch[float32]
	DoubleBatch func(plan Plan[float64], samples, channels int) Batch[float64]
)

// NewEngine is NewSingle or NewDouble.
func NewEngine[T kernel.Float](s Shape) Engine[T] {
	if newEngine, ok := any(NewSingle).(func(Shape) Engine[T]); ok {
		return newEngine(s)
	}
	return any(NewDouble).(func(Shape) Engine[T])(s)
}

// NewBatch is SingleBatch or DoubleBatch.
func NewBatch[T kernel.Float](plan Plan[T], samples, channels int) Batch[T] {
	if newBatch, ok := any(SingleBatch).(func(Plan[T], int, int) Batch[T]); ok {
		return newBatch(plan, samples, channels)
	}
	return any(DoubleBatch).(func(Plan[T], int, int) Batch[T])(plan, samples, channels)
}
