package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/internal/npy"
	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A Writer takes a file's values in as many pieces as suit the caller. The file
// appears, in place of any that was there, when the last value is written. Until
// then, and after any failure, the path is as it was. Always Close it.
type Writer struct {
	file  *atomicfile.File
	order binary.AppendByteOrder
	left  int64
	raw   []byte
}

// CreateCoefficients starts a .npy file of complex128 (leading..., LMax, MMax).
func CreateCoefficients(path string, band sphere.Band, leading ...int) (*Writer, error) {
	count, err := countOf(leading)
	if err = errors.Join(err, band.Validate()); err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(path), ".npy") {
		return nil, fmt.Errorf("cannot write %s: the name of a file of coefficients must end in .npy", path)
	}
	return create(path, npy.Header(stored.Complex, slices.Concat(leading, []int{band.LMax, band.MMax})), binary.LittleEndian, count*int64(band.Size()))
}

// CreateFields starts a file of float64 fields (leading..., NLat, NLon). A name
// that ends in .npy gives a bare array. One that ends in .nc gives classic NetCDF,
// with the variable "field" and its coordinates.
func CreateFields(path string, grid sphere.Grid, leading ...int) (*Writer, error) {
	count, err := countOf(leading)
	if err = errors.Join(err, grid.Validate()); err != nil {
		return nil, err
	}
	switch count *= int64(grid.Size()); strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		return create(path, npy.Header(stored.Float, slices.Concat(leading, grid.Shape())), binary.LittleEndian, count)
	case ".nc", ".cdf":
		origin := standardOrigin(grid, leading)
		start, err := netcdfStart(origin.coordinates, []*stored.Variable{origin.variable})
		if err != nil {
			return nil, err
		}
		return create(path, start, binary.BigEndian, count)
	}
	return nil, fmt.Errorf("cannot write %s: the name of a file of fields must end in .npy or .nc", path)
}

func countOf(leading []int) (int64, error) {
	count := int64(1)
	for _, n := range leading {
		count = stored.Times(count, int64(max(n, 0)))
	}
	if count < 1 || count > math.MaxInt32 || len(leading) > stored.MaxAxes-2 {
		return 0, fmt.Errorf("dataset: a file holds 1 to %d fields on up to %d leading axes, not %v", math.MaxInt32, stored.MaxAxes-2, leading)
	}
	return count, nil
}

func create(path string, start []byte, order binary.AppendByteOrder, values int64) (*Writer, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(start); err != nil {
		file.Discard()
		return nil, err
	}
	return &Writer{file: file, order: order, left: values}, nil
}

// Write adds values. It is an error if there are more than the file has room for.
func (w *Writer) Write(values []float64) error {
	const piece = 1 << 16
	if w == nil || w.file == nil {
		return errors.New("dataset: the Writer is closed")
	}
	if int64(len(values)) > w.left {
		return fmt.Errorf("dataset: cannot write %d values to a file that has room for %d more", len(values), w.left)
	}
	for part := range slices.Chunk(values, piece) {
		w.raw = stored.AppendFloat64s(w.raw[:0], w.order, part)
		if _, err := w.file.Write(w.raw); err != nil {
			w.Close()
			return err
		}
	}
	if w.left -= int64(len(values)); w.left > 0 {
		return nil
	}
	defer w.Close()
	return w.file.Commit()
}

// Close discards the file unless it is complete.
func (w *Writer) Close() {
	if w != nil && w.file != nil {
		w.file.Discard()
		w.file = nil
	}
}
