package ir

import (
	"cmp"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/peek"
)

// Ancestors lists the roots and all that they are computed from, in the order they were made, which puts inputs
// before their readers. It leaves out the nodes for which skip is true, and does not look behind them. skip may be nil.
func Ancestors(skip func(*gorgonia.Node) bool, roots ...*gorgonia.Node) gorgonia.Nodes {
	var found gorgonia.Nodes
	seen := map[*gorgonia.Node]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; {
		node := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[node] || skip != nil && skip(node) {
			continue
		}
		seen[node] = true
		found = append(found, node)
		pending = append(pending, peek.Inputs(node)...)
	}
	slices.SortFunc(found, func(a, b *gorgonia.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	return found
}

// Gradients returns the gradient of Σ upstream·output with respect to each of wrt, which may be any nodes.
// It is the zero Term for one that no gradient reaches. The graph keeps no trace but the new nodes, so
// those can be differentiated in turn.
func Gradients(output, upstream Term, wrt ...Term) []Term {
	oldest, moves := output.ID(), map[*gorgonia.Node]bool{}
	for _, x := range wrt {
		oldest, moves[x.Node] = min(oldest, x.ID()), true
	}
	nodes := Ancestors(func(node *gorgonia.Node) bool { return node.ID() < oldest }, output.Node)
	for _, node := range nodes {
		op := OpOf(node)
		for i, input := range peek.Inputs(node) {
			if moves[input] && (op == nil || op.Kind.takesGradient(i)) {
				moves[node] = true
			}
		}
	}

	parts, totals := map[*gorgonia.Node][]Term{output.Node: {upstream}}, map[*gorgonia.Node]Term{}
	for _, node := range slices.Backward(nodes) {
		if len(parts[node]) == 0 {
			continue
		}
		totals[node] = total(parts[node])
		op, inputs := OpOf(node), peek.Inputs(node)
		pass := &Pass{Inputs: Terms(inputs...), Output: Term{node}, Upstream: totals[node]}
		for i, input := range inputs {
			switch {
			case !moves[input]:
			case op == nil:
				Failf("cannot pass through the stock op %v, whose gradient may be wrong: use an op of package ops",
					node.Op())
			case op.Kind.takesGradient(i):
				parts[input] = addPart(parts[input], op.derive(i, pass))
			}
		}
	}
	gradients := make([]Term, len(wrt))
	for i, x := range wrt {
		gradients[i] = totals[x.Node]
	}
	return gradients
}

// derive names the new nodes after the op that they come from.
func (op *Op) derive(input int, p *Pass) Term {
	defer op.Origin.ofGradient(op.Name).claimNew(p.Output.Graph())()
	if own, ok := op.Kind.(deriver); ok {
		return own.derive(input, p)
	}
	return gradientOp(input, p)
}

func (o Origin) ofGradient(name string) Origin {
	o.Name, o.Derived = "∂"+name, true
	return o
}

// claimNew returns a function that gives this origin to the ops which have been added to g since.
func (o Origin) claimNew(g *gorgonia.ExprGraph) func() {
	eachNew := Mark(g)
	return func() {
		eachNew(func(made *Op) {
			// A decomposition may have blocks of its own.
			block := cmp.Or(made.Block, o.Block)
			made.Origin = o
			made.Block = block
		})
	}
}

// addPart adds up a gradient as its parts arrive, so that they need not all be kept. The gradients of
// slices wait instead: joined into one op, they cost one pass over the array between them.
func addPart(parts []Term, part Term) []Term {
	if !isSpread(part) && len(parts) > 0 && !isSpread(parts[0]) {
		parts[0] = addGradients(parts[0], part)
		return parts
	}
	parts = append(parts, part)
	if !isSpread(part) {
		parts[0], parts[len(parts)-1] = part, parts[0]
	}
	return parts
}

func total(parts []Term) Term {
	parts = joinArrangements(parts)
	sum := parts[0]
	for _, part := range parts[1:] {
		sum = addGradients(sum, part)
	}
	return sum
}

func addGradients(a, b Term) Term {
	sum := a.Add(b)
	if from, op := OpOf(b.Node), OpOf(sum.Node); from != nil {
		op.Origin = from.ofGradient("Add")
	}
	return sum
}

// A Gradient op gives the gradient of one input of another op, which has no rule in terms of other ops. It takes
// that op's inputs, its result and the upstream gradient. Reading them all keeps stock ops from overwriting one first.
type Gradient struct {
	Of Kind
	// Input is the one that is meant, of the Inputs that the op has.
	Input, Inputs int
}

func gradientOp(input int, p *Pass) Term {
	kind := Gradient{OpOf(p.Output.Node).Kind, input, len(p.Inputs)}
	all := slices.Concat(p.Inputs, []Term{p.Output, p.Upstream})
	return p.Output.sibling(kind, p.Inputs[input].Shape(), all...)
}

func (g Gradient) takesGradient(input int) bool {
	return input > g.Inputs || input < g.Inputs && g.Of.takesGradient(input)
}

// derive differentiates the gradient of the op's decomposition, which equals this op.
func (g Gradient) derive(input int, p *Pass) Term {
	if p.Shared == nil {
		in := aliasesOf(p.Inputs)
		result := decomposed(g.Of, in[:g.Inputs], in[g.Inputs].Shape())
		if result.Node == nil {
			Failf("cannot pass through the gradient of %s, which has no second derivative: give it a Formula, "+
				"or write that part with the tensor algebra", strings.TrimPrefix(OpOf(p.Output.Node).Name, "∂"))
		}
		first := Gradients(result, in[g.Inputs+1], in[g.Input])[0]
		p.Shared = Gradients(first.OrZeros(in[g.Input]), p.Upstream, in...)
	}
	return p.Shared[input].OrZeros(p.Inputs[input])
}

// aliasesOf keeps apart inputs that are the same node, or that depend on each other.
func aliasesOf(inputs []Term) []Term {
	aliases := slices.Clone(inputs)
	for i, x := range inputs {
		if x.Dtype() != tensor.Int {
			aliases[i] = x.Alias()
		}
	}
	return aliases
}

// adjoint applies the transpose of a linear function, whose input has the given shape, to y.
func adjoint(linear func(x Term) Term, shape []int, y Term) Term {
	x := y.Number(0).BroadcastTo(shape).Alias()
	return Gradients(linear(x), y, x)[0].OrZeros(x)
}

// OrZeros returns a gradient itself, or zeros in the shape of x if there is none.
func (x Term) OrZeros(of Term) Term {
	if x.Node == nil {
		return of.Number(0).BroadcastTo(of.Shape())
	}
	return x
}
