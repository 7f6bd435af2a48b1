package problem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
)

// An envelope keeps any model's forecasts bounded. No step may raise the power of a degree above both what it was given
// and a little more than training ever saw, so by induction no rollout can. A sound forecast is not touched.
// Fields on a grid have a limit on their mean square and one on their largest value, in place of those on the degrees.
type envelope struct {
	space *Space
	// limits has those of each channel, one after another.
	limits []float64
}

// measures returns the sizes of one field that an envelope bounds. They are all squares. Missing points are 0 or NaN.
func (s *Space) measures(field []float64) []float64 {
	if !s.onGrid {
		return DegreeSquares(field, s.band)
	}
	var meanSquare, peak float64
	for i, v := range field {
		if !math.IsNaN(v) {
			meanSquare += s.weights[i] * v * v
			peak = max(peak, v*v)
		}
	}
	return []float64{meanSquare, peak}
}

func (s *Space) measureCount() int { return len(s.measures(s.one)) }

// margin is how far above the most of training a measure may go. A low degree has few coefficients, so its power
// varies most, and that is also where a climate drifts.
func (s *Space) margin(measure int) float64 {
	const onGrid, least, ofDegree0 = 4, 1.2, 24
	if s.onGrid {
		return onGrid
	}
	orders := float64(2*measure + 1)
	return least + ofDegree0/(orders*orders)
}

// A survey gathers the measures of the training samples.
type survey struct {
	space     *Space
	most, sum []float64
	samples   int
}

func (v *survey) add(sample []float64) {
	var measures []float64
	for field := range slices.Chunk(sample, v.space.Size()) {
		measures = append(measures, v.space.measures(field)...)
	}
	if v.samples == 0 {
		v.most, v.sum = make([]float64, len(measures)), make([]float64, len(measures))
	}
	v.samples++
	floats.Add(v.sum, measures)
	for i, measure := range measures {
		v.most[i] = max(v.most[i], measure)
	}
}

// envelope leaves more room where forcings may drive the state to where it has not been.
func (v *survey) envelope(forced bool) *envelope {
	const roomForForcings = 9
	e, count := &envelope{v.space, slices.Clone(v.most)}, v.space.measureCount()
	for i := range e.limits {
		e.limits[i] *= v.space.margin(i % count)
	}
	if forced {
		floats.Scale(roomForForcings, e.limits)
	}
	return e
}

// hold scales down what is past its limit in the state that follows an input.
// valid is empty unless points can be missing.
func (e *envelope) hold(state, input, valid []float64) {
	if e == nil {
		return
	}
	for i := range valid {
		state[i] *= valid[i]
	}
	size, count := e.space.Size(), e.space.measureCount()
	for c := range len(e.limits) / count {
		field, given := state[c*size:][:size], e.space.measures(input[c*size:][:size])
		for i, measure := range e.space.measures(field) {
			if limit := max(e.limits[c*count+i], given[i]); measure > limit {
				e.space.lower(field, i, measure, limit)
			}
		}
	}
}

// held is hold in a graph, for a state that has been masked.
func (e *envelope) held(state, input *graph.Node) *graph.Node {
	s, space := state.Scope(), e.space
	limits := like(state, s.Constant(e.limits, 1, state.Dim(1), space.measureCount()))
	lowered := func(limit *graph.Node, measure func(*graph.Node) *graph.Node) *graph.Node {
		own, most := measure(state), limit.Maximum(measure(input))
		return state.Mul(graph.Where(own.Greater(most), most.Div(own).Sqrt(), s.Scalar(1)))
	}
	if !space.onGrid {
		return lowered(limits, func(x *graph.Node) *graph.Node {
			return space.weightedSquares(x).Over(-2, -1).Keep().Sum()
		})
	}
	peak := limits.Slice(2, 1, 2).Maximum(overPoints(input.Square()).Max()).Sqrt()
	return lowered(limits.Slice(2, 0, 1), space.meanSquares).Minimum(peak).Maximum(peak.Scale(-1))
}

func (s *Space) weightedSquares(x *graph.Node) *graph.Node {
	return x.Square().Mul(x.Scope().Constant(s.weights, s.shape...))
}

// meanSquares keeps the axes of its fields, with a length of 1.
func (s *Space) meanSquares(x *graph.Node) *graph.Node { return overPoints(s.weightedSquares(x)).Sum() }

func (s *Space) lower(field []float64, which int, measure, limit float64) {
	switch {
	case !s.onGrid:
		floats.Scale(math.Sqrt(limit/measure), field[s.band.Index(which, 0):s.band.Index(which, s.band.Orders(which))])
	case which == 0:
		floats.Scale(math.Sqrt(limit/measure), field)
	default:
		peak := math.Sqrt(limit)
		for i, v := range field {
			field[i] = min(max(v, -peak), peak)
		}
	}
}
