package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A Variable describes one that is to be written, by [Fields.CreateLike] or [CreateVariables].
type Variable struct {
	Name, Units, Comment string
	// StandardName is one of CF's, and may be empty.
	StandardName string
}

func (v Variable) attributes() map[string]stored.Attribute {
	return stored.Texts("comment", v.Comment, "standard_name", v.StandardName)
}

// A Mirror writes results with the labels of the [Fields] that they came from, in float32 if those were and the format
// is NetCDF. The file appears when every field of every variable has been written. Always Close it.
type Mirror struct {
	layout *layout
	file   *atomicfile.File
	sink   sink
	stacks []*stack
	// written has a place for each field of each variable.
	written [][]bool
	left    int

	plan       *sphere.Plan[float64]
	vectorPlan *sphere.VectorPlan[float64]
	spinPlan   *sphere.SpinPlan[float64]
	field      []float64
}

// A sink stores fields that are in the order of the grid.
type sink interface {
	put(variable, index int, field []float64) error
	finish() error
}

// CreateLike starts a file for the variables. Each has the same other axes as the fields, except those that drop
// lists by their places in [Fields.Shape]. One that has the name of the fields also has their attributes.
// The name's ending chooses the format:
//
//   - .nc has the source's dimensions and coordinates. For a source that names none, the grid's are those of [CreateFields].
//   - .npy has the source's shape and order. Several variables make a new first axis.
//   - .csv, for a source that is one table, has the source's rows.
func (f *Fields) CreateLike(path string, variables []Variable, drop ...int) (*Mirror, error) {
	return f.CreateResults(path, Results{Variables: variables, Drop: drop})
}

// Results describe a file for [Fields.CreateResults].
type Results struct {
	// Variables and Drop are those of [Fields.CreateLike].
	Variables []Variable
	Drop      []int
	// AtOwnPoints is for results that come by [Mirror.WriteValues]. NaN then marks a missing
	// point, and a grid that has to be described anew keeps the fields' own longitudes.
	AtOwnPoints bool
	// Forecast, if it has any Steps, labels the results as forecasts that start from the fields.
	Forecast Forecast
}

// CreateResults is [Fields.CreateLike] with more choices.
func (f *Fields) CreateResults(path string, r Results) (*Mirror, error) {
	if f.orEmpty().read == nil || len(r.Variables) == 0 {
		return nil, errors.New("dataset: a file of results needs Fields from Open, and a variable")
	}
	if r.Forecast.Steps < 0 || r.Forecast.Steps > MaxForecastSteps {
		return nil, fmt.Errorf("dataset: a forecast has up to %d steps, not %d", MaxForecastSteps, r.Forecast.Steps)
	}
	var stacks []*stack
	for _, v := range r.Variables {
		s := &stack{name: v.Name, units: v.Units, atOwnPoints: r.AtOwnPoints, globals: f.globals, single: f.single, attributes: stored.Texts()}
		if v.Name == f.name && v.Units == f.units {
			s.scalars = f.scalars
			maps.Copy(s.attributes, f.attributes)
		} else {
			s.scalars = slices.DeleteFunc(slices.Clone(f.scalars), func(a Axis) bool { return a.Role == Level })
		}
		maps.Copy(s.attributes, v.attributes())
		for k, a := range f.axes {
			if !slices.Contains(r.Drop, k) {
				s.axes = append(s.axes, a)
			}
		}
		s.labelAs(r.Forecast)
		stacks = append(stacks, s)
	}
	return newMirror(path, f, sphere.Grid{}, stacks)
}

// CreateOn starts a file with a variable for each of the fields, which keeps their name, units, axes and attributes,
// and lies on another grid. The zero Grid stands for their own, in the order of the first one's file. The formats are those of [Fields.CreateLike].
func CreateOn(path string, grid sphere.Grid, fields ...*Fields) (*Mirror, error) {
	if len(fields) == 0 || slices.ContainsFunc(fields, func(f *Fields) bool { return f.orEmpty().read == nil }) {
		return nil, errors.New("dataset: CreateOn needs Fields from Open")
	}
	var stacks []*stack
	for _, f := range fields {
		if grid == (sphere.Grid{}) && f.Grid() != fields[0].Grid() {
			return nil, f.liesAs(fields[0])
		}
		stacks = append(stacks, &f.stack)
	}
	return newMirror(path, fields[0], grid, stacks)
}

