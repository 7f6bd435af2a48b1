package ir

import "math"

// No op has a generator with a state. A random value follows from its row's seed and from its place in the row, so
// every back end draws the same, and a backward pass can draw it again.

// A Uniform op takes a seed for each place on its first axis, and gives values from 0 to below 1. They are those of
// the SplitMix64 generator. With scramble for its output function, value i of a row is the first [UniformBits] of
//
//	scramble(scramble(the seed's bits as a float64) + (i + 1)·[UniformStep]).
type Uniform struct{ gradientFree }

// The constants of [Uniform]. Its values are exact in float32, so they do not depend on the precision either.
const (
	UniformBits = 24
	UniformStep = 0x9e3779b97f4a7c15
)

// The output function is z = (z ^ z>>shift)·factor for the first two shifts, and then z ^ z>>shift for the last.
const (
	ScrambleShift1  = 30
	ScrambleFactor1 = 0xbf58476d1ce4e5b9
	ScrambleShift2  = 27
	ScrambleFactor2 = 0x94d049bb133111eb
	ScrambleShift3  = 31
)

// Noise returns standard normal values (batch, ...) in x's precision, by the method of Box and Muller.
func (x Term) Noise(seeds Term, shape []int) Term {
	pairs := x.sibling(Uniform{}, []int{shape[0], 2, size(shape[1:])}, seeds)
	radii := x.Number(1).Sub(pairs.Slice(1, 0, 1)).Log().Scale(-2).Sqrt()
	return radii.Mul(pairs.Slice(1, 1, 2).Scale(2 * math.Pi).Cos()).Reshape(shape...)
}

// A Dropout op takes values (batch, ...) and seeds.
// It sets those to zero whose [Uniform] value is below the share, and scales up the rest.
type Dropout struct {
	firstInput
	Share float64
}

// Threshold is the least uniform value that survives.
func (d Dropout) Threshold() float64 { return math.Ceil(d.Share*(1<<UniformBits)) / (1 << UniformBits) }

// Dropout is its own adjoint.
func (d Dropout) derive(_ int, p *Pass) Term {
	return New(d, p.Upstream.Shape(), p.Upstream, p.Inputs[1])
}

func (Dropout) trace(a inputAxis) int { return a.leading(0) }

func (d Dropout) decompose(in []Term, shape []int) Term {
	return d.by(in[0].sibling(Uniform{}, shape, in[1]), in[0])
}

func (d Dropout) by(draws, x Term) Term {
	return x.Drop(draws.Less(x.Number(d.Threshold()))).Scale(1 / (1 - d.Share))
}
