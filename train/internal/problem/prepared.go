package problem

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/train/score"
)

// Prepared is a task's examples on some data.
// Once it has been read, any number of models can be trained and scored on it.
type Prepared struct {
	*examples
	scheme *Scheme
	// seed, varied and isLong are those of Reseeded, Varied and Lengthening.
	seed      uint64
	varied    bool
	isLong    func(step int) bool
	baselines *[]Score
}

// examples is what all the copies of a Prepared share.
type examples struct {
	about    About
	data     Data
	problem  Problem
	origin   Origin
	static   *Series
	forcings *forcings
	// frame has the points of the input, or those of a finer target. It is nil for samples in memory.
	frame frame
	goal  goal
	// weights has that of each output channel in the loss. It is nil if they are all 1.
	weights []float64

	split                      string
	training, validation, test []int
	// long has the training examples with the targets of the longest rollout.
	long []int

	// The rest is known once the fields are read.
	clock        *clock
	climate      *score.Climatology
	statistics   Statistics
	detailErrors map[int]detailError
}

// Open opens a source's files, and has the task pose its problem. It reads no fields yet: see [Prepared.Read].
// Always Close the result.
func Open(t Task, source Source, origin Origin) (_ *Prepared, err error) {
	if t == nil {
		return nil, errors.New("task: the task is nil")
	}
	source, err = source.inheritedFrom(origin.Parent)
	if err != nil {
		return nil, err
	}
	data := Data{Source: source.withPictureSizes(), byPosition: origin.Positions != nil}
	p := &Prepared{
		examples:  &examples{about: t.Describe().withDefaults(), data: data, origin: origin},
		baselines: new([]Score),
	}
	if err := cmp.Or(source.validate(), p.about.check(source)); err != nil {
		return nil, err
	}
	pose := func() (err error) {
		p.problem, err = t.Pose(&p.data)
		if err != nil {
			return err
		}
		return p.problem.complete(p.data.Input)
	}
	for _, step := range []func() error{p.openFiles, pose, p.openForecastFiles, p.divide, p.lay, p.weigh} {
		if err := step(); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

var errNotOpened = errors.New("task: Prepared must come from Open")

func (p *Prepared) opened() bool { return p != nil && p.examples != nil && p.goal != nil }

func (p *Prepared) ready() error {
	if !p.opened() || !p.scheme.made() {
		return errors.New("task: the examples must come from Open, and have been read")
	}
	return nil
}

func (p *Prepared) feed() feed { return feed{p.scheme, p.data.Input, p.clock, p.forcings} }

// About returns the task's description, with its defaults.
func (p *Prepared) About() About {
	if !p.opened() {
		return About{}
	}
	return p.about
}

// Layout returns what a model of these examples takes and gives. Until they are read, it may still move to the grid.
func (p *Prepared) Layout() Layout {
	if !p.opened() {
		return Layout{}
	}
	return p.scheme.layout
}

// SchemeOf returns what a model that is trained on some examples needs.
func SchemeOf(p *Prepared) *Scheme { return p.scheme }

// Counts returns the [Source.Split], and its numbers of examples.
func (p *Prepared) Counts() (split string, training, validation, test int) {
	if !p.opened() {
		return "", 0, 0, 0
	}
	return p.split, len(p.training), len(p.validation), len(p.test)
}

// Memory returns the bytes that the samples take, with their statistics and the batches of a size that are under way.
func (p *Prepared) Memory(batchSize int) int64 {
	const statistics, batches = 20, 4
	if !p.opened() {
		return 0
	}
	l := p.scheme.layout
	field := 8 * int64(l.Band.Size())
	if l.OnGrid() {
		field = 8 * int64(l.Grid.Size())
	}
	var kept int64
	for _, s := range p.series() {
		if bytes := int64(s.Len()) * int64(channelsOf(s.Variables())) * field; kept+bytes <= p.data.Source.memory() {
			kept += bytes
		}
	}
	if p.hasReference() {
		kept += int64(p.record().Bytes())
	}
	steps := l.longestRollout()
	channels := int64(l.inputChannels(steps, l.trainingMembers()) + steps*channelsOf(l.Outputs))
	return kept + (statistics*int64(channelsOf(l.Inputs))+batches*int64(batchSize)*channels)*field
}

// UseGrid keeps the fields as values on the input's grid, for a model that takes those. Call it before Read.
func (p *Prepared) UseGrid() {
	if p.opened() && !p.scheme.made() {
		p.scheme.layout.Points = pointsOf(p.frame)
	}
}

// Reseeded returns the same examples with another [Draw.Seed], and so with other noise in the tests.
func (p *Prepared) Reseeded(seed uint64) *Prepared {
	if p == nil {
		return nil
	}
	other := *p
	other.seed, other.baselines = seed, new([]Score)
	return &other
}

// Varied returns the same examples with the problem's [Variant] applied in training too, and that variant's name.
// It returns nil if the problem has none.
func (p *Prepared) Varied() (*Prepared, string) {
	if !p.opened() || p.problem.Variant.Alter == nil {
		return nil, ""
	}
	other := *p
	other.varied = true
	return &other, p.problem.Variant.Name
}

// Close closes the files.
func (p *Prepared) Close() (err error) {
	if p == nil || p.examples == nil {
		return nil
	}
	if own := p.problem.Target; own != p.data.Input && own != p.data.Target {
		err = own.close()
	}
	return errors.Join(err, p.data.Input.close(), p.data.Target.close(), p.static.close(), p.forcings.close())
}

func (p *Prepared) weightOf(channel int) float64 {
	if p.weights == nil {
		return 1
	}
	return p.weights[channel]
}

// weigh spreads the source's weights over the channels.
func (p *Prepared) weigh() error {
	given, outputs := p.data.Source.Weights, p.scheme.layout.Outputs
	if len(given) == 0 {
		return nil
	}
	if p.problem.Gives != Fields || p.problem.Loss != nil {
		return errors.New("weights are for the variables of a task that gives fields, with the usual loss")
	}
	own := slices.Repeat([]float64{1}, len(outputs))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		place := placeOf(name, namesOf(outputs))
		if place < 0 {
			return fmt.Errorf("%q has a weight, and is none of the outputs %s", name, quoted(namesOf(outputs)))
		}
		own[place] = given[name]
	}
	if !isFinite(floats.Sum(own)) || floats.Min(own) < 0 || floats.Max(own) == 0 {
		return errors.New("weights must be finite and not negative, and one must be positive")
	}
	for i, v := range outputs {
		p.weights = append(p.weights, slices.Repeat(own[i:i+1], v.Channels)...)
	}
	return nil
}
