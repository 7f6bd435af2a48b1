package problem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/permute"
)

// The ways to split.
const (
	inOrder  = "order"
	byClass  = "class"
	atRandom = "random"
)

// heldShare is that of the examples for validation, and again for the test.
const heldShare = 0.15

// divide holds examples out for validation and for the test, in the same way for every seed and model.
func (p *Prepared) divide() error {
	const leastExamples = 4
	source, count := p.data.Source, len(p.problem.Examples)
	held, usual := source.Held, source.Held == [2]int{}
	if usual && count < leastExamples {
		return fmt.Errorf("the task %s needs at least %d samples along the file's time axis, or its first, "+
			"to make examples of, and there are %d, which make %d",
			p.about.Name, leastExamples, p.data.Input.Len(), count)
	}
	if usual {
		each := max(1, int(math.Round(heldShare*float64(count))))
		held = [2]int{each, each}
	}
	// Neighbours in a file are often alike, so a split at random would test on near copies of the training samples.
	p.split = cmp.Or(source.Split, inOrder)
	if source.Split == "" && source.SplitAt == nil && usual && p.problem.Gives == Class && !p.data.Input.IsTimed() {
		p.split = byClass
	}
	order := permute.Identity(count)
	switch {
	case p.split == byClass && (p.problem.Gives != Class || !usual):
		return errors.New("a split by class is for classes, and holds out the usual share of each")
	case source.SplitAt != nil:
		var err error
		held, err = p.heldFromDates()
		if err != nil {
			return err
		}
	case p.split == byClass:
		order, held = p.lastOfEachClass()
	case p.split == atRandom && p.problem.Forecasts:
		return errors.New("a forecast's split is always order, since at random it would be tested between the times " +
			"that it has seen")
	case p.split == atRandom:
		order = rand.New(rand.NewPCG(0, 0)).Perm(count)
	}
	if held[1] == 0 {
		return errors.New("no class has two samples, so none can be held out")
	}
	if max(held[0], held[1]) >= count || held[0]+held[1] >= count || source.OnValidation && held[0] == 0 {
		return fmt.Errorf("cannot hold out %d and %d of %d examples", held[0], held[1], count)
	}
	end := count - held[0] - held[1]
	p.training, p.validation, p.test = order[:end], order[end:end+held[0]], order[end+held[0]:]
	if p.problem.Forecasts {
		if err := p.trimRollouts(); err != nil {
			return err
		}
	}
	if source.OnValidation {
		p.test = p.validation
	}
	return nil
}

// lastOfEachClass lists the examples for training, for validation and for the test, and counts the last two.
// A class keeps one for training first, then one for the test.
func (p *Prepared) lastOfEachClass() (order []int, held [2]int) {
	sizes, passed := map[string]int{}, map[string]int{}
	for _, e := range p.problem.Examples {
		sizes[e.Label]++
	}
	var training, validation, test []int
	for i, e := range p.problem.Examples {
		size := sizes[e.Label]
		each := max(1, int(math.Round(heldShare*float64(size))))
		passed[e.Label]++
		switch later := size - passed[e.Label]; {
		case passed[e.Label] == 1 || later >= 2*each:
			training = append(training, i)
		case later >= each:
			validation = append(validation, i)
		default:
			test = append(test, i)
		}
	}
	return slices.Concat(training, validation, test), [2]int{len(validation), len(test)}
}

// DescribeSplit says in words which examples a split of [Source.Split] holds out.
func DescribeSplit(split string) string {
	switch split {
	case byClass:
		return "the last of each class in the file's order"
	case atRandom:
		return "drawn at random"
	}
	return "the last in order"
}

