package job_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend/onnx/onnxtest"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

func latitudesUpTo(to float64, count int) axis {
	return axis{"lat", floats.Span(make([]float64, count), -90, to), lat.attributes}
}

func longitudes(from, to float64, count int) axis {
	return axis{"lon", floats.Span(make([]float64, count), from, to), lon.attributes}
}

var (
	southFirst, fromDateLine = latitudesUpTo(90, 7), longitudes(-180, 150, 12)
	sixDays                  = times(steps(0, 24))
	usualStarts              = []int{3, 8}
)

// weatherOn has variables of each kind, on the given axes after those of time.
func weatherOn(t *testing.T, time axis, grid ...axis) string {
	axes := append([]axis{time}, grid...)
	levels := slices.Insert(slices.Clone(axes), 1, axis{"level", []float64{500, 850}, []string{"units", "hPa"}})
	return saveNetCDF(t,
		swinging("msl", axes, 101325, 1000), swinging("u", levels, 5, 10), swinging("v", levels, 0, 10),
		swinging("relief", grid, 0, 1000), swinging("co2", axes[:1], 400, 5), withGaps(swinging("sst", axes, 285, 10)),
		changed(swinging("precipitation", axes, -2, 4), func(v float64, _ map[string]float64) float64 { return max(v, 0) }),
		changed(swinging("kind", axes, 4, 1), func(v float64, _ map[string]float64) float64 { return math.Round(v) }),
		variable{"phase", axes[:1], func(at map[string]float64) float64 { return math.Mod(at["time"]/6, 3) }})
}

func TestEveryFamilyExportsOnEveryTask(t *testing.T) {
	testkit.TakesSeconds(t)
	runtime, path := onnxtest.Start(t), weatherOn(t, sixDays, southFirst, fromDateLine)
	for _, family := range models.All() {
		for _, chosen := range task.All() {
			if _, learnsByGradient := family.(models.Network); !learnsByGradient {
				continue
			}
			s := job.Settings{Task: chosen.Describe().Name, Model: family.Describe().Name}
			s.Input = only(path, "msl")
			r := trial{Request: task.Request{Input: s.Input}, starts: usualStarts}
			switch s.Task {
			case "forecast":
				r.Steps = 2
			case "regress":
				s.Target = only(path, "precipitation")
			case "segment":
				s.Target = only(path, "kind")
			case "classify":
				s.LabelVariable = "phase"
			case "orientation":
				s.Held, s.BatchSize = [2]int{8, 8}, 1024
			}
			t.Run(s.Model+" "+s.Task, func(t *testing.T) {
				e := export(t, runtime, stirred(t, s, 0.2), 2)
				r.require(t, e)
				if s.Task == "segment" {
					requireProbabilities(t, e, path)
				}
			})
		}
	}
}

// requireProbabilities looks at what a predicted file lacks, which has only the likeliest class at each point.
func requireProbabilities(t *testing.T, e exported, path string) {
	const size = 7 * 12
	onGrid := valuesIn(t, path, dataset.Options{Variable: "msl"})[:2*size]
	var want []float64
	for field := range slices.Chunk(must(e.Predict(graph.NewArray(onGrid, 2, 1, 7, 12))).Data, size) {
		want = append(want, fromSouthAndDateLine(field)...)
	}
	got := e.inRuntime(t, arrays{"input": rawValues(path, "msl", nil)[:2*size]})
	requireAlike(t, want, got["output"], 0, "probabilities")
}

// fromSouthAndDateLine takes a field on a grid with both poles, from north to south and from longitude 0.
func fromSouthAndDateLine(field []float64) (own []float64) {
	half := int(math.Sqrt(float64(len(field) / 2)))
	for _, ring := range slices.Backward(slices.Collect(slices.Chunk(field, 2*half))) {
		own = slices.Concat(own, ring[half:], ring[:half])
	}
	return own
}

