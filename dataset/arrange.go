package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/stored"
)

// strided returns the distance between neighbours along each of v's axes.
func strided(v *stored.Variable) []int {
	strides, stride := make([]int, len(v.Axes)), 1
	for i, axis := range slices.Backward(v.Axes) {
		strides[i], stride = stride, stride*axis.Len
	}
	return strides
}

// startOf returns where item i starts, when items count through the given axes of v.
func startOf(v *stored.Variable, strides, axes []int, i int) (start int) {
	for _, axis := range slices.Backward(axes) {
		start, i = start+i%v.Axes[axis].Len*strides[axis], i/v.Axes[axis].Len
	}
	return start
}

// arrange wraps f.read, which follows the file's order, so that it gives whole fields in the grid's.
func (f *Fields) arrange() error {
	v, gridAxes, leading := f.origin.variable, f.origin.gridAxes, f.origin.leading()
	count := int64(1)
	for _, axis := range leading {
		f.shape, count = append(f.shape, v.Axes[axis].Len), stored.Times(count, int64(v.Axes[axis].Len))
	}
	if count > math.MaxInt32 || v.Len() == stored.TooMany {
		return fmt.Errorf("the shape %v has more than the limit of %d fields", v.Shape(), math.MaxInt32)
	}
	strides, l, read := strided(v), f.layout, f.read
	if len(gridAxes) == 2 {
		l.rows, l.cols = scaled(l.rows, strides[gridAxes[0]]), scaled(l.cols, strides[gridAxes[1]])
	}
	pointStride := 1
	if len(gridAxes) == 1 {
		pointStride = strides[gridAxes[0]]
	}

	// A field is one run of the file, unless another axis varies within it.
	span, slab := 1, int(v.Len()/count)
	for _, axis := range gridAxes {
		span += (v.Axes[axis].Len - 1) * strides[axis]
	}
	var held []float64
	if span > slab {
		if v.Len() > MaxValuesInMemory {
			return fmt.Errorf("latitude and longitude are not the last axes in the file, so all %d values must be in memory, above the limit of %d", v.Len(), MaxValuesInMemory)
		}
		var err error
		if held, err = readAll(read, v.Len()); err != nil {
			return err
		}
	}
	f.read = func(dst []float64, first int64) error {
		size := l.grid.Size()
		var run []float64
		for i := range len(dst) / size {
			start := startOf(v, strides, leading, int(first/int64(size))+i)
			if held != nil {
				run = held[start:]
			} else {
				run = slices.Grow(run[:0], slab)[:slab]
				if err := read(run, int64(start)); err != nil {
					return err
				}
			}
			l.gather(dst[i*size:], run, pointStride)
		}
		return nil
	}
	return nil
}

func (l *layout) gather(field, run []float64, stride int) {
	for j, row := range l.rows {
		for k, col := range l.cols {
			if col == absent {
				field[j*len(l.cols)+k] = math.NaN()
			} else {
				field[j*len(l.cols)+k] = run[row+col*stride]
			}
		}
	}
}
