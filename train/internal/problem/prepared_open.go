package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

func (p *Prepared) openFiles() (err error) {
	source := p.data.Source
	asInput, asTarget := arranger(byCoordinates), arranger(byCoordinates)
	if p.origin.Earlier {
		asInput, asTarget = asInFormat2, asInFormat2
	}
	if old := p.origin.Positions; old != nil {
		asInput, asTarget = byPosition(old.InputAxes), byPosition(old.TargetAxes)
		remove, err := old.InRowOrder(&source.Input.File, &source.Target.File)
		defer remove()
		if err != nil {
			return err
		}
	}
	switch {
	case p.origin.Parent == nil && len(source.Input.Renamed)+len(source.Forcing.Renamed) > 0:
		return errors.New("a variable has another name only beside a trained model")
	case source.Input.File == "":
		p.data.Input, err = seriesInMemory(source)
	case p.origin.Parent != nil:
		p.data.Input, err = p.origin.Parent.openForTraining(source)
	default:
		p.data.Input, err = openSeries(source.Input, source.notef, asInput)
	}
	if err == nil && source.Target.given() {
		p.data.Target, err = openBeside(p.data.Input, source.Target.orIn(source.Input), asTarget)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrInTarget, err)
		}
	}
	if err == nil && source.TargetSamples.Data != nil {
		p.data.Target, err = targetInMemory(source)
	}
	if err == nil && source.Static.given() {
		p.static, err = openStatic(source)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrInStatic, err)
		}
	}
	return err
}

func targetInMemory(source Source) (*Series, error) {
	inputs, targets := source.Samples, source.TargetSamples
	source.Samples = targets
	series, err := seriesInMemory(source)
	if err == nil &&
		(source.Target.given() || inputs.Len() != targets.Len() || !slices.Equal(inputs.Shape[2:], targets.Shape[2:])) {
		return nil, fmt.Errorf("TargetSamples %v need as many Samples of their band, and no other target",
			targets.Shape)
	}
	return series, err
}

func openStatic(source Source) (*Series, error) {
	in := source.Static.orIn(source.Input)
	in.Options.Fill = cmp.Or(in.Options.Fill, dataset.FillMean())
	s, err := openSeries(in, source.notef, byCoordinates)
	if err == nil && s.Len() > 1 {
		return nil, errors.Join(fmt.Errorf("%s has them along %v, and they must not change", in.File, s.along),
			s.close())
	}
	return s, err
}

// openForecastFiles adds the diagnostics to the target, and opens the forcings.
func (p *Prepared) openForecastFiles() (err error) {
	source := p.data.Source
	if !p.problem.Forecasts && slices.Contains(source.Options(), ForecastOption) {
		return fmt.Errorf("the task %s does not forecast, so it cannot take %s", p.about.Name, ForecastOption)
	}
	if source.Ensemble && p.problem.Loss != nil {
		return errors.New("an ensemble is trained on the fair CRPS, and this task has a loss of its own")
	}
	if source.Diagnostics != nil {
		p.problem.Target, err = p.data.Input.withVariables(source.Input, source.Diagnostics)
		if err != nil {
			return err
		}
	}
	if source.Forcing.given() {
		p.forcings, err = openForcings(source.Forcing.orIn(source.Input), p.data.Input, p.problem.Step, source.notef)
	}
	if err != nil || p.forcings == nil {
		return err
	}
	for _, v := range p.forcings.variables() {
		if source.Forcing.orIn(source.Input).File == source.Input.File &&
			placeOf(v.Name, namesOf(p.problem.Target.Variables())) >= 0 {
			return fmt.Errorf("%q cannot be both a forcing and predicted, since the model would be given "+
				"its own answer", v.Name)
		}
	}
	return p.keepForcedSteps()
}

// withVariables opens a series again, with more variables of its files after its own.
func (s *Series) withVariables(in Input, more []string) (*Series, error) {
	in.Variables, in.Renamed = slices.Concat(namesOf(s.Variables()), more), nil
	in.Options = s.options
	return openSeries(in, s.notef, func(f *dataset.Fields, i int) (*Series, error) {
		if i >= len(s.parts) {
			return byCoordinates(f, i)
		}
		own := seriesOf(f, s.parts[i].sampleAxes)
		own.parts[0].channels, own.parts[0].levels = s.parts[i].channels, s.parts[i].levels
		return own, nil
	})
}

