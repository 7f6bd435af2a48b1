package problem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A Request asks a model for its answers on a file. The tags make its settings the command's flags.
type Request struct {
	// Input may be on any grid that holds the model's band, unless the model works on its own grid.
	// It must have the variables that the model was trained on, under their names and in their units.
	Input Input `kong:"-"`
	// Forcing has a forecast's forcings, for every step. Its File is the input's by default.
	Forcing Input `kong:"-"`
	// Steps is how far a forecast goes, feeding each output back in: 1 by default.
	Steps int `default:"1" placeholder:"N" positive:"" help:"Forecast N steps ahead, each from the one before."`
	// Members is how many an ensemble draws: 16 by default. Each follows from the Seed, its number and its start alone.
	Members int    `placeholder:"N" positive:"" help:"Members to draw, if the model is an ensemble. The default is 16."`
	Seed    uint64 `help:"Seed of the members."`
}

// maxMembers bounds those of a request.
const maxMembers = 1000

// A Runner is a model, with how to run it.
type Runner struct {
	Name    string
	Predict Predictor
	// Layer, if set, is Predict as a part of a graph. That is in float32, unless it is Double.
	Layer  graph.Layer
	Double bool
	// BatchSize is the most samples that run at once: 32 by default.
	// Memory is the bytes that those take, if that is known.
	BatchSize int
	Memory    int64
}

// A rollout is a file that has been read for a trained model.
type rollout struct {
	feed
	Request
	model   Runner
	carrier *carrier
	noise   *detailNoise
	// frame has the points of the outputs.
	frame frame
	notes []string
}

