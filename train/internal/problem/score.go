package problem

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A Score is how a model or a baseline does on held-out examples.
type Score struct {
	// Name and Note are a baseline's.
	Name, Note string
	// Metrics has "accuracy" for classes, and "iou" too for classes at points. For fields and numbers it has "mse", the
	// mean square error of the normalised values, and for each variable "rmse NAME", in its own units.
	Metrics map[string]float64
	// Loss ranks the models of one problem: lower is better.
	Loss float64
}

// Scoring says how to go through held-out examples.
type Scoring struct {
	// BatchSize is 32 by default.
	BatchSize int
	// Group, if set, shares the examples among its ranks.
	Group train.Group
}

// These many draws of a noisy problem are enough.
const validationDraws, testDraws = 128, 1024

// A rival answers for a whole batch.
type rival func(b Batch, draws []*Draw) ([]float64, error)

func (how Scoring) batchSize() int { return cmp.Or(how.BatchSize, usualBatchSize) }

const usualBatchSize = 32

// LargestBatch returns the most samples that validation and the test give a model at once.
func LargestBatch(p *Prepared, how Scoring) int {
	if p.opened() && (p.problem.Noisy || p.scheme.layout.Ensemble) { // each example is then drawn many times
		return how.batchSize()
	}
	_, _, validation, test := p.Counts()
	return min(how.batchSize(), max(validation, test, 1))
}

// An entrant is a rival, with the error that it makes in an example's detail.
type entrant struct {
	answer rival
	detail func(detailError) []float64
}

func carriedDetail(e detailError) []float64 { return e.carried }

// memberOf answers with the model's output for the batch's own noise, if it takes any.
func (p *Prepared) memberOf(predict Predictor) rival {
	return func(b Batch, _ []*Draw) ([]float64, error) {
		return p.scheme.run(predict, Batch{Inputs: b.Inputs, Hints: b.Hints})
	}
}

// An ensemble is scored by the mean of so many members.
const validationMembers, testMembers = 2, 16

// meanOf answers with the mean of an ensemble's members, or else as memberOf does.
func (p *Prepared) meanOf(predict Predictor, members int) rival {
	l, member := p.scheme.layout, p.memberOf(predict)
	if !l.Ensemble {
		return member
	}
	return func(b Batch, draws []*Draw) ([]float64, error) {
		mean := make([]float64, len(draws)*p.scheme.outputSize())
		size := len(b.Inputs.Data) / len(draws)
		for range members {
			for i, d := range draws {
				p.scheme.drawNoise(b.Inputs.Data[(i+1)*size-l.NoiseChannels()*d.Space.Size():], d.Rand)
			}
			outputs, err := member(b, draws)
			if err != nil {
				return nil, err
			}
			floats.AddScaled(mean, 1/float64(members), outputs)
		}
		return mean, nil
	}
}

// Validate scores a model on the validation examples. A forecast's Loss is that of its rollouts.
// It is an error if there are no examples.
func (p *Prepared) Validate(predict Predictor, how Scoring) (Score, error) {
	if err := p.ready(); err != nil || len(p.validation) == 0 {
		return Score{}, cmp.Or(err, errors.New("task: there are no validation examples"))
	}
	scores, err := p.score(p.validation, validationDraws, nil, how,
		entrant{p.meanOf(predict, validationMembers), carriedDetail})
	if l := p.scheme.layout; err != nil || !isFinite(scores[0].Loss) || p.validatedSteps() == 1 && !l.Ensemble {
		return scores[0], err
	}
	scores[0].Loss, err = p.rolloutLoss(predict, how)
	scores[0].Metrics["rollout loss"] = scores[0].Loss
	return scores[0], err
}

// Test scores a model on the test examples, and on their variant. Every model and baseline gets the same draws.
func (p *Prepared) Test(predict Predictor, how Scoring) (Score, error) {
	if err := p.ready(); err != nil {
		return Score{}, err
	}
	scores, err := p.testAll(how, entrant{p.meanOf(predict, testMembers), carriedDetail})
	if p.scheme.layout.Ensemble {
		scores[0].Note = fmt.Sprint("is the mean of ", testMembers, " members")
	}
	return scores[0], err
}

func (p *Prepared) testAll(how Scoring, rivals ...entrant) ([]Score, error) {
	scores, err := p.score(p.test, testDraws, nil, how, rivals...)
	if err == nil {
		err = p.addRollouts(scores, how, rivals)
	}
	variant := p.problem.Variant
	if err != nil || variant.Alter == nil {
		return scores, err
	}
	varied, err := p.score(p.test, testDraws, variant.Alter, how, rivals...)
	for i, score := range varied {
		for name, value := range score.Metrics {
			scores[i].Metrics[name+"_"+variant.Name] = value
		}
	}
	return scores, err
}

// Baselines returns those of the problem, and then the usual ones.
func (p *Prepared) Baselines() []Baseline {
	if !p.opened() {
		return nil
	}
	all := slices.Concat(p.problem.Baselines, p.goal.baselines())
	for i, b := range all {
		all[i] = p.atOwnPoints(b)
	}
	return all
}

// TestBaselines is Test for each of the baselines. It keeps its result for a later call.
func (p *Prepared) TestBaselines(how Scoring) ([]Score, error) {
	if err := p.ready(); err != nil {
		return nil, err
	}
	if *p.baselines != nil {
		return *p.baselines, nil
	}
	baselines := p.Baselines()
	scores := make([]Score, len(baselines))
	for i, baseline := range baselines {
		score, err := p.testBaseline(baseline, how)
		if err == nil && !isFinite(score.Loss) {
			err = fmt.Errorf("its score is %w: check the last samples", train.ErrNotFinite)
		}
		if err != nil {
			return nil, fmt.Errorf("the baseline %s: %w", baseline.Name, err)
		}
		score.Name, score.Note = baseline.Name, baseline.Note
		scores[i] = score
	}
	*p.baselines = scores
	return scores, nil
}

