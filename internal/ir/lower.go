package ir

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/peek"
)

// A Program is a graph as one back end takes it: it has only kinds that the back end runs.
type Program struct {
	// Values are in the order in which they should run, which has inputs before their readers.
	Values  []*Value
	Results []*Value
	Updates []Update
}

// A Value is the result of one op of a program.
type Value struct {
	*Op
	Inputs []*Value
	// ID is its place among the program's values.
	ID   int
	Node *gorgonia.Node
}

// An Update gives an input of the program new values, once a run has ended.
type Update struct{ Target, Value *Value }

// Input is the kind of a program's value that stands for a leaf of the graph.
type Input struct{ gradientFree }

// Size returns the number of values.
func (op *Op) Size() int { return size(op.Shape) }

// Forward returns the op that a [Gradient] is the gradient of, or nil for another kind.
func (v *Value) Forward() *Value {
	if g, ok := v.Kind.(Gradient); ok {
		return v.Inputs[g.Inputs]
	}
	return nil
}

// Lower returns the program that computes the roots. runs says whether the back end takes an op as it is. It is
// not asked about primitives. An op that it declines is decomposed, and its gradients are those of the decomposition.
//
// What only the last root needs runs last. So a loss should come after its gradients: adding it up
// then does not cut a chain of elementwise ops that goes on from the forward pass into the backward one.
func Lower(roots gorgonia.Nodes, runs func(*Value) bool) (_ *Program, err error) {
	defer Recover(&err)
	l := &lowering{
		runs: runs, values: map[*gorgonia.Node]*Value{},
		expansions: map[*gorgonia.Node]*expansion{}, assigned: map[*gorgonia.Node][]assignment{},
	}
	last := len(roots) - 1
	for _, part := range []gorgonia.Nodes{roots[:last], roots[last:]} {
		for _, node := range l.pending(part...) {
			l.now = node.ID()
			l.values[node] = l.lower(node)
		}
	}
	for _, root := range roots {
		l.Results = append(l.Results, l.values[root])
	}
	l.prune()
	return &l.Program, nil
}

type lowering struct {
	Program
	runs func(*Value) bool
	// values has what stands for each node that has been lowered, and expansions the
	// decomposition of each declined one.
	values     map[*gorgonia.Node]*Value
	expansions map[*gorgonia.Node]*expansion
	assigned   map[*gorgonia.Node][]assignment
	// now is the ID of the node that is being lowered, and not that of a part of its decomposition.
	now int64
}

type assignment struct {
	at    int64
	value *Value
}

// An expansion is the decomposition of one op, on aliases of its inputs.
type expansion struct {
	inputs []Term
	result Term
	// gradients has those of the inputs, for each upstream gradient.
	gradients map[Term][]Term
}

// pending lists the roots and their ancestors, as far as they have not been lowered.
func (l *lowering) pending(roots ...*gorgonia.Node) gorgonia.Nodes {
	return Ancestors(func(node *gorgonia.Node) bool { return l.values[node] != nil }, roots...)
}

// read returns a node's value as the op that is being lowered sees it: after the assignments that
// were added before that op.
func (l *lowering) read(node *gorgonia.Node) *Value {
	for _, a := range slices.Backward(l.assigned[node]) {
		if a.at < l.now {
			return a.value
		}
	}
	return l.values[node]
}

func (l *lowering) lower(node *gorgonia.Node) *Value {
	v := &Value{Op: OpOf(node), Node: node}
	switch {
	case node.Op() == nil:
		v.Op = &Op{Kind: Input{}, Shape: node.Shape(), Dtype: node.Dtype(), Origin: Origin{Name: node.Name()}}
	case v.Op == nil:
		Failf("the stock op %v cannot run here", node.Op())
	}
	for _, input := range peek.Inputs(node) {
		v.Inputs = append(v.Inputs, l.read(input))
	}
	switch v.Kind.(type) {
	case Assign:
		l.assign(peek.Inputs(node)[1], v)
		return v.Inputs[0]
	case Reshape:
		if slices.Equal(v.Shape, v.Inputs[0].Shape) {
			return v.Inputs[0]
		}
	}
	if !IsPrimitive(v.Kind) && !l.accepts(v) {
		simpler, err := l.expand(v)
		if err != nil {
			Failf("%w", err)
		}
		for _, part := range l.pending(simpler.Node) {
			l.values[part] = l.lower(part)
		}
		return l.values[simpler.Node]
	}
	l.Values = append(l.Values, v)
	return v
}

