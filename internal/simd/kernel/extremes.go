package kernel

import (
	"math"
	"slices"
)

// Extremes returns the least and the greatest of the values that are not NaN, and whether any is.
// Without any, low is above high.
func Extremes(values []float64) (low, high float64, hasNaN bool) {
	const inFirstCache = 1024
	k := Active[float64]()
	low, high = math.Inf(1), math.Inf(-1)
	for block := range slices.Chunk(values, inFirstCache) {
		if !math.IsNaN(k.Sum(block)) {
			low, high = min(low, k.Min(block)), max(high, k.Max(block))
			continue
		}
		for _, v := range block {
			if v < low {
				low = v
			}
			if v > high {
				high = v
			}
			hasNaN = hasNaN || math.IsNaN(v)
		}
	}
	return low, high, hasNaN
}
