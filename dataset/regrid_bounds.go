package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A boundsGuard watches the extremes of a group's results so far.
type boundsGuard struct {
	*group
	least, greatest [2]float64
	// readsAhead makes it survey the later fields before it reports a breach. breached says that it has reported one.
	readsAhead, breached bool
}

func newBoundsGuard(g *group, readsAhead bool) *boundsGuard {
	inf := math.Inf(1)
	return &boundsGuard{group: g, least: [2]float64{inf, inf}, greatest: [2]float64{-inf, -inf}, readsAhead: readsAhead}
}

func (b *boundsGuard) bounds(part int) (low, high float64) {
	if b.survey != nil {
		return b.survey.bounds()
	}
	return b.Variables[part].declaredRange()
}

// breach is empty if the spectral method suits the fields so far. Results may leave their bounds by as much as the
// rounding of single precision explains.
func (b *boundsGuard) breach() unfit {
	const rounding = 1e-6
	for part := range b.Variables {
		low, high := b.bounds(part)
		slack := rounding * max(math.Abs(b.least[part]), math.Abs(b.greatest[part]))
		if b.least[part] < low-slack {
			return unfit(fmt.Sprintf("the spectral result would fall below %.6g", low))
		}
		if b.greatest[part] > high+slack {
			return unfit(fmt.Sprintf("the spectral result would rise above %.6g", high))
		}
	}
	if b.restsOnZero() {
		return "many values lie on the bound of 0"
	}
	return ""
}

// restsOnZero knows fields such as rain, even where the new grid is so coarse that their harmonics stay positive.
// A smooth field may be zero on whole rings too, but then the band holds it.
func (b *boundsGuard) restsOnZero() bool {
	const leastShare = 0.25
	if b.survey == nil || b.Fit.Residual <= heldByBand {
		return false
	}
	low, high := b.survey.bounds()
	values := float64(b.survey.surveyed) * float64(b.survey.Grid().Size())
	return (low == 0 || high == 0) && float64(b.survey.zeros) >= leastShare*values
}

// admit returns an unfit for a breach, and otherwise takes what rounding put past a bound back to it.
func (b *boundsGuard) admit(ctx context.Context, fields [][]float64) error {
	parts := len(b.Variables)
	for i, field := range fields {
		low, high, _ := kernel.Extremes(field)
		b.least[i%parts] = min(b.least[i%parts], low)
		b.greatest[i%parts] = max(b.greatest[i%parts], high)
	}
	// A later field may have the other sign, and then the variable has no such bound.
	if b.survey != nil && b.readsAhead {
		if err := b.survey.readWhile(ctx, func() bool { return b.breach() != "" && !b.survey.masked }); err != nil {
			return err
		}
		if b.survey.masked {
			return unfitMasked
		}
	}
	if reason := b.breach(); reason != "" {
		b.breached = true
		return reason
	}
	for i, field := range fields {
		low, high := b.bounds(i % parts)
		for k := 0; k < len(field) && (b.least[i%parts] < low || b.greatest[i%parts] > high); k++ {
			field[k] = min(max(field[k], low), high)
		}
	}
	return nil
}

var errBoundFell = errors.New("a later field leaves the bound too")

// confirm surveys a field after a breach, and returns errBoundFell if there is then none.
func (b *boundsGuard) confirm(index int, field []float64) error {
	b.survey.add(index, field)
	reason := b.breach()
	if b.survey.masked {
		reason = unfitMasked
	}
	if reason == "" {
		return errBoundFell
	}
	b.Reason = string(reason)
	return nil
}
