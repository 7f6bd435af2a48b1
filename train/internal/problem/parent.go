package problem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/units"
)

// inheritedFrom fills in what a parent's weights depend on.
func (s Source) inheritedFrom(parent *Scheme) (Source, error) {
	if parent == nil {
		return s, nil
	}
	l := parent.layout
	switch {
	case !parent.made() || l.Gives != Fields || s.Input.File == "":
		return s, errors.New("training goes on from a trained model of fields, on fields in files")
	case s.Static.given():
		return s, errors.New("the model to start from has its own static fields, and takes no others")
	case s.History > 1 && s.History != l.History, s.BandLimit > 0 && s.BandLimit != l.Band.LMax, s.Clock && !l.Clock,
		s.Ensemble && !l.Ensemble:
		return s, fmt.Errorf("the history, band limit, clock and ensemble must be those of the model to start from, "+
			"which has %d, %d, %v and %v",
			l.History, l.Band.LMax, l.Clock, l.Ensemble)
	}
	s.History = l.History
	s.BandLimit = l.Band.LMax
	s.Clock = l.Clock
	s.Ensemble = l.Ensemble
	if l.Alike && len(l.Outputs) > len(l.Inputs) && s.Diagnostics == nil {
		s.Diagnostics = namesOf(l.Outputs[len(l.Inputs):])
	}
	var err error
	s.Forcing.Variables, err = s.Forcing.namesFor(l.Forcings)
	return s, err
}

func (s *Scheme) openForTraining(source Source) (*Series, error) {
	series, err := s.open(source.Input)
	if err != nil {
		return nil, err
	}
	series.notef = source.notef
	if err := series.checkUnits(s.layout.Inputs); err != nil {
		return nil, errors.Join(err, series.close())
	}
	return series, nil
}

// alike compares the channels and the units, since the names may differ on purpose.
func alike(a, b []Variable) bool {
	return slices.EqualFunc(a, b, func(v, w Variable) bool {
		return v.Channels == w.Channels && (v.Units == "" || w.Units == "" || units.Same(v.Units, w.Units))
	})
}

func (p *Prepared) layAsParent() error {
	parent := p.origin.Parent
	if parent == nil {
		return nil
	}
	l, then := &p.scheme.layout, parent.layout
	l.Damped, l.Seasonless = then.Damped, then.Seasonless
	l.Steady = then.Steady
	l.Anomalies = then.Anomalies
	l.Static = then.Static
	l.Points = then.Points
	l.Masked = then.Masked
	switch {
	case l.Gives != then.Gives || l.Alike != then.Alike || l.History != then.History || l.Coarse != then.Coarse:
		return errors.New("the model to start from was trained for another task, or from another coarse grid")
	case !alike(l.Outputs, then.Outputs) || !alike(l.Forcings, then.Forcings):
		return errors.New("the outputs and the forcings must have the channels and units of those of the model " +
			"to start from")
	case l.Step != then.Step:
		return fmt.Errorf("the fields are %v apart, and the model to start from takes steps of %v", l.Step, then.Step)
	case (then.OnGrid() || then.Coarse != "") && l.Grid != then.Grid, then.OnGrid() && pointsOf(p.frame) != then.Points:
		return fmt.Errorf("the model to start from works only at its own points, of a %v", then.Grid)
	}
	return nil
}

// normalizeAsParent keeps the meaning of the parent's weights.
func (p *Prepared) normalizeAsParent() (err error) {
	s, parent := p.scheme, p.origin.Parent
	if s.layout.Points != parent.layout.Points || s.layout.Masked != parent.layout.Masked {
		return errors.New("these fields have missing points or need their grid, " +
			"and those of the model to start from did not")
	}
	s.in = parent.in
	s.out = parent.out
	s.static = parent.static
	s.forcings = parent.forcings
	if s.layout.Anomalies {
		s.climate, err = movedClimatology(parent.climate, parent.target, p.record().Layout, p.targetFrame())
	}
	return cmp.Or(err, s.checkSizes(p.data.Input))
}

// leaveOutSeenByParent keeps the test on fields that neither run has seen, and adds the parent's to this run's record.
func (p *Prepared) leaveOutSeenByParent(ctx context.Context) error {
	parent := p.origin.Parent
	if parent == nil || parent.layout.History == 0 && parent.used.samples == nil {
		return nil
	}
	seen, err := parent.seenIn(ctx, p.data.Input)
	if err != nil {
		return err
	}
	p.scheme.used.samples = slices.Concat(parent.used.samples, p.scheme.used.samples)
	if p.data.Source.OnValidation {
		return nil
	}
	count := len(p.test)
	p.test = slices.DeleteFunc(slices.Clone(p.test), func(i int) bool {
		e := p.problem.Examples[i]
		if p.problem.Forecasts {
			return seen[e.Targets[0]]
		}
		return seen[e.Inputs[0]]
	})
	if len(p.test) == 0 {
		return errors.New("the model to start from has seen every field of the test: end the data with later ones")
	}
	if len(p.test) < count {
		p.data.Notef("Left %d examples out of the test, since the model to start from has seen them.",
			count-len(p.test))
	}
	return nil
}
