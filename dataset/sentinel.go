package dataset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// ErrSentinel marks a value that seems to stand for a missing one, although the file does not say so.
var ErrSentinel = errors.New("say whether it is missing")

// markerLike matches the numbers that people and programs write for missing values: a repeated digit such as
// −9999 or 999.9, a huge power of ten, and the ends of the usual types.
var markerLike = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`-?(?:9\.9{2,}|8\.8{2,}|7\.7{2,})e\+(?:0[2-9]|[1-9]\d+)`, // a repeated digit, from 777 on
	`-9\.9+e\+01`,                                     // −99 and −99.9
	`-?1e\+(?:1[5-9]|[2-9]\d|\d{3})`,                  // a power of ten, from 10¹⁵ on
	`-?3\.276[78]e\+04|6\.5535e\+04|-?2\.147484e\+09`, // the ends of integers of 16 and 32 bits
	`-?3\.402823e\+38`,                                // those of float32
	`9\.96921e\+36|-1\.6375e\+30`,                     // the markers of NetCDF and HEALPix
}, "|") + `)$`)

// isMarkerLike looks at the digits that float32 keeps.
func isMarkerLike(value float64) bool {
	const digits = 6
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', digits, 64), 64)
	return markerLike.MatchString(strconv.FormatFloat(rounded, 'e', -1, 64))
}

// extremes passes over NaN and one more value. The lowest is above the highest if nothing is left.
func extremes(field []float64, without float64) (lowest, highest float64) {
	lowest, highest = math.Inf(1), math.Inf(-1)
	for _, v := range field {
		if v < lowest && v != without {
			lowest = v
		}
		if v > highest && v != without {
			highest = v
		}
	}
	return lowest, highest
}

// sentinelIn finds an end of a field's values that lies far from all the others. One that looks like a marker need
// only be further than their whole range, and any other negative whole number must be a hundred times as far.
func sentinelIn(field, genuine []float64) (sentinel float64, found bool) {
	lowest, highest, _ := kernel.Extremes(field)
	return sentinelAtEnds(field, lowest, highest, genuine)
}

func sentinelAtEnds(field []float64, lowest, highest float64, genuine []float64) (sentinel float64, found bool) {
	const farOff = 100
	for _, end := range []float64{lowest, highest} {
		marker := isMarkerLike(end)
		isGenuine := func(v float64) bool { return float32(v) == float32(end) }
		if !marker && (end >= 0 || end != math.Trunc(end)) || slices.ContainsFunc(genuine, isGenuine) {
			continue
		}
		low, high := extremes(field, end)
		gap, spread := max(low-end, end-high), high-low
		switch {
		case low > high: // the field has no other value
			found = marker && (end < 0 || end > math.MaxInt32)
		case marker && math.Abs(end) > math.MaxInt32: // some quantities are this large, such as molecules in a column
			found = gap > farOff*max(-low, high)
		case marker:
			found = gap > spread
		default:
			found = spread > 0 && gap > farOff*spread
		}
		if found {
			return end, true
		}
	}
	return 0, false
}

// inspect takes whole fields, from number first on. It looks for sentinels, and reports whether any value is missing.
func (f *Fields) inspect(fields []float64, first int) (hasGaps bool, err error) {
	for i, field := range slices.Collect(slices.Chunk(fields, f.layout.size())) {
		lowest, highest, hasNaN := kernel.Extremes(field)
		hasGaps = hasGaps || hasNaN
		if f.pictures != nil { // whose values are brightnesses or classes
			continue
		}
		if sentinel, found := sentinelAtEnds(field, lowest, highest, f.genuine); found {
			return false, fmt.Errorf("%s: %w", f.path, &SentinelError{Value: sentinel, name: f.name, field: first + i})
		}
	}
	return hasGaps, nil
}

// A SentinelError is [ErrSentinel], with the value.
type SentinelError struct {
	Value float64
	name  string
	field int
}

func (e *SentinelError) Unwrap() error { return ErrSentinel }

func (e *SentinelError) Error() string {
	if e == nil {
		return ErrSentinel.Error()
	}
	of := ""
	if e.name != "" {
		of = fmt.Sprintf(" of %q", e.name)
	}
	return fmt.Sprintf("field %d%s has the value %.7g, far from any measurement: %v", e.field, of, e.Value, ErrSentinel)
}