// accepts offers a gradient only with its op, since the two may share what that has left.
func (l *lowering) accepts(v *Value) bool {
	if g, ok := v.Kind.(Gradient); ok {
		forward := peek.Inputs(v.Node)[g.Inputs]
		if OpOf(forward) == nil || l.values[forward].Node != forward {
			return false
		}
	}
	return l.runs(v)
}

// assign lets the ops that follow read the new values.
func (l *lowering) assign(leaf *gorgonia.Node, v *Value) {
	if leaf.Op() != nil {
		Failf("%s can only change an input of the graph", v.Place())
	}
	i := slices.IndexFunc(l.Updates, func(u Update) bool { return u.Target.Node == leaf })
	if i < 0 {
		i, l.Updates = len(l.Updates), append(l.Updates, Update{Target: l.values[leaf]})
	}
	l.Updates[i].Value = v.Inputs[2]
	l.assigned[leaf] = append(l.assigned[leaf], assignment{l.now, v.Inputs[2]})
}

// expand returns a term that equals the value, in simpler kinds.
func (l *lowering) expand(v *Value) (_ Term, err error) {
	defer Catch(v.Place(), &err)
	defer v.claimNew(v.Node.Graph())()
	in := Terms(peek.Inputs(v.Node)...)
	g, ok := v.Kind.(Gradient)
	if !ok {
		return l.expansionOf(Term{v.Node}, v.Kind, in).result, nil
	}
	e, upstream := l.expansionOf(in[g.Inputs], g.Of, in[:g.Inputs]), in[g.Inputs+1]
	if e.gradients[upstream] == nil {
		e.gradients[upstream] = Gradients(e.result, upstream, e.inputs...)
	}
	return e.gradients[upstream][g.Input].OrZeros(in[g.Input]), nil
}

func (l *lowering) expansionOf(result Term, kind Kind, in []Term) *expansion {
	if l.expansions[result.Node] == nil {
		e := &expansion{inputs: aliasesOf(in), gradients: map[Term][]Term{}}
		e.result = decomposed(kind, e.inputs, result.Shape())
		if e.result.Node == nil {
			Failf("runs only on the CPU, since it has no Formula")
		}
		l.expansions[result.Node] = e
	}
	return l.expansions[result.Node]
}

// decomposed returns the zero Term for a kind that has no decomposition.
func decomposed(kind Kind, in []Term, shape []int) Term {
	own, ok := kind.(composite)
	switch {
	case !ok:
		return Term{}
	case RoundsFactors(kind) || len(in) == 0:
		return own.decompose(in, shape)
	}
	// A transform or a filter keeps its digits, whatever it is written in.
	eachNew := Mark(in[0].Graph())
	defer eachNew(func(made *Op) {
		if product, ok := made.Kind.(MatMul); ok {
			product.Exact = true
			made.Kind = product
		}
	})
	return own.decompose(in, shape)
}

// prune drops the values that nothing needs, such as the parts of a decomposition that only its result had use for.
func (l *lowering) prune() {
	needed := map[*Value]bool{}
	for _, v := range l.Results {
		needed[v] = true
	}
	for _, u := range l.Updates {
		needed[u.Target], needed[u.Value] = true, true
	}
	for _, v := range slices.Backward(l.Values) {
		for _, input := range v.Inputs {
			needed[input] = needed[input] || needed[v]
		}
	}
	l.Values = slices.DeleteFunc(l.Values, func(v *Value) bool { return !needed[v] })
	for i, v := range l.Values {
		v.ID = i
	}
}
