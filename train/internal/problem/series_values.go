package problem

import (
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// valuesAt returns a sample as the files have it, at a frame's points.
// It reads them again, unless the store has just that.
func (s *Series) valuesAt(f frame, sample int) (values []float64, err error) {
	to := placementOf(f)
	if s.lastRead.space != nil && s.lastRead.space.onGrid && s.lastRead.frame != nil &&
		placementOf(s.lastRead.frame).sameAs(to) {
		values = make([]float64, s.store.size)
		return values, s.store.get(values, sample)
	}
	for _, p := range s.parts {
		size := p.fields.Grid().Size()
		own := make([]float64, p.Channels*size)
		for c, offset := range p.channels {
			if err := s.lastRead.readField(own[c*size:][:size], p.fields, p.samples[sample]+offset); err != nil {
				return nil, err
			}
		}
		values = append(values, p.moverTo(to)(own)...)
	}
	return values, nil
}

// moverTo keeps the last one that it made.
func (p *part) moverTo(to placement) mover {
	if p.mover == nil || p.movesTo != to {
		p.mover, p.movesTo = placementOf(p.fields).moverTo(to), to
	}
	return p.mover
}

func (s *Series) isInFiles() bool { return s != nil && s.parts[0].fields != nil }

// A finerFrame is the points of a target that is finer than its input. A model is used without that file, so
// its coefficients are those of the grid as it lies, which need no more than the grid.
type finerFrame struct {
	placement
	plans map[sphere.Band]*sphere.Plan[float64]
}

func newFinerFrame(p placement) finerFrame {
	return finerFrame{p, map[sphere.Band]*sphere.Plan[float64]{}}
}

func (f finerFrame) Grid() sphere.Grid      { return f.grid }
func (f finerFrame) UsualBand() sphere.Band { return f.grid.UsualBand() }

func (f finerFrame) ToGrid(latitude, longitude float64) (float64, float64) {
	return f.toGrid(latitude, longitude)
}

func (f finerFrame) plan(band sphere.Band) (_ *sphere.Plan[float64], err error) {
	if f.plans[band] == nil {
		f.plans[band], err = sphere.NewPlan[float64](f.grid, band)
	}
	return f.plans[band], err
}

func (f finerFrame) AnalyzeValues(dst, values []float64, band sphere.Band) ([]float64, sphere.FitReport, error) {
	plan, err := f.plan(band)
	if err != nil {
		return nil, sphere.FitReport{}, err
	}
	return plan.Fit(dst, values, sphere.FitSettings{})
}

func (f finerFrame) SynthesizeValues(dst, coeffs []float64, band sphere.Band) ([]float64, error) {
	plan, err := f.plan(band)
	if err != nil {
		return nil, err
	}
	return plan.Synthesize(dst, coeffs)
}

// isFiner reports whether a target holds clearly more degrees than an input.
// Two grids of one resolution differ by a ring or two.
func isFiner(target, input *dataset.Fields) bool {
	const clearly = 1.4
	return float64(target.UsualBand().MMax) >= clearly*float64(input.UsualBand().MMax)
}

// bandsOf is [Series.bands] for several, of which some may be nil.
func bandsOf(all ...*Series) (most, usual int) {
	most, usual = maxBandLimit, maxBandLimit
	for _, s := range slices.DeleteFunc(all, func(s *Series) bool { return s == nil }) {
		ownMost, ownUsual := s.bands()
		most, usual = min(most, ownMost), min(usual, ownUsual)
	}
	return most, usual
}
