// Command causal trains a small causal transformer to write a sequence backwards.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

const length, symbols, width = 8, 10, 32

// network predicts each next token of the second half, from all before it.
func network(s *graph.Scope, tokens *graph.Node) *graph.Node {
	block := attention.TransformerBlock{
		Attention: attention.MultiHeadAttention{Width: width, Heads: 4, Causal: true},
		Dropout:   0.05,
	}
	x := attention.SinusoidalPositions(s, s.Embedding("embed", tokens, symbols, width).Scale(0.3))
	x = block.Apply(s.In("second"), block.Apply(s.In("first"), x))
	return s.Linear("head", s.LayerNorm("norm", x.Slice(1, length-1, 2*length-1)), symbols)
}

// palindromes returns random sequences followed by their mirror images, and those images alone.
func palindromes(rng *rand.Rand, count int) (tokens graph.Array[float32], mirrored []int) {
	var all []int
	for range count {
		half := make([]int, length)
		for i := range half {
			half[i] = rng.IntN(symbols)
		}
		all = append(all, half...)
		slices.Reverse(half)
		all, mirrored = append(all, half...), append(mirrored, half...)
	}
	return graph.NewArray(graph.Labels[float32](all).Data, count, 2*length), mirrored
}

func main() {
	rng, model := rand.New(rand.NewPCG(1, 1)), graph.NewModel[float32](1, network)
	tokens, mirrored := palindromes(rng, 4000)
	targets := graph.NewArray(graph.Labels[float32](mirrored).Data, tokens.Len(), length)
	check(train.Fit(context.Background(), model, train.InMemory(tokens, targets), train.Settings{
		Loss:     graph.CrossEntropy,
		Rate:     train.OneCycle(0.01),
		Epochs:   4,
		ClipNorm: 1,
		Hooks:    []train.Hook{train.LogEpochs(os.Stderr)},
	}))

	tokens, mirrored = palindromes(rng, 500)
	scores, err := model.Predict(tokens)
	check(err)
	accuracy, err := train.Accuracy(graph.NewArray(scores.Data, len(mirrored), symbols), mirrored)
	check(err)
	fmt.Printf("test accuracy: %.3f\n", accuracy)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
