package problem

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
)

// A start is where a forecast begins, and how many steps it is to take.
type start struct {
	// past has the samples that it is given, the latest first.
	past  []int
	steps int
}

func (s start) sample() int { return s.past[0] }

// startsOf gives each past that is not nil as many of the request's steps as the forcings cover.
// It also returns the first lack of one.
func (r *rollout) startsOf(pasts [][]int) (starts []start, lack error) {
	for _, past := range pasts {
		if past == nil {
			continue
		}
		own := start{past, r.Steps}
		for step := 0; r.forcings != nil && step < own.steps; step++ {
			if err := r.forcings.check(own.sample(), step); err != nil {
				own.steps, lack = step, cmp.Or(lack, err)
			}
		}
		if own.steps > 0 {
			starts = append(starts, own)
		}
	}
	return starts, lack
}

// An outcome is one member's answer after one step, both counted from 0.
type outcome struct {
	start        start
	step, member int
	// values are in the data's own units, at the frame's points if they are fields.
	// They are nil once the member has left the rails.
	values []float64
}

// A member is one forecast that is under way.
type member struct {
	start  start
	number int
	input  []float64
	rng    *rand.Rand
	// departure is how its detail differs from the usual. It is nil if none is carried.
	departure []float64
	// reach is the mean square past which it has left the rails, and lost says that it has.
	reach float64
	lost  bool
}

// each visits every outcome of the starts. Those of one start and step come together, member by member.
func (r *rollout) each(ctx context.Context, starts []start, visit func(outcome) error) error {
	together := max(r.model.BatchSize/r.Members, 1)
	if r.carrier.carries() || r.noise != nil {
		departure := 8 * r.Members * r.layout.OutputChannels() * r.frame.Grid().Size()
		together = min(together, max(streamingMemory/departure, 1))
	}
	var b Batch
	model := r.newStepper()
	for some := range slices.Chunk(starts, together) {
		members, err := r.launch(&b, some)
		steps := slices.MaxFunc(some, func(a, b start) int { return a.steps - b.steps }).steps
		for step := 0; step < steps && err == nil; step++ {
			err = cmp.Or(ctx.Err(), r.takeStep(model, b, members, step, visit))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) launch(b *Batch, starts []start) (members []*member, err error) {
	inputs := reshape(&b.Inputs, r.layout.InputShape(len(starts)*r.Members)...)
	for _, own := range starts {
		var departure []float64
		if r.carrier.carries() || r.noise != nil {
			departure, err = r.carrier.departure(r.series, own.sample(), r.carrier.usualInput)
			if err != nil {
				return nil, err
			}
			departure = append(departure,
				make([]float64, r.layout.OutputChannels()*r.frame.Grid().Size()-len(departure))...)
		}
		for number := range r.Members {
			m := &member{start: own, number: number, input: inputs[len(members)], departure: slices.Clone(departure)}
			if err := r.start(m.input, own.past); err != nil {
				return nil, err
			}
			m.rng, m.reach = r.generatorOf(own, number), r.reachFrom(m.input)
			members = append(members, m)
		}
	}
	return members, nil
}

// generatorOf goes by the start's date where it has one, so that a selection from a file draws the
// same members as the whole.
func (r *rollout) generatorOf(s start, number int) *rand.Rand {
	hash := fnv.New64a()
	if date, dated := r.series.Date(s.sample()); dated {
		_, _ = fmt.Fprint(hash, date, r.series.memberOf[s.sample()], " ", number)
	} else {
		_, _ = fmt.Fprint(hash, s.sample(), " ", number)
	}
	return rand.New(rand.NewPCG(r.Seed, hash.Sum64()))
}

// largestSquare is that of the channel of a state that has the largest mean square.
// It is not finite if any value is not.
func (s *Scheme) largestSquare(state []float64) (largest float64) {
	for field := range slices.Chunk(state[:len(s.in.mean)], s.space.Size()) {
		var square float64
		for i, w := range s.space.weights {
			square += w * field[i] * field[i]
		}
		largest = max(largest, square)
	}
	return largest
}

// reachFrom allows twenty times the size of the data or of the start. No forecast of use gets there.
func (s *Scheme) reachFrom(input []float64) float64 {
	const times = 20
	reach := times * times * max(s.largestSquare(input), 1)
	if s.envelope != nil {
		reach += floats.Sum(s.envelope.limits)
	}
	return reach
}

func (r *rollout) takeStep(model stepper, b Batch, members []*member, step int, visit func(outcome) error) error {
	for _, m := range members {
		if step < m.start.steps {
			if err := r.step(r.stepOf(m.input, 0, 1), m.start.sample(), step, m.rng); err != nil {
				return err
			}
		}
	}
	outputs, err := model(b, step)
	if err != nil {
		return err
	}
	for i, output := range slices.Collect(slices.Chunk(outputs, r.outputSize())) {
		m := members[i]
		if step >= m.start.steps {
			continue
		}
		o := outcome{start: m.start, step: step, member: m.number}
		o.values, err = r.advance(m, output, step)
		if err != nil {
			return err
		}
		if err := visit(o); err != nil {
			return err
		}
	}
	return nil
}

// advance returns an output as the user gets it.
func (r *rollout) advance(m *member, output []float64, step int) ([]float64, error) {
	if r.layout.History > 0 {
		m.lost = m.lost || !isFinite(floats.Sum(output)) || r.largestSquare(output) > m.reach
	}
	if m.lost {
		clear(r.past(m.input)) // so that it does not overflow beside the others
		return nil, nil
	}
	date, _ := r.series.dateAfter(m.start.sample(), r.layout.Step, step+1)
	if err := r.finish(output, m.input, date); err != nil || !r.layout.GivesFields() || r.layout.OnGrid() {
		return output, err
	}
	return r.atPoints(m, output, date)
}

// atPoints adds the detail to the coefficients.
func (r *rollout) atPoints(m *member, coeffs []float64, date dataset.Date) ([]float64, error) {
	values, err := r.frame.SynthesizeValues(nil, coeffs, r.layout.Band)
	if err != nil {
		return nil, err
	}
	r.carrier.addUsual(values, date, 1)
	if m.departure != nil {
		r.carrier.advance(m.departure)
		if r.noise != nil {
			err = r.noise.addTo(m.departure, m.rng)
		}
		floats.Add(values, m.departure)
	}
	r.keepWithinBounds(values)
	return values, err
}
