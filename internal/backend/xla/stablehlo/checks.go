package stablehlo

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/ir"
)

// A module cannot stop halfway. So it runs to its end, changes nothing if a check has failed, and says which did.

// A Check has two values in the module's last result: the place of its first bad value, or +∞, and that value.
type Check struct{ op, complaint string }

// Failure returns the error of the first check that has failed, or nil.
func (m *Module) Failure(verdicts []float64) error {
	for i, c := range m.Checks {
		if place := verdicts[2*i]; !math.IsInf(place, 1) {
			return &ir.OpError{Op: c.op, Err: fmt.Errorf(c.complaint, verdicts[2*i+1], int(place))}
		}
	}
	return nil
}

func (w *writer) check(v *ir.Value, x tensor, valid ir.Range, complaint string) {
	if !valid.Limited || w.Standalone {
		return
	}
	x = w.flat(x)
	// The nearest valid value is finite, so that an infinite one fails too.
	most := w.filled(min(valid.Most, math.MaxFloat32), x.shape)
	nearest := w.alike("minimum", w.alike("maximum", x, w.Zeros(x.shape)), most)
	if valid.Whole {
		nearest = w.alike("floor", nearest)
	}
	places, none := w.iota(w.float, x.shape, 0), w.filled(math.Inf(1), x.shape)
	first := w.reduce("minimum", math.Inf(1), w.choose(w.compare("EQ", x, nearest), none, places), []int{1})
	bad := w.reduce("add", 0, w.choose(w.compare("EQ", places, w.broadcast(first, x.shape)), x, w.Zeros(x.shape)),
		[]int{1})
	w.Checks = append(w.Checks, Check{v.Name, complaint})
	w.verdicts = append(w.verdicts, first, bad)
	if w.firstFailure.name != "" {
		first = w.alike("minimum", first, w.firstFailure)
	}
	w.firstFailure = first
}

// unlessFailed returns the new values, or the old ones if a check has failed.
func (w *writer) unlessFailed(updated, old tensor) tensor {
	if w.firstFailure.name == "" {
		return updated
	}
	passed := w.reshape(w.compare("EQ", w.firstFailure, w.filled(math.Inf(1), []int{1})))
	return w.choose(passed, updated, old)
}
