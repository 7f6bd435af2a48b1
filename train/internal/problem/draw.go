package problem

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
	if b == nil ||
		len(samples) == 0 ||
		slices.ContainsFunc(samples, func(s train.Sample) bool {
			return s.Index < 0 || s.Index >= len(p.training) || s.Rand == nil
		}) {
		return fmt.Errorf("task: Load needs a batch, and samples below %d that each have a generator", len(p.training))
	}
	plan := p.trainingPlan(p.isLong != nil && p.isLong(samples[0].Step))
	samples = slices.Clone(samples)
	for i, sample := range samples {
		samples[i].Index = p.training[sample.Index]
		// An example near the end of training's span gives way to one that has all the steps.
		if plan.steps > 1 && len(p.problem.Examples[samples[i].Index].Targets) < plan.steps {
			samples[i].Index = p.long[sample.Rand.IntN(len(p.long))]
		}
	}
	b.Steps = graph.Array[float64]{}
	if plan != oneStep {
		reshape(&b.Steps, len(samples), plan.steps)
	}
	var further func(*Draw) error
	if p.varied {
		further = p.problem.Variant.Alter
	}
	if _, err := p.draw(b, samples, plan, further); err != nil || !p.targetsMasked() {
		return err
	}
	reshape(&b.Valid, b.Targets.Shape...)
	for i, v := range b.Targets.Data {
		b.Valid.Data[i] = 1
		if math.IsNaN(v) {
			b.Valid.Data[i], b.Targets.Data[i] = 0, 0
		}
	}
	return nil
}

// A drawPlan is how many steps a batch has the targets of, and how many members it has noise for.
type drawPlan struct{ steps, members int }

var oneStep = drawPlan{1, 1}

func (p *Prepared) trainingPlan(long bool) drawPlan {
	l := p.scheme.layout
	if long {
		return drawPlan{l.longestRollout(), l.trainingMembers()}
	}
	return drawPlan{max(l.Unroll, 1), l.trainingMembers()}
}

func (p *Prepared) targetsMasked() bool {
	return p.scheme.layout.Masked && p.scheme.layout.GivesFields()
}

// Shapes returns those of the largest batch for training: of its "input" and perhaps "steps", and of its
// "target" and perhaps "valid".
func (p *Prepared) Shapes(samples int) (inputs, targets graph.Shapes) {
	if !p.opened() {
		return nil, nil
	}
	l, plan := p.scheme.layout, p.trainingPlan(p.isLong != nil)
	inputs = graph.Shapes{"input": l.shapeOf(samples, l.inputChannels(plan.steps, plan.members))}
	if plan != oneStep {
		inputs[stepsName] = []int{samples, plan.steps}
	}
	targets = graph.Shapes{"target": p.goal.targetShape(samples, plan.steps)}
	if p.targetsMasked() {
		targets["valid"] = targets["target"]
	}
	return inputs, targets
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
func (p *Prepared) draw(b *Batch, samples []train.Sample, plan drawPlan, further func(*Draw) error) ([]*Draw, error) {
	s, count := p.scheme, len(samples)
	inputs := reshape(&b.Inputs, s.layout.shapeOf(count, s.layout.inputChannels(plan.steps, plan.members))...)
	targets := reshape(&b.Targets, p.goal.targetShape(count, plan.steps)...)
	hints := make([][]float64, count)
	if p.problem.Hints > 0 {
		hints = reshape(&b.Hints, count, p.problem.Hints)
	}
	draws := make([]*Draw, count)
	for i, sample := range samples {
		d := &Draw{
			Example: p.problem.Examples[sample.Index],
			Index:   sample.Index,
			Space:   s.space,
			Rand:    sample.Rand,
			Seed:    p.seed,
			Input:   s.past(inputs[i]), Target: targets[i], Hint: hints[i],
		}
		if err := cmp.Or(p.feed().start(inputs[i], d.Inputs), p.goal.target(d)); err != nil {
			return nil, err
		}
		for step := range plan.steps {
			members := slices.Repeat([]*rand.Rand{d.Rand}, plan.members)
			if err := p.feed().
				step(s.stepOf(inputs[i], step, plan.members), d.Inputs[0], step, members...); err != nil {
				return nil, err
			}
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
		draws, err := p.draw(&b, one, oneStep, nil)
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
