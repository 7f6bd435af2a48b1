package problem

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// A pass is a pipeline in one graph. This file takes its inputs to those of the model, as a [feed] does.
type pass struct {
	*Pipeline
	s     *graph.Scope
	given graph.Named
	batch int
	now   dates
	// sound is (batch, 1). It is 0 for a sample that a prediction from a file would refuse, or leave missing.
	sound *graph.Node
	// atPoints is the normalised input at the frame's points, and latest its latest step in the model's space.
	atPoints, latest *graph.Node
	// valid is 1 where the latest input is known. It is nil unless points can be missing.
	valid *graph.Node
}

// Around returns the network that has a model inside, which maps normalised batches as a [Predictor] does.
func (p *Pipeline) Around(model graph.Layer) graph.Network {
	return func(s *graph.Scope, inputs graph.Named) graph.Named {
		own := &pass{Pipeline: p, s: s, given: inputs, batch: inputs.Get(inputPort).Dim(0), sound: s.Scalar(1)}
		if p.layout.Clock {
			own.now, own.sound = p.era.datesOf(inputs.Get(timePort))
		}
		x := own.modelInput()
		y := model(s, x)
		own.sound = own.sound.Mul(isAllFinite(x)).Mul(isAllFinite(y))
		return own.outputsOf(y)
	}
}

func isKnown(x *graph.Node) *graph.Node { return x.Abs().Less(x.Scope().Scalar(math.Inf(1))) }

// isAllFinite returns (batch, 1).
func isAllFinite(x *graph.Node) *graph.Node {
	return isKnown(x.Reshape(x.Dim(0), -1).Over(1).Keep().Sum())
}

// like gives numbers, whose axes are the first of some fields, further axes of length 1.
func like(fields, numbers *graph.Node) *graph.Node {
	ones := slices.Repeat([]int{1}, len(fields.Shape())-len(numbers.Shape()))
	return numbers.Reshape(slices.Concat([]int(numbers.Shape()), ones)...)
}

// byChannel returns a value for each channel, in a shape that broadcasts to some fields.
func byChannel(fields *graph.Node, values []float64) *graph.Node {
	return like(fields, fields.Scope().Constant(values, 1, len(values)))
}

// overPoints picks all axes but the batch and the channels, and keeps them.
func overPoints(x *graph.Node) graph.Axes {
	return x.Over(permute.Identity(len(x.Shape()))[2:]...).Keep()
}

// inSpace and onGrid make a constant (1, channels, ...) of fields in the model's space, or at the frame's points.
func (p *pass) inSpace(fields []float64) *graph.Node {
	return p.s.Constant(fields, p.layout.shapeOf(1, len(fields)/p.space.Size())...)
}

func (p *pass) onGrid(fields []float64) *graph.Node {
	grid := p.layout.Grid
	return p.s.Constant(fields, append([]int{1, len(fields) / grid.Size()}, grid.Shape()...)...)
}

// modelInput has the channels of [Layout.InputShape].
func (p *pass) modelInput() *graph.Node {
	l := p.layout
	p.atPoints = p.normalizedInput()
	past := p.atPoints
	switch {
	case l.Masked:
		known := isKnown(past)
		past = graph.Where(known, past, p.s.Scalar(0))
		p.valid = known.Slice(1, 0, l.StateChannels())
	case !l.OnGrid():
		past = p.frame.analyze(past, l.Band)
	}
	p.latest = past.Slice(1, 0, l.StateChannels())
	parts := []*graph.Node{past}
	if l.Masked {
		parts = append(parts, p.valid)
	}
	if l.Static != nil {
		parts = append(parts, p.inSpace(p.static).BroadcastTo(l.shapeOf(p.batch, channelsOf(l.Static))...))
	}
	if l.Clock {
		parts = append(parts, p.clockChannels()...)
	}
	parts = append(parts, p.forcingChannels()...)
	if l.Ensemble {
		parts = append(parts, p.modelNoise())
	}
	return graph.Concat(1, parts...)
}

