package score

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// drawing is the true distribution of a first-order process, with its spread times a factor.
func (w world) drawing(members int, memory, factor float64) func(start, lead int) []float64 {
	random := rand.New(rand.NewPCG(3, 4))
	return func(start, lead int) (all []float64) {
		kept := math.Pow(memory, float64(lead))
		for range members {
			for _, v := range w.samples[start] {
				all = append(all, kept*v+factor*math.Sqrt(1-kept*kept)*random.NormFloat64())
			}
		}
		return all
	}
}

func TestATrueEnsembleHasTheScoresOfItsGaussian(t *testing.T) {
	const memory, deviation = 0.8, 0.6
	w := simulate(layoutOf(sphere.HEALPix(4), oneDay), 700, memory, nil)
	b := must(FitBaselines(t.Context(), w.record(300)))
	for _, members := range []int{2, 5, 12} {
		r := w.judged(t, Settings{Baselines: b, Members: members}, 400, []int{1}, w.drawing(members, memory, 1))
		own := rowOf(t, r, "forecast", 1)
		require.InEpsilon(t, deviation/math.Sqrt(math.Pi), *own.CRPS, 0.015)
		require.InEpsilon(t, deviation*math.Sqrt(1+1/float64(members)), own.RMSE, 0.015)
		require.InEpsilon(t, deviation, *own.Spread, 0.015)
		require.InDelta(t, 1, *own.SpreadError, 0.015)
		for _, share := range own.Ranks {
			require.InEpsilon(t, 1/float64(members+1), share, 0.06)
		}
		require.InEpsilon(t, 1/math.Sqrt(math.Pi), *rowOf(t, r, meanName, 1).CRPS, 0.04)
		// Members keep the truth's power, which their mean would not.
		require.InEpsilon(t, floats.Sum(r.Spectra[0].Truth), floats.Sum(r.Spectra[0].Forecast), 0.05)
		require.Equal(t, []int{0, 1}, []int{r.Summary[0].BeatsUntil, r.Summary[1].BeatsUntil}, "by rmse and by CRPS")
	}
	narrow := rowOf(t, w.judged(t, Settings{Members: 5}, 400, []int{1}, w.drawing(5, memory, 0.5)), "forecast", 1)
	require.Less(t, *narrow.SpreadError, 0.6)
	require.Greater(t, narrow.Ranks[0], 2*narrow.Ranks[2])
}

func TestTheSortedEnsembleMatchesItsDefinition(t *testing.T) {
	const size = lanes + 5
	for members := 2; members <= 70; members++ {
		values, truth := testkit.Normal[float64](uint64(members), members*size), testkit.Normal[float64](99, size)
		values[size+3] = math.NaN()
		e := newEnsemble(members, size)
		e.describe(values, truth)
		require.True(t, math.IsNaN(e.mean[3]))
		for _, point := range []int{0, lanes - 1, size - 1} {
			count := float64(members)
			var mean, crps, variance float64
			for i := range members {
				x := values[i*size+point]
				mean += x / count
				crps += math.Abs(x-truth[point]) / count
				for j := range members {
					crps -= math.Abs(x-values[j*size+point]) / (2 * count * (count - 1))
					variance += (x - values[j*size+point]) * (x - values[j*size+point]) / (2 * count * (count - 1))
				}
			}
			require.InDeltaSlice(t, []float64{mean, crps, variance}, []float64{e.mean[point], e.crps[point], e.variance[point]}, 1e-12)
		}
	}
}

func TestTiesGiveAFlatRankHistogram(t *testing.T) {
	w := simulate(layoutOf(sphere.HEALPix(4), oneDay), 200, 0, nil)
	rain := func(values []float64) []float64 {
		for i, v := range values {
			values[i] = max(v-1, 0)
		}
		return values
	}
	for _, sample := range w.samples {
		rain(sample)
	}
	draw := w.drawing(4, 0, 1)
	r := w.judged(t, Settings{Members: 4}, 0, []int{1}, func(start, lead int) []float64 { return rain(draw(start, lead)) })
	require.InEpsilonSlice(t, []float64{0.2, 0.2, 0.2, 0.2, 0.2}, r.Results[0].Ranks, 0.03)
}

func TestScoresAreWeightedByAreaOnTheSamePoints(t *testing.T) {
	w := simulate(layoutOf(sphere.Gauss(8, 4), oneDay), 2, 0, nil)
	model := slices.Clone(w.samples[1])
	for i := range model {
		model[i] += math.Cos(w.Grid.Rings()[i/4].Colatitude)
	}
	r := w.judged(t, Settings{}, 0, []int{1}, func(_, _ int) []float64 { return model })
	require.InDelta(t, math.Sqrt(1.0/3), r.Results[0].RMSE, 1e-12)
	require.Nil(t, r.Results[0].ACC)

	// Persistence is wrong only where the model is missing.
	copy(w.samples[0][16:], w.samples[1][16:])
	for i := range 16 {
		model[i] = math.NaN()
	}
	r = w.judged(t, Settings{}, 0, []int{1}, func(_, _ int) []float64 { return model })
	require.Zero(t, rowOf(t, r, persistenceName, 1).RMSE)
	require.InDelta(t, -0.5, r.Results[0].Bias, 0.01)
	require.Contains(t, r.Notes[0], "50.0% of the truth's area")
}

