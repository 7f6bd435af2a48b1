package score

import (
	"io"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

func TestDampingIsThatOfAFirstOrderProcess(t *testing.T) {
	const memory = 0.8
	// The record is too long to be taken whole.
	w := simulate(layoutOf(small, sixHours), 4000, memory, dailyCycle)
	b := must(FitBaselines(t.Context(), w.record(3000)))
	for _, share := range b.Damping() {
		require.InDelta(t, memory, share, 0.02)
	}
	r := w.judged(t, Settings{Baselines: b}, 3000, []int{1, 4, 100}, w.persisting)
	for _, lead := range []int{1, 4, 100} {
		kept := math.Pow(memory, float64(lead))
		require.InEpsilon(t, math.Sqrt(1-kept*kept), rowOf(t, r, dampedName, lead).RMSE, 0.03)
		require.InEpsilon(t, math.Sqrt(1-kept*kept), rowOf(t, r, linearName, lead).RMSE, 0.03)
		require.InEpsilon(t, math.Sqrt(2-2*kept), rowOf(t, r, anomalyName, lead).RMSE, 0.03)
		require.InDelta(t, kept, *rowOf(t, r, anomalyName, lead).ACC, 0.04)
	}
}

func TestNothingHasSkillOnWhiteAnomalies(t *testing.T) {
	relief := func(_ dataset.Date, point int) float64 { return 5 * math.Sin(float64(point*point)) }
	for name, signal := range map[string]func(dataset.Date, int) float64{climatologyName: dailyCycle, meanName: relief} {
		w := simulate(layoutOf(sphere.EquiangularPoles(13, 24), sixHours), 120, 0, signal)
		r := w.judged(t, Settings{Baselines: must(FitBaselines(t.Context(), w.record(84)))}, 84, []int{4}, w.persisting)
		require.InDelta(t, 0, *rowOf(t, r, persistenceName, 4).ACC, 0.07)
		require.Nil(t, rowOf(t, r, name, 4).ACC)
		for _, baseline := range []string{name, dampedName, linearName} {
			require.InDelta(t, 1.01, rowOf(t, r, baseline, 4).RMSE, 0.03)
		}
	}
}

// travelling has a wave that moves a quarter of its length in each step, which no damping can follow.
func travelling() world {
	w := simulate(layoutOf(sphere.Gauss(6, 12), oneDay), 260, 0, nil)
	for i, sample := range w.samples {
		for point := range sample {
			sample[point] = 1e5 + sample[point]/10 + math.Cos(2*math.Pi*(float64(point%12)/12-float64(i)/4.1))
		}
		sample[0] = math.NaN()
	}
	return w
}

func TestTheLinearModelFollowsAWaveAndNeverGrows(t *testing.T) {
	w := travelling()
	b := must(FitBaselines(t.Context(), w.record(200)))
	r := w.judged(t, Settings{Baselines: b}, 200, []int{1, 10}, w.persisting)
	for _, lead := range []int{1, 10} {
		require.InDelta(t, 0.1, rowOf(t, r, linearName, lead).RMSE, 0.01)
		require.Greater(t, rowOf(t, r, dampedName, lead).RMSE, 0.6)
	}
	far := must(b.Forecast(w.start(200), 1e6, w.dates[0]))
	require.InDeltaSlice(t, far[meanName][1:], far[linearName][1:], 1e-9)
}

func TestPairsDoNotSpanRuns(t *testing.T) {
	w := simulate(layoutOf(small, oneDay), 100, 0.9, nil)
	r := w.record(100)
	r.Runs = slices.Collect(slices.Chunk(r.Runs[0], 1))
	require.Zero(t, floats.Max(must(FitBaselines(t.Context(), r)).Damping()))
}

func TestOddRecordsGiveFiniteBaselines(t *testing.T) {
	for _, value := range []float64{0, 3, math.NaN()} {
		for _, count := range []int{1, 2, 5, 40} {
			w := simulate(layoutOf(small, sixHours), count+2, 0, nil)
			for _, sample := range w.samples {
				for i := range sample {
					sample[i] = value
				}
			}
			b := must(FitBaselines(t.Context(), w.record(count)))
			if !math.IsNaN(value) {
				r := w.judged(t, Settings{Baselines: b}, 0, []int{1}, w.persisting)
				require.Zero(t, rowOf(t, r, linearName, 1).RMSE)
				require.NoError(t, r.WriteJSON(io.Discard))
			}
		}
	}
}

func TestSavedBaselinesForecastAsBefore(t *testing.T) {
	waves := travelling()
	waves.ToGrid = func(latitude, longitude float64) (float64, float64) { return -latitude, longitude - 10 }
	for _, w := range []world{
		waves,
		simulate(layoutOf(sphere.HEALPix(2), sixHours), 210, 0.7, dailyCycle),
		simulate(layoutOf(sphere.ReducedGauss([]int{3, 5}), oneMonth), 210, 0.7, seasonIn("")),
	} {
		b, a := must(FitBaselines(t.Context(), w.record(200))), train.NewArchive()
		path := filepath.Join(t.TempDir(), "baselines")
		require.NoError(t, b.SaveIn(a))
		require.NoError(t, a.Save(path))
		loaded := must(LoadBaselines(must(train.ReadArchive(path))))
		require.True(t, loaded.Climatology().Layout().SamePoints(w.Layout))
		for name, forecast := range must(b.Forecast(w.start(200), 2, w.dates[202])) {
			require.Equal(t, forecast[1:], must(loaded.Forecast(w.start(200), 2, w.dates[202]))[name][1:], name)
		}
		delete(a.Tensors, fieldsTensor)
		_, err := LoadBaselines(a)
		require.ErrorContains(t, err, "damaged")
	}
	_, err := LoadBaselines(train.NewArchive())
	require.ErrorIs(t, err, ErrNotSaved)
}

func TestMovedBaselinesGiveTheMovedForecasts(t *testing.T) {
	w := travelling()
	b := must(FitBaselines(t.Context(), w.record(200)))
	double := func(sample []float64) (finer []float64, _ error) {
		for _, v := range sample {
			finer = append(finer, v, v)
		}
		return finer, nil
	}
	finer := layoutOf(sphere.Gauss(6, 24), oneDay)
	_, err := NewJudge(t.Context(), Settings{Layout: finer, Baselines: b})
	require.ErrorContains(t, err, "move them")
	start := w.start(200)
	start.Field = must(double(start.Field))
	moved := must(must(b.Moved(finer, double)).Forecast(start, 1, w.dates[201]))
	for name, forecast := range must(b.Forecast(w.start(200), 1, w.dates[201])) {
		require.InDeltaSlice(t, must(double(forecast))[2:], moved[name][2:], 1e-8, name)
	}
}
