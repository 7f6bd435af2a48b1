package dataset

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// mostUnnamedClasses bounds the classes of a variable whose file does not say that it has any.
const mostUnnamedClasses = 64

// A survey gathers what the values of a variable say about its kind, from its first field on.
type survey struct {
	*Fields
	hints    hints
	pairedAs Kind
	// surveyed counts the fields so far.
	surveyed  int
	low, high float64
	masked    bool
	// zeros counts the values that are exactly 0.
	zeros int64

	// These are kept up only while the variable couldBeClass.
	allWhole, onlyFlags bool
	distinct            map[float64]bool
	// changes counts the neighbouring points that have two different values, the lesser first.
	changes    map[[2]float64]int
	neighbours int
}

func newSurvey(f *Fields, pairedAs Kind) *survey {
	return &survey{
		Fields: f, hints: hintsOf(f), pairedAs: pairedAs, low: math.Inf(1), high: math.Inf(-1),
		allWhole: true, onlyFlags: true, distinct: map[float64]bool{}, changes: map[[2]float64]int{},
	}
}

// readWhile surveys further fields for as long as there are any, and they are needed.
func (s *survey) readWhile(ctx context.Context, needed func() bool) error {
	if s.surveyed == s.Len() || !needed() {
		return ctx.Err()
	}
	enough := errors.New("no more fields are needed")
	err := eachAhead(ctx, []*Fields{s.Fields}, s.surveyed, func(index int, field []float64) error {
		s.add(index, field)
		if !needed() {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return ctx.Err()
	}
	return err
}

// add takes in a field, unless it has been already.
func (s *survey) add(index int, field []float64) {
	if index < s.surveyed {
		return
	}
	s.surveyed++
	low, high, masked := kernel.Extremes(field)
	s.low, s.high, s.masked = min(s.low, low), max(s.high, high), s.masked || masked
	if low == 0 || high == 0 {
		s.zeros += countZeros(field)
	}
	previous := math.NaN()
	for i := 0; i < len(field) && s.couldBeClass(); i++ {
		s.addToClasses(previous, field[i])
		previous = field[i]
	}
}

func countZeros(values []float64) (count int64) {
	var isZero [1024]float64
	k, zero := kernel.Active[float64](), []float64{0}
	for block := range slices.Chunk(values, len(isZero)) {
		k.Apply(kernel.Equal, isZero[:len(block)], block, zero)
		count += int64(k.Sum(isZero[:len(block)]))
	}
	return count
}

func (s *survey) addToClasses(previous, v float64) {
	if math.IsNaN(v) {
		return
	}
	s.neighbours++
	if v == previous {
		return
	}
	s.allWhole = v == math.Trunc(v)
	switch {
	case s.hints.class:
	case s.hints.flags != nil:
		s.onlyFlags = slices.Contains(s.hints.flags, v)
	default:
		s.distinct[v] = true
		if !math.IsNaN(previous) {
			s.changes[[2]float64{min(previous, v), max(previous, v)}]++
		}
	}
}

// couldBeClass is true until a value rules that out.
func (s *survey) couldBeClass() bool {
	allowed := s.hints.class || s.hints.flags != nil || s.hints.unitless && !s.hints.amount
	return allowed && s.pairedAs == "" && s.allWhole && s.onlyFlags && len(s.distinct) <= mostUnnamedClasses
}

func (s *survey) classes() []float64 { return slices.Sorted(maps.Keys(s.distinct)) }