func newMirror(path string, like *Fields, grid sphere.Grid, stacks []*stack) (_ *Mirror, err error) {
	m, origin := &Mirror{layout: &like.layout, stacks: stacks}, like.origin
	for _, s := range stacks {
		if err := checkCount(shapeOf(s.axes)); err != nil {
			return nil, err
		}
		m.written, m.left = append(m.written, make([]bool, s.count())), m.left+s.count()
	}
	ownGrid := grid == sphere.Grid{}
	if grid = cmp.Or(grid, like.Grid()); grid.Validate() != nil {
		return nil, grid.Validate()
	}
	isTable := strings.EqualFold(filepath.Ext(path), ".csv") && like.table != nil && ownGrid && !slices.ContainsFunc(stacks, func(s *stack) bool { return s.count() != s.stamps.steps()*like.count() })
	out, err := newOutput(path, "fields", like.globals)
	if !isTable && err != nil {
		return nil, fmt.Errorf("%w, or in .csv if the input is a table", err)
	}
	if m.file, err = atomicfile.Create(path); err != nil {
		return nil, err
	}
	if isTable {
		m.sink = newTableSink(m.file, like, stacks)
		return m, nil
	}
	if !ownGrid || origin == nil || out.format.OwnOrder || out.format.Named && origin.variable.Axes[0].Name == "" {
		origin, m.layout = standardOrigin(grid), standardLayout(grid)
		if ownGrid && slices.ContainsFunc(stacks, func(s *stack) bool { return s.atOwnPoints }) {
			origin.turnTo(&like.layout)
			m.layout.longitude, m.layout.upsideDown = like.layout.longitude, like.layout.upsideDown
		}
	}
	if m.sink, err = newArraySink(m.file, out, origin, m.layout, stacks); err != nil {
		m.Close()
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return m, nil
}

// Write synthesises one field of one variable from coefficients like those of [Fields.Analyze].
// Fields count through the axes that were kept, and may come in any order.
func (m *Mirror) Write(variable, index int, coeffs []float64, band sphere.Band) (err error) {
	if err := m.check([]int{variable}, index, coeffs, band); err != nil {
		return err
	}
	if m.plan.Band() != band {
		if m.plan, err = sphere.NewPlan[float64](m.layout.grid, band); err != nil {
			return err
		}
	}
	coeffs, m.field = slices.Clone(coeffs), slices.Grow(m.field[:0], m.layout.grid.Size())[:m.layout.grid.Size()]
	if err = m.layout.fromEarth(coeffs, band); err == nil {
		_, err = m.plan.Synthesize(m.field, coeffs)
	}
	return m.put(variable, index, m.field, err)
}

// WriteValues stores one field of one variable, which is in the layout of [Fields.Read]. See [Results.AtOwnPoints].
func (m *Mirror) WriteValues(variable, index int, values []float64) error {
	if err := m.checkPlace(variable, index); err != nil {
		return err
	}
	if len(values) != m.layout.grid.Size() {
		return fmt.Errorf("dataset: a field has %d values, not %d", m.layout.grid.Size(), len(values))
	}
	return m.put(variable, index, values, nil)
}

// WriteVector synthesises one field of the variables u and v from a vorticity and a divergence, like those of [Vectors.Analyze].
func (m *Mirror) WriteVector(u, v, index int, coeffs []float64, band sphere.Band) (err error) {
	if err := m.check([]int{u, v}, index, coeffs, band); err != nil {
		return err
	}
	if m.vectorPlan == nil || m.vectorPlan.Band() != band {
		if m.vectorPlan, err = sphere.NewVectorPlan[float64](m.layout.grid, band); err != nil {
			return err
		}
	}
	return m.writeBoth(u, v, index, coeffs, band, func(both, coeffs []float64) error {
		m.layout.mirrorPart(coeffs, 0)
		_, err := m.vectorPlan.Synthesize(both, coeffs)
		m.layout.mirrorPart(both, 1)
		return err
	})
}

// writeBoth stores the two fields that synthesize makes of a copy of the coefficients, turned as the grid is.
func (m *Mirror) writeBoth(u, v, index int, coeffs []float64, band sphere.Band, synthesize func(both, coeffs []float64) error) (err error) {
	size := m.layout.grid.Size()
	coeffs, m.field = slices.Clone(coeffs), slices.Grow(m.field[:0], 2*size)[:2*size]
	if err = m.layout.fromEarth(coeffs, band); err == nil {
		err = synthesize(m.field, coeffs)
	}
	if err = m.put(u, index, m.field[:size], err); err != nil || m.file == nil {
		return err
	}
	return m.put(v, index, m.field[size:], nil)
}

func (m *Mirror) check(variables []int, index int, coeffs []float64, band sphere.Band) error {
	for _, variable := range variables {
		if err := m.checkPlace(variable, index); err != nil {
			return err
		}
	}
	if err := m.layout.grid.CheckBand(band); err != nil {
		return err
	}
	if len(coeffs) != len(variables)*band.Size() {
		return fmt.Errorf("dataset: the coefficients of a field are %d values, not %d", len(variables)*band.Size(), len(coeffs))
	}
	return nil
}

func (m *Mirror) checkPlace(variable, index int) error {
	if m == nil || m.file == nil {
		return errors.New("dataset: the Mirror is closed")
	}
	if variable < 0 || variable >= len(m.written) || index < 0 || index >= len(m.written[variable]) {
		return fmt.Errorf("dataset: cannot write field %d of variable %d: there are %d variables, the first of %d fields", index, variable, len(m.written), len(m.written[0]))
	}
	return nil
}

// put stores a field unless making it failed, and ends the file after a failure or the last field.
func (m *Mirror) put(variable, index int, field []float64, err error) error {
	if err == nil {
		err = m.sink.put(variable, index, field)
	}
	if !m.written[variable][index] {
		m.written[variable][index], m.left = true, m.left-1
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