// heldFromDates counts the examples whose answers are for the dates of validation, and for those of the test.
func (p *Prepared) heldFromDates() (held [2]int, err error) {
	input, at := p.data.Input, p.data.Source.SplitAt
	if input.along.Dates == nil {
		return held, fmt.Errorf("%s has no dates to split at", input.path)
	}
	var starts [2]calendar.Date
	for i, text := range at {
		written, ok := calendar.Parse(strings.TrimSpace(text), 0)
		if !ok {
			return held, fmt.Errorf("a split needs dates such as 2015 or 2015-07-01, not %q", text)
		}
		starts[i] = written.In(calendar.Calendar(input.along.Calendar))
	}
	for _, e := range p.problem.Examples {
		date, _ := input.Date(e.Inputs[0])
		if p.problem.Forecasts {
			date, _ = input.Date(e.Targets[0])
		}
		const allParts = 7
		switch {
		case calendar.Compare(date, starts[1], allParts) >= 0:
			held[1]++
		case calendar.Compare(date, starts[0], allParts) >= 0:
			held[0]++
		}
	}
	if training := len(p.problem.Examples) - held[0] - held[1]; min(training, held[0], held[1]) == 0 {
		return held, fmt.Errorf("a split at %s and %s leaves %d examples for training, %d for validation and %d for "+
			"the test, and each needs some",
			at[0], at[1], training, held[0], held[1])
	}
	return held, nil
}

// UsualRollout is the steps that a forecast's training ends with.
// Two days of weather are long enough for a model to meet its own errors.
const UsualRollout = 8

// trimRollouts ends each example's targets before those that are held out from it.
// If the source sets the steps, it leaves only the training examples that have them all.
func (p *Prepared) trimRollouts() error {
	steps := p.data.Source.Unroll
	if steps == 0 && p.origin.Earlier {
		steps = 1
	}
	p.problem.Examples = slices.Clone(p.problem.Examples)
	heldFromTraining := p.firstTargetsOf(slices.Concat(p.validation, p.test))
	if steps == 0 {
		p.trim(p.training, UsualRollout, heldFromTraining)
	} else {
		p.trim(p.training, steps, nil)
	}
	switch {
	case !p.origin.Earlier:
		p.trim(p.validation, maxSteps, p.firstTargetsOf(p.test))
	case p.problem.Rollout.Steps == 0: // a checkpoint knows its data by all the targets, which then went no further
		p.trim(slices.Concat(p.validation, p.test), steps, nil)
	}
	p.training = slices.DeleteFunc(slices.Clone(p.training), func(i int) bool {
		targets := p.problem.Examples[i].Targets
		return len(targets) < max(steps, 1) || slices.ContainsFunc(targets, func(sample int) bool {
			return heldFromTraining[sample]
		})
	})
	if len(p.training) == 0 {
		return fmt.Errorf("no training example is followed by %d steps without a gap: unroll fewer", steps)
	}
	return nil
}

func (p *Prepared) firstTargetsOf(examples []int) map[int]bool {
	samples := map[int]bool{}
	for _, i := range examples {
		samples[p.problem.Examples[i].Targets[0]] = true
	}
	return samples
}

// trim leaves some examples at most so many targets, and none from the first that is held out.
func (p *Prepared) trim(examples []int, most int, held map[int]bool) {
	for _, i := range examples {
		example := &p.problem.Examples[i]
		example.Targets = example.Targets[:min(most, len(example.Targets))]
		if first := slices.IndexFunc(example.Targets, func(sample int) bool { return held[sample] }); first >= 0 {
			example.Targets = example.Targets[:first]
		}
	}
}

// findLongest returns the most steps that half the training examples have, or 0 if that is only one,
// and keeps those examples.
func (p *Prepared) findLongest() int {
	var lengths []int
	for _, i := range p.training {
		lengths = append(lengths, len(p.problem.Examples[i].Targets))
	}
	longest := slices.Sorted(slices.Values(lengths))[len(lengths)/2]
	if longest < 2 || p.data.Source.Unroll > 0 {
		return 0
	}
	p.long = slices.DeleteFunc(slices.Clone(p.training), func(i int) bool {
		return len(p.problem.Examples[i].Targets) < longest
	})
	return longest
}

// WithValidation returns examples that have been read, with the last of training's held out for
// validation if none were.
func WithValidation(p *Prepared) (*Prepared, error) {
	if err := p.ready(); err != nil || len(p.validation) > 0 {
		return p, err
	}
	end := len(p.training) - max(1, int(math.Round(heldShare*float64(len(p.training)))))
	if end < 1 {
		return nil, errors.New("one example is too few to train on and to validate with")
	}
	other, own := *p, *p.examples
	own.training, own.validation, own.detailErrors = p.training[:end], p.training[end:], nil
	own.long = slices.DeleteFunc(slices.Clone(p.long), func(example int) bool { return example >= own.validation[0] })
	if len(own.long) == 0 {
		own.long = p.long
	}
	other.examples = &own
	return &other, nil
}
