package job_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend/onnx/onnxtest"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// swinging gives each point a slow swing of its own about a level. So the field has every degree, and no symmetry.
func swinging(name string, axes []axis, level, size float64) variable {
	return variable{name, axes, func(at map[string]float64) float64 {
		hash := fnv.New64a()
		_, _ = fmt.Fprint(hash, name, at["lat"], at["lon"], at["cell"], at["level"])
		rng := rand.New(rand.NewPCG(hash.Sum64(), 0))
		swing := math.Cos(at["time"]*(0.02+0.08*rng.Float64())+7*rng.Float64()) + rng.Float64()
		return float64(float32(level + size*swing))
	}}
}

func changed(v variable, change func(value float64, at map[string]float64) float64) variable {
	return variable{v.name, v.axes, func(at map[string]float64) float64 { return change(v.value(at), at) }}
}

// withGaps leaves the land missing, and one meridian at every third time.
func withGaps(v variable) variable {
	return changed(v, func(value float64, at map[string]float64) float64 {
		if isLand(at) && at["lon"] > 0 || at["lat"] < 0 && at["lon"] == 150 && math.Mod(at["time"], 18) == 0 {
			return math.NaN()
		}
		return value
	})
}

// stirred trains for one epoch, and then moves every weight, so that no part of the network can be idle.
func stirred(t *testing.T, s job.Settings, by float64) *job.Model {
	t.Helper()
	s.Folder, s.Epochs, s.Width, s.Heads, s.Depth = t.TempDir(), 1, 4, 2, 1
	s.Model, s.BandLimit = cmp.Or(s.Model, "sfno"), cmp.Or(s.BandLimit, 3)
	chosen := s.OwnTask
	if chosen == nil {
		s.Task = cmp.Or(s.Task, "forecast")
		chosen = must(task.Named(s.Task))
	}
	if s.Task == "forecast" {
		s.Unroll = 1
	}
	if s.OwnFamily != nil {
		s.Model = ""
	}
	examples, err := task.Open(chosen, s.Source)
	require.NoError(t, err)
	_, _, err = job.Fit(t.Context(), examples, s)
	require.NoError(t, cmp.Or(err, examples.Close()))

	path := filepath.Join(s.Folder, job.ModelFile)
	a := must(train.ReadArchive(path))
	delete(a.Texts, "sphaera.probe")
	for name, tensor := range a.Tensors {
		if !strings.HasPrefix(name, "normalization.") && !strings.Contains(name, "running") {
			floats.AddScaled(tensor.Data, by, testkit.Normal[float64](uint64(len(name)), len(tensor.Data)))
		}
	}
	require.NoError(t, a.Save(path))
	return must(job.LoadWith(path, s.OwnFamily))
}

// rawValues reads a variable as its file holds it, at one place on each of the named axes that it has.
func rawValues(path, name string, at map[string]int) (values []float64) {
	file := must(os.Open(path))
	contents := must(netcdf.Classic.Open(stored.Source{Path: path, ReaderAt: file, Size: must(file.Stat()).Size()}))
	v := contents.Variables[slices.IndexFunc(contents.Variables, func(v *stored.Variable) bool { return v.Name == name })]
	all := make([]float64, v.Len())
	for i, value := range must(all, cmp.Or(v.Read(all, 0), file.Close())) {
		wanted := true
		for _, a := range slices.Backward(v.Axes) {
			place, fixed := at[a.Name]
			wanted, i = wanted && (!fixed || place == i%a.Len), i/a.Len
		}
		if wanted {
			values = append(values, value)
		}
	}
	return values
}

// An exported model is run by ONNX Runtime, and in memory.
type exported struct {
	*job.Model
	onnxtest.Reply
	runtime *onnxtest.Runtime
	file    []byte
}

func export(t *testing.T, runtime *onnxtest.Runtime, model *job.Model, batch int) exported {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	_, err := model.Export(path, batch)
	require.NoError(t, err)
	e := exported{Model: model, runtime: runtime, file: must(os.ReadFile(path))}
	e.Reply, err = runtime.Run(e.file, nil)
	require.NoError(t, err)
	return e
}

type arrays = map[string][]float64

func (e exported) inRuntime(t *testing.T, inputs arrays) arrays {
	given, outputs := map[string]onnxtest.Floats{}, arrays{}
	for name, values := range inputs {
		given[name] = testkit.Convert[float32](values)
	}
	reply, err := e.runtime.Run(e.file, given)
	require.NoError(t, err)
	for name, values := range reply.Values {
		outputs[name] = testkit.Convert[float64]([]float32(values))
	}
	return outputs
}

func (e exported) inMemory(t *testing.T, inputs arrays) arrays {
	given, outputs := graph.Arrays[float64]{}, arrays{}
	for name, values := range inputs {
		given[name] = graph.NewArray(values, e.Inputs[name]...)
	}
	results, err := e.PredictFields(given)
	require.NoError(t, err)
	for name, result := range results {
		require.Equal(t, e.Outputs[name], result.Shape)
		outputs[name] = result.Data
	}
	return outputs
}

// requireAlike allows 1e-4 of the largest departure from a level, and needs NaN in the same places.
func requireAlike(t *testing.T, want, got []float64, level float64, context string) {
	t.Helper()
	require.Len(t, got, len(want), context)
	var known, own []float64
	for i, v := range want {
		require.Equal(t, math.IsNaN(v), math.IsNaN(got[i]), "%s: value %d is %v, not %v", context, i, got[i], v)
		if !math.IsNaN(v) {
			known, own = append(known, v-level), append(own, got[i]-level)
		}
	}
	require.Greater(t, floats.Max(known), floats.Min(known), "%s: the answer is a constant", context)
	t.Logf("%s: off by %.1e", context, testkit.Distance(known, own))
	testkit.Close(t, known, own, 1e-4, context)
}

