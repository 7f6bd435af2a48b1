package dataset

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/output"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/sphere"
)

// A Writer takes a file's values in as many pieces as suit the caller. The file
// appears, in place of any that was there, when the last value is written. Until
// then, and after any failure, the path is as it was. Always Close it.
type Writer struct {
	file   *atomicfile.File
	arrays *output.Arrays
	// An item is a field or a set of coefficients.
	itemSize      int
	written, left int64
}

// CreateCoefficients starts a file of coefficients. A name that ends in .npy gives complex128 (leading..., LMax, MMax).
// One that ends in .nc gives classic NetCDF, with a last axis of the real and the imaginary part.
func CreateCoefficients(path string, band sphere.Band, leading ...int) (*Writer, error) {
	return createCoefficients(path, band, &axis.Stack{Name: "coefficients", Axes: axis.Unnamed(leading...)})
}

// CreateCoefficients is like the function of that name, for the coefficients of these fields.
// A NetCDF file keeps their labels.
func (f *Fields) CreateCoefficients(path string, band sphere.Band) (*Writer, error) {
	if f.orEmpty().read == nil {
		return nil, errNotOpened
	}
	return createCoefficients(path, band, &f.stack)
}

func createCoefficients(path string, band sphere.Band, s *axis.Stack) (*Writer, error) {
	if err := errors.Join(axis.CheckCount(s.Axes), band.Validate()); err != nil {
		return nil, err
	}
	return newWriter(path, "coefficients", band.Size(), output.Variable{Stack: s, Band: band})
}

// CreateFields starts a file of float64 fields (leading..., NLat, NLon). A name
// that ends in .npy gives a bare array. One that ends in .nc gives classic NetCDF,
// with the variable "field" and its coordinates.
func CreateFields(path string, grid sphere.Grid, leading ...int) (*Writer, error) {
	return createFields(path, grid, &axis.Stack{Axes: axis.Unnamed(leading...)})
}

func createFields(path string, grid sphere.Grid, s *axis.Stack) (*Writer, error) {
	if err := errors.Join(axis.CheckCount(s.Axes), grid.Validate()); err != nil {
		return nil, err
	}
	return newWriter(path, "fields", grid.Size(), output.Variable{Stack: s, Origin: cf.StandardOrigin(grid, 0, false)})
}

// formatFor returns the format that a name's ending asks for. The contents are for the error.
func formatFor(path, contents string) (stored.Format, error) {
	var endings []string
	for _, format := range formats {
		if format.Writes(path) {
			return format, nil
		}
		endings = append(endings, format.Endings[:min(len(format.Endings), 1)]...)
	}
	return stored.Format{}, fmt.Errorf("cannot write %s: the name of a file of %s must end in %s",
		path, contents, strings.Join(endings, " or "))
}

func createArrays(
	path string, format stored.Format, variables []output.Variable,
) (*atomicfile.File, *output.Arrays, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, nil, err
	}
	arrays, err := output.Create(file, format, variables)
	if err != nil {
		file.Discard()
		return nil, nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return file, arrays, nil
}

func newWriter(path, contents string, itemSize int, variables ...output.Variable) (*Writer, error) {
	format, err := formatFor(path, contents)
	if err != nil {
		return nil, err
	}
	w := &Writer{itemSize: itemSize}
	for _, v := range variables {
		w.left += int64(v.Stack.Len()) * int64(itemSize)
	}
	w.file, w.arrays, err = createArrays(path, format, variables)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write adds values. It is an error if there are more than the file has room for.
func (w *Writer) Write(values []float64) error {
	if w == nil {
		return errClosed
	}
	return w.put(0, w.written, values)
}

var errClosed = errors.New("dataset: the Writer is closed")

// put stores values of one variable, from a place in it on.
func (w *Writer) put(variable int, first int64, values []float64) error {
	if w.file == nil {
		return errClosed
	}
	if int64(len(values)) > w.left {
		return fmt.Errorf("dataset: cannot write %d values to a file that has room for %d more", len(values), w.left)
	}
	// The file may have the items in another order, so each goes on its own.
	for len(values) > 0 {
		index, offset := int(first/int64(w.itemSize)), int(first%int64(w.itemSize))
		count := min(len(values), w.itemSize-offset)
		if err := w.arrays.PutPart(variable, index, offset, values[:count]); err != nil {
			w.Close()
			return err
		}
		values, first = values[count:], first+int64(count)
		w.written, w.left = w.written+int64(count), w.left-int64(count)
	}
	if w.left > 0 {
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
