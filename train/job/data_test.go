package job_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

func levelFile(t *testing.T, count int, levels ...float64) string {
	axes := []axis{times(steps(0, count)), {"level", levels, []string{"units", "hPa"}}, lat, lon}
	if levels == nil {
		axes = slices.Delete(axes, 1, 2)
	}
	u := func(at map[string]float64) float64 { return at["level"]/10 + (1+at["level"]/500)*wave(at) }
	return saveNetCDF(t, variable{"u", axes, u}, variable{"v", axes, func(at map[string]float64) float64 { return -2 * u(at) }})
}

func TestPredictionsGoByNameAndLevel(t *testing.T) {
	up := only(levelFile(t, 12, 200, 500, 850), "u", "v")
	model, _, _ := quickly(t, job.Settings{Source: task.Source{Input: up}})
	sorted := dataset.Options{Variable: "v", Select: map[string]string{"level": "200,500,850"}}
	down := only(levelFile(t, 12, 850, 500, 200), "v", "u")
	testkit.Close(t, valuesIn(t, predicted(t, model, up, 2), sorted), valuesIn(t, predicted(t, model, down, 2), sorted), 1e-6)

	single, _, _ := quickly(t, job.Settings{Source: task.Source{Input: only(levelFile(t, 12, 500), "u", "v")}})
	for want, c := range map[string]struct {
		model *job.Model
		path  string
	}{
		"has no levels": {model, levelFile(t, 3)},
		"is at 200; 500; 700, and the model was trained on 200; 500; 850": {model, levelFile(t, 3, 200, 500, 700)},
		"is at 850, and the model was trained on 500":                     {single, levelFile(t, 3, 850)},
	} {
		_, err := c.model.PredictFile(t.Context(), only(c.path), filepath.Join(t.TempDir(), "out.nc"))
		require.ErrorContains(t, err, want)
	}

	// Targets at other levels than the input's do not take its axis.
	other, _, _ := quickly(t, job.Settings{Task: "regress", Source: task.Source{Input: up, Target: only(levelFile(t, 12, 1, 2, 3), "u")}})
	require.Equal(t, "At 2.", fieldsIn(t, predicted(t, other, up, 1), dataset.Options{Variable: "u_1"}).Attribute("comment"))
}

func TestMaskedFieldsUseTheirValidPointsAlone(t *testing.T) {
	path := waveFile(t, steps(0, 60))
	sea := only(path, "sea")
	for _, s := range []job.Settings{
		{Source: task.Source{Input: sea}},
		{Task: "regress", Source: task.Source{Input: only(path, "w"), Target: sea}},
		{Task: "denoise", Source: task.Source{Input: sea}},
	} {
		model, _, _ := quickly(t, s)
		if s.Task != "denoise" {
			s.Task, s.Model, s.Width, s.Depth, s.Epochs, s.Rate = cmp.Or(s.Task, "forecast"), "static", 4, 1, 80, 0.03
			require.Less(t, validated(t, s)[0].Metrics["rmse sea"], 0.08)
		}
		filled := s.Input
		filled.Options.Fill = dataset.FillMean()
		for _, in := range []task.Input{s.Input, filled} {
			got := valuesIn(t, predicted(t, model, in, 1), dataset.Options{})
			for i, truth := range valuesIn(t, path, dataset.Options{Variable: "sea"}) {
				require.Equal(t, math.IsNaN(truth), math.IsNaN(got[i]), i)
			}
		}
	}

	// Persistence is scored over the sea's own area.
	model, report, _ := quickly(t, job.Settings{Source: task.Source{Input: sea}})
	values, square, area := valuesIn(t, path, dataset.Options{Variable: "sea"}), 0.0, 0.0
	for i := 84 * (60 - report.Test); i < len(values); i++ {
		if miss, weight := values[i]-values[i-84], sphere.EquiangularPoles(7, 12).Rings()[i%84/12].Weight; !math.IsNaN(miss) {
			square, area = square+weight*miss*miss, area+weight
		}
	}
	require.InEpsilon(t, math.Sqrt(square/area), report.Results[1].Metrics["rmse sea"], 1e-9)
	moved := saveNetCDF(t, variable{"sea", []axis{lat, {"lon", floats.Span(make([]float64, 12), 0, 330), lon.attributes}}, wave})
	_, err := model.PredictFile(t.Context(), only(moved), moved+".nc")
	require.ErrorContains(t, err, "only at the very points")
}

func TestSegmentScoresByArea(t *testing.T) {
	path := waveFile(t, steps(0, 60))
	s := job.Settings{
		Task:     "segment",
		Epochs:   150,
		Source:   task.Source{Input: only(path, "w"), LabelVariable: "sign"},
		Training: job.Training{Rate: 0.1},
	}
	model, report, notes := quickly(t, s)
	require.Equal(t, []string{"3", "5", "7"}, report.Config.Classes)
	require.Contains(t, notes, "% of the area")
	got, truth := valuesIn(t, predicted(t, model, s.Input, 1), dataset.Options{}), valuesIn(t, path, dataset.Options{Variable: "sign"})
	var right, all float64
	intersections, unions := map[float64]float64{}, map[float64]float64{}
	for i := 84 * (60 - report.Test); i < len(truth); i++ {
		weight := sphere.EquiangularPoles(7, 12).Rings()[i%84/12].Weight
		if all, unions[truth[i]] = all+weight, unions[truth[i]]+weight; got[i] == truth[i] {
			right, intersections[got[i]] = right+weight, intersections[got[i]]+weight
		} else {
			unions[got[i]] += weight
		}
	}
	require.InDelta(t, right/all, report.Results[0].Metrics["accuracy"], 1e-9)
	require.InDelta(t, (intersections[3]/unions[3]+intersections[5]/unions[5]+intersections[7]/unions[7])/3, report.Results[0].Metrics["iou"], 1e-9)

	s.Width, s.Depth, s.Model = 4, 1, "static"
	results := validated(t, s)
	for _, baseline := range results[1:] {
		require.Greater(t, results[0].Metrics["iou"], baseline.Metrics["iou"]+0.4, baseline.Model)
	}
	s.LabelVariable = "w"
	require.ErrorContains(t, refused(t, s), "whole numbers")
}

