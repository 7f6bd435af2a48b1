package perceptron

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/num/quat"
)

// An Optimizer decides how one layer takes its corrections.
type Optimizer interface {
	// Layer returns the layer that it serves.
	Layer() *Layer
	// Step takes the correction for one sample.
	Step(Correction) error
	// Flush applies any corrections that it has held back.
	Flush() error
}

// SimpleOptimizers returns an optimiser for each layer, which applies every correction at once.
func SimpleOptimizers(layers ...*Layer) []Optimizer {
	optimizers := make([]Optimizer, len(layers))
	for i, layer := range layers {
		optimizers[i] = simpleOptimizer{layer}
	}
	return optimizers
}

type simpleOptimizer struct{ layer *Layer }

func (o simpleOptimizer) Layer() *Layer           { return o.layer }
func (o simpleOptimizer) Step(c Correction) error { return o.layer.Correct(c) }
func (o simpleOptimizer) Flush() error            { return nil }

// BatchOptimizers returns an optimiser for each layer, which waits for size corrections and
// applies their mean, taken over their logarithms. Flush them after a last, short batch.
func BatchOptimizers(size int, layers ...*Layer) ([]Optimizer, error) {
	if size < 1 {
		return nil, fmt.Errorf("perceptron: a batch needs a positive size, got %d", size)
	}
	optimizers := make([]Optimizer, len(layers))
	for i, layer := range layers {
		optimizers[i] = &batchOptimizer{layer: layer, size: size}
	}
	return optimizers, nil
}

type batchOptimizer struct {
	layer       *Layer
	size, count int
	logarithms  Correction // summed
}

func (o *batchOptimizer) Layer() *Layer { return o.layer }

func (o *batchOptimizer) Step(c Correction) error {
	bias, biasErr := unit("a correction", c.Bias)
	action, actionErr := unit("a correction", c.Action)
	if err := errors.Join(biasErr, actionErr); err != nil {
		return err
	}
	o.logarithms = Correction{
		quat.Add(o.logarithms.Bias, logarithm(bias)), quat.Add(o.logarithms.Action, logarithm(action)),
	}
	o.count++
	if o.count < o.size {
		return nil
	}
	return o.Flush()
}

func (o *batchOptimizer) Flush() error {
	if o.count == 0 {
		return nil
	}
	sums, share := o.logarithms, 1/float64(o.count)
	o.logarithms, o.count = Correction{}, 0
	return o.layer.Correct(Correction{quat.Exp(quat.Scale(share, sums.Bias)), quat.Exp(quat.Scale(share, sums.Action))})
}
