package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// A problem is a task's examples. Example i has sample i as its input.
type problem struct {
	Config
	input, target *source // one and the same, except for Regress
	labels        []int
	noise         zoo.Noise
	in, out       *normalization
	split         string
	team          *team.Team

	training, validation, test []int
}

func newProblem(ctx context.Context, s Settings, ranks *team.Team) (_ *problem, err error) {
	p := &problem{Config: s.config(), team: ranks, noise: cmp.Or(zoo.Noise{Least: s.Noise[0], Most: s.Noise[1]}, zoo.UsualNoise)}
	if p.input, err = openSource(s.Input, nil); err != nil {
		return nil, err
	}
	p.target = p.input
	for _, step := range []func(Settings) error{p.findTargets, p.chooseBand, p.divide, func(Settings) error { return p.normalize(ctx, s) }} {
		if err := step(s); err != nil {
			return nil, errors.Join(err, p.close())
		}
	}
	return p, nil
}

func (p *problem) close() error {
	if p.target != p.input {
		return errors.Join(p.input.close(), p.target.close())
	}
	return p.input.close()
}

// These mark an error in opening another file than the input.
var (
	ErrInTarget = errors.New("the target")
	ErrInLabels = errors.New("the labels")
)

func (p *problem) findTargets(s Settings) error {
	switch p.Task {
	case Forecast:
		if err := p.input.sortByTime(); err != nil {
			return fmt.Errorf("%s: %w", s.Input.File, err)
		}
	case Regress:
		if s.Target.File == "" {
			s.Target.File, s.Target.More = s.Input.File, s.Input.More
		}
		target, err := openSource(s.Target, nil)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrInTarget, err)
		}
		p.target = target
		if paired, err := pairAtEqualTimes(p.input, target); err != nil {
			return err
		} else if paired && target.samples < max(target.stored, p.input.stored) {
			s.notef("The input and the target share %d times, of their %d and %d.", target.samples, p.input.stored, target.stored)
		}
		if target.samples != p.input.samples {
			return fmt.Errorf("the input has %d samples, but the target has %d", p.input.samples, target.samples)
		}
	case Classify:
		names, err := p.input.labelsFor(cmp.Or(s.Labels, s.Input.File), s.LabelVariable)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrInLabels, err)
		}
		p.Classes, p.labels = numberClasses(names)
	}
	for _, f := range p.input.fields {
		p.InputLabels = append(p.InputLabels, channelLabels(f))
	}
	if !slices.ContainsFunc(p.InputLabels, func(labels []string) bool { return labels != nil }) {
		p.InputLabels = nil
	}
	if p.Inputs = p.input.variables; p.Task != Classify {
		p.Outputs = p.target.variables
	}
	return nil
}

