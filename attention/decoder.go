package attention

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Decoding describes what a [Decoder] runs on. The zero value is one sequence, for a model with one input.
type Decoding[T sphere.Float] struct {
	// Sequences is the number that are decoded side by side, 1 by default.
	Sequences int
	// Input is the name of the model's tokens, if it has several inputs.
	Input string
	// Others are its other inputs, such as the source of a translation. Each has a sample
	// for each sequence, or one for all. What depends on them alone is computed once.
	Others graph.Arrays[T]
}

// A Decoder runs a causal model one token at a time. It keeps the keys and values of the earlier
// tokens, so a token costs time in proportion to their number. It is not safe for concurrent use.
type Decoder[T sphere.Float] struct {
	step   *graph.Step[T]
	stream *stream
	// inputs are those of the step: the tokens, their position, and the others.
	inputs     []graph.Array[T]
	sequences  int
	vocabulary int
	position   int
}

// The step's own names for its first two inputs. The others have a prefix.
const tokenInput, positionInput = "token", "position"

// NewDecoder takes a model from tokens (batch, tokens) to the scores of each next one, (batch, tokens, vocabulary).
//
// The model must take any number of tokens, and they may meet only in a causal [MultiHeadAttention].
// Their places may come only from [Positions], [LearnedPositions], [SinusoidalPositions] or [Rotary].
// It is an error if the first few tokens show otherwise.
func NewDecoder[T sphere.Float](model *graph.Model[T], decoding Decoding[T]) (*Decoder[T], error) {
	d, err := newDecoder(model, decoding)
	if err != nil {
		return nil, fmt.Errorf("attention: %w", err)
	}
	return d, nil
}

func newDecoder[T sphere.Float](model *graph.Model[T], decoding Decoding[T]) (d *Decoder[T], err error) {
	const mostSequences, exactInFloat32 = 1 << 16, 1 << 24
	d = &Decoder[T]{sequences: cmp.Or(decoding.Sequences, 1), stream: &stream{most: exactInFloat32}}
	decoding.Input = cmp.Or(decoding.Input, "input")
	if _, taken := decoding.Others[decoding.Input]; taken || d.sequences < 1 || d.sequences > mostSequences {
		return nil, fmt.Errorf("a Decoder needs 1 to %d sequences, and no %q among the Others",
			mostSequences, decoding.Input)
	}
	d.inputs = []graph.Array[T]{graph.NewArray(make([]T, d.sequences), d.sequences, 1), graph.NewArray(make([]T, 1), 1)}
	names := slices.Sorted(maps.Keys(decoding.Others))
	for _, name := range names {
		other, indices := decoding.Others[name], make([]int, d.sequences)
		if other.Len() != 1 && other.Len() != d.sequences {
			return nil, fmt.Errorf("%q has %d samples for %d sequences", name, other.Len(), d.sequences)
		}
		for i := range indices {
			indices[i] = i % other.Len()
		}
		other, err = other.Gather(nil, indices)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		d.inputs = append(d.inputs, other)
	}

	d.step, err = graph.Compile(model.Parameters(), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		d.stream.token = s.Input(tokenInput, d.sequences, 1)
		d.stream.position = s.Input(positionInput, 1)
		streams.Store(d.stream.token.Raw().Graph(), d.stream)
		defer streams.Delete(d.stream.token.Raw().Graph())
		inputs := graph.Named{decoding.Input: d.stream.token}
		for i, name := range names {
			inputs[name] = s.Input("other "+name, d.inputs[2+i].Shape...)
		}
		outputs := slices.Collect(maps.Values(model.ApplyNamed(s, inputs)))
		if len(outputs) != 1 || len(outputs[0].Shape()) != 3 || outputs[0].Dim(0) != d.sequences ||
			outputs[0].Dim(1) != 1 {
			s.Failf("a Decoder needs a model with one output, (batch, tokens, vocabulary)")
		}
		d.vocabulary = outputs[0].Dim(2)
		return outputs[0].Reshape(d.sequences, d.vocabulary)
	})
	if err != nil {
		return nil, err
	}
	return d, d.verify(model, decoding)
}

// verify compares a few tokens with the whole model. Any other way for tokens to meet would be silently lost.
func (d *Decoder[T]) verify(model *graph.Model[T], decoding Decoding[T]) error {
	const tolerance = 1e-3
	defer d.Reset()
	length := min(4, d.stream.most)
	tokens := make([]int, d.sequences*length)
	for i := range tokens {
		tokens[i] = (i*i + i/2 + 1) % d.vocabulary
	}
	inputs := graph.Arrays[T]{decoding.Input: graph.NewArray(graph.Labels[T](tokens).Data, d.sequences, length)}
	maps.Copy(inputs, decoding.Others)
	outputs, err := model.PredictNamed(inputs)
	if err != nil {
		return err
	}
	whole := outputs.Sorted()[0]
	if !slices.Equal(whole.Shape, []int{d.sequences, length, d.vocabulary}) {
		return fmt.Errorf("a Decoder needs scores for each token, but %d tokens gave %v", length, whole.Shape)
	}
	var worst, largest float64
	for position := range length {
		column := make([]int, d.sequences)
		for i := range column {
			column[i] = tokens[i*length+position]
		}
		scores, err := d.Next(column...)
		if err != nil {
			return err
		}
		for i, got := range scores.Data {
			want := float64(whole.Data[(i/d.vocabulary*length+position)*d.vocabulary+i%d.vocabulary])
			if want != float64(got) || !math.IsInf(want, 0) {
				worst = max(worst, math.Abs(want-float64(got)))
				largest = max(largest, math.Abs(want))
			}
		}
	}
	if !(worst <= tolerance*largest) {
		return errors.New("the model gives other scores token by token than for a whole sequence: " +
			"its tokens may meet only in causal attention, and take their places from this package's positions")
	}
	return nil
}

var errNoDecoder = errors.New("attention: a Decoder must come from NewDecoder")

// Next adds one token to each sequence, and returns the scores (sequences, vocabulary) of the token after it.
// The next call overwrites them. After the model's weights have changed, call [Decoder.Reset] first.
func (d *Decoder[T]) Next(tokens ...int) (scores graph.Array[T], err error) {
	switch {
	case d == nil || d.step == nil:
		return scores, errNoDecoder
	case len(tokens) != d.sequences:
		return scores, fmt.Errorf("attention: need a token for each of %d sequences, got %d", d.sequences, len(tokens))
	case d.position >= d.stream.most:
		return scores, fmt.Errorf("attention: the model has positions for %d tokens, and all are used", d.stream.most)
	}
	copy(d.inputs[0].Data, graph.Labels[T](tokens).Data)
	d.inputs[1].Data[0] = T(d.position)
	if d.position > 0 {
		scores, err = d.step.Rerun(graph.Arrays[T]{tokenInput: d.inputs[0], positionInput: d.inputs[1]})
	}
	// A step that has failed must run whole, and says again why if the cause remains.
	if d.position == 0 || err != nil {
		scores, err = d.step.Run(d.inputs...)
	}
	if err == nil {
		d.position++
	}
	return scores, err
}

// Reset forgets the tokens so far.
func (d *Decoder[T]) Reset() {
	if d != nil {
		d.position = 0
	}
}