func TestAnExportDoesAllThatPredictDoes(t *testing.T) {
	testkit.TakesSeconds(t)
	runtime, path := onnxtest.Start(t), weatherOn(t, sixDays, southFirst, fromDateLine)
	msl, sst := only(path, "msl"), only(path, "sst")
	on := func(grid ...axis) task.Input { return only(weatherOn(t, sixDays, grid...), "msl") }
	coarse := weatherOn(t, sixDays, latitudesUpTo(90, 4), longitudes(-180, 120, 6))
	nested := on(axis{"cell", steps(0, 48), nil})
	nested.Options = dataset.Options{Grid: sphere.KindHEALPix, Nested: true}
	rings := nested
	rings.Options.Nested = false
	forced := func(in task.Input, file string) task.Source {
		return task.Source{Input: in, Forcing: only(file, "co2", "u", "precipitation"), Static: only(path, "relief")}
	}
	mean := ownTask(func(data *task.Data) (task.Problem, error) {
		p := task.Problem{Gives: task.Numbers, Numbers: []task.Variable{{Name: "a"}, {Name: "b"}}}
		for i := range data.Input.Len() {
			p.Examples = append(p.Examples, task.Example{Inputs: []int{i}, Numbers: []float64{float64(i), float64(9 - i%4)}})
		}
		return p, nil
	})
	for name, s := range map[string]job.Settings{
		"winds on levels": {
			Model: "gated", Source: task.Source{Input: only(path, "u", "v"), History: 3},
		},
		"layers of vectors": {
			Model: "smha", Source: task.Source{Input: only(path, "u", "v")}, Options: models.Options{Vectors: true},
		},
		"clock and diagnostic": {
			Source: task.Source{Input: msl, History: 2, Clock: true, Diagnostics: []string{"precipitation"}},
		},
		"bounded state":      {Source: task.Source{Input: only(path, "precipitation", "msl")}},
		"forcings":           {Source: forced(msl, path)},
		"coarse forcings":    {Source: task.Source{Input: msl, Forcing: only(coarse, "sst"), BandLimit: 5}},
		"forcings on a grid": {Source: forced(sst, path)},
		"regridded forcings": {Source: forced(sst, coarse)},
		"masked forecast": {
			Source: task.Source{Input: only(path, "sst", "msl"), History: 2, Clock: true, Diagnostics: []string{"precipitation"}},
		},
		"masked input":        {Task: "regress", Source: task.Source{Input: sst, Target: msl}},
		"masked target":       {Task: "regress", Source: task.Source{Input: msl, Target: sst}},
		"masked segments":     {Task: "segment", Source: task.Source{Input: sst, Target: only(path, "kind")}},
		"masked classes":      {Task: "classify", Source: task.Source{Input: sst, LabelVariable: "phase", Clock: true}},
		"ensemble":            {Source: task.Source{Input: only(path, "u", "v"), Ensemble: true, History: 2}},
		"ensemble, wide band": {Source: task.Source{Input: msl, Ensemble: true, BandLimit: 6}},
		"ensemble on a grid":  {Source: task.Source{Input: sst, Ensemble: true}},
		"longitude first":     {Source: task.Source{Input: on(longitudes(345, 15, 12), lat), Clock: true}},
		"repeated longitude": {
			Model: "local", Source: task.Source{Input: on(lat, longitudes(-170, 190, 13)), Clock: true},
		},
		"only the south pole":   {Source: task.Source{Input: on(latitudesUpTo(67.5, 8), lon), Clock: true}},
		"nested HEALPix":        {Source: task.Source{Input: nested, Clock: true}},
		"HEALPix in ring order": {Model: "local", Source: task.Source{Input: rings}},
		"float64":               {Source: task.Source{Input: nested}, Options: models.Options{Dtype: "float64"}},
		"own task and family":   {OwnTask: mean, OwnFamily: pointwise(new(atomic.Int64)), Source: task.Source{Input: msl}},
	} {
		t.Run(name, func(t *testing.T) {
			r := trial{Request: task.Request{Input: s.Input, Forcing: s.Forcing, Seed: 5}, starts: usualStarts}
			if s.Task == "" && s.OwnTask == nil {
				r.Steps = 3
			}
			r.require(t, export(t, runtime, stirred(t, s, 0.2), 2))
		})
	}
	// Such large weights take a forecast past its envelope at once.
	for _, in := range []task.Input{msl, sst} {
		t.Run("envelope of "+in.Variables[0], func(t *testing.T) {
			model := stirred(t, job.Settings{Model: "static", Source: task.Source{Input: in}}, 2)
			trial{Request: task.Request{Input: in, Steps: 2}, starts: usualStarts}.require(t, export(t, runtime, model, 2))
		})
	}
}

