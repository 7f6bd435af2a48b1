package train

import (
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A batch that runs whole, under the built-in optimisers, has its update in the compiled step. The weights, the
// moments and the average then stay on the back end, and a step sends it a few numbers and reads two.

// compiledUpdate is the state of such steps.
type compiledUpdate[T sphere.Float] struct {
	batch Batch
	// moved has the moments that the step under way has been bound to.
	moved []*moments[T]
	// averages has each parameter's part of the run's average.
	averages map[string][]T
	// Each step leaves the values that it overwrites in one of two spare sets, in turn.
	// So the other has those that last gave a finite loss.
	spare, good                      spareWeights[T]
	ofOptimizer, ofAverage, ofSpares backend.Residence
}

type spareWeights[T sphere.Float] struct {
	values map[string][]T
	// written names those that the set's step has filled.
	written []string
}

func (r *Run[T]) compilesUpdates() bool {
	for _, g := range r.groups.all {
		if _, ok := g.updater.method.(builtIn[T]); !ok {
			return false
		}
	}
	return r.settings.MicroBatchSize == 0 && r.team.Size() == 1
}

// An updatedParameter has the leaves of one parameter's update. Those that it has no use for are absent.
type updatedParameter[T sphere.Float] struct {
	descent.Weights
	parameter      *graph.Parameter[T]
	group          *parameterGroup[T]
	rule           descent.Rule
	spare, average ir.Term
	moments        []ir.Term
}

// update is the run's [descent.Update].
func (r *Run[T]) update(all []descent.Weights) (ir.Term, descent.Binder) {
	leaf := func(name string, shape []int) ir.Term {
		return ir.Term{Node: value.Input[T](all[0].Leaf.Graph(), "the update's "+name, nil, shape)}
	}
	// The first gradient only keeps the list from being empty once all is frozen.
	gradients := []ir.Term{all[0].Leaf.Number(0)}
	for _, w := range all {
		if w.Gradient.Node != nil {
			gradients = append(gradients, w.Gradient)
		}
	}
	norm, clip := descent.Clipped(gradients, r.settings.ClipNorm)
	// The numbers are each parameter's factors, then 1, and then the share of the average.
	numbers := leaf("numbers", []int{len(all)*descent.FactorCount + 2})
	one := numbers.Slice(0, numbers.Size()-2, numbers.Size()-1).Reshape()
	share := numbers.Slice(0, numbers.Size()-1, numbers.Size()).Reshape()
	updated := make([]updatedParameter[T], len(all))
	for i, w := range all {
		u := updatedParameter[T]{
			Weights:   w,
			parameter: r.model.Parameters().Get(w.Name),
			group:     &r.groups.all[r.groups.indexOf(w.Name)],
		}
		if w.Start.Node != nil {
			// The move starts from this copy, so that one pass over the weights does both.
			// XLA would drop a factor that it knew to be 1, and make the copy in a pass of its own.
			before := w.Start.Mul(one)
			u.spare = leaf("spare of "+w.Name, w.Leaf.Shape())
			norm = norm.Assigning(u.spare, before)
			if w.Gradient.Node != nil {
				u.rule = u.group.updater.method.(builtIn[T]).For(w.Name, u.parameter.Shape)
				for k := range u.rule.Moments() {
					u.moments = append(u.moments, leaf(fmt.Sprintf("moment %d of %s", k, w.Name), w.Leaf.Shape()))
				}
				factors := numbers.Slice(0, i*descent.FactorCount, (i+1)*descent.FactorCount)
				after, moments := u.rule.Move(before, clip(w.Gradient), factors, u.moments)
				for k, moment := range moments {
					norm = norm.Assigning(u.moments[k], moment)
				}
				norm = norm.Assigning(w.Leaf, after)
			}
		}
		if r.settings.Average > 0 {
			u.average = leaf("average of "+w.Name, w.Leaf.Shape())
			norm = norm.Assigning(u.average, descent.Follow(u.average, w.Leaf, share))
		}
		updated[i] = u
	}
	return norm, func(b backend.Backend, e backend.Executable) error { return r.bindUpdate(b, e, updated, numbers) }
}

func (r *Run[T]) bindUpdate(
	b backend.Backend, e backend.Executable, all []updatedParameter[T], numbersLeaf ir.Term,
) (err error) {
	c, numbers := r.compiled, make([]T, numbersLeaf.Size())
	keep := func(in *backend.Residence, leaf ir.Term, host []T) {
		if err == nil {
			err = in.Bind(b, e, leaf.Node, value.BufferOf(host), backend.Work)
		}
	}
	c.moved, c.spare.written = c.moved[:0], c.spare.written[:0]
	for i, u := range all {
		if u.spare.Node != nil {
			keep(&c.ofSpares, u.spare, c.spare.roomFor(u.parameter))
		}
		if u.average.Node != nil {
			keep(&c.ofAverage, u.average, r.averageOf(u.Name))
		}
		if u.moments == nil {
			continue
		}
		m := u.group.updater.momentsOf(u.parameter)
		rate := u.group.Rate(c.batch.Step, c.batch.Steps)
		if err := checkRate(rate); err != nil {
			return err
		}
		for k, factor := range u.rule.Factors(rate, m.steps+1) {
			numbers[i*descent.FactorCount+k] = T(factor)
		}
		for k, moment := range m.arrays {
			keep(&c.ofOptimizer, u.moments[k], moment)
		}
		c.moved = append(c.moved, m)
	}
	numbers[len(numbers)-2] = 1
	numbers[len(numbers)-1] = T(averageShare(r.settings.Average, r.at.done+1))
	return errors.Join(err, backend.Bind(b, e, numbersLeaf.Node, value.BufferOf(numbers)))
}

func (s *spareWeights[T]) roomFor(p *graph.Parameter[T]) []T {
	if s.values == nil {
		s.values = map[string][]T{}
	}
	if s.values[p.Name] == nil {
		s.values[p.Name] = make([]T, len(p.Data))
	}
	s.written = append(s.written, p.Name)
	return s.values[p.Name]
}

func (s *spareWeights[T]) restore(parameters *graph.Parameters[T]) {
	for _, name := range s.written {
		copy(parameters.Get(name).Data, s.values[name])
	}
}

// averageOf extends the average if it lacks the parameter.
func (r *Run[T]) averageOf(name string) []T {
	c := r.compiled
	if c.averages[name] == nil {
		_ = c.ofAverage.Fetch() // the residence keeps an error for its next use
		r.average.takeNew(r.model.Parameters())
		c.averages = map[string][]T{}
		r.average.each(func(p *graph.Parameter[T], average []T) { c.averages[p.Name] = average })
	}
	return c.averages[name]
}

// descendCompiled is descend for a step that has the update in it.
func (r *Run[T]) descendCompiled(whole part[T], batch Batch, draw uint64) (p Progress, err error) {
	c := r.compiled
	c.batch = batch
	whole.step.SetDraw(draw)
	loss, err := whole.step.Run(whole.arrays()...)
	if err != nil {
		return p, err
	}
	p = Progress{Batch: batch, Loss: float64(loss.Data[0]), Rate: r.settings.Rate(batch.Step, batch.Steps)}
	p.GradientNorm = float64(whole.step.Outputs()["norm"].Data[0])
	if !finite(p.Loss) || !finite(p.GradientNorm) {
		// The search for the culprit repeats the step, and with it the update.
		parameters, err := r.model.Parameters(), c.ofSpares.Fetch()
		c.spare.restore(parameters)
		var before snapshot[T]
		before.take(parameters)
		r.failure = errors.Join(r.notFinite(whole.step.FirstNonFinite()), err)
		before.restore()
		c.good.restore(parameters)
		return p, r.failure
	}
	for _, m := range c.moved {
		m.steps++
	}
	c.spare, c.good = c.good, c.spare
	return p, nil
}

// fetchState brings the optimiser's moments and the average to the host.
func (r *Run[T]) fetchState() error {
	if r.compiled == nil {
		return nil
	}
	return errors.Join(r.compiled.ofOptimizer.Fetch(), r.compiled.ofAverage.Fetch())
}
