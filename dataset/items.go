package dataset

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/internal/value"
)

// items are the fields or the sets of coefficients of one variable, with all that labels them.
type items struct {
	stack axis.Stack
	// read gives one item, with NaN where a value is missing.
	read func(dst []float64, index int) error
}

// readFrom takes a function that gives items by their numbers in the file. Any later selection holds for it too.
func (it *items) readFrom(inFile func(dst []float64, index int) error) {
	it.read = func(dst []float64, index int) error {
		index = it.stack.Source(index)
		if index != permute.Absent {
			return inFile(dst, index)
		}
		for i := range dst {
			dst[i] = math.NaN()
		}
		return nil
	}
}

// destination checks a request for items of a size, and allocates dst if it is nil.
func (it *items) destination(dst []float64, first, count, itemSize int) ([]float64, error) {
	if first < 0 || count < 1 || count > it.stack.Len()-first {
		return nil, fmt.Errorf("dataset: cannot read %d fields from number %d on, of %d", count, first, it.stack.Len())
	}
	size, err := value.Size([]int{count, itemSize})
	switch {
	case err != nil:
		return nil, fmt.Errorf("dataset: read fewer fields at once: %w", err)
	case dst == nil:
		return make([]float64, size), nil
	case len(dst) != size:
		return nil, fmt.Errorf("dataset: %d fields take %d values, but dst has %d", count, size, len(dst))
	}
	return dst, nil
}

func (it *items) readItems(dst []float64, first, count, itemSize int) ([]float64, error) {
	dst, err := it.destination(dst, first, count, itemSize)
	for i := 0; i < count && err == nil; i++ {
		err = it.read(dst[i*itemSize:][:itemSize], first+i)
	}
	if err != nil {
		return nil, err
	}
	return dst, nil
}
