package job_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
)

// waves writes NetCDF with the variables u and v, at the given months since 2000 and levels, in their order.
func waves(t *testing.T, months, levels string) job.Input {
	text := "year,month,level,lat,lon,u,v\n"
	for i := range 40 * 3 * 4 * 6 {
		month, level, lat, lon := i/72, 200+300*(i/24%3), 67.5-45*float64(i/6%4), 60*float64(i%6)
		u := float64(level) + math.Cos(lat*math.Pi/180)*math.Cos(lon*math.Pi/180-float64(month*level)/1000)
		text += fmt.Sprintf("%d,%d,%d,%g,%g,%g,%g\n", 2000+month/12, 1+month%12, level, lat, lon, u, 2*u)
	}
	path, band := filepath.Join(t.TempDir(), "waves"), sphere.BandLimit(2)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	fields := must(dataset.OpenVariables([]string{path}, []string{"u", "v"}, dataset.Options{Select: map[string]string{"time": months, "level": levels}}))
	w := must(dataset.CreateOn(path+".nc", band.Grid(), fields...))
	for variable, f := range fields {
		for i := range f.Len() {
			coeffs, _, err := f.Analyze(nil, i, 1, band)
			require.NoError(t, errors.Join(err, w.Write(variable, i, coeffs, band)))
		}
		require.NoError(t, f.Close())
	}
	return job.Input{File: path + ".nc", Variables: []string{"u", "v"}}
}

func TestSamplesGoByTheirTimes(t *testing.T) {
	run := func(task job.Task, input, target job.Input) (report job.Report, notes string) {
		report = must(job.Train(t.Context(), job.Settings{
			Task: task, Input: input, Target: target, Folder: t.TempDir(), Model: "static", Epochs: 2, OnNote: func(note string) { notes += note },
		}))
		return report, notes
	}
	scores := func(task job.Task, input, target job.Input) string {
		report, _ := run(task, input, target)
		return fmt.Sprintf("%d %.5v", report.Training, report.Results)
	}
	none, good := job.Input{}, waves(t, "2000..2002", "500")
	require.Equal(t, scores(job.Forecast, good, none), scores(job.Forecast, waves(t, "2002,2000,2001", "500"), none))
	shared := waves(t, "2001..2002", "500")
	require.Equal(t, scores(job.Regress, shared, shared), scores(job.Regress, good, waves(t, "2003,2002,2001", "500")))
	for months, pairs := range map[string]int{"2000..2002": 35, "2000,2001-02..2001-12,2003": 11 + 10 + 3} {
		report, notes := run(job.Forecast, waves(t, months, "500"), none)
		require.Equal(t, pairs, report.Training+report.Validation+report.Test)
		require.Equal(t, pairs < 35, strings.Contains(notes, "Left out 2 pairs"))
	}
}

func TestPredictionsGoByNameAndLevel(t *testing.T) {
	folder, up := t.TempDir(), waves(t, "2000", "200,500,800")
	must(job.Train(t.Context(), job.Settings{Task: job.Forecast, Input: up, Folder: folder, Epochs: 2}))
	model := must(job.Load(folder))
	predicted := func(in job.Input) []float64 {
		must(model.PredictFile(t.Context(), in, in.File+".nc"))
		f := must(dataset.Open(in.File+".nc", dataset.Options{Variable: "v", Select: map[string]string{"level": "200,500,800"}}))
		defer func() { require.NoError(t, f.Close()) }()
		return must(f.Read(nil, 0, f.Len()))
	}
	down := waves(t, "2000", "800,500,200")
	slices.Reverse(down.Variables)
	testkit.Close(t, predicted(up), predicted(down), 1e-6)

	_, err := model.PredictFile(t.Context(), waves(t, "2000-01..2000-03", "500"), filepath.Join(folder, "out.nc"))
	require.ErrorContains(t, err, "has no levels")
}
