// Command unet labels each point of a noisy, randomly turned globe as deep sea, shallow sea or land.
// A third of the labels are missing, and the rarer classes count for more.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

var fine, coarse = sphere.Gauss(32, 64), sphere.Gauss(16, 32)

// block filters fields of one grid, within a band, onto another.
func block(s *graph.Scope, x *graph.Node, from, to sphere.Grid, bandLimit, width int) *graph.Node {
	const groups = 4
	coeffs := x.SHT(from, sphere.BandLimit(bandLimit))
	filtered := s.DegreeMix("filter", coeffs, width).InverseSHT(to)
	return s.GroupNorm("norm", filtered, groups, to).SiLU()
}

func network(s *graph.Scope, relief *graph.Node) *graph.Node {
	skip := block(s.In("in"), relief, fine, fine, 32, 8)
	x := block(s.In("down"), skip, fine, coarse, 16, 16)
	x = block(s.In("up"), x, coarse, fine, 16, 8)

	const hidden, classes = 16, 3
	features := graph.Concat(1, x, skip, relief)
	return s.ChannelMLP("head", features, hidden, classes)
}

func loss(outputs, targets graph.Named) *graph.Node {
	weighting := graph.Weighting{Mask: targets.Get("known"), Grid: fine, Classes: []float64{1, 2, 1.5}}
	return weighting.FieldCrossEntropy(outputs.Get("output"), targets.Get("labels"))
}

func main() {
	rng := rand.New(rand.NewPCG(1, 1))
	model := graph.NewModel[float32](1, network)
	noisy, labels := globes(rng, 200)
	known := graph.NewArray(make([]float32, len(labels.Data)), labels.Shape...)
	for i := range known.Data {
		known.Data[i] = 1
		if rng.IntN(3) == 0 {
			known.Data[i], labels.Data[i] = 0, -1
		}
	}
	data := train.InMemoryNamed(
		graph.Arrays[float32]{"relief": noisy},
		graph.Arrays[float32]{"labels": labels, "known": known})
	check(train.Fit(context.Background(), model, data, train.Settings{
		NamedLoss: loss,
		Rate:      train.OneCycle(0.03),
		Epochs:    6,
		BatchSize: 8,
		Hooks:     []train.Hook{train.ProgressBar(os.Stderr)},
	}))

	noisy, labels = globes(rng, 20)
	scores, err := model.Predict(noisy)
	check(err)
	fmt.Printf("model accuracy: %.3f\n", accuracy(labels, func(globe, point int) int {
		own := scores.Data[3*globe*fine.Size()+point:]
		three := []float32{own[0], own[fine.Size()], own[2*fine.Size()]}
		return slices.Index(three, slices.Max(three))
	}))
	fmt.Printf("threshold accuracy: %.3f\n", accuracy(labels, func(globe, point int) int {
		return classOf(noisy.Data[globe*fine.Size()+point])
	}))
}

// classOf takes a height in units of 3 km.
func classOf(height float32) int {
	switch {
	case height < -1:
		return 0
	case height < 0:
		return 1
	}
	return 2
}

// globes returns Earth's relief under random rotations, with 3 km of noise, and each point's true class.
func globes(rng *rand.Rand, count int) (noisy, labels graph.Array[float32]) {
	relief, err := samples.Relief()
	check(err)
	band := sphere.BandLimit(32)
	coeffs, err := sphere.Resize(nil, relief.Data, sphere.BandLimit(64), band)
	check(err)
	plan, err := sphere.NewPlan[float32](fine, band)
	check(err)
	noisy.Shape, labels.Shape = []int{count, 1, 32, 64}, []int{count, 32, 64}
	for range count {
		rotation := sphere.Rotation{
			Alpha: 2 * math.Pi * rng.Float64(),
			Beta:  math.Acos(2*rng.Float64() - 1),
			Gamma: 2 * math.Pi * rng.Float64(),
		}
		turned, err := sphere.Rotate(nil, coeffs, band, rotation)
		check(err)
		heights, err := plan.Synthesize(nil, turned)
		check(err)
		for _, metres := range heights {
			noisy.Data = append(noisy.Data, metres/3000+float32(rng.NormFloat64()))
			labels.Data = append(labels.Data, float32(classOf(metres/3000)))
		}
	}
	return noisy, labels
}

// accuracy is the share of the globes' area whose class is guessed right.
func accuracy(labels graph.Array[float32], guess func(globe, point int) int) (share float64) {
	for globe := range labels.Len() {
		for _, ring := range fine.Rings() {
			for point := ring.Start; point < ring.Start+ring.Points; point++ {
				if guess(globe, point) == int(labels.Data[globe*fine.Size()+point]) {
					share += ring.Weight / (4 * math.Pi * float64(labels.Len()))
				}
			}
		}
	}
	return share
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