func (p *pass) normalizedInput() *graph.Node {
	x := p.record.Input.toGrid(p.given.Get(inputPort))
	if p.refine != nil {
		x = withFieldShape(p.refine(p.s, withFieldShape(x, []int{-1})), p.layout.Grid.Shape())
	}
	u, state := p.constantsOf(p.usualIn), p.layout.StateChannels()
	var steps []*graph.Node
	for back := range max(p.layout.History, 1) {
		anomaly := x.Slice(1, back*state, (back+1)*state).Sub(u.mean)
		if u.cycle != nil {
			anomaly = anomaly.Sub(p.cycleAfter(u, -back))
		}
		steps = append(steps, anomaly.Div(u.scale))
	}
	return graph.Concat(1, steps...)
}

// usualConstants is a [usual] in a graph. Its cycle is (terms, values), or nil.
type usualConstants struct{ scale, mean, cycle *graph.Node }

func (p *pass) constantsOf(u usual) usualConstants {
	c := usualConstants{mean: p.onGrid(u.mean)}
	c.scale = byChannel(c.mean, u.scale)
	if len(u.cycle) > 0 {
		c.cycle = p.s.Constant(u.cycle, len(u.cycle)/len(u.mean), len(u.mean))
	}
	return c
}

// cycleAfter is for some steps after the latest input.
func (p *pass) cycleAfter(u usualConstants, steps int) *graph.Node {
	then := p.now.after(p.layout.Step, steps)
	weights := p.climate.CycleWeights(then.month, then.ofYear(), then.ofDay())
	return weights.MatMul(u.cycle).Reshape(append([]int{p.batch}, u.mean.Shape()[1:]...)...)
}

// clockChannels turns the first pair by the time of year, and each of the others by a multiple of the time of day.
func (p *pass) clockChannels() (channels []*graph.Node) {
	atNewYear := p.inSpace(p.clockAtNewYear)
	for pair := range p.layout.clockChannels() / 2 {
		turns := p.now.ofYear()
		if pair > 0 {
			turns = p.now.ofDay().Scale(float64(pair))
		}
		angle := like(atNewYear, turns.Scale(2*math.Pi))
		sin, cos := angle.Sin(), angle.Cos()
		first := atNewYear.Slice(1, 2*pair, 2*pair+1)
		second := atNewYear.Slice(1, 2*pair+1, 2*pair+2)
		channels = append(channels, first.Mul(cos).Sub(second.Mul(sin)), first.Mul(sin).Add(second.Mul(cos)))
	}
	return channels
}

// forcingChannels has all at the start of the step, and then all at its end.
func (p *pass) forcingChannels() []*graph.Node {
	var starts, ends []*graph.Node
	for i, v := range p.layout.Forcings {
		both := p.forcing(p.given.Get(forcingPort(v)), p.record.Forcings[i], p.forcings[i])
		starts = append(starts, both.Slice(1, 0, v.Channels))
		ends = append(ends, both.Slice(1, v.Channels, 2*v.Channels))
	}
	return append(starts, ends...)
}

// forcing normalises one, whose mean is a constant, and brings it into the model's space as [reading.transform] does.
func (p *pass) forcing(x *graph.Node, a *arrangement, n *normalization) *graph.Node {
	var levels []float64
	for mean := range slices.Chunk(n.mean, p.space.Size()) {
		levels = append(levels, p.space.mean(mean, p.space.one))
	}
	x = x.Sub(byChannel(x, slices.Repeat(levels, 2))).Div(byChannel(x, slices.Repeat(n.scale, 2)))
	if a == nil {
		one := p.inSpace(p.space.one)
		return like(one, x).Mul(one)
	}
	l, from := p.layout, earthFrame(a.placement())
	x = filledWithMean(a.toGrid(x), from.grid)
	held := from.UsualBand().MMax
	switch {
	case l.OnGrid() && liesAt(from, p.frame):
		return x
	case l.OnGrid():
		return p.frame.synthesize(from.analyze(x, sphere.BandLimit(min(held, p.frame.UsualBand().MMax))))
	case from.grid.CheckBand(l.Band) != nil:
		return from.analyze(x, sphere.BandLimit(min(held, l.Band.MMax))).Resize(l.Band)
	}
	return from.analyze(x, l.Band)
}

func filledWithMean(x *graph.Node, grid sphere.Grid) *graph.Node {
	s, known := x.Scope(), isKnown(x)
	areas := s.Constant(gridSpace(grid).weights, grid.Shape()...)
	sums := overPoints(graph.Where(known, x, s.Scalar(0)).Mul(areas)).Sum()
	return graph.Where(known, x, sums.Div(overPoints(known.Mul(areas)).Sum()))
}
