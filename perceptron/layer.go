package perceptron

import (
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/num/quat"
)

// A Layer maps x to B·x·A, where the bias B and the action A are unit quaternions.
type Layer struct{ bias, action quat.Number }

// NewLayer scales the weights to length 1. It is an error if one is zero or not finite.
func NewLayer(bias, action quat.Number) (*Layer, error) {
	bias, biasErr := unit("a layer's bias", bias)
	action, actionErr := unit("a layer's action", action)
	if err := errors.Join(biasErr, actionErr); err != nil {
		return nil, err
	}
	return &Layer{bias, action}, nil
}

// RandomLayers returns layers whose weights are uniform on S³.
func RandomLayers(seed uint64, depth int) []*Layer {
	rng := rand.New(rand.NewPCG(seed, 0))
	draw := func() quat.Number {
		q := quat.Number{
			Real: rng.NormFloat64(),
			Imag: rng.NormFloat64(),
			Jmag: rng.NormFloat64(),
			Kmag: rng.NormFloat64(),
		}
		return quat.Scale(1/quat.Abs(q), q)
	}
	var layers []*Layer
	for range min(depth, MaxDepth+1) { // One too many is enough for NewSequential to refuse.
		layers = append(layers, &Layer{draw(), draw()})
	}
	return layers
}

// Weights returns B and A.
func (l *Layer) Weights() (bias, action quat.Number) {
	if l == nil {
		return bias, action
	}
	return l.bias, l.action
}

// A Correction turns a layer's weights: B ← Bias·B and A ← A·Action.
type Correction struct{ Bias, Action quat.Number }

// Correct applies c, and keeps the weights at length 1. If a part of c is zero
// or not finite, it returns an error and changes nothing.
func (l *Layer) Correct(c Correction) error {
	if l == nil {
		return errors.New("perceptron: the layer is nil")
	}
	corrected, err := NewLayer(quat.Mul(c.Bias, l.bias), quat.Mul(l.action, c.Action))
	if err == nil {
		*l = *corrected
	}
	return err
}