func TestAnExportRefinesIntoTheOrderOfItsTarget(t *testing.T) {
	runtime := onnxtest.Start(t)
	coarse := weatherOn(t, sixDays, southFirst, fromDateLine)
	fine := weatherOn(t, sixDays, latitudesUpTo(90, 13), longitudes(-180, 165, 24))
	for _, name := range []string{"msl", "sst"} {
		source := task.Source{Input: only(coarse, name), Target: only(fine, name), Clock: true}
		e := export(t, runtime, stirred(t, job.Settings{Task: "regress", Source: source}, 0.2), 2)
		require.Equal(t, []int{2, 1, 13, 24}, e.Outputs["output"])
		// A predicted file has a finer grid in the usual order.
		trial{Request: task.Request{Input: source.Input}, starts: usualStarts, inOrder: fromSouthAndDateLine}.require(t, e)
	}
}

func TestAnExportFollowsTheSeasonsOfItsCalendar(t *testing.T) {
	testkit.TakesSeconds(t)
	runtime := onnxtest.Start(t)
	every := func(hours float64, count int, calendar string) axis {
		values := floats.ScaleTo(make([]float64, count), hours, steps(0, count))
		return axis{"time", values, []string{"units", "hours since 1999-12-28", "calendar", calendar}}
	}
	// The starts lead over the new year, and over the end of February.
	for _, time := range []axis{every(18, 720, "standard"), every(18, 720, "noleap"), every(720, 90, "360_day")} {
		seasonal := changed(swinging("t", []axis{time, latitudesUpTo(90, 5), longitudes(0, 315, 8)}, 280, 2),
			func(v float64, at map[string]float64) float64 {
				turn := 2*math.Pi*at["time"]/24 + at["lon"]*degree
				return float64(float32(v + at["lat"]/9*math.Cos(2*math.Pi*at["time"]/8700) + 3*math.Sin(turn)))
			})
		in := only(saveNetCDF(t, seasonal), "t")
		source := task.Source{Input: in, History: 2, Clock: true, BandLimit: 2}
		e := export(t, runtime, stirred(t, job.Settings{Model: "static", Source: source}, 0.2), 2)
		require.Equal(t, time.attributes[3], e.Metadata["calendar"])
		trial{Request: task.Request{Input: in, Steps: 3}, starts: []int{4, 83}}.require(t, e)
	}
}

func TestAnExportTakesPicturesAsTheirPixels(t *testing.T) {
	const count, height = 20, 8
	runtime := onnxtest.Start(t)
	for _, c := range []struct {
		width int
		view  dataset.View
		idx   bool
	}{{width: 16}, {width: 6, view: dataset.ViewFlat}, {width: 6, idx: true}} {
		rng, folder := rand.New(rand.NewPCG(1, 1)), t.TempDir()
		s := job.Settings{Task: "classify", Source: task.Source{Input: task.Input{File: filepath.Join(folder, "all")}}}
		s.Input.Options.Pictures.View = c.view
		idx, labels := []byte{0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, height, 0, 0, 0, byte(c.width)}, ""
		var pixels []float64
		for i := range count {
			picture, class := image.NewGray(image.Rect(0, 0, c.width, height)), fmt.Sprint(2*i/count)
			for k := range picture.Pix {
				picture.Pix[k] = uint8(rng.IntN(256))
				pixels = append(pixels, float64(picture.Pix[k]))
			}
			var encoded bytes.Buffer
			path := filepath.Join(s.Input.File, class, fmt.Sprintf("%02d.png", i))
			require.NoError(t, cmp.Or(png.Encode(&encoded, picture), os.MkdirAll(filepath.Dir(path), 0o700)))
			require.NoError(t, os.WriteFile(path, encoded.Bytes(), 0o600))
			idx, labels = append(idx, picture.Pix...), labels+class+"\n"
		}
		if c.idx {
			s.Input.File, s.Labels = filepath.Join(folder, "images.idx"), filepath.Join(folder, "labels.txt")
			require.NoError(t, cmp.Or(os.WriteFile(s.Input.File, idx, 0o600), os.WriteFile(s.Labels, []byte(labels), 0o600)))
		} else {
			floats.Scale(1.0/math.MaxUint8, pixels)
		}
		e, table := export(t, runtime, stirred(t, s, 0.2), 3), filepath.Join(folder, "out.csv")
		require.Equal(t, []int{3, 1, height, c.width}, e.Inputs["input"])
		must(e.PredictFile(t.Context(), s.Input, table))
		got := e.inRuntime(t, arrays{"input": pixels[:3*height*c.width]})["output"]
		requireAlike(t, rowsIn(table, e.Config(), []int{0, 1, 2}), got, 0, fmt.Sprint(c))
	}
}

