package attention_test

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

const vocabulary = 7

func writer(positions graph.Layer, causal bool) graph.Layer {
	return func(s *graph.Scope, tokens *graph.Node) *graph.Node {
		x := positions(s, s.Embedding("embed", tokens, vocabulary, 12))
		block := attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: 12, Heads: 3, Causal: causal}, Dropout: 0.1}
		return s.Linear("head", block.Apply(s.In("second"), block.Apply(s.In("first"), x)), vocabulary)
	}
}

func tokensOf[T sphere.Float](sequences, length int) graph.Array[T] {
	tokens := make([]T, sequences*length)
	for i := range tokens {
		tokens[i] = T(i * i / 3 % vocabulary)
	}
	return graph.NewArray(tokens, sequences, length)
}

func requireSameScores[T sphere.Float](t *testing.T, decoder *attention.Decoder[T], tokens, whole graph.Array[T]) {
	t.Helper()
	length := tokens.Shape[1]
	for position := range length {
		scores, err := decoder.Next(int(tokens.Data[position]), int(tokens.Data[length+position]))
		require.NoError(t, err)
		for i := range 2 {
			want := whole.Data[(i*length+position)*vocabulary:][:vocabulary]
			testkit.Close(t, want, scores.Data[i*vocabulary:][:vocabulary], testkit.Tolerance[T](1e-4, 1e-12), position)
		}
	}
}

func TestDecodingEqualsTheWholeSequence(t *testing.T) {
	testkit.EachLevel(t, decodesLikeTheWhole[float32], decodesLikeTheWhole[float64])
}

func decodesLikeTheWhole[T sphere.Float](t *testing.T) {
	for _, positions := range []graph.Layer{attention.Positions{Most: 50}.Apply, attention.LearnedPositions, attention.SinusoidalPositions} {
		model, tokens := graph.NewModel[T](1, writer(positions, true)), tokensOf[T](2, 40)
		whole, err := model.Predict(tokens)
		require.NoError(t, err)
		decoder, err := attention.NewDecoder(model, attention.Decoding[T]{Sequences: 2})
		require.NoError(t, err)
		requireSameScores(t, decoder, tokens, whole)
		decoder.Reset()
		requireSameScores(t, decoder, tokens, whole)
	}
}

func TestGroupedQueriesAndRotaryPositionsAreCached(t *testing.T) {
	for _, a := range []attention.MultiHeadAttention{
		{KeyHeads: 2, Rotary: attention.Rotary{Base: 100}}, {KeyHeads: 1}, {Rotary: attention.Rotary{Base: 50, Interleaved: true}},
	} {
		a.Width, a.Heads, a.Causal = 24, 6, true
		model := graph.NewModel[float64](1, func(s *graph.Scope, tokens *graph.Node) *graph.Node {
			x := attention.TransformerBlock{Attention: a}.Apply(s.WithoutBias(), s.Embedding("embed", tokens, vocabulary, a.Width))
			return s.Linear("head", x, vocabulary)
		})
		tokens := tokensOf[float64](2, 20)
		whole, err := model.Predict(tokens)
		require.NoError(t, err)
		decoder, err := attention.NewDecoder(model, attention.Decoding[float64]{Sequences: 2})
		require.NoError(t, err)
		requireSameScores(t, decoder, tokens, whole)
	}
}

