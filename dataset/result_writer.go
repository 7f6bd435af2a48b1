package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/output"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/sphere"
)

// A ResultWriter writes results with the labels of the [Fields] that they came from, in float32 if those were and the
// format is NetCDF. The file appears when every field of every variable has been written. Always Close it.
type ResultWriter struct {
	file      destination
	sink      sink
	variables []resultVariable
	// left counts the fields that are still to come.
	left int

	plans plans
	field []float64
	// compass is that of compassOf, the last layout that needed one.
	compass   geometry.Compass
	compassOf *geometry.Layout
}

// resultVariable is one variable of the file.
type resultVariable struct {
	stack  *axis.Stack
	layout *geometry.Layout
	// written has a place for each field.
	written []bool
}

// A destination is a file or a folder that appears whole or not at all.
type destination interface {
	Commit() error
	Discard()
}

// A sink stores fields that are in the order of the grid.
type sink interface {
	Put(variable, index int, field []float64) error
	Finish() error
}

func newResultWriter(path string, onto orientation, results []result, stamps axis.Stamps) (_ *ResultWriter, err error) {
	rw := &ResultWriter{}
	var stacks []*axis.Stack
	for _, r := range results {
		if err := axis.CheckCount(r.stack.Axes); err != nil {
			return nil, err
		}
		rw.variables = append(rw.variables, resultVariable{r.stack, &r.from.layout.Layout, make([]bool, r.stack.Len())})
		rw.left, stacks = rw.left+r.stack.Len(), append(stacks, r.stack)
	}
	if first := results[0].from; asRows(path, onto.grid, results, stamps) {
		file, err := atomicfile.Create(path)
		if err != nil {
			return nil, err
		}
		rw.file = file
		rw.sink = output.NewRows(file, first.table, &first.stack, stamps, stacks)
		return rw, nil
	}
	if asPictures(path, results[0]) {
		if err := rw.createPictures(path, geometry.Layout{
			Grid: onto.grid, Longitude: onto.longitude, UpsideDown: onto.upsideDown,
		}, results); err != nil {
			return nil, err
		}
		return rw, nil
	}
	format, err := formatFor(path, "fields")
	if err != nil {
		return nil, fmt.Errorf("%w, in .csv if the input is a table, or in .png if it is a picture", err)
	}
	variables, err := variablesOf(results, onto, format)
	if err != nil {
		return nil, err
	}
	for i, v := range variables {
		rw.variables[i].layout = &v.Origin.Layout
	}
	rw.file, rw.sink, err = createArrays(path, format, variables)
	if err != nil {
		return nil, err
	}
	return rw, nil
}

// Write synthesises one field of one variable from coefficients like those of [Fields.Analyze].
// Fields count through the axes that were kept, and may come in any order.
func (rw *ResultWriter) Write(variable, index int, coeffs []float64, band sphere.Band) error {
	return rw.synthesize([]int{variable}, index, coeffs, band, func(l *geometry.Layout, field, coeffs []float64) error {
		plan, err := rw.plans.scalar(l.Grid, band)
		if err == nil {
			_, err = plan.Synthesize(field, coeffs)
		}
		return err
	})
}

// WriteValues stores one field of one variable, with NaN where a value is missing.
// On the fields' own grid it has the layout of [Fields.Read], and on another that of package sphere.
func (rw *ResultWriter) WriteValues(variable, index int, values []float64) error {
	if err := rw.checkPlace(variable, index); err != nil {
		return err
	}
	if size := rw.variables[variable].layout.Size(); len(values) != size {
		return fmt.Errorf("dataset: a field has %d values, not %d", size, len(values))
	}
	return rw.put(variable, index, values, nil)
}

// synthesize stores the fields that a function makes of a copy of the coefficients, turned as the grid is.
// There is one for each of the variables, which must lie alike.
func (rw *ResultWriter) synthesize(variables []int, index int, coeffs []float64, band sphere.Band,
	synthesize func(l *geometry.Layout, fields, coeffs []float64) error,
) error {
	if err := rw.check(variables, index, coeffs, band); err != nil {
		return err
	}
	l := rw.variables[variables[0]].layout
	size := l.Grid.Size()
	coeffs = slices.Clone(coeffs)
	rw.field = slices.Grow(rw.field[:0], len(variables)*size)[:len(variables)*size]
	err := l.FromEarth(coeffs, band)
	if err == nil {
		err = synthesize(l, rw.field, coeffs)
	}
	for i := 0; i < len(variables) && rw.file != nil; i++ {
		err = rw.put(variables[i], index, rw.field[i*size:][:size], err)
	}
	return err
}

func (rw *ResultWriter) check(variables []int, index int, coeffs []float64, band sphere.Band) error {
	for _, variable := range variables {
		if err := rw.checkPlace(variable, index); err != nil {
			return err
		}
		first, own := rw.variables[variables[0]], rw.variables[variable]
		if err := own.layout.LiesAs(first.layout, own.stack.Name, first.stack.Name); err != nil {
			return err
		}
	}
	if err := rw.variables[variables[0]].layout.Grid.CheckBand(band); err != nil {
		return err
	}
	if len(coeffs) != len(variables)*band.Size() {
		return fmt.Errorf("dataset: the coefficients of a field are %d values, not %d",
			len(variables)*band.Size(), len(coeffs))
	}
	return nil
}

func (rw *ResultWriter) checkPlace(variable, index int) error {
	if rw == nil || rw.file == nil {
		return errors.New("dataset: the ResultWriter is closed")
	}
	if variable < 0 || variable >= len(rw.variables) || index < 0 || index >= len(rw.variables[variable].written) {
		return fmt.Errorf("dataset: cannot write field %d of variable %d: there are %d variables, the first "+
			"of %d fields",
			index, variable, len(rw.variables), len(rw.variables[0].written))
	}
	return nil
}

// put stores a field unless making it failed, and ends the file after a failure or the last field.
func (rw *ResultWriter) put(variable, index int, field []float64, err error) error {
	if err == nil {
		err = rw.sink.Put(variable, index, field)
	}
	if written := rw.variables[variable].written; !written[index] {
		written[index], rw.left = true, rw.left-1
	}
	if err == nil && rw.left > 0 {
		return nil
	}
	defer rw.Close()
	if err == nil {
		err = rw.sink.Finish()
	}
	if err != nil {
		return err
	}
	return rw.file.Commit()
}

// Close discards the file unless it is complete.
func (rw *ResultWriter) Close() {
	if rw != nil && rw.file != nil {
		rw.file.Discard()
		rw.file = nil
	}
}
