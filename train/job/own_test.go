package job_test

import (
	"context"
	"encoding/csv"
	"errors"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// pointwise works on the grid, and notes the largest batch that it is built for.
func pointwise(largest *atomic.Int64) models.Network {
	return models.Network{About: models.About{Name: "pointwise", OnGrid: true}, Fields: func(s *graph.Scope, x *graph.Node, d models.Design) *graph.Node {
		largest.Store(max(largest.Load(), int64(x.Dim(0))))
		return s.ChannelMix("mix", x, d.OutputChannels())
	}}
}

// ownTask is posed by a function.
type ownTask func(*task.Data) (task.Problem, error)

func (ownTask) Describe() task.About                            { return task.About{Name: "own"} }
func (pose ownTask) Pose(data *task.Data) (task.Problem, error) { return pose(data) }

func TestOwnTasksAndFamiliesGetEverything(t *testing.T) {
	// White noise lies almost wholly above a band limit of 2.
	grid, path := sphere.Gauss(6, 12), filepath.Join(t.TempDir(), "noise.nc")
	values := testkit.Normal[float64](1, 200*grid.Size())
	require.NoError(t, must(dataset.CreateFields(path, grid, 200)).Write(values))
	negate := ownTask(func(*task.Data) (task.Problem, error) {
		return task.Problem{
			Alter: func(d *task.Draw) error {
				d.Input = floats.ScaleTo(make([]float64, len(d.Input)), -1, d.Input)
				return nil
			},
			Metrics: []task.Metric{{Name: "worst", Of: func(output []float64, d *task.Draw) float64 { return floats.Distance(output, d.Target, math.Inf(1)) }}},
		}, nil
	})
	var largest atomic.Int64
	family := pointwise(&largest)
	s := job.Settings{
		OwnTask:   negate,
		OwnFamily: family,
		Epochs:    10,
		Folder:    t.TempDir(),
		Source:    task.Source{Input: only(path), BandLimit: 2},
		Options:   models.Options{Dtype: "float64"},
		Training:  job.Training{BatchSize: 5, Rate: 0.05},
	}
	want := must(job.Train(t.Context(), s))
	require.Less(t, validated(t, s)[0].Metrics["worst"], 0.05)
	require.Equal(t, "mean", want.Results[1].Model)
	require.FileExists(t, filepath.Join(s.Folder, job.PageFile))

	_, err := job.Load(s.Folder)
	require.ErrorContains(t, err, "LoadWith")
	got := valuesIn(t, predicted(t, must(job.LoadWith(s.Folder, family)), s.Input, 1), dataset.Options{})
	require.Less(t, stat.Correlation(values, got, nil), -0.98)
	require.EqualValues(t, 5, largest.Load(), "validation, the test and predictions keep to the batch size")

	// One process is stopped, and three go on.
	ctx, cancel := context.WithCancel(t.Context())
	s.Folder, s.Resume, s.OnEpoch = t.TempDir(), true, func(job.Epoch) { cancel() }
	_, err = job.Train(ctx, s)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, errors.Join(testkit.OnRanks(3, func(r testkit.Rank) error {
		own := s
		own.Group = r
		got, err := job.Train(t.Context(), own)
		assert.InDeltaMapValues(t, want.Results[0].Metrics, got.Results[0].Metrics, 1e-9)
		return err
	})...))
}

func TestATaskCanAskForNumbers(t *testing.T) {
	height := func(time float64) float64 { return 1000 + 50*math.Sin(time) }
	in := only(saveNetCDF(t, variable{"f", []axis{times(steps(0, 120)), lat, lon}, func(at map[string]float64) float64 { return height(at["time"])/50 + wave(at) }}))
	heights := ownTask(func(data *task.Data) (task.Problem, error) {
		p := task.Problem{Gives: task.Numbers, Numbers: []task.Variable{{Name: "=height", Units: "m"}}}
		for sample := range data.Input.Len() {
			p.Examples = append(p.Examples, task.Example{Inputs: []int{sample}, Numbers: []float64{height(6 * float64(sample))}})
		}
		return p, nil
	})
	for _, family := range []models.Family{must(models.Named("static")), pointwise(new(atomic.Int64))} {
		s := job.Settings{
			OwnTask:   heights,
			OwnFamily: family,
			Epochs:    40,
			Folder:    t.TempDir(),
			Source:    task.Source{Input: in},
			Options:   models.Options{Width: 4, Depth: 1},
			Training:  job.Training{BatchSize: 84, Rate: 0.2},
		}
		report := must(job.Train(t.Context(), s))
		must(must(job.LoadWith(s.Folder, family)).PredictFile(t.Context(), in, filepath.Join(s.Folder, "out.csv")))
		rows := must(csv.NewReader(strings.NewReader(contents(s, "out.csv"))).ReadAll())
		require.Equal(t, []string{"sample", "'=height", "time"}, rows[0])
		var square float64
		for sample := 120 - report.Test; sample < 120; sample++ {
			square += math.Pow(must(strconv.ParseFloat(rows[1+sample][1], 64))-height(6*float64(sample)), 2) / float64(report.Test)
		}
		require.InEpsilon(t, math.Sqrt(square), report.Results[0].Metrics["rmse =height"], 1e-3)
		results := validated(t, s)
		require.Less(t, results[0].Metrics["rmse =height"], results[1].Metrics["rmse =height"]/2)
	}
}

// The best linear denoiser is known: the baseline "static filter".
func TestALinearFilterIsTrainedToConvergence(t *testing.T) {
	const count = 600
	linear := models.Network{About: models.About{Name: "linear"}, Fields: func(s *graph.Scope, x *graph.Node, _ models.Design) *graph.Node { return s.DegreeMix("filter", x, 1) }}
	fields := saveFields(t, must(sphere.RandomCoefficients[float64](1, count, band, []float64{100, 10, 1, 0.1})), band.Grid(), count)
	results := validated(t, job.Settings{
		Task:      "denoise",
		OwnFamily: linear,
		Source:    task.Source{Input: only(fields), Noise: [2]float64{1, 1}},
		Options:   models.Options{Equivariant: true},
		Training:  job.Training{Rate: 0.02},
	})
	require.InEpsilon(t, results[1].Metrics["mse"], results[0].Metrics["mse"], 0.005, results[1].Model)
}
