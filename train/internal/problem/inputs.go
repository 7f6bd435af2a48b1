package problem

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
)

// A feed makes a model's inputs from a series. The channels are those of [Layout.InputShape].
type feed struct {
	*Scheme
	series   *Series
	clock    *clock
	forcings *forcings
}

// start puts some samples at the start of an input, the latest first, and adds the channels that do not change.
func (f feed) start(input []float64, samples []int) error {
	for i, sample := range samples {
		if err := f.in.read(input[i*f.series.store.size:], f.series, sample); err != nil {
			return err
		}
	}
	f.completePast(input)
	return nil
}

// completePast takes an input whose past is normalised.
func (s *Scheme) completePast(input []float64) {
	past, rest := s.past(input), input[len(s.past(input)):]
	if s.layout.Masked {
		for i := range s.in.mean {
			rest[i] = 1
			if math.IsNaN(past[i]) {
				rest[i] = 0
			}
		}
		withoutMissing(past)
		rest = rest[len(s.in.mean):]
	}
	copy(rest, s.static)
}

// step fills the channels of one step, counted from 0, after a sample. Each generator draws the noise of one member.
func (f feed) step(dst []float64, sample, step int, members ...*rand.Rand) error {
	size := f.space.Size()
	if f.clock != nil {
		f.clock.fill(dst, sample, step)
		dst = dst[f.layout.clockChannels()*size:]
	}
	if f.forcings != nil {
		if err := f.forcings.fill(dst, sample, step); err != nil {
			return err
		}
		dst = dst[f.layout.forcingChannels()*size:]
	}
	for _, rng := range members {
		dst = f.drawNoise(dst, rng)
	}
	return nil
}

// drawNoise fills one member's channels of noise, and returns what follows them.
func (s *Scheme) drawNoise(dst []float64, rng *rand.Rand) []float64 {
	size := s.space.Size()
	for c := range s.layout.NoiseChannels() {
		field := dst[c*size:][:size]
		s.space.white(field, rng)
		switch {
		case s.spread == nil:
		case c < latentChannels:
			floats.Scale(stat.Mean(s.spread, nil), field)
		default:
			floats.Scale(s.spread[c-latentChannels], field)
		}
	}
	return dst[s.layout.NoiseChannels()*size:]
}

// white draws noise whose mean square is 1, shared equally among the points or among the coefficients.
func (s *Space) white(field []float64, rng *rand.Rand) {
	free := float64(s.band.PackedSize() - s.band.LMax)
	for i, w := range s.weights {
		switch {
		case s.onGrid:
			field[i] = rng.NormFloat64()
		case w > 0:
			field[i] = rng.NormFloat64() / math.Sqrt(free*w)
		default:
			field[i] = 0
		}
	}
}

// past, valid and stepOf return those parts of one sample's input. valid is empty unless points can be missing.
func (s *Scheme) past(input []float64) []float64 {
	return input[:s.layout.pastChannels()*s.space.Size()]
}

func (s *Scheme) valid(input []float64) []float64 {
	if !s.layout.Masked {
		return nil
	}
	return input[len(s.past(input)):][:len(s.in.mean)]
}

func (s *Scheme) stepOf(input []float64, step, members int) []float64 {
	return input[s.layout.inputChannels(step, members)*s.space.Size():]
}

// keepMask clears the latest input again at its missing points.
func (s *Scheme) keepMask(input []float64) {
	for i, valid := range s.valid(input) {
		input[i] *= valid
	}
}

// feedBack makes the state in a forecast's output its latest input.
func (s *Scheme) feedBack(input, output []float64) {
	past, state := s.past(input), output[:len(s.in.mean)]
	copy(past[len(state):], past)
	copy(past, state)
	s.keepMask(input)
}

// reshape gives an array a shape, in the memory that it has if that is enough, and returns its samples.
func reshape(a *graph.Array[float64], shape ...int) [][]float64 {
	size := 1
	for _, n := range shape[1:] {
		size *= n
	}
	*a = graph.NewArray(slices.Grow(a.Data[:0], shape[0]*size)[:shape[0]*size], shape...)
	return slices.Collect(slices.Chunk(a.Data, size))
}
