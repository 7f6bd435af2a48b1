package score

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
)

// CycleWeights is [Climatology.Weights] in a graph, without that of the mean: it gives (batch, terms − 1).
// It takes three of (batch, 1): the month, counted from 0, and the shares of the year and of the day that have passed.
// The build fails if the climatology is only a mean.
func (c *Climatology) CycleWeights(month, ofYear, ofDay *graph.Node) *graph.Node {
	s := month.Scope()
	if !c.made() || len(c.cycle.Waves) == 0 {
		s.Failf("the climatology has no cycle")
	}
	y, season := c.cycle, ofYear
	if y.Monthly {
		season = month.Scale(1.0 / monthsPerYear)
	}
	if y.GapLength > 0 {
		intoGap := season.AddScalar(-y.GapStart)
		intoGap = intoGap.Sub(s.Must(gorgonia.Floor(intoGap.Raw())))
		nearerEnd := intoGap.GreaterEqual(s.Scalar(y.GapLength / 2)).Scale(y.GapLength).AddScalar(y.GapStart)
		season = graph.Where(intoGap.Less(s.Scalar(y.GapLength)), nearerEnd, season)
	}
	var yearly, daily []int
	for _, w := range y.Waves {
		yearly, daily = append(yearly, w.Year), append(daily, w.Day)
	}
	return sinusoids(yearly, season).Mul(sinusoids(daily, ofDay.AddScalar(-y.FirstTime)))
}

// sinusoids is sinusoid for several numbers, as a cosine with a phase.
func sinusoids(numbers []int, turns *graph.Node) *graph.Node {
	var speeds, phases []float64
	for _, number := range numbers {
		speeds = append(speeds, 2*math.Pi*float64(harmonicOf(number)))
		phases = append(phases, math.Acos(sinusoid(number, 0)))
	}
	s := turns.Scope()
	return turns.Mul(s.Constant(speeds, len(speeds))).Sub(s.Constant(phases, len(phases))).Cos()
}
