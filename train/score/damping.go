package score

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// mostDamping is below 1, so that every anomaly fades in the end.
const mostDamping = 1 - 1.0/(1<<14)

// A damping is the share of its anomaly that a point keeps: its share after one step, to a power that depends on the
// channel and the lead. The power would be the lead itself for a first-order process, which weather is not.
type damping struct {
	first []float64
	// powers has those of the leads from 1 on, for each channel.
	powers [][]float64
}

func (d damping) power(channel, lead int) float64 {
	powers := d.powers[channel]
	if lead <= len(powers) {
		return powers[lead-1]
	}
	return powers[len(powers)-1] * float64(lead) / float64(len(powers))
}

// at fills dst with the shares at a lead.
func (d damping) at(dst []float64, lead int) {
	const costOfPower = 20
	points := len(dst) / len(d.powers)
	parallel.Each(len(dst), costOfPower, func(i int) {
		dst[i] = math.Exp(math.Log(d.first[i]) * d.power(i/points, lead))
	})
}

// lagSums are each point's sums over the pairs of anomalies that are one step apart.
type lagSums struct{ last, pairs, products, squares []float64 }

func newLagSums(size int) lagSums {
	sums := newFields(4, size)
	return lagSums{sums[0], sums[1], sums[2], sums[3]}
}

func (s lagSums) add(anomaly []float64, followsLast bool) {
	for i, v := range anomaly {
		product := s.last[i] * v
		if followsLast && !math.IsNaN(product) {
			s.pairs[i]++
			s.products[i] += product
			s.squares[i] += s.last[i] * s.last[i]
		}
	}
	copy(s.last, anomaly)
}

func fitDamping(l Layout, sums lagSums, s *sketch) damping {
	d := damping{first: make([]float64, l.size()), powers: newFields(len(l.Channels), s.lags())}
	areas := l.areas()
	for c := range l.Channels {
		own := lagSums{nil, l.channel(sums.pairs, c), l.channel(sums.products, c), l.channel(sums.squares, c)}
		own.regress(l.channel(d.first, c), areas)
		d.powers[c][0] = 1
	}
	roundToStored(d.first)
	parallel.For(s.lags()-1, func(i int) { d.fitPowers(s, i+2) })
	return d
}

// regress finds each point's slope, and draws it to the channel's mean by as much of their scatter as is chance.
func (s lagSums) regress(slopes, areas []float64) {
	var area, mean, square, chance float64
	for i, w := range areas {
		if s.squares[i] > 0 {
			slopes[i] = min(max(s.products[i]/s.squares[i], -1), 1)
			area += w
			mean += w * slopes[i]
			square += w * slopes[i] * slopes[i]
			chance += w * (1 - slopes[i]*slopes[i]) / s.pairs[i]
		}
	}
	if area == 0 {
		return
	}
	mean /= area
	scatter, trust := square-area*mean*mean, 0.0
	if scatter > chance {
		trust = 1 - chance/scatter
	}
	for i, slope := range slopes {
		if s.squares[i] == 0 {
			slope = mean
		}
		slopes[i] = min(max(mean+trust*(slope-mean), 0), mostDamping)
	}
}

// fitPowers tries powers from an eighth of the lag to eight times it, and keeps each channel's of least square error.
func (d damping) fitPowers(s *sketch, lag int) {
	const octaves, triesPerOctave = 3, 8
	products, squares := make([]float64, len(s.columns)), make([]float64, len(s.columns))
	for row := range s.samples {
		if !s.follows(row, lag) {
			continue
		}
		later := s.values.Row(row + lag)
		for i, v := range s.values.Row(row) {
			products[i] += float64(v * later[i])
			squares[i] += float64(v * v)
		}
	}
	var least []float64
	for try := -octaves * triesPerOctave; try <= octaves*triesPerOctave; try++ {
		power := float64(lag) * math.Exp2(float64(try)/triesPerOctave)
		changes := make([]float64, len(d.powers))
		for i, column := range s.columns {
			share := math.Exp(math.Log(d.first[column]) * power)
			changes[s.channels[i]] += share * (share*squares[i] - 2*products[i])
		}
		if least == nil {
			least = changes
		}
		for c, change := range changes {
			if change <= least[c] {
				least[c], d.powers[c][lag-1] = change, power
			}
		}
	}
}
