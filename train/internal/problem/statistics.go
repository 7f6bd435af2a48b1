package problem

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// Statistics describe a forecast's normalised outputs in training, so that a model can start near them.
// They are not saved.
type Statistics struct {
	// Sizes has, for each channel and degree, the usual size of the real or imaginary part of a coefficient.
	Sizes []float64
	// Persistence has, for each input channel and each point, the share of a value that is left after a step.
	// The points are those of the Grid for fields on it, and else those of the Band's own grid.
	Persistence []float64
}

// Statistics are empty until a forecast's examples have been read.
func (p *Prepared) Statistics() Statistics {
	if !p.opened() {
		return Statistics{}
	}
	return p.statistics
}

// fitEnvelope looks at every sample of training.
func (p *Prepared) fitEnvelope() error {
	s := p.scheme
	states := survey{space: s.space}
	err := s.in.eachRead(p.data.Input, p.samplesOf(p.training, allOf), states.add)
	s.envelope = states.envelope(p.forcings != nil)
	return err
}

func (p *Prepared) fitStatistics() error {
	// A degree that the data lacks must not outweigh the others.
	const leastSize = 0.005
	s, l := p.scheme, p.scheme.layout
	examples := spreadOut(p.training, mostFitted)
	sizes := make([]float64, l.OutputChannels()*l.Band.LMax)
	var lags lagSums
	input, target := make([]float64, len(s.in.mean)), make([]float64, s.outputSize())
	for _, i := range examples {
		e := p.problem.Examples[i]
		if err := cmp.Or(s.in.read(input, p.data.Input, e.Inputs[0]),
			s.out.read(target, p.problem.Target, e.Targets[0])); err != nil {
			return err
		}
		if l.StartsFromPersistence() {
			if err := s.space.AsValues(slices.Concat(input, target[:len(input)]), lags.add); err != nil {
				return err
			}
		}
		coeffs, err := s.space.coefficientsOf(target)
		if err != nil {
			return err
		}
		for c, own := range slices.Collect(slices.Chunk(coeffs, l.Band.Size())) {
			floats.AddScaled(sizes[c*l.Band.LMax:][:l.Band.LMax], 1/float64(len(examples)), DegreeSquares(own, l.Band))
		}
	}
	for channel := range slices.Chunk(sizes, l.Band.LMax) {
		for degree, share := range channel {
			channel[degree] = math.Sqrt(share * 2 * math.Pi / float64(2*l.Band.Orders(degree)-1))
		}
		least := leastSize * cmp.Or(floats.Max(channel), 1)
		for degree, size := range channel {
			channel[degree] = max(size, least)
		}
	}
	p.statistics = Statistics{Sizes: sizes, Persistence: lags.slopes()}
	return nil
}

// lagSums regress each point's value on its own, one step before.
type lagSums struct{ products, squares []float64 }

// add takes the values of a state, and then those of the next.
func (s *lagSums) add(pair []float64, _ sphere.Grid) error {
	before, after := pair[:len(pair)/2], pair[len(pair)/2:]
	if s.products == nil {
		s.products, s.squares = make([]float64, len(before)), make([]float64, len(before))
	}
	for k, v := range before {
		if !math.IsNaN(v + after[k]) {
			s.products[k] += v * after[k]
			s.squares[k] += v * v
		}
	}
	return nil
}

func (s *lagSums) slopes() (slopes []float64) {
	for k, product := range s.products {
		slope := product / max(s.squares[k], math.SmallestNonzeroFloat64)
		slopes = append(slopes, min(max(slope, 0), mostGain))
	}
	return slopes
}
