package cf

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
)

// Strides returns the distance between neighbours along each of v's axes.
func Strides(v *stored.Variable) []int {
	strides, stride := make([]int, len(v.Axes)), 1
	for i, axis := range slices.Backward(v.Axes) {
		strides[i], stride = stride, stride*axis.Len
	}
	return strides
}

// StartOf returns where item i starts, when items count through the given axes of v.
func StartOf(v *stored.Variable, strides, axes []int, i int) (start int) {
	for _, axis := range slices.Backward(axes) {
		start, i = start+i%v.Axes[axis].Len*strides[axis], i/v.Axes[axis].Len
	}
	return start
}

// runs has memory for fields in a file's order, which all variables share.
var runs = sync.Pool{New: func() any { return new([]float64) }}

// arranged turns a reader that follows the file's order into one of whole fields in the grid's.
func arranged(
	v *stored.Variable, read Reader, leading, gridAxes []int, l *geometry.Layout,
) (func([]float64, int) error, error) {
	count := int64(1)
	for _, axis := range leading {
		count = stored.Times(count, int64(v.Axes[axis].Len))
	}
	if count > math.MaxInt32 || v.Len() == stored.TooMany {
		return nil, fmt.Errorf("the shape %v has more than the limit of %d fields", v.Shape(), math.MaxInt32)
	}
	strides := Strides(v)
	rowStride, columnStride := strides[gridAxes[0]], strides[gridAxes[len(gridAxes)-1]]

	// A field is one run of the file, unless another axis varies within it.
	span, slab := 1, int(v.Len()/count)
	for _, axis := range gridAxes {
		span += (v.Axes[axis].Len - 1) * strides[axis]
	}
	// A few channels after the grid's axes are read with each field, and left aside.
	const mostInterleaved = 16
	interleaved := len(leading) > 0 && slices.Max(leading) == len(v.Axes)-1 && span <= mostInterleaved*slab
	scattered := span > slab && !interleaved
	if scattered && v.Len() > MaxValuesInMemory {
		return nil, fmt.Errorf("latitude and longitude are not the last axes in the file, "+
			"so all %d values must be in memory, above the limit of %d", v.Len(), MaxValuesInMemory)
	}
	whole := sync.OnceValues(func() ([]float64, error) { return ReadAll(read, v.Len()) })
	stretches := stretchesOf(l.Cols)
	inOrder := span == slab && span == l.Size() && columnStride == 1 && countsUp(l.Rows) && countsUp(l.Cols)
	return func(dst []float64, index int) error {
		start := StartOf(v, strides, leading, index)
		if inOrder {
			return read(dst[:span], int64(start))
		}
		if scattered {
			held, err := whole()
			gather(dst, held[start:], l, stretches, rowStride, columnStride)
			return err
		}
		run := runs.Get().(*[]float64)
		defer runs.Put(run)
		*run = slices.Grow((*run)[:0], span)[:span]
		err := read(*run, int64(start))
		gather(dst, *run, l, stretches, rowStride, columnStride)
		return err
	}, nil
}

func countsUp(places []int) bool { return slices.Equal(places, permute.Identity(len(places))) }

// stretchesOf cuts the columns where the next is not the neighbour in the file. Most files have one stretch, or two.
func stretchesOf(columns []int) (stretches [][]int) {
	first := 0
	for k := 1; k <= len(columns); k++ {
		if k == len(columns) || columns[k] != columns[k-1]+1 || columns[k-1] == permute.Absent {
			stretches, first = append(stretches, columns[first:k]), k
		}
	}
	return stretches
}

func gather(field, run []float64, l *geometry.Layout, stretches [][]int, rowStride, columnStride int) {
	for j, row := range l.Rows {
		ring, source := field[j*len(l.Cols):], run[row*rowStride:]
		for _, columns := range stretches {
			switch {
			case columns[0] == permute.Absent:
				ring[0] = math.NaN()
			case columnStride == 1:
				copy(ring[:len(columns)], source[columns[0]:])
			default:
				for k, column := range columns {
					ring[k] = source[column*columnStride]
				}
			}
			ring = ring[len(columns):]
		}
	}
}
