package score

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A leadTally has the sums of one lead.
type leadTally struct {
	// cells go by channel and then by region.
	cells  []cell
	powers []powerSums
}

// A cell has the sums of one channel in one region at one lead. All of its rows have the same forecasts.
type cell struct {
	forecasts int
	// rows are the model's, and then each baseline's.
	rows     []rowSums
	variance float64
	ranks    []float64
	// squares and crps have each row's scores, by time.
	squares, crps timeline
}

// rowSums add up means over the area, one for each forecast.
type rowSums struct {
	square, bias, crps, correlation float64
	correlations                    int
}

func (j *Judge) newLeadTally() *leadTally {
	channels := len(j.settings.Channels)
	t := &leadTally{cells: make([]cell, channels*len(j.areas)), powers: make([]powerSums, channels)}
	for i := range t.cells {
		t.cells[i].rows = make([]rowSums, 1+len(j.rivals.names))
		if j.ensemble != nil {
			t.cells[i].ranks = make([]float64, j.settings.Members+1)
		}
	}
	return t
}

func (j *Judge) tally(t *leadTally, order int, model, truth []float64) {
	l := j.settings.Layout
	forecasts := append([][]float64{model}, j.rivals.forecasts...)
	weights := make([]float64, l.Grid.Size())
	for i := range t.cells {
		own, c := &t.cells[i], i/len(j.areas)
		area := floats.Sum(floats.MulTo(weights, j.areas[i%len(j.areas)], l.channel(j.known, c)))
		if area == 0 {
			continue
		}
		floats.Scale(1/area, weights)
		observed, normal := l.channel(truth, c), l.channel(j.rivals.normal, c)
		rows := make([]rowSums, len(forecasts))
		parallel.Each(len(rows), len(weights), func(row int) {
			rows[row] = compare(weights, l.channel(forecasts[row], c), observed, normal)
		})
		if j.ensemble != nil {
			rows[0].crps = weightedSum(weights, l.channel(j.ensemble.crps, c))
			own.variance += weightedSum(weights, l.channel(j.ensemble.variance, c))
			own.addRanks(weights, j.ensemble.below[c*len(weights):], j.ensemble.tied[c*len(weights):])
		}
		if j.normalCRPS != nil {
			rows[j.normalRow()].crps = weightedSum(weights, l.channel(j.normalCRPS, c))
		}
		own.add(order, rows, j.ensemble != nil)
	}
}

// normalRow returns the climatology's place among a cell's rows, or −1.
func (j *Judge) normalRow() int {
	for i, name := range j.rivals.names {
		if name == climatologyName || name == meanName {
			return 1 + i
		}
	}
	return -1
}

// compare scores one forecast, with weights that sum to 1. The CRPS of a single value is its absolute error.
func compare(weights, forecast, truth, normal []float64) (s rowSums) {
	var product, forecastPower, truthPower float64
	for i, w := range weights {
		if w == 0 {
			continue
		}
		miss, predicted, observed := forecast[i]-truth[i], forecast[i]-normal[i], truth[i]-normal[i]
		s.bias += w * miss
		s.square += w * miss * miss
		s.crps += w * math.Abs(miss)
		product += w * predicted * observed
		forecastPower += w * predicted * predicted
		truthPower += w * observed * observed
	}
	if forecastPower > 0 && truthPower > 0 {
		s.correlation = product / math.Sqrt(forecastPower) / math.Sqrt(truthPower)
		s.correlations = 1
	}
	return s
}

// weightedSum passes over values without a weight, which may be NaN.
func weightedSum(weights, values []float64) (sum float64) {
	for i, w := range weights {
		if w != 0 {
			sum += w * values[i]
		}
	}
	return sum
}

// addRanks shares a truth that equals some members evenly among the ranks that it could have.
func (c *cell) addRanks(weights []float64, below, tied []int32) {
	for i, w := range weights {
		ranks := c.ranks[below[i]:][:tied[i]+1]
		share := w / float64(len(ranks))
		for rank := range ranks {
			ranks[rank] += share
		}
	}
}

func (c *cell) add(order int, rows []rowSums, withCRPS bool) {
	c.forecasts++
	squares, crps := make([]float64, len(rows)), make([]float64, len(rows))
	for i, row := range rows {
		sums := &c.rows[i]
		sums.square += row.square
		sums.bias += row.bias
		sums.crps += row.crps
		sums.correlation += row.correlation
		sums.correlations += row.correlations
		squares[i], crps[i] = row.square, row.crps
	}
	c.squares.add(order, squares)
	if withCRPS {
		c.crps.add(order, crps)
	}
}