// keepForcedSteps ends each example where the forcings do.
func (p *Prepared) keepForcedSteps() error {
	var kept []Example
	var lack error
	for _, e := range p.problem.Examples {
		for step := range e.Targets {
			if err := p.forcings.check(e.Inputs[0], step); err != nil {
				e.Targets, lack = e.Targets[:step], cmp.Or(lack, err)
				break
			}
		}
		if len(e.Targets) > 0 {
			kept = append(kept, e)
		}
	}
	if kept == nil {
		return lack
	}
	if left := len(p.problem.Examples) - len(kept); left > 0 {
		p.data.Notef("Left out %d examples that the forcings do not cover.", left)
	}
	p.problem.Examples = kept
	return nil
}

// lay works out all of the layout that does not depend on the values.
func (p *Prepared) lay() (err error) {
	input, problem, source := p.data.Input, &p.problem, p.data.Source
	l := Layout{Inputs: input.Variables(), Outputs: problem.Target.Variables()}
	l.Traits = Traits{
		Gives: problem.Gives, Alike: problem.Gives == Fields && problem.Target == input || problem.Forecasts,
		InputLevels: input.levels(), Static: p.static.Variables(), Clock: source.Clock, Hint: problem.Hint,
	}
	l.Seasonless = l.Clock && !p.origin.Earlier && p.trainsOnPartOfAYear()
	if problem.Forecasts {
		l.History = len(problem.Examples[0].Inputs)
		l.Unroll = max(source.Unroll, 1)
		l.Step = problem.Step
		l.Ensemble, l.Forcings = source.Ensemble, p.forcings.variables()
		l.Steady, l.Longest = !p.origin.Earlier, p.findLongest()
		l.Damped = l.Steady && l.longestRollout() > 1
		l.Anomalies = l.Steady && l.Clock && problem.Anomalies && input.isInFiles()
	}
	if input.isInFiles() {
		p.frame, l.Coarse = p.chooseFrame()
		l.Grid = p.frame.Grid()
	}
	if l.Coarse != "" {
		p.about.Model = cmp.Or(p.about.DownscalingModel, p.about.Model)
	}
	if l.Coarse != "" && placementOf(p.frame).isRotated() {
		return errors.New("a finer target cannot have a rotated pole: regrid it to an upright grid first")
	}
	l.Band, err = p.chooseBand(l.Coarse != "")
	if err != nil {
		return err
	}
	if l.Grid == (sphere.Grid{}) {
		l.Grid = l.Band.Grid()
	}
	p.scheme = &Scheme{layout: l, origin: Origin{Earlier: p.origin.Earlier, Positions: p.origin.Positions}}
	p.scheme.files = p.recordFiles(l)
	p.goal = goals[l.Gives](p)
	return cmp.Or(p.layAsParent(), p.scheme.layout.Validate())
}

// chooseFrame also returns the name of the input's points, if those are not the frame.
func (p *Prepared) chooseFrame() (_ frame, coarse string) {
	input, target := p.data.Input.parts[0].fields, p.problem.Target
	if p.problem.Gives != Fields || !target.isInFiles() || p.origin.Earlier || !isFiner(target.parts[0].fields, input) {
		return input, ""
	}
	return newFinerFrame(placementOf(target.parts[0].fields)), coarseName(input)
}

func coarseName(f frame) string { return fmt.Sprintf("%v, with %s", f.Grid(), pointsOf(f)) }

// targetFrame has the points at which a model is scored.
func (p *Prepared) targetFrame() frame {
	if l := p.scheme.layout; l.OnGrid() || l.Coarse != "" {
		return p.frame
	}
	return p.problem.Target.parts[0].fields
}

func (p *Prepared) chooseBand(refines bool) (sphere.Band, error) {
	const usualDegrees, mostRefined = 32, 128
	wanted, samples := p.data.Source.BandLimit, p.data.Source.Samples
	if samples.Data != nil && wanted == 0 {
		return sphere.Band{LMax: samples.Shape[2], MMax: samples.Shape[3]}, nil
	}
	most, usual := bandsOf(p.data.Input, p.problem.Target)
	enough := usualDegrees
	if refines {
		// A coarse grid's values say something of degrees up to about twice its own.
		enough = min(max(usualDegrees, 2*usual), mostRefined)
		most, usual = bandsOf(p.problem.Target)
	}
	if wanted > most {
		return sphere.Band{}, fmt.Errorf("the grid holds a band limit of up to %d, not %d", most, wanted)
	}
	return sphere.BandLimit(cmp.Or(wanted, min(usual, enough))), nil
}