func TestAnEncoderRunsOnceForAllTokens(t *testing.T) {
	var encoded atomic.Int64
	model := graph.NewNamedModel[float64](1, func(s *graph.Scope, in graph.Named) graph.Named {
		layer := attention.MultiHeadAttention{Width: 12, Heads: 3}
		source := in.Get("source").Map("Count", func(v float64) float64 { encoded.Add(1); return v }, math.Cos)
		memory := attention.TransformerBlock{Attention: layer}.Apply(s.In("encoder"), s.Embedding("from", source, vocabulary, 12))
		x := attention.Positions{Most: 9}.Apply(s, s.Embedding("to", in.Get("tokens"), vocabulary, 12))
		x = attention.DecoderBlock{Attention: layer}.Attend(s.In("decoder"), x, attention.Context{Memory: memory, AllowedKeys: source.NotEqual(s.Scalar(0))})
		return graph.Named{"scores": s.Linear("head", x, vocabulary)}
	})
	source, tokens := tokensOf[float64](1, 5), tokensOf[float64](2, 9)
	whole, err := model.PredictNamed(graph.Arrays[float64]{"source": source, "tokens": tokens})
	require.NoError(t, err)
	decoder, err := attention.NewDecoder(model, attention.Decoding[float64]{Sequences: 2, Input: "tokens", Others: graph.Arrays[float64]{"source": source}})
	require.NoError(t, err)
	encoded.Store(0)
	requireSameScores(t, decoder, tokens, whole["scores"])
	require.EqualValues(t, 2*5, encoded.Load())
	_, err = decoder.Next(0, 0)
	require.ErrorContains(t, err, "positions for 9 tokens")
}

func TestADecoderRefusesAModelThatItWouldGetWrong(t *testing.T) {
	shifted := func(_ *graph.Scope, x *graph.Node) *graph.Node { return x.Add(x.Roll(1, 1)) }
	for want, layer := range map[string]graph.Layer{
		"self-attention that is Causal": writer(attention.SinusoidalPositions, false),
		"other scores token by token":   writer(shifted, true),
		"no learned positions yet":      writer(attention.LearnedPositions, true),
	} {
		_, err := attention.NewDecoder(graph.NewModel[float32](1, layer), attention.Decoding[float32]{})
		require.ErrorContains(t, err, want)
	}
}

func TestLearnedPositionsServeShorterSequences(t *testing.T) {
	model := graph.NewModel[float64](1, attention.LearnedPositions)
	zeros := func(tokens int) (graph.Array[float64], error) {
		return model.Predict(graph.NewArray(make([]float64, 2*tokens), 1, tokens, 2))
	}
	all, err := zeros(48)
	require.NoError(t, err)
	first, err := zeros(3)
	require.NoError(t, err)
	require.Equal(t, all.Data[:6], first.Data)
	_, err = zeros(49)
	require.ErrorContains(t, err, "positions for 48 tokens, got 49")
}

func TestSamplingFollowsTheSoftmax(t *testing.T) {
	// Whatever the token, the next has the chances 1 : 2 : 5.
	model := graph.NewModel[float64](1, func(s *graph.Scope, tokens *graph.Node) *graph.Node {
		return tokens.Unsqueeze(-1).Scale(0).Add(s.Constant([]float64{1, 2, 5}, 3).Log())
	})
	decoder, err := attention.NewDecoder(model, attention.Decoding[float64]{Sequences: 2})
	require.NoError(t, err)
	const count = 8000
	for how, want := range map[attention.Sampling][]float64{
		{}: {1. / 8, 2. / 8, 5. / 8}, {Temperature: 0.5}: {1. / 30, 4. / 30, 25. / 30}, {TopK: 2}: {0, 2. / 7, 5. / 7}, {TopK: 1}: {0, 0, 1},
	} {
		how.Tokens = count
		drawn, err := decoder.Sample(how, []int{0}, []int{1, 2, 1})
		require.NoError(t, err)
		for _, tokens := range drawn {
			require.Len(t, tokens, count)
			shares := make([]float64, 3)
			for _, token := range tokens {
				shares[token] += 1. / count
			}
			require.InDeltaSlice(t, want, shares, 0.02)
		}
	}
}

// BenchmarkDecode gives the mean time of a token, on the way to a context of the given length.
func BenchmarkDecode(b *testing.B) {
	for _, context := range []int{1024, 4096, 16384} {
		b.Run(fmt.Sprint("T=", context), func(b *testing.B) {
			decoder, err := attention.NewDecoder(graph.NewModel[float32](1, writer(attention.SinusoidalPositions, true)), attention.Decoding[float32]{})
			require.NoError(b, err)
			for b.Loop() {
				_, err = decoder.Sample(attention.Sampling{Tokens: context}, []int{0})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*context), "µs/token")
		})
	}
}
