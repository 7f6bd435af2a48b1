package kernel

import (
	"slices"
)

// newPlain returns the pure-Go twins of a level with the given geometry.
func newPlain[T Float](lanes, chunkVectors int) *Set[T] {
	p := plainPackets[T]{lanes, chunkVectors}
	return &Set[T]{
		Lanes:             lanes,
		PanelWidth:        32,
		ChunkVectors:      chunkVectors,
		product:           plainProduct[T],
		transpose:         plainTranspose[T],
		transposeEdge:     plainTranspose[T],
		scaleColumns:      plainScaleColumns[T],
		dotColumns:        plainDotColumns[T],
		combineColumns:    plainCombineColumns[T],
		sumShifted:        plainSumShifted[T],
		peak:              p.peak,
		prefetch:          func([]T, int, int, int) {},
		copyRows:          plainCopyRows[T],
		addRows:           plainAddRows[T],
		radix2:            p.pass(2),
		radix3:            p.pass(3),
		radix4:            p.pass(4),
		radix5:            p.pass(5),
		radix8:            p.pass(8),
		twist:             p.twist,
		fold:              p.fold,
		unfold:            p.unfold,
		sumDegrees:        p.sumDegrees,
		sumShiftedDegrees: p.sumShiftedDegrees,
		sumShiftedRings:   p.sumShiftedRings,
		affine:            plainAffine[T],
		addScaled:         plainAddScaled[T],
		addProduct:        plainAddProduct[T],
		mulKept:           plainMulKept[T],
		keepOr:            plainKeepOr[T],
		mulShifted:        plainMulShifted[T],
		sum:               plainSum[T],
		plain:             true,
		smallest:          slices.Min[[]T],
		largest:           plainLargest[T],
		dot:               plainDot[T],
		mulPairs:          plainMulPairs[T],
		expSum:            plainExpSum[T],
		gelu:              plainGELU[T],
		geluBackward:      plainGELUBackward[T],

		addCompensated: plainAddCompensated[T],
	}
}