// These runs do not record how their files lay, so each is tried on a file with the coordinates of its metadata.
func TestStoredRunsExport(t *testing.T) {
	runtime := onnxtest.Start(t)
	for _, run := range []string{
		"format1/forecast-mha", "format1/denoise-smha", "format1/classify-static",
		"format2/forecast", "format2/masked", "format2/segment", "format3/forecast", "format3/ensemble",
	} {
		t.Run(run, func(t *testing.T) {
			model := must(job.Load(filepath.Join("testdata", run)))
			require.Contains(t, must(model.Export(filepath.Join(t.TempDir(), "a.onnx"), 1))[0], "from north to south")
			e, config := export(t, runtime, model, 2), model.Config()
			var inputs map[string]struct {
				Grid struct{ Axes []struct{ Values []float64 } }
			}
			require.NoError(t, json.Unmarshal([]byte(e.Metadata["inputs"]), &inputs))
			grid := inputs["input"].Grid.Axes
			axes := []axis{sixDays, {"lat", grid[0].Values, lat.attributes}, {"lon", grid[1].Values, lon.attributes}}
			v := map[string]variable{
				"field": swinging("field", axes, 101325, 1000), "w": swinging("w", axes, -2, 4),
				"sea": withGaps(swinging("sea", axes, 290, 2)),
			}[config.Inputs[0].Name]
			r := trial{Request: task.Request{Input: only(saveNetCDF(t, v), v.name)}, starts: usualStarts}
			if config.Traits.History > 0 {
				r.Steps = 2
			}
			r.require(t, e)
		})
	}
}

func TestAnExportOfAnEarlierFormatLeavesTheRailsAsPredictDoes(t *testing.T) {
	a := must(train.ReadArchive("testdata/format1/forecast-mha/model.safetensors"))
	floats.Scale(1000, a.Tensors["static.filter"].Data)
	folder := t.TempDir()
	require.NoError(t, a.Save(filepath.Join(folder, job.ModelFile)))
	e, in := export(t, onnxtest.Start(t), must(job.Load(folder)), 1), small(t, "forecast").Input
	_, err := e.PredictFile(t.Context(), in, filepath.Join(folder, "out.nc"))
	require.ErrorIs(t, err, task.ErrLeftRails)
	size := band.Grid().Size()
	got := e.inRuntime(t, arrays{"input": valuesIn(t, in.File, dataset.Options{})[:size]})
	require.Equal(t, size, floats.Count(math.IsNaN, got["output"]))
}

func TestADamagedRecordOfTheFilesIsRefused(t *testing.T) {
	s := job.Settings{Task: "denoise", Model: "static", Folder: t.TempDir(), Epochs: 1}
	s.Input = only(weatherOn(t, sixDays, southFirst, fromDateLine), "msl")
	must(job.Train(t.Context(), s))
	const rows = "normalization.files.input.places.rows"
	for _, damage := range []func(train.Archive){
		func(a train.Archive) { a.Tensors[rows].Data[0] = 84 },
		func(a train.Archive) { delete(a.Tensors, rows) },
		func(a train.Archive) { a.Texts["sphaera.files"] = "{}" },
	} {
		a, path := must(train.ReadArchive(filepath.Join(s.Folder, job.ModelFile))), filepath.Join(t.TempDir(), "model")
		damage(a)
		require.NoError(t, a.Save(path))
		_, err := job.Load(path)
		require.ErrorContains(t, err, "do not fit")
	}
}

