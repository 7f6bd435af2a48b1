package claims

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/interval"
	"github.com/sphaera/sphaera/train"
)

// diversityInTraining follows the index of a real layer that learns to classify images, with no penalty.
func diversityInTraining(l lab) (Verdict, error) {
	const width, heads, epochs = 32, 4, 4
	images := l.Images
	rows := graph.NewArray(make([]float32, len(images.Pixels)), images.Len(), images.Height, images.Width)
	for i, pixel := range images.Pixels {
		rows.Data[i] = float32(pixel) / 255
	}
	network := func(s *graph.Scope, x *graph.Node) *graph.Node {
		block := attention.TransformerBlock{
			Attention: attention.MultiHeadAttention{Width: width, Heads: heads}, Hidden: 2 * width,
		}
		tokens := block.Apply(s.In("block"), attention.LearnedPositions(s, s.Linear("embed", x, width)))
		return s.Linear("head", tokens.Mean(1), slices.Max(images.Labels)+1)
	}
	indices, err := l.repeat(func(rng *rand.Rand) (indices []float64, err error) {
		model := graph.NewModel[float32](rng.Uint64(), network)
		record := func(train.Progress) error {
			layers, err := ensemble.LayersOf(model, rows.Shape[1:]...)
			if err == nil {
				indices = append(indices, layers[0].DiversityIndex())
			}
			return err
		}
		err = record(train.Progress{})
		if err == nil {
			err = train.Fit(l.ctx, model, train.InMemory(rows, graph.Labels[float32](images.Labels)), train.Settings{
				Loss:   graph.CrossEntropy,
				Rate:   train.OneCycle(0.01),
				Epochs: epochs,
				Seed:   rng.Uint64(),
				Hooks:  []train.Hook{train.EachEpoch(record)},
			})
		}
		return indices, err
	})
	if err != nil {
		return Verdict{}, err
	}
	var done []float64
	for epoch := range indices {
		done = append(done, float64(epoch))
	}
	change := interval.Paired(indices[epochs], indices[0])
	return Verdict{
		Name: trainingName, Claim: "Training drives the heads towards orthogonal subspaces", Held: change.Low > 0,
		Finding: fmt.Sprintf("Over %d epochs the index goes from %v to %v, a change of %v.",
			epochs, interval.Of(indices[0]), interval.Of(indices[epochs]), change),
		X: "epochs", Y: "Head Diversity Index", Curves: []Curve{curveOf("", done, indices)},
	}, nil
}