func TestTheSpectrumIsThatOfTheForecast(t *testing.T) {
	w := simulate(layoutOf(sphere.Gauss(8, 16), oneDay), 2, 0, nil)
	model := make([]float64, w.size())
	for i := range model {
		model[i] = math.Cos(w.Grid.Rings()[i/16].Colatitude)
	}
	r := w.judged(t, Settings{}, 0, []int{1}, func(_, _ int) []float64 { return model })
	require.InDeltaSlice(t, []float64{0, 4 * math.Pi / 9, 0, 0, 0, 0, 0, 0}, r.Spectra[0].Forecast, 1e-12)
}

// seeing has half the error of damped persistence up to a lead, and after it twice that.
func (w world) seeing(until int) func(start, lead int) []float64 {
	return func(start, lead int) []float64 {
		share := map[bool]float64{true: 0.5, false: 2}[lead <= until]
		forecast := floats.ScaleTo(make([]float64, w.size()), share*math.Pow(0.8, float64(lead)), w.samples[start])
		return floats.AddScaledTo(forecast, forecast, 1-share, w.samples[start+lead])
	}
}

func TestTheSummarySaysHowLongTheModelWins(t *testing.T) {
	w := simulate(layoutOf(small, sixHours), 300, 0.8, nil)
	s := Settings{Model: "oracle", Baselines: must(FitBaselines(t.Context(), w.record(200)))}
	v := w.judged(t, s, 200, []int{1, 2, 4}, w.seeing(2)).Summary[0]
	require.Equal(t, 2, v.BeatsUntil)
	require.Contains(t, v.Text, "oracle beats the best baseline up to 12 hours")
	require.InDelta(t, 0.5, *v.Leads[1].Gain, 0.02)
	require.InDelta(t, -1, *v.Leads[2].Gain, 0.1)

	few := w.judged(t, s, 293, []int{1}, w.seeing(2)).Summary[0]
	require.Zero(t, few.BeatsUntil)
	require.Contains(t, few.Text, "too few starts")
}

func TestLostStartsLeaveEveryRowAndEndTheWins(t *testing.T) {
	w := simulate(layoutOf(small, sixHours), 300, 0.8, nil)
	s := Settings{Baselines: must(FitBaselines(t.Context(), w.record(200)))}
	for _, broken := range []float64{math.Inf(1), math.NaN(), 1e200} {
		r := w.judged(t, s, 200, []int{1, 2, 3}, func(start, lead int) []float64 {
			if start == 250 && lead == 2 {
				return slices.Repeat([]float64{broken}, w.size())
			}
			return w.seeing(3)(start, lead)
		})
		require.Equal(t, []Loss{{2, "12 hours", 1}}, r.Lost)
		for _, row := range r.Results {
			require.Equal(t, min(row.Lead-1, 1), row.Lost)
			require.Equal(t, 97-row.Lost, row.Forecasts)
		}
		require.Equal(t, 1, r.Summary[0].BeatsUntil)
		require.Contains(t, r.Summary[0].Text, "At 12 hours, 1 of its starts left the rails")
	}

	j := must(NewJudge(t.Context(), Settings{Layout: w.Layout}))
	require.NoError(t, must(j.Begin(w.start(0))).Lose(1))
	var text bytes.Buffer
	require.NoError(t, must(j.Result()).WriteHTML(&text))
	require.Contains(t, text.String(), "1 of the starts left the rails")
}

func TestTheIntervalCoversWhenStartsAreCorrelated(t *testing.T) {
	const repeats = 1500
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		starts int
		memory float64
	}{{12, 0}, {50, 0}, {50, 0.5}, {50, 0.8}, {50, 0.9}, {100, 0.9}, {700, 0.95}} {
		covered, width := 0.0, 0.0
		for range repeats {
			// Each score is the mean square of a few errors with this memory squared, and both have the same mean.
			var scores timeline
			var misses [2][4]float64
			for start := range c.starts {
				kept, squares := math.Sqrt(c.memory)*float64(min(start, 1)), make([]float64, 2)
				for row := range misses {
					for i, miss := range misses[row] {
						misses[row][i] = kept*miss + math.Sqrt(1-kept*kept)*random.NormFloat64()
						squares[row] += misses[row][i] * misses[row][i]
					}
				}
				scores.add(start-20, squares)
			}
			require.LessOrEqual(t, len(scores.bins), mostBins)
			margin, _ := logMargin(scores.series(0), scores.series(1))
			if math.Abs(math.Log(floats.Sum(scores.series(0))/floats.Sum(scores.series(1)))) <= margin {
				covered++
			}
			width += margin / repeats
		}
		t.Logf("%d starts, correlation %g: covers %.3f, half-width %.2f", c.starts, c.memory, covered/repeats, width)
		require.InDelta(t, 0.955, covered/repeats, 0.03)
	}
}