// A trial holds an export against a prediction from a file, from some starts.
type trial struct {
	task.Request
	starts []int
	// inOrder, if set, brings a field of the predicted file into the order of the output.
	inOrder func(field []float64) []float64
}

func (r trial) require(t *testing.T, e exported) {
	t.Helper()
	r.Steps, r.Members = cmp.Or(r.Steps, 1), 1
	config, path := e.Config(), filepath.Join(t.TempDir(), "out.nc")
	if config.Traits.Gives == task.Class || config.Traits.Gives == task.Numbers {
		path = filepath.Join(t.TempDir(), "out.csv")
	}
	_, err := e.ForecastFile(t.Context(), r.Request, path)
	require.NoError(t, err)
	for name, run := range map[string]func(*testing.T, arrays) arrays{"runtime": e.inRuntime, "memory": e.inMemory} {
		inputs, generators := r.firstInputs(t, e)
		for step := range r.Steps {
			r.addStepInputs(inputs, e, step, generators)
			outputs := run(t, inputs)
			r.requireStep(t, config, path, step, outputs["output"], fmt.Sprint(name, ", step ", step+1))
			for name, values := range outputs {
				if input, isUpdated := strings.CutPrefix(name, "updated_"); isUpdated {
					inputs[input] = values
				}
			}
		}
	}
}

// firstInputs also returns the generators of the first members of a prediction.
func (r trial) firstInputs(t *testing.T, e exported) (inputs arrays, generators []*rand.Rand) {
	config := e.Config()
	options := r.Input.Options
	options.Variable = config.Inputs[0].Name
	inputs = arrays{}
	dates := fieldsIn(t, r.Input.File, options).Axes()[0].Dates
	for _, start := range r.starts {
		for back := range max(config.Traits.History, 1) {
			for _, v := range config.Inputs {
				values := rawValues(r.Input.File, v.Name, map[string]int{"time": start - back})
				inputs["input"] = append(inputs["input"], values...)
			}
		}
		var d dataset.Date
		if dates != nil {
			d = dates[start]
		}
		for _, part := range []int{d.Year, d.Month, d.Day, d.Hour, d.Minute, d.Second} {
			inputs["time"] = append(inputs["time"], float64(part))
		}
		hash := fnv.New64a()
		_, _ = fmt.Fprint(hash, d, " 0")
		generators = append(generators, rand.New(rand.NewPCG(r.Seed, hash.Sum64())))
	}
	if !config.Traits.Clock {
		delete(inputs, "time")
	}
	if e.Inputs["past_noise"] != nil {
		inputs["past_noise"] = make([]float64, len(inputs["input"])/config.Traits.History)
	}
	return inputs, generators
}

func (r trial) addStepInputs(inputs arrays, e exported, step int, generators []*rand.Rand) {
	for _, v := range e.Config().Traits.Forcings {
		var values []float64
		for _, start := range r.starts {
			for end := range 2 {
				at := map[string]int{"time": start + step + end}
				values = append(values, rawValues(cmp.Or(r.Forcing.File, r.Input.File), v.Name, at)...)
			}
		}
		inputs["forcing_"+v.Name] = values
	}
	if shape := e.Inputs["noise"]; shape != nil {
		inputs["noise"] = make([]float64, shape[0]*shape[1])
		for i := range inputs["noise"] {
			inputs["noise"][i] = generators[i/shape[1]].NormFloat64()
		}
	}
}

// requireStep judges each variable on its own, and apart from its mean.
func (r trial) requireStep(t *testing.T, config job.Config, path string, step int, output []float64, context string) {
	t.Helper()
	if filepath.Ext(path) == ".csv" {
		requireAlike(t, rowsIn(path, config, r.starts), output, 0, context)
		return
	}
	for i, sample := range slices.Collect(slices.Chunk(output, len(output)/len(r.starts))) {
		for _, v := range config.Outputs {
			want := rawValues(path, v.Name, map[string]int{"time": r.starts[i], "lead": step})
			if r.inOrder != nil {
				want = r.inOrder(want)
			}
			if config.Classes != nil {
				sample = likeliestOf(sample, config.Classes)
			}
			known := slices.DeleteFunc(slices.Clone(want), math.IsNaN)
			requireAlike(t, want, sample[:len(want)], floats.Sum(known)/float64(len(known)), context+", "+v.Name)
			sample = sample[len(want):]
		}
		require.Empty(t, sample)
	}
}

// rowsIn returns the probabilities or the numbers of some samples in a predicted table.
func rowsIn(path string, config job.Config, samples []int) (values []float64) {
	rows := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(path))))).ReadAll())
	first, count := 1, len(config.Outputs)
	if config.Classes != nil {
		first, count = 2, len(config.Classes)
	}
	for _, sample := range samples {
		for _, cell := range rows[1+sample][first:][:count] {
			values = append(values, must(strconv.ParseFloat(cell, 64)))
		}
	}
	return values
}

func likeliestOf(probabilities []float64, classes []string) (codes []float64) {
	points := len(probabilities) / len(classes)
	for point := range points {
		best, code := 0.0, math.NaN()
		for k, class := range classes {
			if p := probabilities[k*points+point]; p > best {
				best, code = p, must(strconv.ParseFloat(class, 64))
			}
		}
		codes = append(codes, code)
	}
	return codes
}
