package dataset

import (
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/output"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A VariablesWriter takes the fields of several variables that share a grid and leading axes, in any order.
// Like a [Writer]'s, its file appears when the last one is written. Always Close it.
type VariablesWriter struct {
	writer            *Writer
	variables, points int
	written           []bool
}

// CreateVariables starts a NetCDF file of float64 variables (axes..., grid), in which any axis of time comes first.
// Of each axis it takes the Name, the Role, and the Values with their Units and Calendar, or else the Labels.
// Times have Units such as "hours since 2000-01-01".
func CreateVariables(path string, grid sphere.Grid, axes []Axis, variables ...Variable) (*VariablesWriter, error) {
	const mostFields = 1 << 28
	var shared axis.Stack
	for _, a := range axes {
		own, err := writableAxis(a)
		if err != nil {
			return nil, err
		}
		shared.Axes = append(shared.Axes, own)
	}
	if err := errors.Join(axis.CheckCount(shared.Axes), grid.Validate()); err != nil {
		return nil, err
	}
	if len(variables) == 0 || shared.Len() > mostFields {
		return nil, fmt.Errorf("dataset: need a variable, with up to %d fields", mostFields)
	}
	if format, _ := formatFor(path, ""); !format.Named {
		return nil, fmt.Errorf("cannot write %s: the name of a file of named variables must end in .nc", path)
	}
	var all []output.Variable
	origin := cf.StandardOrigin(grid, 0, false)
	for _, v := range variables {
		s := shared
		s.Name, s.Units, s.Attributes = v.Name, v.Units, v.attributes()
		all = append(all, output.Variable{Stack: &s, Origin: origin})
	}
	writer, err := newWriter(path, "fields", grid.Size(), all...)
	if err != nil {
		return nil, err
	}
	return &VariablesWriter{writer, len(variables), grid.Size(), make([]bool, shared.Len())}, nil
}

// writableAxis adds the attributes from which a reader tells the role.
func writableAxis(a Axis) (axis.Axis, error) {
	if (a.Values == nil) == (a.Labels == nil) {
		return axis.Axis{}, fmt.Errorf("dataset: the axis %q needs either Values or Labels", a.Name)
	}
	own := axis.Axis{
		Name: a.Name, Role: a.Role, Values: a.Values, Labels: a.Labels, Units: a.Units, StoredAs: stored.Float64,
	}
	own.Len = len(a.Values) + len(a.Labels)
	standardName := map[Role]string{Time: "time", Member: "realization", Lead: "forecast_period"}[a.Role]
	if a.Role == Time && a.IsStart {
		standardName = "forecast_reference_time"
	}
	own.Attributes = stored.Texts("standard_name", standardName, "calendar", a.Calendar)
	if a.Role == Level {
		own.Attributes["axis"] = stored.Attribute{Text: "Z"}
	}
	return own, nil
}

// Write takes one field of each variable, one after another, for a place that counts through the axes row by row.
func (w *VariablesWriter) Write(index int, fields []float64) error {
	switch {
	case w == nil || w.writer == nil:
		return errors.New("dataset: a VariablesWriter must come from CreateVariables")
	case index < 0 || index >= len(w.written) || w.written[index]:
		return fmt.Errorf("dataset: the file has places 0 to %d, each to be written once, got %d",
			len(w.written)-1, index)
	case len(fields) != w.variables*w.points:
		return fmt.Errorf("dataset: need %d fields of %d points, got %d values", w.variables, w.points, len(fields))
	}
	w.written[index] = true
	for v := range w.variables {
		if err := w.writer.put(v, int64(index)*int64(w.points), fields[v*w.points:][:w.points]); err != nil {
			return err
		}
	}
	return nil
}

// Close discards the file unless it is complete.
func (w *VariablesWriter) Close() {
	if w != nil {
		w.writer.Close()
	}
}
