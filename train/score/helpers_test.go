package score

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	sixHours = dataset.Step{Seconds: 6 * 3600}
	oneDay   = dataset.Step{Seconds: 24 * 3600}
	oneMonth = dataset.Step{Months: 1}
)

func layoutOf(grid sphere.Grid, step dataset.Step) Layout {
	return Layout{Grid: grid, Channels: []Channel{{Variable: "t", Units: "K"}}, Step: step}
}

// A world is a simulated series, from the year 2000 on.
type world struct {
	Layout
	dates   []dataset.Date
	samples [][]float64
}

// simulate adds a signal to a first-order process of unit variance, which is independent from point to point.
func simulate(l Layout, count int, memory float64, signal func(d dataset.Date, point int) float64) world {
	random := rand.New(rand.NewPCG(7, uint64(count)))
	w := world{Layout: l, samples: newFields(count, l.size())}
	state := make([]float64, l.size())
	for i, sample := range w.samples {
		date := l.calendar().After(newYear(2000), float64(i)*l.Step.Seconds)
		if l.Step.Months != 0 {
			date = l.calendar().MonthsAfter(newYear(2000), i, 15)
		}
		w.dates = append(w.dates, date)
		kept := memory * float64(min(i, 1))
		for point := range sample {
			state[point] = kept*state[point] + math.Sqrt(1-kept*kept)*random.NormFloat64()
			sample[point] = state[point]
			if signal != nil {
				sample[point] += signal(w.dates[i], point)
			}
		}
	}
	return w
}

// record has the first few samples.
func (w world) record(count int) Record {
	run := make([]int, count)
	for i := range run {
		run[i] = i
	}
	read := func(dst []float64, sample int) error {
		copy(dst, w.samples[sample])
		return nil
	}
	return Record{Layout: w.Layout, Runs: [][]int{run}, Dates: w.dates, Read: read}
}

func (w world) start(i int) Start { return Start{i, w.dates[i], w.samples[i]} }

// judged scores a model from each sample after the first few.
func (w world) judged(t *testing.T, s Settings, first int, leads []int, model func(start, lead int) []float64) Result {
	t.Helper()
	s.Layout = w.Layout
	j, err := NewJudge(t.Context(), s)
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	for start := first; start+leads[len(leads)-1] < len(w.samples); start++ {
		trial := must(j.Begin(w.start(start)))
		for _, lead := range leads {
			f := Forecast{lead, w.dates[start+lead], model(start, lead), w.samples[start+lead]}
			require.NoError(t, trial.Add(t.Context(), f))
		}
	}
	return must(j.Result())
}

func (w world) persisting(start, _ int) []float64 { return w.samples[start] }

func rowOf(t *testing.T, r Result, model string, lead int) Skill {
	t.Helper()
	for _, s := range r.Results {
		if s.Model == model && s.Lead == lead {
			return s
		}
	}
	require.FailNow(t, "no such row", "%s at %d", model, lead)
	return Skill{}
}

// missOf is the climatology's root mean square error on the samples after the first few.
func (w world) missOf(c *Climatology, first int) float64 {
	var sum, count float64
	for i := first; i < len(w.samples); i++ {
		for point, normal := range must(c.At(nil, w.dates[i])) {
			if miss := normal - w.samples[i][point]; !math.IsNaN(miss) {
				sum, count = sum+miss*miss, count+1
			}
		}
	}
	return math.Sqrt(sum / count)
}

func seasonIn(name string) func(dataset.Date, int) float64 {
	c := must(calendar.Named(name))
	return func(d dataset.Date, point int) float64 {
		return 280 + 4*math.Cos(2*math.Pi*cycle{}.timeOfYear(c, d)+float64(point))
	}
}

func dailyCycle(d dataset.Date, point int) float64 {
	return 5 * math.Cos(2*math.Pi*float64(d.Hour)/24+float64(point))
}
