package problem

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A Rollout tests a forecast further ahead, by feeding each of its outputs back in.
// It starts from the test examples that have Steps targets.
type Rollout struct {
	Steps int
	// Metric is taken after each step, when the draw has that step's target.
	// Its Name is that of the result after the last.
	Metric Metric
	// Title, Amount and Measure are those of the chart of it against the steps, and of its two axes.
	Title, Amount, Measure string
}

// A heldRollout is some held-out examples, each to be followed for as many of some steps as it has targets.
type heldRollout struct {
	examples       []int
	steps, members int
	answer         rival
	// visit gets the output of each member, with a draw that has the step's target.
	visit func(step int, d *Draw, members [][]float64) error
}

// rollOut visits this rank's share of the examples.
func (p *Prepared) rollOut(r heldRollout, how Scoring) error {
	ranks, err := team.Of(how.Group)
	if err != nil {
		return err
	}
	var repeated []int
	for _, example := range r.examples {
		repeated = append(repeated, slices.Repeat([]int{example}, r.members)...)
	}
	from, to := ranks.Share(len(r.examples))
	samples := p.withNoise(repeated, testDraws)[from*r.members : to*r.members]
	var b Batch
	for some := range slices.Chunk(samples, max(how.batchSize()/r.members, 1)*r.members) {
		draws, err := p.draw(&b, some, oneStep, nil)
		for step := 0; step < r.steps && err == nil; step++ {
			err = p.takeStep(r, b, draws, step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Prepared) takeStep(r heldRollout, b Batch, draws []*Draw, step int) error {
	answers, err := r.answer(b, draws)
	if err != nil {
		return err
	}
	outputs := slices.Collect(slices.Chunk(answers, p.scheme.outputSize()))
	inputs := slices.Collect(slices.Chunk(b.Inputs.Data, len(b.Inputs.Data)/len(draws)))
	for i, d := range draws {
		targets := p.problem.Examples[d.Index].Targets
		if step >= len(targets) {
			continue
		}
		if i%r.members == 0 {
			d.Targets = targets[step:]
			if err := cmp.Or(p.goal.target(d), r.visit(step, d, outputs[i:i+r.members])); err != nil {
				return err
			}
		}
		if step+1 < min(len(targets), r.steps) {
			p.scheme.feedBack(inputs[i], outputs[i])
			if err := p.feed().step(p.scheme.stepOf(inputs[i], 0, 1), d.Inputs[0], step+1, d.Rand); err != nil {
				return err
			}
		}
	}
	return nil
}

// meanOverLeads returns, for each step that any example reaches, the mean of some numbers.
func (p *Prepared) meanOverLeads(
	r heldRollout, how Scoring, count int, measure func(d *Draw, members [][]float64) ([]float64, error),
) (means [][]float64, err error) {
	all := make([]float64, r.steps*(count+1))
	sums := slices.Collect(slices.Chunk(all, count+1))
	r.visit = func(step int, d *Draw, members [][]float64) error {
		numbers, err := measure(d, members)
		if err == nil {
			floats.Add(sums[step], append(numbers, 1))
		}
		return err
	}
	if err := p.rollOut(r, how); err != nil {
		return nil, err
	}
	ranks, _ := team.Of(how.Group) // rollOut has checked it
	if err := team.Sum(ranks, "the rollouts", all); err != nil {
		return nil, err
	}
	for _, sum := range sums {
		if sum[count] > 0 {
			means = append(means, floats.ScaleTo(sum[:count], 1/sum[count], sum[:count]))
		}
	}
	return means, nil
}

// mostValidated is enough starts to rank the epochs by, since neighbouring ones are much alike.
const mostValidated = 32

// rolloutLoss is the mean square error of the validation examples' rollouts, or an ensemble's fair CRPS.
func (p *Prepared) rolloutLoss(predict Predictor, how Scoring) (float64, error) {
	l := p.scheme.layout
	r := heldRollout{
		examples: spreadOut(p.validation, mostValidated),
		steps:    l.longestRollout(),
		members:  l.trainingMembers(),
		answer:   p.memberOf(predict),
	}
	means, err := p.meanOverLeads(r, how, 1, func(d *Draw, members [][]float64) ([]float64, error) {
		loss, err := p.stepLoss(d, members)
		return []float64{loss}, err
	})
	var sum, weights float64
	for step, mean := range means {
		sum += p.weightOfStep(step) * mean[0]
		weights += p.weightOfStep(step)
	}
	return sum / weights, err
}

func (p *Prepared) stepLoss(d *Draw, members [][]float64) (float64, error) {
	var misses []float64
	for _, member := range members {
		if !isFinite(floats.Sum(member)) {
			return math.NaN(), nil
		}
		misses = append(misses, floats.SubTo(make([]float64, len(member)), member, d.Target)...)
	}
	if len(members) == 1 {
		return p.meanOverChannels(d.Space, misses, misses), nil
	}
	var loss float64
	err := d.Space.AsValues(misses, func(values []float64, grid sphere.Grid) error {
		first, second := values[:len(values)/2], values[len(values)/2:]
		roots := make([]float64, len(first))
		for i, a := range first {
			roots[i] = math.Sqrt(max(math.Abs(a)+math.Abs(second[i])-math.Abs(a-second[i]), 0) / 2)
		}
		loss = p.meanOverChannels(gridSpace(grid), roots, roots)
		return nil
	})
	return loss, err
}

// meanOverChannels is that of f·g, by the weights of the variables.
func (p *Prepared) meanOverChannels(space *Space, f, g []float64) float64 {
	var sum, weights float64
	for c := range len(f) / space.Size() {
		if product, area := space.product(f[c*space.Size():], g[c*space.Size():]); area > 0 {
			sum += p.weightOf(c) * product / area
			weights += p.weightOf(c)
		}
	}
	return sum / max(weights, math.SmallestNonzeroFloat64)
}

// testRollout returns the mean of the problem's own metric after each step.
func (p *Prepared) testRollout(how Scoring, answer rival) ([]float64, error) {
	rollout := p.problem.Rollout
	examples := slices.DeleteFunc(slices.Clone(p.test), func(i int) bool {
		return len(p.problem.Examples[i].Targets) < rollout.Steps
	})
	if len(examples) == 0 {
		return nil, fmt.Errorf("the task %s has no test example with %d targets", p.about.Name, rollout.Steps)
	}
	r := heldRollout{examples: examples, steps: rollout.Steps, members: 1, answer: answer}
	means, err := p.meanOverLeads(r, how, 1, func(d *Draw, members [][]float64) ([]float64, error) {
		return []float64{rollout.Metric.Of(members[0], d)}, nil
	})
	return slices.Concat(means...), err
}

func (p *Prepared) addRollouts(scores []Score, how Scoring, rivals []entrant) error {
	for i := 0; i < len(rivals) && p.problem.Rollout.Steps > 0; i++ {
		means, err := p.testRollout(how, rivals[i].answer)
		if err != nil {
			return err
		}
		last := means[len(means)-1]
		scores[i].Metrics[p.problem.Rollout.Metric.Name] = last
		if !isFinite(last) {
			scores[i].Loss = math.NaN()
		}
	}
	return nil
}

func (p *Prepared) curveOfLeads(predict Predictor, how Scoring) (curve Curve, err error) {
	rollout := p.problem.Rollout
	curve = Curve{Title: rollout.Title, Amount: rollout.Amount, Metric: rollout.Measure}
	for step := range rollout.Steps {
		curve.At = append(curve.At, float64(step+1))
	}
	curve.Values, err = p.testRollout(how, p.meanOf(predict, testMembers))
	return curve, err
}
