package dataset

import (
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A VariablesWriter takes the fields of several variables that share a grid and leading axes, in any order. Like a [Writer]'s,
// its file appears when the last one is written. Always Close it.
type VariablesWriter struct {
	writer            *Writer
	variables, points int
	written           []bool
}

// CreateVariables starts a NetCDF file of float64 variables (axes..., grid). Of each axis it takes the Name, the Role, and the Values with their
// Units and Calendar, or else the Labels. Times have Units such as "hours since 2000-01-01".
func CreateVariables(path string, grid sphere.Grid, axes []Axis, variables ...Variable) (*VariablesWriter, error) {
	const mostFields = 1 << 28
	s := &stack{}
	for _, a := range axes {
		own, err := writableAxis(a)
		if s.axes = append(s.axes, own); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(checkCount(shapeOf(s.axes)), grid.Validate()); err != nil {
		return nil, err
	}
	if len(variables) == 0 || s.count() > mostFields {
		return nil, fmt.Errorf("dataset: need a variable, with up to %d fields", mostFields)
	}
	out, err := newOutput(path, "fields", nil)
	if err != nil || !out.format.Named {
		return nil, fmt.Errorf("cannot write %s: the name of a file of named variables must end in .nc", path)
	}
	for _, v := range variables {
		s.name, s.units, s.attributes = v.Name, v.Units, v.attributes()
		if err := out.addFields(s, grid); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
	writer, err := create(path, out, int64(len(variables))*int64(s.count())*int64(grid.Size()))
	if err != nil {
		return nil, err
	}
	return &VariablesWriter{writer, len(variables), grid.Size(), make([]bool, s.count())}, nil
}

// writableAxis adds the attributes from which a reader tells the role.
func writableAxis(a Axis) (Axis, error) {
	if (a.Values == nil) == (a.Labels == nil) {
		return a, fmt.Errorf("dataset: the axis %q needs either Values or Labels", a.Name)
	}
	own := Axis{Name: a.Name, Len: len(a.Values) + len(a.Labels), Values: a.Values, Labels: a.Labels, Units: a.Units, storedAs: stored.Float64}
	standardNames := map[Role]string{Time: "time", Member: "realization", Lead: "forecast_period"}
	if own.attributes = stored.Texts("standard_name", standardNames[a.Role], "calendar", a.Calendar); a.Role == Level {
		own.attributes["axis"] = stored.Attribute{Text: "Z"}
	}
	return own, nil
}

// Write takes one field of each variable, one after another, for a place that counts through the axes row by row.
func (w *VariablesWriter) Write(index int, fields []float64) error {
	switch {
	case w == nil || w.writer == nil:
		return errors.New("dataset: a VariablesWriter must come from CreateVariables")
	case index < 0 || index >= len(w.written) || w.written[index]:
		return fmt.Errorf("dataset: the file has places 0 to %d, each to be written once, got %d", len(w.written)-1, index)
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
