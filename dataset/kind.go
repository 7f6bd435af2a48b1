package dataset

import (
	"context"
	"errors"
	"math"
	"slices"
)

// A Kind is the sort of thing that a variable holds, which decides how its values may be averaged or predicted.
type Kind string

// The kinds of variable.
const (
	// KindSmooth is a scalar that stays clear of any bound, such as a temperature.
	KindSmooth Kind = "smooth"
	// KindBounded is a scalar that comes close to a bound, such as rain or a cloud fraction.
	KindBounded Kind = "bounded"
	// KindClass has whole numbers that are names, such as a type of soil or a mask.
	KindClass Kind = "class"
	// KindVector is the eastward or the northward part of a vector.
	KindVector Kind = "vector"
	// KindStokes is Q or U, the parts of a field of spin 2.
	KindStokes Kind = "stokes"
)

// A Nature is what a variable's attributes, name and values tell about it.
type Nature struct {
	Kind Kind
	// Low and High are bounds that the variable must not leave, whatever its kind, or else infinite. They come
	// from its valid range, from its having only one sign, and from its being a fraction.
	Low, High float64
	// Masked says that some of its values are missing.
	Masked bool
}

// FindNatures returns the nature of each variable. It reads all their values once, a field at a time.
// A variable is a part of a vector or of a spin-2 field only if [FindPairs] finds its partner among them.
func FindNatures(ctx context.Context, variables ...*Fields) ([]Nature, error) {
	if ctx == nil {
		return nil, errors.New("the context is nil")
	}
	pairs, err := FindPairs(variables...)
	if err != nil {
		return nil, err
	}
	pairedAs := map[int]Kind{}
	for _, pair := range pairs {
		pairedAs[pair.First], pairedAs[pair.Second] = pair.Kind, pair.Kind
	}
	natures := make([]Nature, len(variables))
	for i, f := range variables {
		s := newSurvey(f, pairedAs[i])
		if err := s.readWhile(ctx, func() bool { return true }); err != nil {
			return nil, err
		}
		natures[i] = s.nature()
	}
	return natures, nil
}

// nature is that of the fields which were surveyed so far.
func (s *survey) nature() Nature {
	n := Nature{Kind: s.pairedAs, Masked: s.masked}
	n.Low, n.High = s.bounds()
	// A bound matters if it is within this share of the values' spread.
	const near = 0.1
	switch reach := near * (s.high - s.low); {
	case s.pairedAs != "":
	case s.isClass():
		n.Kind = KindClass
	case s.low-n.Low <= reach || n.High-s.high <= reach:
		n.Kind = KindBounded
	default:
		n.Kind = KindSmooth
	}
	return n
}

func (s *survey) bounds() (low, high float64) {
	low, high = s.declaredRange()
	if s.low > s.high { // there are no values
		return low, high
	}
	// Packing into 16 bits may have moved a value past its bound by a step.
	const packingStep = 2e-5
	slack := packingStep * (s.high - s.low)
	// The signs of a pair's parts depend on where north is, so they bound nothing.
	if s.pairedAs == "" && s.low >= -slack {
		low, high = max(low, 0), min(high, s.whole(slack))
	} else if s.pairedAs == "" && s.high <= slack {
		high = min(high, 0)
	}
	return min(low, s.low), max(high, s.high)
}

// whole returns the value that a variable which is not negative is a fraction of, or infinity.
func (s *survey) whole(slack float64) float64 {
	const percent = 100
	switch {
	case s.hints.percent && s.high <= percent+slack:
		return percent
	case s.hints.fraction && s.high <= 1+slack, s.hints.unitless && math.Abs(s.high-1) <= slack:
		return 1
	case s.hints.fraction && s.high <= percent+slack:
		return percent
	}
	return math.Inf(1)
}

// isClass takes the file's word where the values allow it, and otherwise goes by the look of them.
func (s *survey) isClass() bool {
	const fewClasses = 16
	switch {
	case !s.couldBeClass():
		return false
	case s.hints.class:
		return true
	case s.hints.flags != nil:
		// Flags may also mark a few special values of a quantity.
		return s.onlyFlags
	case len(s.changes) == 0:
		return false
	}
	classes := s.classes()
	countsUp := len(classes) <= fewClasses && math.Abs(classes[0]) <= 1
	return countsUp || s.comesInPatches(classes)
}

// comesInPatches tells codes from a smooth field that was rounded. If its
// neighbours mostly agree, the others differ by one step.
func (s *survey) comesInPatches(classes []float64) bool {
	const leastShareOfJumps = 0.25
	var changes, jumps int
	for between, count := range s.changes {
		changes += count
		if slices.Index(classes, between[1])-slices.Index(classes, between[0]) > 1 {
			jumps += count
		}
	}
	return 2*changes < s.neighbours && float64(jumps) >= leastShareOfJumps*float64(changes)
}
