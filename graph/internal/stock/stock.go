// Package stock replaces Gorgonia's stock ops by the library's own, as a model is built.
//
// Many stock kernels give wrong values or gradients for some shapes, or overwrite their inputs. So none of
// them is trusted: a stock node is read as a description of what is wanted, and built again from ops that are
// tested. One that has no such translation is refused, with the op to use in its place.
package stock

import (
	"fmt"
	"reflect"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
)

type term = ir.Term

// A Place is the part of a model in which a stock op is used.
type Place interface {
	Training() bool
	// Seeds returns one for each sample.
	Seeds(batch int) *gorgonia.Node
}

// A Translator serves one graph.
type Translator struct {
	graph *gorgonia.ExprGraph
	dtype tensor.Dtype
	done  map[*gorgonia.Node]translation
	place Place
	// deriving is true while the gradient of a foreign op is being translated.
	deriving bool
}

// A translation remembers what the node was, because Gorgonia changes some nodes in place and recycles others.
type translation struct {
	term
	hash  uint32
	isLog bool
}

// NewTranslator returns one for a graph of the given precision. Ints and truth values become floats of that.
func NewTranslator(g *gorgonia.ExprGraph, dtype tensor.Dtype) *Translator {
	return &Translator{graph: g, dtype: dtype, done: map[*gorgonia.Node]translation{}}
}

// Own declares a leaf whose memory the caller looks after. Any other is read anew on each run.
func (t *Translator) Own(leaf *gorgonia.Node) {
	t.done[leaf] = translation{term: term{Node: leaf}, hash: leaf.Hashcode()}
}

// Translate returns a node with the same meaning that is made of the library's ops alone.
func (t *Translator) Translate(node *gorgonia.Node, place Place) (_ *gorgonia.Node, err error) {
	t.place = place
	if kindOf(node) == "softmaxOp" && isLog(node) && t.done[node].isLog {
		return nil, errSoftmaxChanged
	}
	result, err := t.translate(node)
	return result.Node, err
}

func (t *Translator) translate(node *gorgonia.Node) (term, error) {
	if kind := kindOf(node); kind == "letOp" || kind == "readOp" {
		return term{}, fmt.Errorf("the stock statement %s has no value%s", nameOf(node), advice[kind])
	}
	if node.Type() == nil {
		return term{}, errRecycled
	}
	if known, ok := t.done[node]; ok && known.hash == node.Hashcode() && known.isLog == isLog(node) {
		return known.term, checkUnmerged(node)
	}
	if err := checkUnmerged(node); err != nil {
		return term{}, err
	}
	if err := t.checkGrad(node); err != nil {
		return term{}, err
	}
	given := peek.Inputs(node)
	inputs := make([]term, len(given))
	for i, input := range given {
		var err error
		inputs[i], err = t.translate(input)
		if err != nil {
			return term{}, err
		}
	}

	result := term{Node: node}
	switch op := ir.OpOf(node); {
	case op == nil:
		var err error
		result, err = t.replace(node, inputs)
		if err != nil {
			return term{}, err
		}
		t.forget(node)
	case !slices.Equal(ir.Nodes(inputs...), given):
		result = ir.NewIn(t.graph, *op, inputs...)
	}
	t.done[node] = translation{result, node.Hashcode(), isLog(node)}
	return result, nil
}

func (t *Translator) replace(node *gorgonia.Node, inputs []term) (result term, err error) {
	kind := kindOf(node)
	name := "the stock op " + nameOf(node)
	defer ir.Catch(name, &err)
	eachNew := ir.Mark(t.graph)
	switch rule := rules[kind]; {
	case node.Op() == nil:
		result = t.load(node)
	case kind == "":
		result = t.foreign(node, inputs)
	case rule == nil:
		ir.Failf("is not run, since it cannot be trusted%s", advice[kind])
	default:
		result = rule(use{t, node, inputs})
	}
	// Gorgonia takes (n) and (n, 1) for one shape, and may put axes of length 1 elsewhere than we would.
	if !slices.Equal(longAxes(result.Shape()), longAxes(node.Shape())) {
		ir.Failf("claims the shape %v where %v is right%s", node.Shape(), result.Shape(), advice[kind])
	}
	result = result.Shaped(node.Shape())
	eachNew(func(op *ir.Op) { op.Name = nameOf(node) })
	return result, nil
}

func longAxes(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
}

// kindOf returns the name of the type of a stock op. It is empty for any other op, and for a leaf.
func kindOf(node *gorgonia.Node) string {
	if node.Op() == nil {
		return ""
	}
	kind := reflect.TypeOf(node.Op())
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	if kind.PkgPath() != reflect.TypeFor[gorgonia.Node]().PkgPath() {
		return ""
	}
	return kind.Name()
}

func nameOf(node *gorgonia.Node) string {
	if node.Op() == nil {
		return fmt.Sprintf("input %q", node.Name())
	}
	return node.Op().String()
}

// A use is a stock node that is being translated, with its translated inputs.
type use struct {
	*Translator
	node *gorgonia.Node
	in   []term
}

// field reads a setting of a stock op.
func field[F any](node *gorgonia.Node, name string) F { return *peek.Field[F](node.Op(), name) }

// advice ends a refusal.
var advice = map[string]string{
	"avgPoolOp":     ": Reshape the windows to axes of their own, and use Over(...).Mean()",
	"maxPoolOp":     ": use Pad and Reshape, and then Over(...).Max()",
	"sliceOp":       ": use Node.Slice, or Node.Take for steps",
	"sumOp":         ": use Node.Over(...).Sum()",
	"maxOp":         ": use Node.Over(...).Max()",
	"elemBinOp":     ": use the methods of Node, which broadcast as NumPy does",
	"repeatOp":      ": use Node.BroadcastTo",
	"linAlgBinOp":   ": use Node.MatMul or graph.Einsum",
	"tensordotOp":   ": use graph.Einsum",
	"yoloOp":        ": write its sigmoids and exponentials with the methods of Node",
	"letOp":         ": keep state with Scope.State",
	"readOp":        ": return the value as an output, or use Scope.Expose",
	"sliceIncrOp":   useGradient,
	"softmaxDiffOp": useGradient,
}

const useGradient = ": use Node.Gradient in place of gorgonia.Grad"
