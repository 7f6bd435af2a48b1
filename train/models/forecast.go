package models

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// withChanges gives a model each step's change in place of the older field. Two fields in a row are nearly
// the same, and it would take long to learn that their difference is what matters.
func withChanges(x *graph.Node, d Design) *graph.Node {
	const toUsualSize = 2
	state := d.StateChannels()
	past := d.History * state
	if !d.Steady || past <= state {
		return x
	}
	changes := x.Slice(1, 0, past-state).Sub(x.Slice(1, state, past)).Scale(toUsualSize)
	parts := []*graph.Node{x.Slice(1, 0, state), changes}
	if past < x.Dim(1) {
		parts = append(parts, x.Slice(1, past, x.Dim(1)))
	}
	return graph.Concat(1, parts...)
}

// startingAt fills a parameter with some values, or with a constant if those are not known, as in a model
// that is about to be loaded.
func startingAt(values []float64, otherwise float64) graph.Init {
	return func(_ *rand.Rand, i int) float64 {
		if i < len(values) {
			return values[i]
		}
		return otherwise
	}
}

// byChannel gives a value for each channel a shape that broadcasts to some fields.
func byChannel(values, fields *graph.Node) *graph.Node {
	return values.Reshape(append([]int{-1}, slices.Repeat([]int{1}, len(fields.Shape())-2)...)...)
}

// persistence is what is left of a state's values after a step, by the shares that training had at each point.
// Diagnostics get 0.
func persistence(s *graph.Scope, state *graph.Node, d Design) *graph.Node {
	shares := s.State("persistence", startingAt(d.Statistics.Persistence, 0), state.Shape()[1:]...)
	return state.Mul(shares).Pad(1, 0, d.OutputChannels()-d.StateChannels(), ops.PadZeros)
}

// persistenceInBand is the same for the coefficients of an input. The decay of the weights then draws a model towards
// a sound forecast, and not towards 0.
func persistenceInBand(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	grid := d.Band.Grid()
	return persistence(s, x.Slice(1, 0, d.StateChannels()).InverseSHT(grid), d).SHT(grid, d.Band)
}

// shapedNoise turns an ensemble's white noise, a field for each output, into noise with a learnt size for
// each degree and latitude.
func shapedNoise(s *graph.Scope, white *graph.Node, d Design) *graph.Node {
	const knots, startShare = 8, 0.15
	band, channels := d.Band, d.OutputChannels()
	grid, coeffs := band.Grid(), white
	// White noise with a mean square of 1 has coefficients of about this size.
	whiteSize := math.Sqrt(2 * math.Pi / float64(band.PackedSize()-band.LMax))
	if d.OnGrid() {
		grid, coeffs = d.Grid, white.SHT(d.Grid, band)
		whiteSize = math.Sqrt(2 * math.Pi / float64(grid.Size()))
	}
	usual := s.State("usual", startingAt(d.Statistics.Sizes, 1), channels, band.LMax, 1, 1)
	gains := s.Knots("degrees", graph.Constant(0), min(knots, band.LMax), band.LMax, channels).Transpose(1, 0).
		Reshape(channels, band.LMax, 1, 1)
	fields := coeffs.Mul(gains.Exp().Mul(usual).Scale(startShare / whiteSize)).InverseSHT(grid)
	if d.OnGrid() {
		// What lies above the band stays white.
		above := s.Param("above_band", graph.Constant(0), channels).Exp().Scale(startShare)
		fields = fields.Add(white.Sub(coeffs.InverseSHT(grid)).Mul(byChannel(above, white)))
	}
	if !d.Equivariant {
		zonal := sphere.Band{LMax: min(knots, band.LMax), MMax: 1}
		fields = fields.Mul(s.Param("latitudes", graph.Constant(0), 1, channels, zonal.LMax, 1, 2).
			InverseSHT(grid).Exp())
	}
	if d.OnGrid() {
		return fields
	}
	return fields.SHT(grid, band)
}

// softlyBounded leaves fields of a usual size nearly alone, and keeps the mean square of any below 4.
func softlyBounded(x *graph.Node) *graph.Node {
	const most = 4
	orders := make([]float64, x.Dim(3))
	for m := range orders {
		orders[m] = float64(min(m, 1)+1) / (4 * math.Pi * float64(x.Dim(1)) * most)
	}
	share := x.Square().Mul(x.Scope().Constant(orders, len(orders), 1)).Over(1, 2, 3, 4).Keep().Sum()
	return x.Mul(share.AddScalar(1).InverseSqrt())
}