func TestRegionsGoByTheTrueCoordinates(t *testing.T) {
	l := layoutOf(sphere.EquiangularPoles(7, 12), oneDay)
	pointsIn := func(text string) (points []int) {
		for point, area := range must(ParseRegion(text)).areas(l) {
			if area > 0 {
				points = append(points, point)
			}
		}
		return points
	}
	for _, text := range []string{"30..30,150..210", "30..30,150..-150", "30..30,-210..-150", " 30°N .. 30n, 150E..150W"} {
		require.Equal(t, []int{29, 30, 31}, pointsIn(text), text)
	}
	require.Equal(t, []int{0, 1, 11}, pointsIn("90..90,330..30"))
	require.Len(t, pointsIn("-90..90,-180..180"), 84)
	require.Len(t, pointsIn("−30..30"), 36)
	require.Len(t, pointsIn("Global"), 84)
	// The file is upside down, and its first column is at 15° east.
	l.ToGrid = func(latitude, longitude float64) (float64, float64) { return -latitude, longitude - 15 }
	require.Equal(t, []int{48, 59}, pointsIn("20..40,-20..20"))

	for _, text := range []string{"", "30", "40..30", "0..91", "0..10,", "0..1,2..3,4..5", "0...5", "nan..1", "0..1,0..inf", "-5S..5N"} {
		_, err := ParseRegion(text)
		require.Error(t, err, text)
	}
	_, err := NewJudge(t.Context(), Settings{Layout: l, Options: Options{Regions: []Region{must(ParseRegion("1..2"))}}})
	require.ErrorContains(t, err, "no point")
}

func TestEveryFormOfTheResult(t *testing.T) {
	w := simulate(layoutOf(small, sixHours), 60, 0.8, nil)
	w.Channels[0].Variable = "=<b>"
	s := Settings{Baselines: must(FitBaselines(t.Context(), w.record(40))), Members: 3, Model: persistenceName}
	s.Regions = []Region{must(ParseRegion("0..90"))}
	r := w.judged(t, s, 40, []int{2}, w.drawing(3, 0.8, 1))
	r.Facts = [][2]string{{"Command", "sphaera score a.nc"}}
	var table, rows, text, html bytes.Buffer
	require.NoError(t, r.WriteTable(&table))
	require.NoError(t, r.WriteCSV(&rows))
	require.NoError(t, r.WriteJSON(&text))
	require.NoError(t, r.WriteHTML(&html))

	heading, _, _ := strings.Cut(table.String(), "\n")
	require.Equal(t, "field lead model rmse bias acc units forecasts crps spread spread_error region", strings.Join(strings.Fields(heading), " "))
	require.Equal(t, []string{"persistence (model)", "'=<b>", "", "K", "2", "12 hours", "18"}, must(csv.NewReader(&rows).ReadAll())[1][:7])
	var again Result
	require.NoError(t, json.Unmarshal(text.Bytes(), &again))
	require.Equal(t, r.Results, again.Results)
	page := html.String()
	require.Less(t, strings.Index(page, "<img"), strings.Index(page, "<table"))
	require.NotContains(t, page, "<b>")
	for _, part := range []string{"Rank histogram in 0..90", "Error after 12 hours, 2000-01-11", "sphaera score a.nc"} {
		require.Contains(t, page, part)
	}
}

func TestBadForecastsAreRefused(t *testing.T) {
	w := simulate(layoutOf(small, sixHours), 20, 0, dailyCycle)
	j := must(NewJudge(t.Context(), Settings{Layout: w.Layout, Baselines: must(FitBaselines(t.Context(), w.record(20)))}))
	_, err := j.Begin(Start{})
	require.ErrorContains(t, err, "the start has 0 values")
	_, err = j.Result()
	require.ErrorContains(t, err, "no forecast")
	trial, sample := must(j.Begin(w.start(0))), w.samples[1]
	require.NoError(t, trial.Add(t.Context(), Forecast{1, w.dates[1], sample, sample}))
	for message, f := range map[string]Forecast{
		"must rise":        {1, w.dates[1], sample, sample},
		"counts steps":     {0, w.dates[1], sample, sample},
		"the forecast has": {2, w.dates[1], nil, sample},
		"the truth has":    {2, w.dates[1], sample, nil},
		"calendar has no":  {2, dataset.Date{Year: 1, Month: 13}, sample, sample},
	} {
		require.ErrorContains(t, trial.Add(t.Context(), f), message)
	}
}

func BenchmarkJudgeOf32Members(b *testing.B) {
	w := simulate(layoutOf(sphere.EquiangularPoles(73, 144), sixHours), 60, 0.8, dailyCycle)
	s := Settings{Layout: w.Layout, Members: 32, Baselines: must(FitBaselines(b.Context(), w.record(60)))}
	trial := must(must(NewJudge(b.Context(), s)).Begin(w.start(0)))
	f := Forecast{0, w.dates[1], w.drawing(32, 0.8, 1)(0, 1), w.samples[1]}
	for b.Loop() {
		f.Lead++
		require.NoError(b, trial.Add(b.Context(), f))
	}
}
