// Command rollout forecasts the monthly zonal wind two months ahead. One network takes both
// steps, and is told the orography and the season beside the wind.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

var band, grid = sphere.BandLimit(16), sphere.Gauss(16, 32)

const width = 16

// step returns next month's wind. Fields are (batch, 1, 16, 32), and the season is a cosine and a sine, (batch, 2).
func step(s *graph.Scope, wind, orography, season *graph.Node) *graph.Node {
	x := s.ChannelMix("lift", graph.Concat(1, wind, orography), width)
	x = x.Add(s.Param("map", graph.Normal(0.1), width, grid.NLat(), grid.NLon()))

	// The season scales each channel.
	gains := s.Linear("season", season, width).AddScalar(1)
	x = x.Mul(gains.Reshape(-1, width, 1, 1))

	coeffs := s.InstanceNorm("norm", x, grid).SHT(grid, band)
	filtered := s.DegreeMix("filter", coeffs, width).InverseSHT(grid)
	x = x.Add(filtered.SiLU())
	return wind.Add(s.ChannelMix("project", x, 1))
}

// network takes both steps in a shared scope, so that they have the same weights.
func network(s *graph.Scope, in graph.Named) graph.Named {
	orography := in.Get("orography")
	seasons := in.Get("seasons").Split(1, 2, 2)
	first := step(s.Shared(), in.Get("wind"), orography, seasons[0])
	second := step(s.Shared(), first, orography, seasons[1])
	return graph.Named{"first": first, "second": second}
}

func loss(outputs, targets graph.Named) *graph.Node {
	byArea := graph.Weighting{Grid: grid}.MeanSquare
	first := byArea(outputs.Get("first"), targets.Get("first"))
	second := byArea(outputs.Get("second"), targets.Get("second"))
	return first.Add(second).Scale(0.5)
}

func main() {
	wind, windErr := samples.ZonalWind()
	relief, reliefErr := samples.Relief()
	check(errors.Join(windErr, reliefErr))
	wind, relief = onGrid(wind, 4), onGrid(relief, 2500)
	training := months(wind, relief, 0, 96)
	validation := months(wind, relief, 96, 108)
	test := months(wind, relief, 108, 132)

	ctx := context.Background()
	model := graph.NewNamedModel[float32](1, network)
	settings := train.Settings{
		NamedLoss: loss, Optimizer: train.AdamW{WeightDecay: 0.1}, Rate: train.OneCycle(0.02), Epochs: 40, BatchSize: 8,
		Validation: validation, KeepBest: true, Hooks: []train.Hook{train.ProgressBar(os.Stderr)},
	}
	check(train.Fit(ctx, model, training, settings))

	persistence := graph.NewNamedModel[float32](1, func(_ *graph.Scope, in graph.Named) graph.Named {
		return graph.Named{"first": in.Get("wind"), "second": in.Get("wind")}
	})
	ours, oursErr := train.Evaluate(ctx, model, test, settings)
	theirs, theirsErr := train.Evaluate(ctx, persistence, test, settings)
	check(errors.Join(oursErr, theirsErr))
	fmt.Printf("model error: %.2f m/s\npersistence error: %.2f m/s\n", 4*math.Sqrt(ours), 4*math.Sqrt(theirs))
}

// onGrid turns coefficients into fields, in the given unit.
func onGrid(coeffs graph.Array[float32], unit float64) graph.Array[float32] {
	fields, err := graph.NewModel[float32](1, func(_ *graph.Scope, x *graph.Node) *graph.Node {
		return x.Slice(2, 0, band.LMax).Slice(3, 0, band.MMax).InverseSHT(grid).Scale(1 / unit)
	}).Predict(coeffs)
	check(err)
	return fields
}

// months returns the forecasts that start and end within a range of months. One map of the orography serves them all.
func months(wind, orography graph.Array[float32], from, to int) train.Data[float32] {
	count := to - from - 2
	after := func(lead int) graph.Array[float32] {
		return graph.NewArray(wind.Data[(from+lead)*grid.Size():][:count*grid.Size()], count, 1, 16, 32)
	}
	var seasons []float32
	for month := from; month < from+count; month++ {
		for lead := range 2 {
			sin, cos := math.Sincos(2 * math.Pi * float64(month+lead) / 12)
			seasons = append(seasons, float32(cos), float32(sin))
		}
	}
	return train.InMemoryNamed(
		graph.Arrays[float32]{"wind": after(0), "orography": orography, "seasons": graph.NewArray(seasons, count, 4)},
		graph.Arrays[float32]{"first": after(1), "second": after(2)})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
