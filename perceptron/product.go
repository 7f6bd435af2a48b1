package perceptron

import (
	"errors"

	"gonum.org/v1/gonum/num/quat"
	"gorgonia.org/gorgonia"
)

// A Product gives one input to several layers, its branches, and multiplies their
// outputs from left to right. With W branches that is a polynomial of degree W, where a
// [Sequential] is always linear. Its methods and its errors are those of a Sequential.
//
// The idea is from the research project github.com/hirekk/v3i.
type Product struct{ stack *Sequential }

// NewProduct keeps the branches, and learning changes them. It learns by [Transport] only.
func NewProduct(settings Settings, branches ...*Layer) (*Product, error) {
	if settings.Rule == Consume {
		return nil, errors.New("perceptron: a Product learns by Transport only")
	}
	stack, err := newStack(settings, asProduct, branches)
	if err != nil {
		return nil, err
	}
	return &Product{stack}, nil
}

// Graph is [Sequential.Graph].
func (p *Product) Graph() *gorgonia.ExprGraph { return p.inner().Graph() }

// SetRate is [Sequential.SetRate].
func (p *Product) SetRate(rate float64) error { return p.inner().SetRate(rate) }

// Forward returns the product of the branches' outputs.
func (p *Product) Forward(x quat.Number) (quat.Number, error) { return p.inner().Forward(x) }

// PredictLabel is [Sequential.PredictLabel].
func (p *Product) PredictLabel(x quat.Number) (int, error) { return p.inner().PredictLabel(x) }

// LearnMode is [Sequential.LearnMode].
func (p *Product) LearnMode(miss quat.Number, optimizers []Optimizer) error {
	return p.inner().LearnMode(miss, optimizers)
}

// LearnStep is [Sequential.LearnStep].
func (p *Product) LearnStep(x quat.Number, label int, optimizers []Optimizer) (quat.Number, error) {
	return p.inner().LearnStep(x, label, optimizers)
}

func (p *Product) inner() *Sequential {
	if p == nil {
		return nil
	}
	return p.stack
}
