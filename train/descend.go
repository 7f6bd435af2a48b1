package train

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A share is the places of a batch that this rank runs at once, and their fraction of the batch. A rank for which a
// micro-batch has no sample left is idle: it runs on the first, so as to meet the others at each batch
// norm, and counts for nothing.
type share struct {
	first, count int
	weight       float64
}

// sharesOf returns this rank's share of each micro-batch.
func (r *Run[T]) sharesOf(samples int) (shares []share) {
	size := min(samples, cmp.Or(r.settings.MicroBatchSize, samples))
	for first := 0; first < samples; first += size {
		if from, to := r.team.Share(min(size, samples-first)); from < to {
			shares = append(shares, share{first + from, to - from, float64(to-from) / float64(samples)})
		} else {
			shares = append(shares, share{first, 1, 0})
		}
	}
	return shares
}

// A part is a share with its examples and its graph. The parts' losses and gradients add up to those of the batch.
type part[T sphere.Float] struct {
	share
	examples[T]
	step *graph.Step[T]
}

func (r *Run[T]) partsOf(batch *loaded[T]) (parts []part[T], err error) {
	if batch.err != nil {
		return nil, batch.err
	}
	shares, total, done := r.sharesOf(len(batch.Indices)), 0, 0
	for _, own := range shares {
		total += own.count
	}
	for _, own := range shares {
		p := part[T]{share: own}
		p.examples, err = batch.part(done, own.count, total)
		if err != nil {
			return nil, err
		}
		p.step, err = r.steps.of(p.examples, own.weight)
		if err != nil {
			return nil, err
		}
		if err := r.checkLoneSamples(p.step); err != nil {
			return nil, err
		}
		parts, done = append(parts, p), done+own.count
	}
	if !r.prepared {
		r.prepared, err = true, errors.Join(r.groups.check(r.model.Parameters()), r.align())
	}
	return parts, err
}

// checkLoneSamples refuses a run whose batch norms would never see two values.
// A run that was stored goes on as it began.
func (r *Run[T]) checkLoneSamples(step *graph.Step[T]) error {
	if lone := r.settings.BatchSize == 1 || r.settings.MicroBatchSize == 1 || r.data.count == 1; !lone || r.restored {
		return nil
	}
	return step.CheckLoneSample()
}

// A slope is the loss of a batch, and its gradients.
type slope[T sphere.Float] struct {
	loss      T
	gradients []graph.Gradient[T]
	// culprit names the first op on this rank whose result was not finite.
	culprit func() string
}

// descend changes the parameters, or returns an error and leaves good ones.
func (r *Run[T]) descend(batch *loaded[T]) (p Progress, err error) {
	parts, err := r.partsOf(batch)
	if err != nil {
		return p, err
	}
	draw := r.settings.generator(drawStream, batch.Step).Uint64()
	if r.compiled != nil {
		return r.descendCompiled(parts[0], batch.Batch, draw)
	}
	r.before.take(r.model.Parameters())
	s, err := r.slopeOf(parts, draw)
	if err != nil {
		r.before.restore()
		return p, err
	}
	p = Progress{Batch: batch.Batch, Loss: float64(s.loss), Rate: r.settings.Rate(batch.Step, batch.Steps)}
	p.GradientNorm = ClipNorm(s.gradients, r.settings.ClipNorm)
	if !finite(p.Loss) || !finite(p.GradientNorm) {
		r.failure = r.notFinite(s.culprit())
		r.before.restore()
		r.good.restore()
		return p, r.failure
	}
	if err := r.groups.update(s.gradients, batch.Batch); err != nil {
		r.before.restore()
		return p, err
	}
	r.before, r.good = r.good, r.before
	if r.settings.Average > 0 {
		r.average.follow(r.model.Parameters(), r.settings.Average, r.at.done+1)
	}
	return p, nil
}

// notFinite takes the first op on this rank whose result was not finite.
func (r *Run[T]) notFinite(culprit string) error {
	op, err := r.firstNonFinite(culprit)
	failure := fmt.Errorf("train: the loss or its gradient is %w, first in %s: check the data, or lower the rate",
		ErrNotFinite, op)
	return errors.Join(failure, err)
}

func (r *Run[T]) slopeOf(parts []part[T], draw uint64) (slope[T], error) {
	if len(parts) > 1 || r.team.Size() > 1 {
		return r.summedSlope(parts, draw)
	}
	step := parts[0].step
	step.SetDraw(draw)
	loss, err := step.Run(parts[0].arrays()...)
	if err != nil {
		return slope[T]{}, err
	}
	return slope[T]{loss.Data[0], step.Gradients(), step.FirstNonFinite}, nil
}

// summedSlope adds up the parts, and then the ranks in one exchange.
func (r *Run[T]) summedSlope(parts []part[T], draw uint64) (s slope[T], err error) {
	var totals []float64
	for _, p := range parts {
		totals, err = addWeights(totals, p.step, p.examples, p.weight > 0)
		if err != nil {
			return s, err
		}
	}
	if len(totals) > 0 {
		if err := team.Sum(r.team, "the weights of the loss", totals); err != nil {
			return s, err
		}
	}

	var culprit string
	for i, p := range parts {
		loss, err := r.runPart(p, totals, draw)
		if err != nil {
			return s, err
		}
		own := p.step.Gradients()
		if i == 0 {
			s.gradients = r.clearedSums(own)
		}
		if p.weight == 0 {
			continue
		}
		if culprit == "" && !finite(float64(loss)+ClipNorm(own, 0)) {
			culprit = p.step.FirstNonFinite()
		}
		r.sums[len(r.sums)-1] += loss
		if err := accumulate(s.gradients, own); err != nil {
			return s, err
		}
	}
	err = team.Sum(r.team, "the gradients", r.sums)
	s.loss, s.culprit = r.sums[len(r.sums)-1], func() string { return culprit }
	return s, err
}

func (r *Run[T]) runPart(p part[T], totals []float64, draw uint64) (T, error) {
	p.step.SetDraw(draw)
	err := errors.Join(p.step.SetDivisors(divisorsOf(totals, p.weight)), p.step.SetShare(graph.Share{
		First: p.first, Count: p.count,
		Pool: func(name string, sums []float64) {
			if p.weight == 0 {
				clear(sums)
			}
			_ = team.Sum(r.team, "the statistics of "+name, sums) // the team keeps an error for its next meeting
		},
	}))
	if err != nil {
		return 0, err
	}
	loss, err := p.step.Run(p.arrays()...)
	if err != nil {
		return 0, err
	}
	return loss.Data[0], nil
}

// clearedSums returns gradients of zero that lie end to end in r.sums, with one more place after them for the loss.
func (r *Run[T]) clearedSums(like []graph.Gradient[T]) []graph.Gradient[T] {
	size := 1
	for _, g := range like {
		size += len(g.Data)
	}
	if len(r.sums) != size {
		r.sums = make([]T, size)
	}
	clear(r.sums)
	gradients, rest := make([]graph.Gradient[T], len(like)), r.sums
	for i, g := range like {
		gradients[i] = graph.Gradient[T]{Parameter: g.Parameter, Data: rest[:len(g.Data)]}
		rest = rest[len(g.Data):]
	}
	return gradients
}

func accumulate[T sphere.Float](sums, gradients []graph.Gradient[T]) error {
	for i, g := range gradients {
		if len(sums) != len(gradients) || sums[i].Parameter != g.Parameter {
			return errors.New("train: the model has other parameters for another size of batch")
		}
		kernel.Active[T]().AddScaled(sums[i].Data, sums[i].Data, g.Data, 1)
	}
	return nil
}
