package machine

import (
	"cmp"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/peek"
)

// A chain is elementwise ops and reductions that will run as one step.
type chain struct {
	domain  []int
	members gorgonia.Nodes
}

// A scheduler puts nodes into steps, each after those that it reads.
//
// A chain stays open, and takes in more nodes, until something outside it needs one of its results. Then it
// becomes the next step. An open chain reads only finished steps, so the steps can never form a cycle.
type scheduler struct {
	steps []gorgonia.Nodes
	open  map[*gorgonia.Node]*chain
}

// schedule takes nodes in an order that has inputs before their readers. Leaves, views and constants need no step.
func schedule(nodes gorgonia.Nodes) []gorgonia.Nodes {
	s := &scheduler{open: map[*gorgonia.Node]*chain{}}
	for _, node := range nodes {
		switch op := expr.OpOf(node); {
		case op == nil || op.View || op.Constant:
		case op.Fusable != nil:
			s.join(node)
		default:
			for _, input := range peek.Inputs(node) {
				s.close(s.open[owner(input)])
			}
			s.steps = append(s.steps, gorgonia.Nodes{node})
		}
	}
	for _, node := range nodes {
		s.close(s.open[node])
	}
	return s.steps
}

// owner returns the node whose memory a view shows, or the node itself if it is no view.
func owner(node *gorgonia.Node) *gorgonia.Node {
	for op := expr.OpOf(node); op != nil && op.View; op = expr.OpOf(node) {
		node = peek.Inputs(node)[0]
	}
	return node
}

// trimmed drops the leading axes of length 1, which broadcasting ignores.
func trimmed(shape []int) []int {
	for len(shape) > 0 && shape[0] == 1 {
		shape = shape[1:]
	}
	return shape
}

func sameShape(a, b *gorgonia.Node) bool { return slices.Equal(trimmed(a.Shape()), trimmed(b.Shape())) }

// loopShape is the shape that a fusable node runs over.
func loopShape(node *gorgonia.Node) []int {
	if expr.OpOf(node).Fusable.Kind != fused.Map {
		node = peek.Inputs(node)[0]
	}
	return trimmed(node.Shape())
}

// admits reports whether a node that reads one of the chain's members can run with it.
func (c *chain) admits(node, input *gorgonia.Node) bool {
	const mostMembers = 512
	common, ok := expr.Broadcast(c.domain, loopShape(node))
	return ok && slices.Equal(common, c.domain) && len(c.members) < mostMembers &&
		sameShape(input, owner(input)) && fused.CanRead(c.domain, input.Shape())
}

// join adds a node to the largest chain among its inputs' that admits it, and merges the others of that domain into it.
func (s *scheduler) join(node *gorgonia.Node) {
	inputs := peek.Inputs(node)
	for _, input := range inputs {
		if c := s.open[owner(input)]; c != nil && !c.admits(node, input) {
			s.close(c)
		}
	}
	var home *chain
	for _, input := range inputs {
		switch c := s.open[owner(input)]; {
		case c == nil || c == home:
		case home == nil:
			home = c
		case slices.Equal(c.domain, home.domain):
			home = s.merge(home, c)
		case size(c.domain) > size(home.domain):
			s.close(home)
			home = c
		default:
			s.close(c)
		}
	}
	if home == nil {
		home = &chain{domain: loopShape(node)}
	}
	home.members, s.open[node] = append(home.members, node), home
}

func (s *scheduler) merge(a, b *chain) *chain {
	if len(a.members) < len(b.members) {
		a, b = b, a
	}
	for _, member := range b.members {
		a.members, s.open[member] = append(a.members, member), a
	}
	return a
}

func (s *scheduler) close(c *chain) {
	if c == nil {
		return
	}
	for _, member := range c.members {
		delete(s.open, member)
	}
	slices.SortFunc(c.members, func(a, b *gorgonia.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	s.steps = append(s.steps, c.members)
}

func size(shape []int) int {
	total := 1
	for _, n := range shape {
		total *= n
	}
	return total
}
