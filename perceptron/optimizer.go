package perceptron

// An Optimizer decides how one layer takes its corrections.
type Optimizer interface {
	// Layer returns the layer that it serves.
	Layer() *Layer
	// Step takes the correction for one sample.
	Step(Correction) error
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
