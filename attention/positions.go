package attention

import (
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// LearnedPositions adds the parameter positions (tokens, width) to x (batch, tokens, width).
func LearnedPositions(s *graph.Scope, x *graph.Node) *graph.Node {
	tokens, width := checkTokens(s, x)
	return x.Add(s.Param("positions", graph.Normal(0.5), tokens, width))
}

// SinusoidalPositions adds fixed waves to x (batch, tokens, width). At token t,
// columns 2i and 2i+1 get the sine and cosine of t/10000^(2i/width).
func SinusoidalPositions(s *graph.Scope, x *graph.Node) *graph.Node {
	tokens, width := checkTokens(s, x)
	waves := make([]float64, tokens*width)
	for i := range waves {
		token, column := i/width, i%width
		sin, cos := math.Sincos(float64(token) / math.Pow(10000, float64(column-column%2)/float64(width)))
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
