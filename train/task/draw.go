package task

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// Load sets a batch to some training examples, using its memory again. Their Index counts among those alone.
func (p *Prepared) Load(b *Batch, samples []train.Sample) error {
	if err := p.ready(); err != nil {
		return err
	}
	if b == nil || len(samples) == 0 || slices.ContainsFunc(samples, func(s train.Sample) bool { return s.Index < 0 || s.Index >= len(p.training) || s.Rand == nil }) {
		return fmt.Errorf("task: Load needs a batch, and samples below %d that each have a generator", len(p.training))
	}
	samples = slices.Clone(samples)
	for i, sample := range samples {
		samples[i].Index = p.training[sample.Index]
	}
	var further func(*Draw) error
	if p.varied {
		further = p.problem.Variant.Alter
	}
	if _, err := p.draw(b, samples, max(p.scheme.layout.Unroll, 1), further); err != nil || !p.targetsMasked() {
		return err
	}
	reshape(&b.Valid, b.Targets.Shape...)
	for i, v := range b.Targets.Data {
		if b.Valid.Data[i] = 1; math.IsNaN(v) {
			b.Valid.Data[i], b.Targets.Data[i] = 0, 0
		}
	}
	return nil
}

func (p *Prepared) targetsMasked() bool {
	return p.scheme.layout.Masked && p.scheme.layout.GivesFields()
}

// Shapes returns those of a batch for training: of its "input", and of its "target" and perhaps "valid".
func (p *Prepared) Shapes(samples int) (inputs, targets graph.Shapes) {
	if !p.opened() {
		return nil, nil
	}
	l, steps := p.scheme.layout, max(p.scheme.layout.Unroll, 1)
	targets = graph.Shapes{"target": p.goal.targetShape(samples, steps)}
	if p.targetsMasked() {
		targets["valid"] = targets["target"]
	}
	return graph.Shapes{"input": l.shapeOf(samples, l.inputChannels(steps))}, targets
}

// Loss returns the loss that training lowers. Its targets are those of [Prepared.Shapes].
func (p *Prepared) Loss() graph.NamedLoss {
	switch {
	case !p.opened():
		return nil
	case p.problem.Loss != nil:
		return p.problem.Loss
	}
	return func(outputs, targets graph.Named) *graph.Node {
		return p.goal.loss(outputs.Get("output"), targets.Get("target"), targets["valid"])
	}
}

// draw loads examples with the targets of some steps, and alters them. The draws share the batch's memory.
func (p *Prepared) draw(b *Batch, samples []train.Sample, steps int, further func(*Draw) error) ([]*Draw, error) {
	s, count := p.scheme, len(samples)
	inputs := reshape(&b.Inputs, s.layout.shapeOf(count, s.layout.inputChannels(steps))...)
	targets, hints := reshape(&b.Targets, p.goal.targetShape(count, steps)...), make([][]float64, count)
	if p.problem.Hints > 0 {
		hints = reshape(&b.Hints, count, p.problem.Hints)
	}
	draws := make([]*Draw, count)
	for i, sample := range samples {
		d := &Draw{
			Example: p.problem.Examples[sample.Index], Index: sample.Index, Space: s.space, Rand: sample.Rand, Seed: p.seed,
			Input: s.past(inputs[i]), Target: targets[i], Hint: hints[i],
		}
		if err := cmp.Or(s.readPast(inputs[i], p.data.Input, d.Inputs), p.goal.target(d)); err != nil {
			return nil, err
		}
		for step := 0; step < steps && p.clock != nil; step++ {
			p.clock.fill(s.clockOf(inputs[i], step), d.Inputs[0], step)
		}
		if err := d.alter(p.problem.Alter, further); err != nil {
			return nil, fmt.Errorf("the task %s, on example %d: %w", p.about.Name, d.Index, err)
		}
		s.keepMask(inputs[i])
		draws[i] = d
	}
	return draws, nil
}

// alter also takes a new slice in place of one that was changed where it lay.
func (d *Draw) alter(changes ...func(*Draw) error) error {
	own := [...][]float64{d.Input, d.Target, d.Hint}
	for _, change := range changes {
		if change == nil {
			continue
		}
		if err := change(d); err != nil {
			return err
		}
		for i, now := range [...]*[]float64{&d.Input, &d.Target, &d.Hint} {
			if len(*now) != len(own[i]) {
				return fmt.Errorf("it turned %d values into %d", len(own[i]), len(*now))
			}
			copy(own[i], *now)
			*now = own[i]
		}
	}
	return nil
}

// withNoise gives each example a generator that depends on the stream and its place.
func (p *Prepared) withNoise(examples []int, stream uint64) []train.Sample {
	samples, seeds := make([]train.Sample, len(examples)), rand.NewPCG(p.seed, stream)
	for i, example := range examples {
		samples[i] = train.Sample{Index: example, Rand: rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64()))}
	}
	return samples
}

// EachTraining visits a draw of each training example, which is good until visit returns.
func (p *Prepared) EachTraining(visit func(*Draw) error) error {
	if err := p.ready(); err != nil || visit == nil {
		return cmp.Or(err, errors.New("task: EachTraining needs a function"))
	}
	var b Batch
	for one := range slices.Chunk(p.withNoise(p.training, 0), 1) {
		draws, err := p.draw(&b, one, 1, nil)
		if err == nil {
			err = visit(draws[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Rotate turns the draw's input by the rotation of a quaternion.
func (d *Draw) Rotate(q quat.Number) error {
	rotation, err := sphere.QuaternionRotation(q)
	if err != nil || d == nil {
		return cmp.Or(err, errors.New("task: the draw is nil"))
	}
	return d.Space.AsCoefficients(d.Input, func(coeffs []float64, band sphere.Band) error {
		rotated, err := sphere.Rotate(nil, coeffs, band, rotation)
		copy(coeffs, rotated)
		return err
	})
}
