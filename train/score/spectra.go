package score

import (
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// spectrumMembers bounds those of each forecast that are analysed. More would cost as much as the model does.
const spectrumMembers = 4

// spectra analyses the anomalies of forecasts and their truths at the points that are scored.
type spectra struct {
	layout  Layout
	areas   []float64
	plan    *sphere.Plan[float64]
	members int
	// fields has one channel of the truth and then of each member.
	fields, coefficients []float64
}

// powerSums add up the spectra of one channel at one lead.
type powerSums struct {
	forecasts       int
	forecast, truth []float64
}

func newSpectra(l Layout, members int) (*spectra, error) {
	plan, err := sphere.NewPlan[float64](l.Grid, l.Grid.UsualBand())
	if err != nil {
		return nil, err
	}
	s := &spectra{layout: l, areas: l.areas(), plan: plan, members: min(members, spectrumMembers)}
	s.fields = make([]float64, (1+s.members)*l.Grid.Size())
	s.coefficients = make([]float64, (1+s.members)*plan.Band().Size())
	return s, nil
}

func (s *spectra) add(sums []powerSums, f Forecast, normal, known []float64) error {
	l, degrees := s.layout, s.plan.Band().LMax
	for c := range sums {
		if floats.Sum(l.channel(known, c)) == 0 {
			continue
		}
		s.setAnomaly(0, l.channel(f.Truth, c), l.channel(normal, c), l.channel(known, c))
		for m := range s.members {
			s.setAnomaly(1+m, l.channel(f.Members[m*l.size():], c), l.channel(normal, c), l.channel(known, c))
		}
		if err := s.analyze(); err != nil {
			return err
		}
		powers, err := sphere.PowerSpectrum(nil, s.coefficients, s.plan.Band())
		if err != nil {
			return err
		}
		own := &sums[c]
		if own.forecasts == 0 {
			own.forecast, own.truth = make([]float64, degrees), make([]float64, degrees)
		}
		own.forecasts++
		floats.Add(own.truth, powers[:degrees])
		for m := range s.members {
			floats.AddScaled(own.forecast, 1/float64(s.members), powers[(1+m)*degrees:][:degrees])
		}
	}
	return nil
}

// setAnomaly gives the points that are not scored the mean of the rest, so that an offset makes no edge at a coast.
func (s *spectra) setAnomaly(place int, field, normal, known []float64) {
	anomaly := floats.SubTo(s.layout.channel(s.fields, place), field, normal)
	var sum, area float64
	for i, w := range s.areas {
		if known[i] != 0 {
			sum += w * anomaly[i]
			area += w
		}
	}
	for i := range anomaly {
		if known[i] == 0 {
			anomaly[i] = sum / area
		}
	}
}

func (s *spectra) analyze() (err error) {
	if !s.layout.Grid.Iterative() {
		_, err = s.plan.Analyze(s.coefficients, s.fields)
		return err
	}
	// A plot needs few digits, and each iteration costs two transforms.
	_, _, err = s.plan.Fit(s.coefficients, s.fields, sphere.FitSettings{Tolerance: 1e-4, MaxIterations: 10})
	return err
}
