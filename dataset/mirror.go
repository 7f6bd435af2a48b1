package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/sphere"
)

// A Variable describes one result for [Fields.CreateLike].
type Variable struct{ Name, Units, Comment string }

// A Mirror writes results in the form of the file that some [Fields] came from: on its grid, in its
// order, and with its coordinates. The file appears when every field of every variable has been written. Always Close it.
type Mirror struct {
	fields  *Fields
	layout  *layout
	file    *atomicfile.File
	sink    sink
	count   int
	written []bool
	left    int
}

// A sink stores fields that are in the order of the grid.
type sink interface {
	put(variable, index int, field []float64) error
	finish() error
}

// CreateLike starts a file for the variables. Each has the same other axes as the fields, except those that drop
// lists by their places in [Fields.Shape]. The name's ending chooses the format:
//
//   - .nc has the source's dimensions and coordinates. For a source that is not NetCDF, they are those of [CreateFields].
//   - .npy has the source's shape and order. Several variables make a new first axis.
//   - .csv, for a source that is a table, has the source's rows.
func (f *Fields) CreateLike(path string, variables []Variable, drop ...int) (*Mirror, error) {
	if f == nil || f.source == nil || len(variables) == 0 {
		return nil, errors.New("dataset: CreateLike needs Fields from Open, and a variable")
	}
	var kept []int
	for axis, n := range f.shape {
		if !slices.Contains(drop, axis) {
			kept = append(kept, n)
		}
	}
	count, err := countOf(kept)
	if err != nil {
		return nil, err
	}
	format := strings.ToLower(filepath.Ext(path))
	isTable := format == ".csv" && f.table != nil && len(kept) == len(f.shape)
	if !isTable && format != ".npy" && format != ".nc" && format != ".cdf" {
		return nil, fmt.Errorf("cannot write %s: the name must end in .nc or .npy, or in .csv if the input is a table", path)
	}
	m := &Mirror{fields: f, layout: &f.layout, count: int(count), left: int(count) * len(variables)}
	m.written = make([]bool, m.left)
	if m.file, err = atomicfile.Create(path); err != nil {
		return nil, err
	}
	switch origin := f.origin; {
	case isTable:
		m.sink = &tableSink{f.table, m.file, variables, make([][]float64, m.left)}
	case origin != nil && (format == ".npy" || origin.variable.Axes[0].Name != ""):
		m.sink, err = newArraySink(m.file, format == ".npy", origin, m.layout, variables, drop)
	default:
		m.layout = standardLayout(f.Grid())
		m.sink, err = newArraySink(m.file, format == ".npy", standardOrigin(f.Grid(), kept), m.layout, variables, nil)
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return m, nil
}

func standardLayout(grid sphere.Grid) *layout {
	if grid.Kind() == sphere.KindHEALPix {
		return &layout{grid: grid, rows: []int{0}, cols: counting(grid.Size())}
	}
	return &layout{grid: grid, rows: counting(grid.NLat()), cols: counting(grid.NLon())}
}

// Write synthesises one field of one variable from coefficients like those of [Fields.Analyze].
// Fields count through the axes that were kept, and may come in any order.
func (m *Mirror) Write(variable, index int, coeffs []float64, band sphere.Band) error {
	if m == nil || m.file == nil {
		return errors.New("dataset: the Mirror is closed")
	}
	plan, err := m.fields.planFor(band)
	if err != nil {
		return err
	}
	if variable < 0 || variable >= len(m.written)/m.count || index < 0 || index >= m.count || len(coeffs) != band.Size() {
		return fmt.Errorf("dataset: cannot write %d values as field %d of variable %d: there are %d variables of %d fields, each of %d values",
			len(coeffs), index, variable, len(m.written)/m.count, m.count, band.Size())
	}
	coeffs = slices.Clone(coeffs)
	m.layout.reorient(sphere.Complex128(coeffs), band, 1)
	field, err := plan.Synthesize(nil, coeffs)
	if err == nil {
		err = m.sink.put(variable, index, field)
	}
	if at := variable*m.count + index; !m.written[at] {
		m.written[at], m.left = true, m.left-1
	}
	if err == nil && m.left > 0 {
		return nil
	}
	defer m.Close()
	if err == nil {
		err = m.sink.finish()
	}
	if err != nil {
		return err
	}
	return m.file.Commit()
}

// Close discards the file unless it is complete.
func (m *Mirror) Close() {
	if m != nil && m.file != nil {
		m.file.Discard()
		m.file = nil
	}
}