func TestAnExportDescribesItselfAndGivesNaNForWhatPredictRefuses(t *testing.T) {
	runtime, path := onnxtest.Start(t), weatherOn(t, sixDays, latitudesUpTo(90, 3), longitudes(-180, 90, 4))
	source := task.Source{Input: only(path, "u"), Clock: true, Forcing: only(path, "co2"), BandLimit: 2}
	e := export(t, runtime, stirred(t, job.Settings{Model: "static", Source: source}, 0.2), 3)
	require.Equal(t, map[string][]int{"input": {3, 2, 3, 4}, "time": {3, 6}, "forcing_co2": {3, 2}}, e.Inputs)
	require.Subset(t, e.Metadata, map[string]string{"task": "forecast", "model": "static", "step": "6 hours"})
	var outputs map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(e.Metadata["outputs"]), &outputs))
	require.JSONEq(t, `{
		"meaning": "The channels of each variable in turn, in their own units. They are for one step after the latest input.",
		"variables": [{"name": "u", "units": "", "channels": 2, "levels": ["500", "850"]}],
		"grid": {"kind": "equiangular-poles", "axes": [
			{"name": "lat", "length": 3, "values": [-90, 0, 90]}, {"name": "lon", "length": 4, "values": [-180, -90, 0, 90]}]}
	}`, string(outputs["output"]))

	// The first sample has a gap, and the second no date.
	inputs := arrays{
		"input": testkit.Normal[float64](1, 3*24), "forcing_co2": slices.Repeat([]float64{400}, 6),
		"time": {2000, 1, 1, 0, 0, 0, 2000, 13, 1, 0, 0, 0, 2000, 12, 31, 21, 30, 5},
	}
	inputs["input"][5] = math.NaN()
	for _, got := range []arrays{e.inRuntime(t, inputs), e.inMemory(t, inputs)} {
		require.Equal(t, 48, floats.Count(math.IsNaN, got["output"][:48]))
		require.False(t, floats.HasNaN(got["output"][48:]))
		require.Equal(t, []float64{2001, 1, 1, 3, 30, 5}, got["updated_time"][12:])
	}
}

func TestWhatCannotBeExportedIsRefused(t *testing.T) {
	model, path := must(job.Load("testdata/format2/masked")), filepath.Join(t.TempDir(), "model.onnx")
	_, err := model.Export(path, 1<<40)
	require.ErrorIs(t, err, memory.ErrTooLarge)
	_, err = model.Export(path, 0)
	require.ErrorContains(t, err, "at least one sample")
	_, err = model.Export(path+".nc", 1)
	require.ErrorContains(t, err, "must end in .onnx")
	_, err = must(job.Load("testdata/format3/stacks")).Export(path, 1)
	require.ErrorContains(t, err, "quaternion-transport is no graph")

	opaque := models.Network{About: models.About{Name: "opaque", OnGrid: true}}
	opaque.Fields = func(s *graph.Scope, x *graph.Node, _ models.Design) *graph.Node {
		return s.ChannelMix("mix", x, 1).Map("my sine", math.Sin, math.Cos)
	}
	in := only(weatherOn(t, sixDays, lat, lon), "msl")
	own := stirred(t, job.Settings{OwnFamily: opaque, Source: task.Source{Input: in}}, 0)
	_, err = own.Export(path, 1)
	require.ErrorContains(t, err, "my sine")
	require.Empty(t, must(os.ReadDir(filepath.Dir(path))))

	// In memory it needs no formula, and takes any number of samples.
	fields := graph.NewArray(rawValues(in.File, "msl", nil), 24, 1, 7, 12)
	got := must(own.PredictFields(graph.Arrays[float64]{"input": fields}))["output"]
	requireAlike(t, rawValues(predicted(t, own, in, 1), "msl", nil), got.Data, 101325, "in memory")
	_, err = own.PredictFields(graph.Arrays[float64]{"input": graph.NewArray(fields.Data, 24, 1, 12, 7)})
	require.ErrorContains(t, err, "then the shape [1 7 12]")
	_, err = own.PredictFields(graph.Arrays[float64]{"fields": fields})
	require.ErrorContains(t, err, `takes the inputs ["input"]`)
}
