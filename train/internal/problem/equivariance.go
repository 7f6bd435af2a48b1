package problem

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
)

// EquivarianceError is [graph.EquivarianceError] of a model on the first batch of test examples, in their
// normalised form. It is not known if the model is given the rotation itself, if points are missing, or if
// the band lacks some orders.
func (p *Prepared) EquivarianceError(predict Predictor, how Scoring) (_ float64, known bool, err error) {
	if err := p.ready(); err != nil || how.BatchSize < 0 {
		return 0, false, cmp.Or(err, fmt.Errorf("task: a batch cannot have %d samples", how.BatchSize))
	}
	l := p.scheme.layout
	if l.Hint == RotationHint || l.Masked || l.Band.MMax < l.Band.LMax {
		return 0, false, nil
	}
	var b Batch
	if _, err := p.draw(&b, p.withNoise(p.test[:min(len(p.test), how.batchSize())], testDraws), oneStep,
		nil); err != nil {
		return 0, false, err
	}
	symmetry := graph.Symmetry{Invariant: !l.GivesFields(), Seed: p.seed}
	if l.OnGrid() {
		symmetry.Input, symmetry.Output = l.Grid, l.Grid
	}
	relative, err := graph.EquivarianceError(func(inputs graph.Array[float64]) (graph.Array[float64], error) {
		outputs, err := p.scheme.runBare(predict, Batch{Inputs: inputs, Hints: b.Hints})
		if l.GivesFields() {
			return graph.NewArray(outputs, l.shapeOf(inputs.Len(), l.OutputChannels())...), err
		}
		// A number that is added to the scores of all classes means nothing.
		for i := 0; err == nil && l.Gives == Class && i < inputs.Len(); i++ {
			scores := outputs[i*len(l.Classes):][:len(l.Classes)]
			floats.AddConst(-stat.Mean(scores, nil), scores)
		}
		return graph.NewArray(outputs, inputs.Len(), l.OutputChannels()), err
	}, b.Inputs, symmetry)
	return relative, err == nil && isFinite(relative), err
}
