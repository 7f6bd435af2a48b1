package attention

import (
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Positions is a learned vector for each place in a sequence. Its parameter is positions (Most, width).
type Positions struct {
	// Most is the length of the longest sequence.
	Most int
}

// Apply adds the first positions to x (batch, tokens, width), which may have any number of tokens up to Most.
func (p Positions) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	tokens, width := checkTokens(s, x)
	if tokens > p.Most {
		s.Failf("there are positions for %d tokens, got %d: state the most with attention.Positions{Most: n}",
			p.Most, tokens)
	}
	positions := s.Param("positions", graph.Normal(0.5), p.Most, width)
	if stream := streamOf(x); stream != nil {
		stream.most = min(stream.most, p.Most)
		return x.Add(positions.Take(0, stream.position))
	}
	return x.Add(positions.Slice(0, 0, tokens))
}

// LearnedPositions is [Positions] for as many tokens as the model first sees, or has weights for.
// Where the lengths vary, use Positions itself.
func LearnedPositions(s *graph.Scope, x *graph.Node) *graph.Node {
	most, _ := checkTokens(s, x)
	if shape := s.ParamShape("positions"); len(shape) > 0 {
		most = shape[0]
	} else if streamOf(x) != nil {
		s.Failf("the model has no learned positions yet: train it first, " +
			"or state the most with attention.Positions{Most: n}")
	}
	return Positions{Most: most}.Apply(s, x)
}

// SinusoidalPositions adds fixed waves to x (batch, tokens, width). At token t,
// columns 2i and 2i+1 get the sine and cosine of t/10000^(2i/width).
func SinusoidalPositions(s *graph.Scope, x *graph.Node) *graph.Node {
	tokens, width := checkTokens(s, x)
	periods, odd := make([]float64, width), make([]float64, width)
	for column := range width {
		periods[column] = math.Pow(10000, float64(column-column%2)/float64(width))
		odd[column] = float64(column % 2)
	}
	if stream := streamOf(x); stream != nil {
		angles := stream.position.Div(s.Constant(periods, width))
		return x.Add(graph.Where(s.Constant(odd, width), angles.Cos(), angles.Sin()))
	}
	waves := make([]float64, tokens*width)
	for i := range waves {
		token, column := i/width, i%width
		sin, cos := math.Sincos(float64(token) / periods[column])
		waves[i] = [2]float64{sin, cos}[column%2]
	}
	return x.Add(s.Constant(waves, tokens, width))
}

func checkTokens(s *graph.Scope, x *graph.Node) (tokens, width int) {
	if x == nil || len(x.Shape()) != 3 {
		s.Failf("positions need (batch, tokens, width), got %s", describe(x))
	}
	return x.Dim(1), x.Dim(2)
}

// AreaBias returns the logarithm of each point's quadrature weight, as (points). As a
// [Context]'s Bias it makes attention over the points of a grid an integral over the
// sphere, so that the crowded points near the poles count for no more than their area.
func AreaBias(s *graph.Scope, grid sphere.Grid) *graph.Node {
	if err := grid.Validate(); err != nil {
		s.Failf("AreaBias: %w", err)
	}
	bias := make([]float64, 0, grid.Size())
	for _, ring := range grid.Rings() {
		for range ring.Points {
			bias = append(bias, math.Log(ring.Weight))
		}
	}
	return s.Constant(bias, len(bias))
}
