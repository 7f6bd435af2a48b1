package score

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
)

// rivals make the forecasts of all the baselines that there are, in buffers of their own.
type rivals struct {
	layout Layout
	// fitted and given may each be nil. A climatology that is given takes the place of the fitted one, except within
	// damped persistence and the linear model.
	fitted     *Baselines
	given      normals
	fromStarts bool

	names     []string
	forecasts [][]float64
	// normal is the climatology on the date of the forecasts, or zero if there is none.
	normal []float64
	// shares is the damping at sharesLead.
	shares     []float64
	sharesLead int
}

// normals are a climatology, whether it was fitted or is read from a file.
type normals interface {
	At(dst []float64, date dataset.Date) ([]float64, error)
	// varies is false if the date makes no difference.
	varies() bool
}

func (c *Climatology) varies() bool { return len(c.terms) > 1 }

func newRivals(l Layout, fitted *Baselines, given normals, fromStarts bool) *rivals {
	r := &rivals{layout: l, fitted: fitted, given: given, fromStarts: fromStarts, normal: make([]float64, l.size())}
	if fromStarts {
		r.names = append(r.names, persistenceName)
	}
	switch {
	case given != nil || fitted != nil && fitted.climatology.varies():
		r.names = append(r.names, climatologyName)
	case fitted != nil:
		r.names = append(r.names, meanName)
	}
	if fromStarts && r.normals() != nil && r.normals().varies() {
		r.names = append(r.names, anomalyName)
	}
	if fromStarts && fitted != nil {
		r.names = append(r.names, dampedName, linearName)
		r.shares = make([]float64, l.size())
	}
	r.forecasts = newFields(len(r.names), l.size())
	return r
}

// normals returns the climatology that anomalies are measured from, or nil.
func (r *rivals) normals() normals {
	if r.given == nil && r.fitted != nil {
		return r.fitted.climatology
	}
	return r.given
}

// An origin is what the baselines need of a start.
type origin struct {
	field, anomaly []float64
	// fittedAnomaly is from the fitted climatology, and amounts are its components.
	fittedAnomaly, amounts []float64
}

func (r *rivals) begin(start Start) (o origin, err error) {
	if !r.fromStarts {
		return o, nil
	}
	if err := r.layout.checkSample("the start", start.Field); err != nil {
		return o, err
	}
	o.field = slices.Clone(start.Field)
	if r.fitted != nil {
		o.fittedAnomaly, err = r.anomalyOf(start, r.fitted.climatology)
		if err != nil {
			return o, err
		}
		o.anomaly, o.amounts = o.fittedAnomaly, r.fitted.linear.project(o.fittedAnomaly)
	}
	if r.given != nil {
		o.anomaly, err = r.anomalyOf(start, r.given)
	}
	return o, err
}

func (r *rivals) anomalyOf(start Start, from normals) ([]float64, error) {
	normal, err := from.At(make([]float64, len(start.Field)), start.Date)
	if err != nil {
		return nil, err
	}
	return floats.SubTo(normal, start.Field, normal), nil
}

// forecast fills the normal and the forecasts.
func (r *rivals) forecast(from origin, lead int, date dataset.Date) error {
	if r.normals() != nil {
		if _, err := r.normals().At(r.normal, date); err != nil {
			return err
		}
	}
	for i, dst := range r.forecasts {
		switch r.names[i] {
		case persistenceName:
			copy(dst, from.field)
		case climatologyName, meanName:
			copy(dst, r.normal)
		case anomalyName:
			floats.AddTo(dst, r.normal, from.anomaly)
		case dampedName:
			if err := r.damp(dst, from, lead, date); err != nil {
				return err
			}
		case linearName:
			copy(dst, r.forecasts[slices.Index(r.names, dampedName)])
			r.fitted.linear.correct(dst, from.amounts, lead)
		}
	}
	return nil
}

func (r *rivals) damp(dst []float64, from origin, lead int, date dataset.Date) error {
	if r.given == nil {
		copy(dst, r.normal)
	} else if _, err := r.fitted.climatology.At(dst, date); err != nil {
		return err
	}
	if r.sharesLead != lead {
		r.fitted.damping.at(r.shares, lead)
		r.sharesLead = lead
	}
	for i, share := range r.shares {
		dst[i] += share * from.fittedAnomaly[i]
	}
	return nil
}