func (r *rollout) notef(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// streamingMemory is the most bytes of samples that a prediction keeps in memory.
const streamingMemory = 64 << 20

func (s *Scheme) complete(request Request) (Request, error) {
	const usualMembers = 16
	request.Steps = cmp.Or(request.Steps, 1)
	if s.layout.Ensemble {
		request.Members = cmp.Or(request.Members, usualMembers)
	}
	request.Members = cmp.Or(request.Members, 1)
	switch {
	case request.Steps < 1 || request.Steps > dataset.MaxForecastSteps || request.Members < 1 ||
		request.Members > maxMembers:
		return request, fmt.Errorf("a forecast has 1 to %d steps and 1 to %d members, not %d and %d",
			dataset.MaxForecastSteps, maxMembers, request.Steps, request.Members)
	case request.Steps > 1 && s.layout.History == 0:
		return request, errors.New("only a model that forecasts can take several steps")
	case request.Members > 1 && !s.layout.Ensemble:
		return request, errors.New("only a model that was trained as an ensemble has several members")
	case request.Forcing.given() && s.layout.Forcings == nil:
		return request, errors.New("the model was trained without forcings")
	}
	return request, nil
}

func (s *Scheme) newRollout(ctx context.Context, model Runner, request Request) (r *rollout, err error) {
	if !s.made() {
		return nil, errNoScheme
	}
	request, err = s.complete(request)
	if err != nil {
		return nil, err
	}
	model.BatchSize = cmp.Or(max(model.BatchSize, 0), usualBatchSize)
	r = &rollout{feed: feed{Scheme: s}, Request: request, model: model}
	r.series, err = s.open(request.Input)
	if err != nil {
		return nil, err
	}
	for _, step := range []func() error{r.findFrame, r.requireMemory, r.openForcings} {
		if err == nil {
			err = step()
		}
	}
	if err == nil {
		err = r.read(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func (r *rollout) close() error { return errors.Join(r.series.close(), r.forcings.close()) }

// file is the first variable of the input, whose axes the outputs get.
func (r *rollout) file() *dataset.Fields { return r.series.parts[0].fields }

func (r *rollout) findFrame() error {
	l := r.layout
	r.frame = r.file()
	switch most, _ := r.series.bands(); {
	case l.Coarse != "" && coarseName(r.file()) != l.Coarse:
		return fmt.Errorf("%s has %v, and the model refines only the very points that it was trained on, of a %s",
			r.Input.File, r.file(), l.Coarse)
	case l.Coarse != "":
		r.frame = newFinerFrame(r.target)
	case most < l.Band.MMax:
		return fmt.Errorf("%s: its grid holds a band limit of up to %d, and the model needs %d",
			r.Input.File, most, l.Band.MMax)
	case l.OnGrid() && (r.file().Grid() != l.Grid || pointsOf(r.file()) != l.Points):
		return fmt.Errorf("%s has %v, and the model works only at the very points that it was trained on, of a %v",
			r.Input.File, r.file(), l.Grid)
	}
	return r.series.checkUnits(l.Inputs)
}

// requireMemory counts a batch, and some copies of each member's fields at the frame's points.
func (r *rollout) requireMemory() error {
	const bytesPerValue, copiesOfBatch, copiesOfMember, copiesOfSample = 8, 4, 2, 8
	channels := r.layout.inputChannels(1, 1) + r.layout.OutputChannels()
	batch := float64(max(min(r.model.BatchSize, r.series.Len()), r.Members)) * float64(channels) *
		float64(r.space.Size())
	sample := float64(max(channelsOf(r.layout.Inputs), channelsOf(r.layout.Outputs))) * float64(r.frame.Grid().Size())
	values := copiesOfBatch*batch + float64(copiesOfSample+copiesOfMember*r.Members)*sample
	return memory.Require(float64(2*streamingMemory+r.model.Memory)+bytesPerValue*values,
		"a prediction on "+r.Input.File)
}

// openForcings finds them by name, as it does the inputs.
func (r *rollout) openForcings() (err error) {
	if r.layout.Forcings == nil {
		return nil
	}
	in := r.Forcing.orIn(r.Input)
	in.Variables, err = in.namesFor(r.layout.Forcings)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInForcing, err)
	}
	r.forcings, err = openForcings(in, r.series, r.layout.Step, r.notef)
	if err != nil {
		return err
	}
	for i, series := range r.forcings.series() {
		trained := r.layout.Forcings[i : i+1]
		if own := series.parts[0].Channels; own != trained[0].Channels {
			return fmt.Errorf("%w: %q has %d channels, and the model was trained on %d",
				ErrInForcing, trained[0].Name, own, trained[0].Channels)
		}
		if err := series.checkUnits(trained); err != nil {
			return fmt.Errorf("%w: %w", ErrInForcing, err)
		}
	}
	r.forcings.use(r.Scheme.forcings)
	return nil
}

func (r *rollout) read(ctx context.Context) (err error) {
	l := r.layout
	if l.Clock {
		r.clock, err = newClock(r.series, l, r.space, r.frame)
		if err != nil {
			return err
		}
	}
	reading := r.reading(r.space)
	reading.measuredOnly = l.Masked && l.Alike
	if err := cmp.Or(r.series.read(ctx, reading), r.forcings.read(ctx, reading)); err != nil {
		return err
	}
	r.notes = r.series.found()
	if err := r.checkSizes(r.series); err != nil {
		return err
	}
	r.carrier, err = r.carrierAt(r.frame)
	if err == nil {
		r.noise = r.carrier.noise()
	}
	return err
}

func (r *rollout) reading(space *Space) reading {
	return reading{
		space: space, band: r.layout.Band, frame: r.frame, ranks: &team.Team{Group: team.Alone{}},
		memory: streamingMemory, allowMissing: r.layout.Masked,
	}
}

// pasts returns the samples that each forecast starts from, the latest first, or nil where the file lacks one of them.
func (r *rollout) pasts() (pasts [][]int, err error) {
	for sample := range r.series.Len() {
		pasts = append(pasts, []int{sample})
	}
	for back := 1; back < r.layout.History; back++ {
		earlier, err := r.series.shifted(r.layout.Step, -back)
		if err != nil {
			return nil, err
		}
		for sample, past := range pasts {
			pasts[sample] = nil
			if past != nil && earlier[sample] >= 0 {
				pasts[sample] = append(past, earlier[sample])
			}
		}
	}
	if !slices.ContainsFunc(pasts, func(past []int) bool { return past != nil }) {
		lack := r.Input.File + " has none"
		if len(r.Input.Options.Select) > 0 {
			lack = "the selection has none: select the times before a start too"
		}
		return nil, fmt.Errorf("the model needs %d fields in a row, %v apart, and %s",
			r.layout.History, r.layout.Step, lack)
	}
	return pasts, nil
}
