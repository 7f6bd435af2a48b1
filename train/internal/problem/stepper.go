package problem

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// A stepper returns a model's outputs for a batch at a step, counted from 0. Those of a forecast are masked, and held
// within its envelope. It sees to their being fed back, so the caller only fills in each step's own channels.
type stepper func(b Batch, step int) ([]float64, error)

func (r *rollout) newStepper() stepper {
	switch {
	case r.layout.History == 0 || r.model.Layer == nil:
		return r.stepOnHost
	case r.model.Double:
		return stepperInGraph[float64](r)
	}
	return stepperInGraph[float32](r)
}

// stepOnHost serves any model.
func (r *rollout) stepOnHost(b Batch, _ int) ([]float64, error) {
	outputs, err := r.run(r.model.Predict, b)
	if err != nil || r.layout.History == 0 {
		return outputs, err
	}
	for i, input := range slices.Collect(slices.Chunk(b.Inputs.Data, len(b.Inputs.Data)/b.Inputs.Len())) {
		output, valid := outputs[i*r.outputSize():], r.valid(input)
		floats.Mul(output[:len(valid)], valid)
		r.feedBack(input, output)
	}
	return outputs, nil
}

// The inputs of a forecast's step in a graph: the past with the channels that do not change, and
// those of the step alone.
const stateInput, stepInput = "state", "step"

// stepperInGraph keeps the state where the model runs.
func stepperInGraph[T sphere.Float](r *rollout) stepper {
	model := graph.NewNamedModel[T](r.Seed, r.nextState)
	rollout, carried := model.Rollout(), r.layout.inputChannels(0, 1)
	return func(b Batch, step int) ([]float64, error) {
		if step == 0 {
			if err := model.SetBatchSize(r.model.BatchSize); err != nil {
				return nil, err
			}
			if err := rollout.Start(graph.Arrays[T]{stateInput: someChannels[T](b.Inputs, 0, carried)}); err != nil {
				return nil, err
			}
		}
		inputs := graph.Arrays[T]{}
		if all := b.Inputs.Shape[1]; all > carried {
			inputs[stepInput] = someChannels[T](b.Inputs, carried, all)
		}
		outputs, err := rollout.Step(inputs)
		return Converted[float64](outputs)[outputPort].Data, err
	}
}

// nextState is stepOnHost as a network.
func (r *rollout) nextState(s *graph.Scope, inputs graph.Named) graph.Named {
	l, before := r.layout, inputs.Get(stateInput)
	channels, past := l.StateChannels(), l.pastChannels()
	x := before
	if own := inputs[stepInput]; own != nil {
		x = graph.Concat(1, before, own)
	}
	y := r.inOutputShape(r.model.Layer(s, x), x.Dim(0))
	state := y.Slice(1, 0, channels)
	if l.Masked {
		state = state.Mul(before.Slice(1, past, past+channels))
	}
	if r.envelope != nil {
		state = r.envelope.held(state, before.Slice(1, 0, channels))
	}
	return graph.Named{
		outputPort: followedBy(state, y, channels, y.Dim(1)),
		stateInput: followedBy(followedBy(state, before, 0, past-channels), before, past, before.Dim(1)),
	}
}

// followedBy appends some channels of another node, which may be none.
func followedBy(x, other *graph.Node, from, to int) *graph.Node {
	if from == to {
		return x
	}
	return graph.Concat(1, x, other.Slice(1, from, to))
}

// inOutputShape ends the build if a model's output has the wrong size.
func (s *Scheme) inOutputShape(y *graph.Node, batch int) *graph.Node {
	channels := s.layout.OutputChannels()
	if y.Shape().TotalSize() != batch*s.outputSize() {
		y.Scope().Failf("the model gives the shape %v, where %d samples need %d channels each",
			y.Shape(), batch, channels)
	}
	return y.Reshape(append([]int{batch, channels}, s.outputSpace().shape...)...)
}

// someChannels copies them out of a batch.
func someChannels[T sphere.Float](batch graph.Array[float64], from, to int) graph.Array[T] {
	shape := slices.Clone(batch.Shape)
	size := len(batch.Data) / shape[0] / shape[1]
	data := make([]T, 0, shape[0]*(to-from)*size)
	for sample := range slices.Chunk(batch.Data, shape[1]*size) {
		data = appendConverted(data, sample[from*size:to*size])
	}
	shape[1] = to - from
	return graph.NewArray(data, shape...)
}

// Converted returns a copy of some arrays in another precision.
func Converted[To, From sphere.Float](arrays graph.Arrays[From]) graph.Arrays[To] {
	all := graph.Arrays[To]{}
	for name, array := range arrays {
		all[name] = graph.NewArray(appendConverted(make([]To, 0, len(array.Data)), array.Data), array.Shape...)
	}
	return all
}

func appendConverted[To, From sphere.Float](dst []To, values []From) []To {
	for _, v := range values {
		dst = append(dst, To(v))
	}
	return dst
}
