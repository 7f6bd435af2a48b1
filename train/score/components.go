package score

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/simd/linalg"
)

// components are the leading principal components of some rows of a sketch.
type components struct {
	sketch *sketch
	// vectors has an orthonormal column for each, and series has the amounts of them in every row of the sketch.
	vectors, series linalg.Matrix[float32]
	// squares has the sum of squares of each one's series over the rows that they were found from, in falling order.
	squares []float64
}

func (c *components) count() int { return len(c.squares) }

// newComponents iterates on a random subspace. It returns nil if the rows are all zero.
func newComponents(s *sketch, most int, uses func(row int) bool) (*components, error) {
	const iterations = 3
	if len(s.columns) == 0 {
		return nil, nil
	}
	usedOnly := func(series linalg.Matrix[float32]) linalg.Matrix[float32] {
		for row := range series.Rows {
			if !uses(row) {
				clear(series.Row(row))
			}
		}
		return series
	}
	random := rand.New(rand.NewPCG(1, 1))
	series := newMatrix(len(s.samples), min(most, len(s.samples), len(s.columns)))
	for i := range series.Data {
		series.Data[i] = float32(random.NormFloat64())
	}
	c := &components{sketch: s}
	for range iterations {
		c.vectors = times(s.values.T(), usedOnly(series))
		turn, squares, err := principalAxes(c.vectors)
		if err != nil || len(squares) == 0 {
			return nil, err
		}
		c.vectors = times(c.vectors, overRoots(turn, squares))
		series = usedOnly(times(s.values, c.vectors))
		turn, c.squares, err = principalAxes(series)
		if err != nil || c.count() == 0 {
			return nil, err
		}
		c.vectors = times(c.vectors, turn)
		series = times(series, overRoots(turn, c.squares))
	}
	c.series = times(s.values, c.vectors)
	return c, nil
}

// principalAxes returns the turn that makes a matrix's columns orthogonal, and their sums of squares after it, the
// largest first. It leaves out those that float32 cannot tell from zero.
func principalAxes(m linalg.Matrix[float32]) (turn linalg.Matrix[float32], squares []float64, err error) {
	const faintest = 1e-5
	gram := mat.NewSymDense(m.Cols, widened(times(m.T(), m).Data))
	var eigen mat.EigenSym
	if !eigen.Factorize(gram, true) {
		return turn, nil, errUnfit
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	rising := eigen.Values(nil)
	for i := m.Cols - 1; i >= 0 && rising[i] > max(faintest*rising[m.Cols-1], 0); i-- {
		squares = append(squares, rising[i])
	}
	turn = newMatrix(m.Cols, len(squares))
	for row := range m.Cols {
		for i := range squares {
			turn.Row(row)[i] = float32(axes.At(row, m.Cols-1-i))
		}
	}
	return turn, squares, nil
}

// overRoots divides each column by the root of a number, in place.
func overRoots(m linalg.Matrix[float32], squares []float64) linalg.Matrix[float32] {
	for i := range m.Data {
		m.Data[i] /= float32(math.Sqrt(squares[i%m.Cols]))
	}
	return m
}

func widened(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

// errorsAt returns the components of the truth less damped persistence, for each row that has a truth at the lag.
func (c *components) errorsAt(d damping, lag int) linalg.Matrix[float32] {
	s := c.sketch
	damped := newMatrix(len(s.columns), c.count())
	for i, column := range s.columns {
		share := float32(math.Exp(math.Log(d.first[column]) * d.power(s.channels[i], lag)))
		if share < smallestShare {
			continue
		}
		row := damped.Row(i)
		for mode, v := range c.vectors.Row(i) {
			row[mode] = share * v
		}
	}
	missed := times(s.values, damped)
	for row := range s.samples {
		if s.follows(row, lag) {
			for mode, later := range c.series.Row(row + lag) {
				missed.Row(row)[mode] = later - missed.Row(row)[mode]
			}
		}
	}
	return missed
}

// smallestShare keeps products clear of subnormal numbers, which are slow.
const smallestShare = 1e-9
