package score

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

var small = sphere.Gauss(4, 8)

func TestAShortRecordGetsItsDailyCycleAndNoSeason(t *testing.T) {
	season := seasonIn("")
	w := simulate(layoutOf(sphere.Gauss(8, 16), sixHours), 360, 0, func(d dataset.Date, point int) float64 {
		return dailyCycle(d, point) + season(d, point)/20
	})
	c := must(FitClimatology(t.Context(), w.record(252)))
	require.Equal(t, []wave{{0, 0}, {0, 1}, {0, 2}}, c.cycle.Waves)
	require.InDelta(t, 1, w.missOf(c, 252), 0.03)

	sum := 0.0
	for _, sample := range w.samples[:252] {
		sum += sample[5]
	}
	require.InDelta(t, sum/252, c.Terms()[0][5], 1e-12)
	require.Equal(t, []float64{1, 0, 0, 0}, must(c.Weights(dataset.Date{})))
}

func TestWeatherAloneGivesTheMean(t *testing.T) {
	for _, w := range []world{
		simulate(layoutOf(small, sixHours), 84, 0, nil),
		simulate(layoutOf(small, oneDay), 400, 0.95, nil),
		simulate(layoutOf(small, oneMonth), 30, 0.5, nil),
		simulate(layoutOf(small, oneDay), 1, 0, nil),
	} {
		require.Len(t, must(FitClimatology(t.Context(), w.record(len(w.dates)))).Terms(), 1)
	}
	undated := simulate(layoutOf(small, sixHours), 84, 0, dailyCycle).record(84)
	undated.Dates = nil
	require.Len(t, must(FitClimatology(t.Context(), undated)).Terms(), 1)
}

func TestTheSeasonIsFoundInEveryCalendar(t *testing.T) {
	for _, name := range []string{"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"} {
		l := layoutOf(small, oneDay)
		l.Calendar = name
		w := simulate(l, 1500, 0, seasonIn(name))
		c := must(FitClimatology(t.Context(), w.record(1100)))
		require.Len(t, c.Terms(), 4, name)
		require.InDelta(t, 1, w.missOf(c, 1100), 0.02, name)
	}
}

func TestMonthlyDataGetsTheMeanOfEachMonth(t *testing.T) {
	w := simulate(layoutOf(small, oneMonth), 240, 0, func(d dataset.Date, point int) float64 {
		return float64((d.Month*d.Month + point) % 13)
	})
	c := must(FitClimatology(t.Context(), w.record(240)))
	for month := range 12 {
		sum := 0.0
		for i := month; i < 240; i += 12 {
			sum += w.samples[i][3]
		}
		require.InDelta(t, sum/20, must(c.At(nil, dataset.Date{Year: 2050, Month: month + 1, Day: 1}))[3], 1e-5)
	}
}

// The reference is WeatherBench 2's definition as a plain sum: for each hour, over 61 days with weights that fall to 0.
func TestALongRecordGetsTheSlidingWindow(t *testing.T) {
	l := layoutOf(sphere.Gauss(2, 2), sixHours)
	l.Calendar = "noleap"
	const days, years = 365, 3
	w := simulate(l, 4*days*years, 0, func(d dataset.Date, point int) float64 {
		season := cycle{}.timeOfYear(calendar.NoLeap, d)
		return 100 * math.Exp(2*math.Cos(2*math.Pi*season)) * (1 + dailyCycle(d, point)/10)
	})
	c := must(FitClimatology(t.Context(), w.record(len(w.dates))))
	for i := 0; i < 4*days; i += 13 {
		var sum, total float64
		for offset := -30; offset <= 30; offset++ {
			for year := range years {
				weight := 1 - math.Abs(float64(offset))/30
				sum += weight * w.samples[(i+4*offset+4*days)%(4*days)+4*days*year][1]
				total += weight
			}
		}
		require.InDelta(t, sum/total, must(c.At(nil, w.dates[i]))[1], 0.4, "of values up to 1000")
	}
}

func TestAMaskThatMovesDoesNotWeakenTheCycle(t *testing.T) {
	w := simulate(layoutOf(small, oneMonth), 360, 0, seasonIn(""))
	random := rand.New(rand.NewPCG(1, 2))
	for i, sample := range w.samples {
		for point := range sample {
			iced := point < 16 && w.dates[i].Month <= 5
			if point == 31 || iced || point >= 16 && random.IntN(2) == 0 {
				sample[point] = math.NaN()
			}
		}
	}
	c := must(FitClimatology(t.Context(), w.record(240)))
	// The mean of each month's known values would have this error: it rests on 20 values or on about 10.
	require.Less(t, w.missOf(c, 240), 1.01*math.Sqrt(1+(1.0/20+1.0/10)/2))
	require.True(t, math.IsNaN(c.Terms()[0][31]))
}

func TestASeasonThatWasNeverSeenStaysWithinTheData(t *testing.T) {
	w := simulate(layoutOf(small, oneDay), 6*365, 0, seasonIn(""))
	r := w.record(len(w.dates))
	r.Runs[0] = slices.DeleteFunc(r.Runs[0], func(i int) bool { return w.dates[i].Month > 3 })
	c := must(FitClimatology(t.Context(), r))
	require.Greater(t, len(c.Terms()), 1)
	for _, normal := range must(c.At(nil, dataset.Date{Year: 2020, Month: 8, Day: 1})) {
		require.InDelta(t, 280, normal, 4.5)
	}
}

func TestChannelsChooseTheirOwnTerms(t *testing.T) {
	l := layoutOf(small, sixHours)
	l.Channels = append(l.Channels, Channel{Variable: "noise"})
	w := simulate(l, 100, 0, func(d dataset.Date, point int) float64 { return dailyCycle(d, point) * float64(1-point/32) })
	terms := must(FitClimatology(t.Context(), w.record(100))).Terms()
	require.Len(t, terms, 4)
	require.Equal(t, make([]float64, 32), terms[2][32:])
}

func TestALargeGridGetsFewTerms(t *testing.T) {
	w := simulate(layoutOf(sphere.Gauss(1, 1), sixHours), 3000, 0, nil)
	waves := possibleCycle(layoutOf(sphere.HEALPix(1024), sixHours), w.dates).Waves
	require.ElementsMatch(t, []wave{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {2, 0}}, waves)
}

func TestBadRecordsAreRefused(t *testing.T) {
	for message, spoil := range map[string]func(*Record){
		"no samples":       func(r *Record) { r.Runs = [][]int{{}} },
		"no Read":          func(r *Record) { r.Read = nil },
		"no channels":      func(r *Record) { r.Channels = nil },
		"none for sample":  func(r *Record) { r.Dates = r.Dates[:3] },
		"has no 2000-02-3": func(r *Record) { r.Dates[1] = dataset.Date{Year: 2000, Month: 2, Day: 30} },
		"turn or mirror":   func(r *Record) { r.ToGrid = func(_, _ float64) (float64, float64) { return 0, 0 } },
		"the value +Inf":   func(r *Record) { r.Read = func(dst []float64, _ int) error { dst[0] = math.Inf(1); return nil } },
	} {
		r := simulate(layoutOf(small, oneDay), 9, 0, nil).record(9)
		spoil(&r)
		_, err := FitBaselines(t.Context(), r)
		require.ErrorContains(t, err, message)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := FitBaselines(ctx, simulate(layoutOf(small, oneDay), 9, 0, nil).record(9))
	require.ErrorIs(t, err, context.Canceled)
}
