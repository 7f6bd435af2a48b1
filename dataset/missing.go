package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/areamean"
)

// ReadMasked is like Read, but missing points are no error. It also returns a mask that is true at each of them.
// Their values are NaN, unless the options fill them and the field has any to take a mean of.
func (f *Fields) ReadMasked(dst []float64, first, count int) (values []float64, missing []bool, err error) {
	if f.orEmpty().read == nil {
		return nil, nil, errNotOpened
	}
	size := f.layout.size()
	values, err = f.readItems(dst, first, count, size)
	if err != nil {
		return nil, nil, err
	}
	hasGaps, err := f.inspect(values, first)
	if err != nil {
		return nil, nil, err
	}
	missing = make([]bool, len(values))
	for i := 0; i < len(values) && hasGaps; i++ {
		missing[i] = math.IsNaN(values[i])
	}
	for i := 0; i < count && f.fill.given; i++ {
		_ = f.fillMissing(values[i*size:][:size], first+i, hasGaps) // a field with no mean stays missing
	}
	return values, missing, nil
}

// readWithGaps is ReadMasked for one field, without the mask.
func (f *Fields) readWithGaps(field []float64, index int) error {
	if err := f.read(field, index); err != nil {
		return err
	}
	hasGaps, err := f.inspect(field, index)
	if err == nil && f.fill.given {
		_ = f.fillMissing(field, index, hasGaps) // a field with no mean stays missing
	}
	return err
}

// Filled returns the share of the values read so far that were missing, and have been filled.
func (f *Fields) Filled() float64 {
	return float64(f.orEmpty().filled.Load()) / float64(max(f.orEmpty().seen.Load(), 1))
}

func (f *Fields) fillMissing(fields []float64, first int, mayHaveGaps bool) error {
	f.seen.Add(int64(len(fields)))
	if !mayHaveGaps || !slices.ContainsFunc(fields, math.IsNaN) {
		return nil
	}
	if !f.fill.given {
		return f.countMissing()
	}
	size, rings := f.layout.size(), f.Grid().Rings()
	for i := range len(fields) / size {
		field, filler := fields[i*size:][:size], f.fill.value
		if f.fill.mean {
			var known areamean.Mean
			for _, ring := range rings {
				known.AddRing(field[ring.Start:][:ring.Points], ring.Weight)
			}
			filler = known.Value()
			if math.IsNaN(filler) {
				return fmt.Errorf("all of field %d is missing, so it has no mean to fill with", first+i)
			}
		}
		filled := int64(0)
		for k, v := range field {
			if math.IsNaN(v) {
				field[k], filled = filler, filled+1
			}
		}
		f.filled.Add(filled)
	}
	return nil
}

// countMissing returns the error for missing values. In a very large file it counts those of the first fields only.
func (f *Fields) countMissing() error {
	const mostValues = 1 << 27
	field, missing, seen := make([]float64, f.layout.size()), 0, int64(0)
	total := int64(f.Len()) * int64(len(field))
	for ; seen < total && (seen < mostValues || missing == 0); seen += int64(len(field)) {
		if err := f.read(field, int(seen/int64(len(field)))); err != nil {
			return err
		}
		for _, v := range field {
			if math.IsNaN(v) {
				missing++
			}
		}
	}
	among := fmt.Sprint("the ", seen)
	if seen < total {
		among = fmt.Sprint("the first ", seen)
	}
	return fmt.Errorf("%d of %s values are missing or not finite: %w", missing, among, ErrMissingValues)
}
