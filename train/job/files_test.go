package job_test

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// An axis is a coordinate variable, with its attributes in pairs.
type axis struct {
	name       string
	values     []float64
	attributes []string
}

// A variable has a value for each combination of the coordinates on its axes.
type variable struct {
	name  string
	axes  []axis
	value func(at map[string]float64) float64
}

func steps(from, to int) (values []float64) {
	for i := from; i < to; i++ {
		values = append(values, float64(i))
	}
	return values
}

func times(steps []float64) axis {
	return axis{"time", floats.ScaleTo(make([]float64, len(steps)), 6, steps), []string{"units", "hours since 2000-01-01"}}
}

var (
	lat = axis{"lat", []float64{90, 60, 30, 0, -30, -60, -90}, []string{"units", "degrees_north"}}
	lon = axis{"lon", floats.Span(make([]float64, 12), 15, 345), []string{"units", "degrees_east"}}
)

const degree = math.Pi / 180

// wave is of order 2, and moves east by half a radian of phase in six hours.
func wave(at map[string]float64) float64 {
	return math.Pow(math.Cos(at["lat"]*degree), 2) * math.Cos(2*at["lon"]*degree-at["time"]/12)
}

func isLand(at map[string]float64) bool { return at["lat"] > 0 && at["lon"] < 120 }

func saveNetCDF(t *testing.T, variables ...variable) string {
	var contents stored.File
	add := func(name string, axes []stored.Axis, values []float64, attributes ...string) {
		v := &stored.Variable{Name: name, Axes: axes, Type: stored.Float64, Read: stored.InMemory(values), Attributes: map[string]stored.Attribute{}}
		for pair := range slices.Chunk(attributes, 2) {
			v.Attributes[pair[0]] = stored.Attribute{Text: pair[1]}
		}
		if !slices.ContainsFunc(contents.Variables, func(other *stored.Variable) bool { return other.Name == name }) {
			contents.Variables = append(contents.Variables, v)
		}
	}
	for _, v := range variables {
		var axes []stored.Axis
		count := 1
		for _, a := range v.axes {
			axes, count = append(axes, stored.Axis{Name: a.name, Len: len(a.values)}), count*len(a.values)
			add(a.name, axes[len(axes)-1:], a.values, a.attributes...)
		}
		values, at := make([]float64, count), map[string]float64{}
		for i := range values {
			rest := i
			for _, a := range slices.Backward(v.axes) {
				at[a.name], rest = a.values[rest%len(a.values)], rest/len(a.values)
			}
			values[i] = v.value(at)
		}
		add(v.name, axes, values)
	}
	file := must(os.Create(filepath.Join(t.TempDir(), "fields.nc")))
	must(netcdf.Classic.Create(file, &contents))
	require.NoError(t, file.Close())
	return file.Name()
}

// waveFile has the wave w at some steps, and other variables that follow from it.
func waveFile(t *testing.T, steps []float64) string {
	axes := []axis{times(steps), lat, lon}
	return saveNetCDF(t,
		variable{"w", axes, wave},
		variable{"sea", axes, func(at map[string]float64) float64 {
			if isLand(at) {
				return math.NaN()
			}
			return 290 + wave(at)
		}},
		variable{"sign", axes, func(at map[string]float64) float64 { return 5 + 2*math.Round(wave(at)*0.9) }},
		variable{"relief", axes[1:], func(at map[string]float64) float64 {
			return 1000 * math.Sin(at["lon"]*degree) * math.Cos(at["lat"]*degree)
		}},
		variable{"phase", axes[:1], func(at map[string]float64) float64 { return math.Mod(at["time"]/6, 2) }})
}

func only(path string, variables ...string) task.Input {
	return task.Input{File: path, Variables: variables}
}

func fieldsIn(t *testing.T, path string, options dataset.Options) *dataset.Fields {
	f := must(dataset.Open(path, options))
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

// valuesIn has NaN where the file has.
func valuesIn(t *testing.T, path string, options dataset.Options) []float64 {
	f := fieldsIn(t, path, options)
	values, _, err := f.ReadMasked(nil, 0, f.Len())
	return must(values, err)
}

// quickly trains a small model, and returns it with its report and its notes.
func quickly(t *testing.T, s job.Settings) (*job.Model, job.Report, string) {
	t.Helper()
	var notes strings.Builder
	s.Model, s.Epochs, s.Width, s.Depth, s.Rate = cmp.Or(s.Model, "static"), cmp.Or(s.Epochs, 2), 4, 1, cmp.Or(s.Rate, 0.03)
	s.OnNote = func(note string) { notes.WriteString(note + "\n") }
	examples, err := task.Open(must(task.Named(cmp.Or(s.Task, "forecast"))), s.Source)
	require.NoError(t, err)
	model, report, err := job.Fit(t.Context(), examples, s)
	require.NoError(t, errors.Join(err, examples.Close()))
	return model, report, notes.String()
}

func refused(t *testing.T, s job.Settings) error {
	s.Folder = filepath.Join(t.TempDir(), "run")
	_, err := job.Train(t.Context(), s)
	require.NoDirExists(t, s.Folder)
	return err
}

func predicted(t *testing.T, model *job.Model, in task.Input, steps int) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "out.nc")
	_, err := model.ForecastFile(t.Context(), task.Request{Input: in, Steps: steps}, output)
	require.NoError(t, err)
	return output
}

func unseenIn(in task.Input, steps int) task.Evaluation {
	return task.Evaluation{Request: task.Request{Input: in, Steps: steps}}
}

func allIn(in task.Input, steps int) task.Evaluation {
	return task.Evaluation{Request: task.Request{Input: in, Steps: steps}, All: true}
}
