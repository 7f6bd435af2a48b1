package score

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	mostBins = 64
	// fewestBins are needed for any interval.
	fewestBins = 8
)

// A timeline sums some scores in bins of time. When it has too many, they become twice as wide.
type timeline struct {
	// A start's bin is its order, shifted right by this.
	shift int
	bins  map[int][]float64
}

func (t *timeline) add(order int, scores []float64) {
	if t.bins == nil {
		t.bins = map[int][]float64{}
	}
	addToBin(t.bins, order>>t.shift, scores)
	for len(t.bins) > mostBins {
		wider := map[int][]float64{}
		for bin, sums := range t.bins {
			addToBin(wider, bin>>1, sums)
		}
		t.bins = wider
		t.shift++
	}
}

func addToBin(bins map[int][]float64, bin int, scores []float64) {
	if bins[bin] == nil {
		bins[bin] = make([]float64, len(scores))
	}
	floats.Add(bins[bin], scores)
}

// series returns one score's sums, in the order of time.
func (t *timeline) series(score int) (sums []float64) {
	for _, bin := range slices.Sorted(maps.Keys(t.bins)) {
		sums = append(sums, t.bins[bin][score])
	}
	return sums
}

// logMargin returns half the width of a 95% interval for the logarithm of the sum of a over the sum of b. The two are
// series in time, and b's sum is positive. It reports false if they are too short.
//
// The variance of a sum of correlated terms is set by their spectrum at frequency 0. The slowest cosines measure
// that almost independently, so their mean square gives Student's t. The more the series is correlated, the fewer of
// them are taken, and each is raised by as much as a first-order process falls from frequency 0 to it.
func logMargin(a, b []float64) (margin float64, found bool) {
	const fewestCosines, mostCorrelation, termsPerCosine = 2, 0.97, 3
	if len(a) < fewestBins {
		return 0, false
	}
	count, total := float64(len(a)), floats.Sum(a)
	terms := floats.AddScaledTo(make([]float64, len(a)), a, -total/floats.Sum(b), b)
	size := floats.Norm(terms, 2)
	if size == 0 {
		return 0, true
	}
	floats.Scale(1/size, terms)
	// The usual estimate of the correlation is too low by about (1 + 4ρ)/count. One that is too low by chance narrows
	// the interval more than one that is too high widens it, so half of its standard error is added too.
	correlation := floats.Dot(terms[1:], terms[:len(terms)-1])
	correlation += (1+4*correlation)/count + math.Sqrt((1-correlation*correlation)/count)/2
	correlation = min(max(correlation, 0), mostCorrelation)
	independent := count * (1 - correlation) / (1 + correlation)
	cosines := max(int(independent/termsPerCosine), fewestCosines)

	variance := 0.0
	for k := 1; k <= cosines; k++ {
		frequency, amount := math.Pi*float64(k)/count, 0.0
		for i, term := range terms {
			amount += math.Sqrt2 * math.Cos(frequency*(float64(i)+0.5)) * term
		}
		fall := 1 + 2*correlation*(1-math.Cos(frequency))/((1-correlation)*(1-correlation))
		variance += fall * amount * amount / float64(cosines)
	}
	quantile := distuv.StudentsT{Sigma: 1, Nu: float64(cosines)}.Quantile(0.975)
	return quantile * math.Sqrt(variance) * size / total, true
}
