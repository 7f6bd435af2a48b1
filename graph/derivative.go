package graph

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/ops"
)

// Gradient returns the gradient of x, which must be a scalar, with respect to any node that it depends on:
// an input, a parameter or a value between. It works in evaluation as in training.
//
// The result is a node like any other. It can be a model's output, be part of a loss, or be differentiated again:
//
//	slope := critic(s, x).Sum().Gradient(x)
//	penalty := slope.Square().Over().Mean()
//
// docs/ops.md lists the ops that have no second derivative. Going through one of those twice is an error that names it.
func (x *Node) Gradient(wrt *Node) *Node {
	s := x.Scope()
	if x.Raw() == nil || wrt.Raw() == nil {
		s.Failf("Gradient needs two nodes, got nil")
	}
	cost, target := s.translated(x.raw), s.translated(wrt.raw)
	gradient, err := ops.Gradient(cost, target)
	if errors.Is(err, ops.ErrNoGradient) && slices.Contains(ir.Ancestors(nil, s.differentiated...), target) {
		// An earlier derivative has lost it, as that of a linear function loses its variable.
		return s.Scalar(0).BroadcastTo(wrt.Shape()...)
	}
	s.differentiated = append(s.differentiated, cost)
	return s.Must(gradient, err)
}

// trainedGradients returns the parameters that are not frozen, and the gradient of the loss for each.
func (b *build[T]) trainedGradients(loss *gorgonia.Node) (trained []*Parameter[T], _ gorgonia.Nodes, err error) {
	if !loss.IsScalar() {
		return nil, nil, fmt.Errorf("a loss must be a scalar, got shape %v", loss.Shape())
	}
	var wrt []ir.Term
	for _, p := range b.own {
		if !p.state && !p.frozen {
			trained = append(trained, p.Parameter)
			wrt = append(wrt, ir.Term{Node: p.node})
		}
	}
	// Freezing the last parameter in the middle of a run is no mistake.
	if !b.parameters.noteTraining(len(trained) > 0) {
		return nil, nil, errors.New("the model has no parameter to train")
	}

	defer ir.Recover(&err)
	defer ir.Catch("the gradient of the loss", &err)
	cost := ir.Term{Node: loss}
	gradients := ir.Gradients(cost, cost.Number(1), wrt...)
	// A loss on derivatives alone may rightly have lost a parameter, such as the last bias.
	lost := map[*gorgonia.Node]bool{}
	for _, node := range ir.Ancestors(nil, b.differentiated...) {
		lost[node] = true
	}
	for i, gradient := range gradients {
		if gradient.Node == nil && !lost[wrt[i].Node] {
			return nil, nil, fmt.Errorf("no gradient reaches parameter %q: use it in the loss, freeze it, "+
				"or make it a State", trained[i].Name)
		}
		gradients[i] = gradient.OrZeros(wrt[i])
	}
	return trained, ir.Nodes(gradients...), nil
}

// noteTraining reports whether any step, this one included, has had a parameter to train.
func (p *Parameters[T]) noteTraining(trains bool) bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.trained = p.trained || trains
	return p.trained
}
