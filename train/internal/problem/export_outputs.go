package problem

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
)

// outputsOf takes the model's output to those of the pipeline, as [rollout.advance] does.
func (p *pass) outputsOf(y *graph.Node) graph.Named {
	l := p.layout
	y = p.inOutputShape(y, p.batch)
	outputs := graph.Named{}
	switch l.Gives {
	case Fields:
		outputs = p.fieldOutputs(y)
	case Numbers:
		outputs[outputPort] = y.Mul(byChannel(y, p.out.scale)).Add(byChannel(y, p.out.mean))
	case Class:
		outputs[outputPort] = y.Softmax()
	case PointClasses:
		outputs[outputPort] = p.output.toFile(p.withMask(y.Over(1).Softmax()))
	}
	for name, output := range outputs {
		outputs[name] = missingUnless(like(output, p.sound), output)
	}
	return outputs
}

func missingUnless(known, x *graph.Node) *graph.Node {
	return graph.Where(known, x, x.Scope().Scalar(math.NaN()))
}

func (p *pass) fieldOutputs(y *graph.Node) graph.Named {
	l, outputs := p.layout, graph.Named{}
	if l.History > 0 {
		y = p.onRails(y)
	}
	if !l.OnGrid() {
		y = p.frame.synthesize(y)
	}
	carried := p.carriedDetail()
	if l.History > 0 {
		outputs[updated+inputPort] = p.updatedInput(y, carried)
	}
	if l.History > 0 && l.Clock {
		outputs[updated+timePort] = p.now.after(l.Step, 1).parts()
	}
	fields := p.restored(y, p.usualOut, carried)
	if p.noise != nil {
		noise := p.detailNoise()
		fields, outputs[updated+pastNoisePort] = fields.Add(noise), p.output.toFile(noise)
	}
	outputs[outputPort] = p.output.toFile(p.withMask(p.withinBounds(fields)))
	return outputs
}

// carriedDetail returns what goes on of the latest input's departure above the band, in its own units, or nil.
func (p *pass) carriedDetail() *graph.Node {
	if !p.carrier.carries() {
		return nil
	}
	departure := p.atPoints.Slice(1, 0, p.layout.StateChannels()).Sub(p.frame.synthesize(p.latest))
	factors := slices.Clone(p.in.scale)
	for c := range factors {
		factors[c] *= p.detail.gain[c]
	}
	return departure.Mul(byChannel(departure, factors))
}

// restored takes normalised values at the frame's points. The mean comes last, so that it is rounded only once.
func (p *pass) restored(y *graph.Node, own usual, carried *graph.Node) *graph.Node {
	u := p.constantsOf(own)
	anomaly := y.Mul(u.scale)
	if carried != nil {
		anomaly = anomaly.Add(carried.Pad(1, 0, y.Dim(1)-carried.Dim(1), ops.PadZeros))
	}
	if u.cycle != nil {
		anomaly = anomaly.Add(p.cycleAfter(u, 1))
	}
	return anomaly.Add(u.mean)
}

// updatedInput is [Scheme.feedBack] in the data's own units. Its state is not held within the variables' bounds.
func (p *pass) updatedInput(y, carried *graph.Node) *graph.Node {
	l := p.layout
	state := p.restored(y.Slice(1, 0, l.StateChannels()), p.usualIn, carried)
	if l.Masked {
		state = missingUnless(p.valid, state)
	}
	return followedBy(p.output.toFile(state), p.given.Get(inputPort), 0, l.pastChannels()-l.StateChannels())
}

// onRails holds a forecast within its envelope. Without one it can leave the rails, which is judged against
// the step's own input, since the graph does not know the start.
func (p *pass) onRails(y *graph.Node) *graph.Node {
	channels := p.layout.StateChannels()
	state := y.Slice(1, 0, channels)
	if p.layout.Masked {
		state = state.Mul(p.valid)
	}
	if p.envelope == nil {
		largest := func(x *graph.Node) *graph.Node {
			return p.space.meanSquares(x).Reshape(p.batch, -1).Over(1).Keep().Max()
		}
		leastReach := p.reachFrom(make([]float64, len(p.in.mean)))
		p.sound = p.sound.Mul(largest(state).LessEqual(largest(p.latest).Maximum(p.s.Scalar(1)).Scale(leastReach)))
		return y
	}
	return followedBy(p.envelope.held(state, p.latest), y, channels, y.Dim(1))
}

// withinBounds is [Scheme.keepWithinBounds].
func (p *pass) withinBounds(fields *graph.Node) *graph.Node {
	if p.bounds == nil {
		return fields
	}
	var lows, highs []float64
	for bounds := range slices.Chunk(p.bounds, 2) {
		lows, highs = append(lows, bounds[0]), append(highs, bounds[1])
	}
	return fields.Maximum(byChannel(fields, lows)).Minimum(byChannel(fields, highs))
}

// withMask leaves the points missing that [Scheme.finish] does.
func (p *pass) withMask(fields *graph.Node) *graph.Node {
	l := p.layout
	switch {
	case !l.Masked:
		return fields
	case l.Gives == PointClasses:
		return missingUnless(p.valid.Over(1).Keep().Max(), fields)
	case l.Alike:
		missing := p.valid.Equal(p.s.Scalar(0)).Pad(1, 0, l.OutputChannels()-l.StateChannels(), ops.PadZeros)
		fields = missingUnless(missing.Equal(p.s.Scalar(0)), fields)
	}
	if p.out.unknown == nil {
		return fields
	}
	known := make([]float64, len(p.out.unknown))
	for i, unknown := range p.out.unknown {
		if !unknown {
			known[i] = 1
		}
	}
	return missingUnless(p.onGrid(known), fields)
}