func (p *Prepared) testBaseline(baseline Baseline, how Scoring) (Score, error) {
	if baseline.atPoints != nil {
		return p.testAtPoints(baseline.atPoints)
	}
	guess, err := baseline.Fit(p)
	if err != nil || guess == nil {
		return Score{}, cmp.Or(err, errors.New("it has no guess"))
	}
	e := entrant{detail: carriedDetail, answer: func(_ Batch, draws []*Draw) (outputs []float64, err error) {
		size := p.scheme.outputSize()
		outputs = make([]float64, len(draws)*size)
		for i := 0; i < len(draws) && err == nil; i++ {
			err = guess(outputs[i*size:][:size], draws[i])
		}
		return outputs, err
	}}
	if baseline.Name == meanName {
		e.detail = func(own detailError) []float64 { return own.usual }
	}
	scores, err := p.testAll(how, e)
	return scores[0], err
}

// A Curve is the result of a [Sweep].
type Curve struct {
	Title, Amount, Metric string
	At, Values            []float64
}

// Sweep scores a model at each amount of the problem's [Sweep], on up to 1,000 test examples.
// Without a Sweep it scores each step of the problem's [Rollout]. The curve is empty if the problem has neither.
func (p *Prepared) Sweep(predict Predictor, how Scoring) (Curve, error) {
	const mostExamples = 1000
	switch err := p.ready(); {
	case err != nil || how.BatchSize < 0:
		return Curve{}, cmp.Or(err, fmt.Errorf("task: a batch cannot have %d samples", how.BatchSize))
	case p.problem.Sweep.Alter == nil && p.problem.Rollout.Steps > 0:
		return p.curveOfLeads(predict, how)
	case p.problem.Sweep.Alter == nil:
		return Curve{}, nil
	}
	sweep := p.problem.Sweep
	curve := Curve{Title: sweep.Title, Amount: sweep.Amount, At: sweep.At}
	for _, amount := range sweep.At {
		scores, err := p.score(p.test[:min(len(p.test), mostExamples)], validationDraws, func(d *Draw) error {
			return sweep.Alter(d, amount)
		}, how,
			entrant{p.meanOf(predict, validationMembers), carriedDetail})
		if err != nil {
			return Curve{}, err
		}
		curve.Metric = slices.Min(slices.Collect(maps.Keys(scores[0].Metrics)))
		curve.Values = append(curve.Values, scores[0].Metrics[curve.Metric])
	}
	return curve, nil
}

// score always returns a score for each rival, which is empty after an error.
func (p *Prepared) score(
	examples []int, enough int, further func(*Draw) error, how Scoring, rivals ...entrant,
) ([]Score, error) {
	scores := make([]Score, len(rivals))
	ranks, err := team.Of(how.Group)
	if err != nil || how.BatchSize < 0 {
		return scores, cmp.Or(err, fmt.Errorf("task: a batch cannot have %d samples", how.BatchSize))
	}
	if p.problem.Noisy {
		examples = slices.Repeat(examples, (enough+len(examples)-1)/len(examples))
	}
	// Each rival has the goal's sums, and then one for each of the problem's own metrics.
	usual, size := p.goal.sums(), p.scheme.outputSize()
	all := make([]float64, len(rivals)*(usual+len(p.problem.Metrics)))
	sums := slices.Collect(slices.Chunk(all, len(all)/len(rivals)))
	var b Batch
	from, to := ranks.Share(len(examples))
	for samples := range slices.Chunk(p.withNoise(examples, uint64(enough))[from:to], how.batchSize()) {
		draws, err := p.draw(&b, samples, oneStep, further)
		for r := 0; r < len(rivals) && err == nil; r++ {
			var outputs []float64
			outputs, err = rivals[r].answer(b, draws)
			for i := 0; i < len(draws) && err == nil; i++ {
				p.tally(sums[r], outputs[i*size:][:size], draws[i])
				p.tallyDetail(sums[r], rivals[r].detail(p.detailErrors[draws[i].Index]))
			}
		}
		if err != nil {
			return scores, err
		}
	}
	if err := team.Sum(ranks, "the scores", all); err != nil {
		return scores, err
	}
	for r := range scores {
		scores[r] = p.goal.score(sums[r][:usual])
		if p.problem.OnlyOwnMetrics {
			clear(scores[r].Metrics)
		}
		for i, metric := range p.problem.Metrics {
			scores[r].Metrics[metric.Name] = sums[r][usual+i] / float64(len(examples))
			if !isFinite(sums[r][usual+i]) {
				scores[r].Loss = math.NaN()
			}
		}
	}
	return scores, nil
}

func (p *Prepared) tally(sums, output []float64, d *Draw) {
	// On a grid, NaN would pass for a missing point.
	if !isFinite(floats.Sum(output)) {
		floats.AddConst(math.NaN(), sums)
		return
	}
	usual := p.goal.sums()
	p.goal.tally(sums[:usual], output, d)
	for i, metric := range p.problem.Metrics {
		sums[usual+i] += metric.Of(output, d)
	}
}

// tallyDetail adds what lies above the band, which is orthogonal to all within it.
func (p *Prepared) tallyDetail(sums, squares []float64) {
	for c, square := range squares {
		scale := p.scheme.out.scale[c]
		sums[2*c] += square / (scale * scale)
	}
}
