package ops

import (
	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/sphere"
)

// A foldedSum is a residual path, or another share of a gradient, that an op adds to its result while that is still in cache.
type foldedSum[T sphere.Float] struct {
	// addend is nil unless the machine has folded a sum into this call. It and the result then have their channels last.
	addend []T
}

// lender returns the op's LendAddend, which is nil for an op that cannot add.
func (s *foldedSum[T]) lender() func(expr.Buffer) {
	if s == nil {
		return nil
	}
	return func(addend expr.Buffer) { s.addend = expr.As[T](addend) }
}
