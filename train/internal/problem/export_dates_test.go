package problem

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/calendar"
)

func partsOfDate(d dataset.Date) (parts []float32) {
	for _, part := range []int{d.Year, d.Month, d.Day, d.Hour, d.Minute, d.Second} {
		parts = append(parts, float32(part))
	}
	return parts
}

func TestDatesInAGraphFollowTheirCalendar(t *testing.T) {
	const count = 64
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []calendar.Calendar{calendar.Proleptic, calendar.Julian, calendar.NoLeap, calendar.Days360} {
		for _, step := range []dataset.Step{{Seconds: 1}, {Seconds: 18 * 3600}, {Seconds: 100 * 86400}, {Months: 5}} {
			for _, steps := range []int{-3, 1} {
				var given, want, shares []float32
				for i := range count {
					// They lie about the ends of centuries and of eras, and about their leap days.
					start := dataset.Date{Year: 100 * (i%25 - 1), Month: 1 + i%2*2, Day: 1}
					d := c.After(start, float64((rng.IntN(5)-2)*rng.IntN(2*secondsPerDay)-i%3))
					later := c.After(c.MonthsAfter(d, steps*step.Months, d.Day), float64(steps)*step.Seconds)
					first := dataset.Date{Year: later.Year, Month: 1, Day: 1}
					next := c.MonthsAfter(first, monthsPerYear, 1)
					shares = append(shares, float32(c.Between(first, later)/c.Between(first, next)))
					if step.Months != 0 {
						later.Day = d.Day
					}
					given, want = append(given, partsOfDate(d)...), append(want, partsOfDate(later)...)
				}
				model := graph.NewNamedModel[float32](0, func(_ *graph.Scope, inputs graph.Named) graph.Named {
					now, _ := eraOf(c).datesOf(inputs.Get("time"))
					later := now.after(step, steps)
					return graph.Named{"parts": later.parts(), "share": later.ofYear()}
				})
				require.NoError(t, model.SetBatchSize(count))
				got, err := model.PredictNamed(graph.Arrays[float32]{"time": graph.NewArray(given, count, dateParts)})
				require.NoError(t, err)
				require.Equal(t, want, got["parts"].Data, "%s, %d of %v", c, steps, step)
				require.InDeltaSlice(t, shares, got["share"].Data, 1e-6, "%s, %d of %v", c, steps, step)
			}
		}
	}
}
