package score

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A linear model adds to damped persistence what the leading principal components of the anomalies can tell of its
// error. Each lead has a ridge regression of its own, so nothing is iterated and nothing can grow. A lead without one
// is damped persistence.
type linear struct {
	// patterns are the components' fields, in the data's units.
	patterns [][]float64
	// scales has the root mean square of each channel's anomalies.
	scales []float64
	// gains has, for the leads from 1 on, a square matrix from the first few components to their corrections, or nil.
	gains []*mat.Dense

	// weights define the product of two samples, in which all channels count alike.
	weights []float64
	// root is the inverseRoot of the patterns' products.
	root *mat.Dense
}

func mostModes(size int) int {
	const fewest, most = 4, 96
	return min(max(mostValues/size, fewest), most)
}

func fitLinear(ctx context.Context, a anomalies, s *sketch, d damping) (linear, error) {
	m := linear{scales: s.scales}
	choices, err := chooseRegressions(ctx, s, d, mostModes(a.record.size()))
	if err != nil || len(choices) == 0 {
		return m, err
	}
	whole, err := newComponents(s, mostModes(a.record.size()), func(int) bool { return true })
	if err != nil || whole == nil {
		return m, err
	}
	modes := 0
	for i, choice := range choices {
		if err := ctx.Err(); err != nil {
			return m, err
		}
		var gain *mat.Dense
		choice.modes = min(choice.modes, whole.count())
		if choice.modes > 0 {
			gain = whole.sums(whole.errorsAt(d, i+1), i+1, func(int) bool { return true }).solve(choice)
		}
		m.gains, modes = append(m.gains, gain), max(modes, choice.modes)
	}

	// The components' series are orthogonal, so the whole fields are regressed on each alone.
	m.patterns = newFields(modes, a.record.size())
	err = a.each(ctx, s.samples, func(row int, anomaly []float64) {
		for i, v := range anomaly {
			anomaly[i] = orZero(v)
		}
		parallel.Each(modes, len(anomaly), func(mode int) {
			floats.AddScaled(m.patterns[mode], float64(whole.series.Row(row)[mode])/whole.squares[mode], anomaly)
		})
	})
	if err != nil {
		return m, err
	}
	roundToStored(m.patterns...)
	return m, m.prepare(a.climatology.layout, a.climatology.terms[0])
}

// prepare finds what projecting a sample on the patterns needs. The mean tells which points are known.
func (m *linear) prepare(l Layout, mean []float64) (err error) {
	if len(m.patterns) == 0 {
		return nil
	}
	m.weights = make([]float64, l.size())
	areas := l.areas()
	for c, scale := range m.scales {
		weights := l.channel(m.weights, c)
		for point, v := range l.channel(mean, c) {
			if !math.IsNaN(v) {
				weights[point] = areas[point]
			}
		}
		floats.Scale(1/(cmp.Or(floats.Sum(weights), 1)*scale*scale), weights)
	}
	gram, all := mat.NewSymDense(len(m.patterns), nil), make([]int, len(m.patterns))
	for i, pattern := range m.patterns {
		all[i] = i
		for j, product := range m.products(pattern, i+1) {
			gram.SetSym(i, j, product)
		}
	}
	m.root, err = inverseRoot(gram, all)
	return err
}

// products returns those of a sample with the first few patterns.
func (m *linear) products(sample []float64, count int) []float64 {
	weighted, products := make([]float64, len(sample)), make([]float64, count)
	for i, v := range sample {
		weighted[i] = orZero(v) * m.weights[i]
	}
	parallel.Each(count, len(sample), func(i int) { products[i] = floats.Dot(weighted, m.patterns[i]) })
	return products
}

// project returns the amounts of the patterns that fit an anomaly best.
func (m *linear) project(anomaly []float64) []float64 {
	if len(m.patterns) == 0 {
		return nil
	}
	var half, amounts mat.VecDense
	half.MulVec(m.root, mat.NewVecDense(len(m.patterns), m.products(anomaly, len(m.patterns))))
	amounts.MulVec(m.root.T(), &half)
	return amounts.RawVector().Data
}

func (m *linear) gainAt(lead int) *mat.Dense {
	if lead > len(m.gains) {
		return nil
	}
	return m.gains[lead-1]
}

// correct turns a forecast of damped persistence into the model's own.
func (m *linear) correct(forecast, amounts []float64, lead int) {
	gain := m.gainAt(lead)
	if gain == nil {
		return
	}
	modes, _ := gain.Dims()
	var corrections mat.VecDense
	corrections.MulVec(gain.T(), mat.NewVecDense(modes, amounts[:modes]))
	addWeighted(forecast, corrections.RawVector().Data, m.patterns)
}
