package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

func (f *Fields) fillMissing(fields []float64, first int) error {
	if !slices.ContainsFunc(fields, math.IsNaN) {
		return nil
	}
	if !f.fill.given {
		return f.countMissing()
	}
	size, rings := f.Grid().Size(), f.Grid().Rings()
	for i := range len(fields) / size {
		field, filler := fields[i*size:][:size], f.fill.value
		if f.fill.mean {
			if filler = meanOfKnown(field, rings); math.IsNaN(filler) {
				return fmt.Errorf("all of field %d is missing, so it has no mean to fill with", first+i)
			}
		}
		for k, v := range field {
			if math.IsNaN(v) {
				field[k] = filler
			}
		}
	}
	return nil
}

func meanOfKnown(field []float64, rings []sphere.Ring) float64 {
	var sum, area float64
	for _, ring := range rings {
		for _, v := range field[ring.Start:][:ring.Points] {
			if !math.IsNaN(v) {
				sum, area = sum+ring.Weight*v, area+ring.Weight
			}
		}
	}
	return sum / area
}

// countMissing returns the error for missing values. In a very large file it counts those of the first fields only.
func (f *Fields) countMissing() error {
	const mostValues = 1 << 27
	field, missing, seen := make([]float64, f.Grid().Size()), 0, int64(0)
	total := int64(f.Len()) * int64(len(field))
	for ; seen < total && (seen < mostValues || missing == 0); seen += int64(len(field)) {
		if err := f.read(field, seen); err != nil {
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
