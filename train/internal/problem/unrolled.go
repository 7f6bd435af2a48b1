package problem

import (
	"slices"

	"github.com/sphaera/sphaera/graph"
)

// stepsName is that of a training input (batch, steps), whose only use is to tell the model how many steps to take.
const stepsName = "steps"

// Unrolled returns the model that training needs, given that for one step. It feeds each state back in, and returns all
// the outputs, one after another along the channels. The members of an ensemble follow each other along the batch.
func (l Layout) Unrolled(step graph.Layer) graph.Network {
	if step == nil {
		return nil
	}
	return func(s *graph.Scope, inputs graph.Named) graph.Named {
		x, steps := inputs.Get("input"), inputs[stepsName]
		if steps == nil {
			return graph.Named{"output": step(s, x)}
		}
		return graph.Named{"output": l.unroll(s.Shared(), step, x, min(steps.Dim(1), maxSteps))}
	}
}

func (l Layout) unroll(s *graph.Scope, step graph.Layer, x *graph.Node, steps int) *graph.Node {
	state, past := channelsOf(l.Inputs), l.pastChannels()
	// ofMembers takes channels of x that start so many further on for each member.
	ofMembers := func(first, count, stride int) (parts []*graph.Node) {
		if count == 0 {
			return nil
		}
		for member := range l.trainingMembers() {
			parts = append(parts, x.Slice(1, first+member*stride, first+member*stride+count))
		}
		return []*graph.Node{graph.Concat(0, parts...)}
	}
	history := ofMembers(0, past, 0)
	fixed := ofMembers(past, l.fixedChannels(), 0)
	var outputs []*graph.Node
	for k := range steps {
		first := l.inputChannels(k, l.trainingMembers())
		timed := ofMembers(first, l.timedChannels(), 0)
		noise := ofMembers(first+l.timedChannels(), l.NoiseChannels(), l.NoiseChannels())
		input := graph.Concat(1, slices.Concat(history, fixed, timed, noise)...)
		output := step(s, input)
		outputs = append(outputs, output)
		if k == steps-1 {
			break
		}
		next := output.Slice(1, 0, state)
		if l.Masked {
			next = next.Mul(fixed[0].Slice(1, 0, state))
		}
		history = []*graph.Node{l.limited(s, next)}
		if past > state {
			history = append(history, input.Slice(1, 0, past-state))
		}
	}
	return graph.Concat(1, outputs...)
}

// limited stands for the envelope in training. It only keeps a young model's rollout from overflowing.
func (l Layout) limited(s *graph.Scope, state *graph.Node) *graph.Node {
	const mostMeanSquare = 25
	if !l.Steady {
		return state
	}
	meanSquare := spaceOf(l).meanSquares(state)
	return state.Mul(meanSquare.Scale(1.0 / mostMeanSquare).Maximum(s.Scalar(1)).InverseSqrt())
}

// Lengthening returns the same examples, whose [Prepared.Load] takes a forecast's longest rollouts in the steps for
// which long is true. It returns nil if the source asked for rollouts of one length, or if the data has no longer ones.
func (p *Prepared) Lengthening(long func(step int) bool) *Prepared {
	if !p.opened() || p.scheme.layout.Longest == 0 {
		return nil
	}
	other := *p
	other.isLong = long
	return &other
}
