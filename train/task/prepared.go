package task

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// Prepared is a task's examples on some data. Once it has been read, any number of models can be trained and scored on it.
type Prepared struct {
	about   About
	data    Data
	problem Problem
	static  *Series
	scheme  *Scheme
	goal    goal
	clock   *clock

	split                      string
	training, validation, test []int
	// seed and varied are those of Reseeded and Varied.
	seed      uint64
	varied    bool
	baselines *[]Score
}

// Open opens a source's files, and has the task pose its problem. It reads no fields yet: see [Prepared.Read]. Always Close the result.
func Open(t Task, source Source) (_ *Prepared, err error) {
	if t == nil {
		return nil, errors.New("task: the task is nil")
	}
	p := &Prepared{about: t.Describe().withDefaults(), data: Data{Source: source}, baselines: new([]Score)}
	if err := cmp.Or(source.validate(), p.about.check(source)); err != nil {
		return nil, err
	}
	pose := func() (err error) {
		if p.problem, err = t.Pose(&p.data); err != nil {
			return err
		}
		return p.problem.complete(p.data.Input)
	}
	for _, step := range []func() error{p.openFiles, pose, p.divide, p.lay} {
		if err := step(); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

func (p *Prepared) openFiles() (err error) {
	source := p.data.Source
	asInput, asTarget := arranger(byCoordinates), arranger(byCoordinates)
	if old := source.Format1; old != nil {
		asInput, asTarget = byPosition(old.Inputs), byPosition(old.Outputs)
		source.Input.Options.InRowOrder, source.Target.Options.InRowOrder = true, true
	}
	if source.Input.File == "" {
		p.data.Input, err = seriesInMemory(source)
	} else {
		p.data.Input, err = openSeries(source.Input, source.notef, asInput)
	}
	if err == nil && source.Target.given() {
		if p.data.Target, err = openSeries(source.Target.orIn(source.Input), source.notef, asTarget); err != nil {
			return fmt.Errorf("%w: %w", ErrInTarget, err)
		}
	}
	if err == nil && source.Static.given() {
		if p.static, err = openStatic(source); err != nil {
			return fmt.Errorf("%w: %w", ErrInStatic, err)
		}
	}
	return err
}

func openStatic(source Source) (*Series, error) {
	in := source.Static.orIn(source.Input)
	in.Options.Fill = cmp.Or(in.Options.Fill, dataset.FillMean())
	s, err := openSeries(in, source.notef, byCoordinates)
	if err == nil && s.Len() > 1 {
		return nil, errors.Join(fmt.Errorf("%s has them along %v, and they must not change", in.File, s.along), s.close())
	}
	return s, err
}

// lay works out all of the layout that does not depend on the values.
func (p *Prepared) lay() error {
	input, problem, source := p.data.Input, &p.problem, p.data.Source
	l := Layout{Inputs: input.Variables(), Outputs: problem.Target.Variables(), Grid: input.parts[0].fields.Grid()}
	l.Traits = Traits{
		Gives: problem.Gives, Alike: problem.Gives == Fields && problem.Target == input,
		InputLevels: input.levels(), Static: p.static.Variables(), Clock: source.Clock, Hint: problem.Hint,
	}
	if problem.Forecasts {
		l.History, l.Unroll, l.Step = len(problem.Examples[0].Inputs), len(problem.Examples[p.training[0]].Targets), problem.Step
	}
	var err error
	if l.Band, err = p.chooseBand(); err != nil {
		return err
	}
	if l.Grid == (sphere.Grid{}) {
		l.Grid = l.Band.Grid()
	}
	p.scheme = &Scheme{layout: l}
	p.goal = goals[l.Gives](p)
	return p.scheme.layout.Validate()
}

func (p *Prepared) chooseBand() (sphere.Band, error) {
	const usualDegrees = 32
	wanted, samples := p.data.Source.BandLimit, p.data.Source.Samples
	if samples.Data != nil && wanted == 0 {
		return sphere.Band{LMax: samples.Shape[2], MMax: samples.Shape[3]}, nil
	}
	most, usual := p.data.Input.bands()
	if target := p.problem.Target; target != nil {
		targetMost, targetUsual := target.bands()
		most, usual = min(most, targetMost), min(usual, targetUsual)
	}
	if wanted > most {
		return sphere.Band{}, fmt.Errorf("the grid holds a band limit of up to %d, not %d", most, wanted)
	}
	return sphere.BandLimit(cmp.Or(wanted, min(usual, usualDegrees))), nil
}

var errNotOpened = errors.New("task: Prepared must come from Open")

func (p *Prepared) opened() bool { return p != nil && p.goal != nil }

func (p *Prepared) ready() error {
	if !p.opened() || !p.scheme.made() {
		return errors.New("task: the examples must come from Open, and have been read")
	}
	return nil
}

// About returns the task's description, with its defaults.
func (p *Prepared) About() About {
	if p == nil {
		return About{}
	}
	return p.about
}

// Scheme returns what a model that is trained on these examples needs. Until they are read, it has only its layout, which may still move to the grid.
func (p *Prepared) Scheme() *Scheme {
	if p == nil {
		return nil
	}
	return p.scheme
}

// Counts returns the split, "order" or "random", and its numbers of examples.
func (p *Prepared) Counts() (split string, training, validation, test int) {
	if p == nil {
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
	channels := int64(l.inputChannels(1) + max(l.Unroll, 1)*channelsOf(l.Outputs))
	return kept + (statistics*int64(channelsOf(l.Inputs))+batches*int64(batchSize)*channels)*field
}

// UseGrid keeps the fields as values on the input's grid, for a model that takes those. Call it before Read.
func (p *Prepared) UseGrid() {
	if p.opened() && !p.scheme.made() {
		p.scheme.layout.Points = pointsOf(p.data.Input.parts[0].fields)
	}
}

// Adopt takes the normalisation of a saved model, and reports whether that was fitted to the same data. If it was not, the examples must not be used any further.
func (p *Prepared) Adopt(a train.Archive) bool {
	return p.ready() == nil && p.scheme.in.adopt(a.Within(inputPrefix)) && (p.scheme.out == nil || p.scheme.out.adopt(a.Within(outputPrefix)))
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

// Varied returns the same examples with the problem's [Variant] applied in training too, and that variant's name. It returns nil if the problem has none.
func (p *Prepared) Varied() (*Prepared, string) {
	if p == nil || p.problem.Variant.Alter == nil {
		return nil, ""
	}
	other := *p
	other.varied = true
	return &other, p.problem.Variant.Name
}

// Close closes the files.
func (p *Prepared) Close() error {
	if p == nil {
		return nil
	}
	return errors.Join(p.data.Input.close(), p.data.Target.close(), p.static.close())
}