func saveText(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "labels.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestLabelsAreJoinedAndDescribed(t *testing.T) {
	north := func(id float64) bool { return math.Sin(id*id) > 0 }
	in := only(saveNetCDF(t, variable{"f", []axis{{name: "id", values: steps(100, 160)}, lat, lon}, func(at map[string]float64) float64 {
		at["time"] = 6 * at["id"]
		return wave(at) + map[bool]float64{true: 1, false: -1}[north(at["id"])]
	}}))
	text := "Hemispheres of 2020\nid,label\n"
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(60) {
		// The accent is one character in some rows, and two in others.
		text += fmt.Sprintf("%d,%s\n", 100+i, map[bool]string{true: []string{"bor\u00e9al", "bore\u0301al"}[i%2], false: "austral"}[north(float64(100+i))])
	}
	s := job.Settings{Task: "classify", Epochs: 30, Source: task.Source{Input: in, Labels: saveText(t, text)}}
	model, report, notes := quickly(t, s)
	require.Equal(t, []string{"austral", "boréal"}, report.Config.Classes)
	require.Regexp(t, `joined to the samples on id(?s).*"austral" \(\d+\), "boréal" \(\d+\)`, notes)
	require.Equal(t, 1.0, validated(t, s)[0].Metrics["accuracy"])

	s.Labels = filepath.Join(t.TempDir(), "out.csv")
	must(model.PredictFile(t.Context(), in, s.Labels))
	_, again, _ := quickly(t, s)
	require.Equal(t, report.Results, again.Results, "predict's own table holds the same labels")

	s.Labels = saveText(t, strings.Replace(text, "\n130,", "\n230,", 1))
	require.ErrorContains(t, refused(t, s), "no label for id 130")

	s.Split, s.Epochs = "order", 1
	for want, label := range map[string]func(i int) string{
		`"Cat", "cat" differ only in case`: func(i int) string { return []string{"cat", "Cat", "dog"}[i%3] },
		`"-999", "n/a" may stand for none`: func(i int) string { return []string{"cat", "n/a", "-999"}[i%3] },
		`look continuous`:                  func(i int) string { return fmt.Sprint(float64(i%20) / 8) },
	} {
		text := ""
		for i := range 60 {
			text += label(i) + "\n"
		}
		s.Labels = saveText(t, text)
		require.ErrorContains(t, refused(t, s), want)
		literal := s
		literal.LiteralLabels = true
		quickly(t, literal)
	}

	s.Labels, s.Unlabelled = saveText(t, strings.Repeat("a\nb\nn/a\n", 19)+"a\nb\nlatecomer\n"), []string{"n/a"}
	_, report, notes = quickly(t, s)
	require.Equal(t, 41, report.Training+report.Validation+report.Test)
	require.Contains(t, notes, `absent from training, so they count as errors: "latecomer"`)
}

func TestAChannelThatIsConstantInTrainingMayChangeLater(t *testing.T) {
	axes := []axis{times(steps(0, 20)), lat, lon}
	in := only(saveNetCDF(t, variable{"w", axes, wave}, variable{"snow", axes, func(at map[string]float64) float64 { return max(at["time"]-110, 0) }}), "w", "snow")
	model, report, notes := quickly(t, job.Settings{Source: task.Source{Input: in}})
	require.Contains(t, notes, "never changes in training")
	require.Less(t, report.Results[0].Metrics["mse"], 10.0)
	require.Less(t, floats.Max(valuesIn(t, predicted(t, model, in, 1), dataset.Options{Variable: "w"})), 10.0)
}

func TestAJobTooLargeForMemoryIsRefusedBeforeItReads(t *testing.T) {
	grid, path := sphere.Gauss(256, 512), filepath.Join(t.TempDir(), "large.nc")
	require.NoError(t, must(dataset.CreateFields(path, grid, 8)).Write(make([]float64, 8*grid.Size())))
	s := job.Settings{
		Task:    "denoise",
		Source:  task.Source{Input: only(path), BandLimit: 256},
		Options: models.Options{Width: 1024, Depth: 100},
	}
	s.OnNote = func(note string) { t.Error(note) }
	require.ErrorIs(t, refused(t, s), memory.ErrTooLarge)
}

func TestDamagedResultsAreWrittenAgain(t *testing.T) {
	s := small(t, "forecast")
	s.Epochs, s.Resume = 2, true
	must(job.Train(t.Context(), s))
	for _, name := range []string{job.ModelFile, job.MetricsFile, job.ReportFile} {
		good := contents(s, name)
		require.NoError(t, os.WriteFile(filepath.Join(s.Folder, name), []byte(good[:len(good)-9]+"nine byte"), 0o600))
		must(job.Train(t.Context(), s))
		require.Equal(t, good, contents(s, name))
	}
	require.Equal(t, 5, strings.Count(contents(s, job.PageFile), "<img"))

	// A folder in its place cannot be replaced, like a file that Windows holds open.
	s.Folder, s.Overwrite, s.Resume = t.TempDir(), true, false
	require.NoError(t, os.MkdirAll(filepath.Join(s.Folder, job.MetricsFile, "held"), 0o777))
	warnings := 0
	s.OnNote = func(note string) { warnings += strings.Count(note, "The run goes on") }
	must(job.Train(t.Context(), s))
	require.Equal(t, 1, warnings)
}
