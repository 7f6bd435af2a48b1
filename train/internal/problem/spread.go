package problem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// FitSpread returns the factors on each output's noise that make an ensemble's spread match its error on the validation
// examples. Training sees errors that are too small for that, since it has fitted its own.
// It returns nil for any other model.
func (p *Prepared) FitSpread(predict Predictor, how Scoring) ([]float64, error) {
	const rounds, least, most = 3, 0.1, 10
	if err := p.ready(); err != nil || !p.scheme.layout.Ensemble || len(p.validation) == 0 {
		return nil, err
	}
	spread := slices.Repeat([]float64{1}, p.scheme.layout.OutputChannels())
	for range rounds {
		shortfalls, err := p.WithSpread(spread).shortfalls(predict, how)
		if err != nil {
			return nil, err
		}
		for c, shortfall := range shortfalls {
			if isFinite(shortfall) && shortfall > 0 {
				spread[c] = min(max(spread[c]*shortfall, least), most)
			}
		}
	}
	return spread, nil
}

// shortfalls has, for each channel, the error of the members' mean over their spread, as a mean over the leads.
func (p *Prepared) shortfalls(predict Predictor, how Scoring) ([]float64, error) {
	const members = 4
	l, space := p.scheme.layout, p.scheme.space
	channels, size := l.OutputChannels(), space.Size()
	r := heldRollout{
		examples: spreadOut(p.validation, mostValidated),
		steps:    l.longestRollout(),
		members:  members,
		answer:   p.memberOf(predict),
	}
	means, err := p.meanOverLeads(r, how, 2*channels, func(d *Draw, outputs [][]float64) ([]float64, error) {
		mean, apart := make([]float64, len(d.Target)), make([]float64, len(d.Target))
		for _, output := range outputs {
			floats.AddScaled(mean, 1.0/members, output)
		}
		squares := make([]float64, 2*channels)
		for _, output := range outputs {
			// The target's NaNs leave the same points out of both.
			floats.AddScaled(floats.SubTo(apart, output, mean), 0, d.Target)
			for c := range channels {
				square, _ := space.product(apart[c*size:], apart[c*size:])
				squares[2*c+1] += square * (members + 1) / (members * (members - 1))
			}
		}
		floats.Sub(mean, d.Target)
		for c := range channels {
			squares[2*c], _ = space.product(mean[c*size:], mean[c*size:])
		}
		return squares, nil
	})
	shortfalls := make([]float64, channels)
	for _, squares := range means {
		for c := range shortfalls {
			shortfalls[c] += math.Sqrt(squares[2*c]/squares[2*c+1]) / float64(len(means))
		}
	}
	return shortfalls, err
}

// WithSpread returns the same examples, for an ensemble with the factors of [Prepared.FitSpread].
// Any others are ignored.
func (p *Prepared) WithSpread(spread []float64) *Prepared {
	if p.ready() != nil || len(spread) != p.scheme.layout.OutputChannels() {
		return p
	}
	other, scheme := *p, *p.scheme
	scheme.spread = slices.Clone(spread)
	other.scheme = &scheme
	return &other
}
