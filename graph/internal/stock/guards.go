package stock

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
)

// This file catches what goes wrong in Gorgonia's graph before any kernel runs.

var (
	errRecycled = errors.New("a stock node was used again after Gorgonia had recycled it, as its Log does to 1 + x: " +
		"pass each stock result through Scope.Must, or use the methods of Node")
	errSoftmaxChanged = errors.New("a stock SoftMax or LogSoftMax is used more than once, " +
		"and stock Log may have turned the first into the second: " +
		"use Node.Over(...).Softmax() and LogSoftmax()")
)

func isLog(node *gorgonia.Node) bool {
	return kindOf(node) == "softmaxOp" && field[bool](node, "isLog")
}

// lookAlikes are the ops that Gorgonia merges although they differ, with what to use in their place.
var lookAlikes = map[string]string{
	"softmaxOp":      "Node.Over(...).Softmax() and LogSoftmax()",
	"dropoutOp":      "Scope.Dropout",
	"randomOp":       "Scope.Noise",
	"BatchNormOp":    "Scope.BatchNorm",
	"GroupNormOp":    "Scope.GroupNorm",
	"constantTensor": "Scope.Constant",
	"im2colOp":       "Node.Take",
	"sparsemaxOp":    "one call",
	"ctcLossOp":      "one call",
}

// forget lets the next stock op that looks like this one be a node of its own.
func (t *Translator) forget(node *gorgonia.Node) {
	if node.Graph() != nil {
		peek.Forget(node)
	}
}

// checkUnmerged refuses a node that was asked for twice before it was translated, since the second
// request may have differed.
func checkUnmerged(node *gorgonia.Node) error {
	if ir.OpOf(node) != nil || node.Graph() == nil {
		return nil
	}
	if isLog(node) && len(peek.Readers(node)) > 1 {
		return errSoftmaxChanged
	}
	if instead, risky := lookAlikes[kindOf(node)]; risky && requests(node) > 1 {
		return fmt.Errorf(
			"the stock op %s appears twice in one expression, and Gorgonia may have merged two that differ: "+
				"pass each through Scope.Must, or use %s", nameOf(node), instead)
	}
	return nil
}

// requests counts the calls that may have asked for something else, and were given this node.
func requests(node *gorgonia.Node) int {
	switch inputs := peek.Inputs(node); {
	case kindOf(node) == "constantTensor":
		// Constants merge if they print alike, and a large one prints only its corners.
		if !strings.ContainsAny(node.Name(), "⋮") && !strings.Contains(node.Name(), "...") {
			return 1
		}
		return len(peek.Readers(node))
	case kindOf(node) == "im2colOp" && field[int](node, "strideH")*field[int](node, "strideW") == 1:
		// The dilation is not in the hash, but without a stride it shows in the shape.
		return 1
	case len(inputs) == 0:
		return count(*peek.Field[gorgonia.Nodes](node.Graph(), "leaves"), node)
	default:
		return count(peek.Readers(inputs[0]), node)
	}
}

func count(nodes gorgonia.Nodes, node *gorgonia.Node) (n int) {
	for _, other := range nodes {
		if other == node {
			n++
		}
	}
	return n
}

// rightGradients are the stock ops whose gradients, as gorgonia.Grad builds them, are right once they are translated.
var rightGradients = strings.Fields("+ - ⊙ ÷ sin cos exp ln neg square cube sqrt tanh sigmoid sumOp reshapeOp")

// checkGrad looks at what gorgonia.Grad has done, when it meets the constant 1 that Grad starts from.
//
// Grad notes each node's gradient in the node, and a second Grad takes that for its own. So the notes are wiped
// here. If there were two calls already, or one went through a stock op whose gradient is wrong, it is too late.
func (t *Translator) checkGrad(node *gorgonia.Node) error {
	seeded := node.DerivOf()
	if kindOf(node) != "constantScalar" || len(seeded) == 0 {
		return nil
	}
	for i, later := range seeded[1:] {
		// Only a sum hands the constant on to its inputs.
		if !slices.ContainsFunc(seeded[:i+1], func(cost *gorgonia.Node) bool {
			return slices.Contains(peek.Inputs(cost), later)
		}) {
			return errors.New("a second gorgonia.Grad gives wrong values unless " +
				"the first one's result has passed through Scope.Must" + useGradient)
		}
	}
	for _, n := range t.graph.AllNodes() {
		kind := kindOf(n)
		if n.Deriv() != nil && kind != "" && !slices.Contains(rightGradients, kind) &&
			!slices.Contains(rightGradients, symbolOf(n)) {
			return fmt.Errorf("gorgonia.Grad went through the stock op %s, whose gradient cannot be trusted%s",
				nameOf(n), useGradient)
		}
		*peek.Field[*gorgonia.Node](n, "deriv"), *peek.Field[gorgonia.Nodes](n, "derivOf") = nil, nil
	}
	return nil
}

// Finish reports a gorgonia.Grad whose result may have been wrong, though no translation met its start.
func (t *Translator) Finish() error {
	for _, node := range t.graph.AllNodes() {
		if len(node.DerivOf()) > 0 {
			if err := t.checkGrad(node); err != nil {
				return err
			}
		}
	}
	return nil
}

// symbolOf tells apart the elementwise ops, which share two types.
func symbolOf(node *gorgonia.Node) string {
	symbol, _, _ := strings.Cut(nameOf(node), " ")
	return symbol
}
