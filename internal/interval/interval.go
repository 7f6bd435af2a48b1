// Package interval estimates a mean from independent trials.
package interval

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Mean comes with its 95% confidence interval, from Student's t.
// With one trial there is none, and Low and High are the mean.
type Mean struct {
	Mean   float64 `json:"mean"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Trials int     `json:"trials"`
}

// Of needs at least one trial.
func Of(trials []float64) Mean {
	mean, deviation := stat.MeanStdDev(trials, nil)
	var half float64
	if n := float64(len(trials)); n > 1 {
		half = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	}
	return Mean{mean, mean - half, mean + half, len(trials)}
}

// Paired returns the mean of a − b, for trials that share their chance two by two.
func Paired(a, b []float64) Mean { return Of(floats.SubTo(make([]float64, len(a)), a, b)) }

func (m Mean) String() string {
	if m.Trials < 2 {
		return fmt.Sprintf("%.3f", m.Mean)
	}
	return fmt.Sprintf("%.3f ± %.3f", m.Mean, m.High-m.Mean)
}