// numberClasses sorts numbers by their value, and before words.
func numberClasses(names []string) (classes []string, labels []int) {
	value := func(name string) float64 {
		if v, err := strconv.ParseFloat(name, 64); err == nil {
			return v
		}
		return math.Inf(1)
	}
	classes = slices.Compact(slices.Sorted(slices.Values(names)))
	slices.SortStableFunc(classes, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
	numbers := map[string]int{}
	for i, class := range classes {
		numbers[class] = i
	}
	for _, name := range names {
		labels = append(labels, numbers[name])
	}
	return classes, labels
}

func (p *problem) chooseBand(s Settings) error {
	const usualDegrees = 32
	most, usual := p.input.mostDegrees()
	targetMost, targetUsual := p.target.mostDegrees()
	if p.BandLimit = cmp.Or(s.BandLimit, min(usual, targetUsual, usualDegrees)); p.BandLimit > min(most, targetMost) {
		return fmt.Errorf("the grid holds a band limit of up to %d, not %d", min(most, targetMost), p.BandLimit)
	}
	grid := p.input.fields[0].Grid()
	p.input.band, p.target.band, p.Grid, p.NLat, p.NLon = p.band(), p.band(), grid.Kind(), grid.NLat(), grid.NLon()
	return p.validate()
}

func (p *problem) divide(s Settings) error {
	const heldShare, leastExamples = 0.15, 4
	examples := p.input.samples
	var starts []int
	if p.Task == Forecast {
		starts = p.input.evenSteps()
		if examples = len(starts); examples < p.input.samples-1 {
			s.notef("Left out %d pairs of times that span a gap, or another step than the usual one.", p.input.samples-1-examples)
		}
	}
	if examples < leastExamples {
		return fmt.Errorf("the task %s needs at least %d samples along the file's time axis, or its first, and there are %d",
			p.Task, leastExamples+p.input.samples-examples, p.input.samples)
	}
	order := rand.New(rand.NewPCG(0, 0)).Perm(examples) // the same for every seed and model
	if p.split = cmp.Or(s.Split, "order"); s.Split == "" && p.Task == Classify && p.input.fields[0].TimeAxis() < 0 {
		p.split = "random"
	}
	if p.split == "order" {
		slices.Sort(order)
	}
	for i := range starts {
		order[i] = starts[order[i]]
	}
	held := max(1, int(math.Round(heldShare*float64(examples))))
	p.training, p.validation, p.test = order[:examples-2*held], order[examples-2*held:examples-held], order[examples-held:]
	return nil
}

func (p *problem) normalize(ctx context.Context, s Settings) error {
	memory, marked := cmp.Or(s.Memory, 1<<30), make([]bool, p.input.samples)
	for _, i := range p.training {
		marked[i] = true
	}
	fit := func(from *source) (*normalization, error) {
		taken, err := from.keep(ctx, p.team, memory)
		if memory -= taken; err != nil {
			return nil, err
		}
		for _, f := range from.fields {
			s.notef("Found %v%s.", f, map[bool]string{true: ", to be streamed from the file"}[from.cache == nil])
		}
		fitted, err := fitNormalization(ctx, p.team, from, marked, p.Task == Classify)
		for _, note := range from.fillNotes() {
			s.notef("%s", note)
		}
		return fitted, err
	}
	var err error
	p.in, err = fit(p.input)
	if p.out = p.in; err == nil && p.Task == Regress {
		p.out, err = fit(p.target)
	}
	return err
}

// load gives the normalised inputs and targets of some examples, as [train.Data] does.
func (p *problem) load(inputs, targets *graph.Array[float64], examples []train.Sample) error {
	gather := func(dst *graph.Array[float64], from *source, n *normalization, later int) error {
		size := from.sampleSize()
		*dst = graph.NewArray(slices.Grow(dst.Data[:0], len(examples)*size)[:len(examples)*size], p.shapeOf(len(examples), from.variables)...)
		for i, example := range examples {
			if err := from.read(dst.Data[i*size:][:size], example.Index+later); err != nil {
				return err
			}
		}
		n.apply(dst.Data)
		return nil
	}
	if err := gather(inputs, p.input, p.in, 0); err != nil {
		return err
	}
	switch p.Task {
	case Forecast:
		return gather(targets, p.target, p.out, 1)
	case Regress:
		return gather(targets, p.target, p.out, 0)
	case Denoise:
		*targets = graph.NewArray(append(targets.Data[:0], inputs.Data...), inputs.Shape...)
		for i, example := range examples {
			zoo.AddNoise(inputs.Data[i*p.input.sampleSize():][:p.input.sampleSize()], p.band(), p.noise, example.Rand)
		}
	default:
		*targets = graph.NewArray(targets.Data[:0], len(examples))
		for _, example := range examples {
			targets.Data = append(targets.Data, float64(p.labels[example.Index]))
		}
	}
	return nil
}

// withNoise gives each example a generator that depends on the stream and its place.
func withNoise(examples []int, stream uint64) []train.Sample {
	samples, seeds := make([]train.Sample, len(examples)), rand.NewPCG(0, stream)
	for i, example := range examples {
		samples[i] = train.Sample{Index: example, Rand: rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64()))}
	}
	return samples
}

// trainingData is the training examples in the model's precision.
type trainingData[T sphere.Float] struct {
	*problem
	inputs, targets graph.Array[float64]
}

func (d *trainingData[T]) Len() int { return len(d.training) }

func (d *trainingData[T]) Load(inputs, targets *graph.Array[T], samples []train.Sample) error {
	for i, sample := range samples {
		samples[i].Index = d.training[sample.Index]
	}
	err := d.load(&d.inputs, &d.targets, samples)
	*inputs, *targets = convert(inputs.Data, d.inputs), convert(targets.Data, d.targets)
	return err
}

func convert[To, From sphere.Float](spare []To, a graph.Array[From]) graph.Array[To] {
	data := slices.Grow(spare[:0], len(a.Data))[:len(a.Data)]
	for i, v := range a.Data {
		data[i] = To(v)
	}
	return graph.NewArray(data, a.Shape...)
}
