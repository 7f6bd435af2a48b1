package dataset

import (
	"cmp"

	"github.com/sphaera/sphaera/dataset/internal/remap"
)

// RegridBytes estimates the peak memory of [Regrid], with the program's own. It takes next to none itself.
// It allows for every method that the options leave open, and is an error if they are not valid.
func RegridBytes(options RegridOptions, variables ...*Fields) (float64, error) {
	r, err := newRegridding(options, variables)
	if err != nil {
		return 0, err
	}
	return r.bytes(), nil
}

// These were fitted to the peaks on large fields, with a margin.
// All but the first count copies of a field or its coefficients.
const (
	// fixedBytes is for the program, its batches, the transforms' tables and the cache of a file's chunks.
	fixedBytes = 300e6

	// copiesToWrite is for the writer, and copiesToDescribe for the coordinates of each point of a ragged grid.
	copiesToWrite, copiesToDescribe = 1.5, 8
	copiesToTransform, copiesToFit  = 4, 12
	copiesByCells                   = 2
)

func (r *regridding) bytes() float64 {
	const bytesPerValue = 8
	parts := 1.0
	if r.mayHavePairs() {
		parts = 2
	}
	to := float64(r.target.Size())
	var most float64
	for _, f := range r.variables {
		from := float64(cmp.Or(f.Grid().Size(), len(f.Points())))
		if r.Method != MethodSpectral {
			aligned := remap.Aligned(remap.FrameOf(f.ToGrid), r.targetFrame)
			most = max(most, bytesPerValue*parts*copiesByCells*(from+to)+remap.Bytes(f.Grid(), r.target, aligned))
		}
		if r.Method == MethodSpectral || r.Method == "" && !r.onOwnPoints() {
			copies := float64(copiesToTransform)
			if isFitted(f) || f.Grid().Iterative() {
				copies = copiesToFit
			}
			most = max(most, bytesPerValue*parts*(copies*(from+float64(r.bandFor(f).Size()))+copiesByCells*to))
		}
	}
	if r.target.Ragged() {
		most += bytesPerValue * copiesToDescribe * to
	}
	return fixedBytes + most + bytesPerValue*copiesToWrite*to
}

// mayHavePairs reads no field, since that might be too large.
func (r *regridding) mayHavePairs() bool {
	return len(r.Pairs) > 0 || len(newPairFinder(r.variables, false).find()) > 0
}
