// Command characters trains a small transformer on a text, a character at a time, and then writes on from its start.
// Give it a file of your own. Without one, it learns to count in words.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

const length, width = 96, 48

// network scores the next character at each place of a window (batch, characters). Its loss is graph.CrossEntropy.
func network(alphabet int) graph.Layer {
	return func(s *graph.Scope, characters *graph.Node) *graph.Node {
		block := attention.TransformerBlock{
			Attention: attention.MultiHeadAttention{Width: width, Heads: 4, Causal: true},
		}
		x := s.Embedding("embed", characters, alphabet, width)
		x = attention.Positions{Most: length}.Apply(s, x)
		x = block.Apply(s.In("first"), x)
		x = block.Apply(s.In("second"), x)
		x = s.RMSNorm("norm", x)
		return s.Linear("head", x, alphabet)
	}
}

func main() {
	text := []rune(counting())
	if len(os.Args) > 1 {
		file, err := os.ReadFile(os.Args[1])
		check(err)
		text = []rune(string(file))
	}
	if len(text) <= length {
		log.Fatalf("the text needs more than %d characters", length)
	}
	alphabet := slices.Compact(slices.Sorted(slices.Values(text)))
	codes := make([]int, len(text))
	for i, character := range text {
		codes[i], _ = slices.BinarySearch(alphabet, character)
	}

	// Each sample is a window at a random place, and its target is that window one character on.
	windows := train.NamedData(4000, func(inputs, targets graph.Arrays[float32], samples []train.Sample) error {
		var seen, next []int
		for _, sample := range samples {
			window := codes[sample.Rand.IntN(len(codes)-length):][:length+1]
			seen, next = append(seen, window[:length]...), append(next, window[1:]...)
		}
		inputs["seen"] = graph.NewArray(graph.Labels[float32](seen).Data, len(samples), length)
		targets["next"] = graph.NewArray(graph.Labels[float32](next).Data, len(samples), length)
		return nil
	})
	model := graph.NewModel[float32](1, network(len(alphabet)))
	check(train.Fit(context.Background(), model, windows, train.Settings{
		Loss: graph.CrossEntropy, Rate: train.OneCycle(0.01), Epochs: 2, BatchSize: 16, ClipNorm: 1,
		Hooks: []train.Hook{train.ProgressBar(os.Stderr)},
	}))

	decoder, err := attention.NewDecoder(model, attention.Decoding[float32]{})
	check(err)
	const prompt = 24
	written, err := decoder.Sample(attention.Sampling{Tokens: length - prompt, Temperature: 0.5}, codes[:prompt])
	check(err)
	fmt.Print(string(text[:prompt]))
	for _, code := range written[0] {
		fmt.Print(string(alphabet[code]))
	}
	fmt.Println()
}

func counting() string {
	var text strings.Builder
	for _, tens := range strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety") {
		text.WriteString(tens + ", ")
		for _, ones := range strings.Fields("one two three four five six seven eight nine") {
			text.WriteString(tens + "-" + ones + ", ")
		}
	}
	return text.String()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
