package cpu

import (
	"cmp"
	"slices"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/ir"
)

// A chain is elementwise ops and reductions that will run as one step.
type chain struct {
	domain  []int
	members []*ir.Value
}

// A scheduler puts nodes into steps, each after those that it reads.
//
// A chain stays open, and takes in more nodes, until something outside it needs one of its results. Then it
// becomes the next step. An open chain reads only finished steps, so the steps can never form a cycle.
type scheduler struct {
	steps [][]*ir.Value
	open  map[*ir.Value]*chain
	// chains has the open ones, and perhaps some that have been closed or merged since, in the order they were begun.
	chains []*chain
	// readers counts, for each node, those that have yet to be scheduled.
	readers map[*ir.Value]int
	stage   stage
}

// A stage is a block that is to be computed again, or its gradient. No chain lies in two.
// The zero stage is the rest of the graph.
type stage struct {
	block   int
	derived bool
}

func stageOf(node *ir.Value) stage {
	return stage{node.Block, node.Derived && node.Block != 0}
}

// schedule takes nodes in an order that has inputs before their readers.
func schedule(nodes []*ir.Value) [][]*ir.Value {
	s := &scheduler{open: map[*ir.Value]*chain{}, readers: map[*ir.Value]int{}}
	for _, node := range nodes {
		s.countReads(node, 1)
	}
	for _, node := range nodes {
		if own := stageOf(node); own != s.stage && own.block != 0 {
			s.closeIf(anyChain)
			s.stage = own
		}
		if isFusable(node) {
			s.join(node)
		} else {
			for _, input := range node.Inputs {
				s.close(s.open[owner(input)])
			}
			s.closeIf(s.isSpent)
			s.steps = append(s.steps, []*ir.Value{node})
		}
		s.countReads(node, -1)
	}
	s.closeIf(anyChain)
	return s.steps
}

func (s *scheduler) countReads(reader *ir.Value, change int) {
	for _, input := range reader.Inputs {
		s.readers[owner(input)] += change
	}
}

func anyChain(*chain) bool { return true }

// isSpent reports whether nothing more will read a chain's values at their full size.
// Left open, it would only keep its inputs alive.
func (s *scheduler) isSpent(c *chain) bool {
	return !slices.ContainsFunc(c.members, func(member *ir.Value) bool {
		return s.readers[member] > 0 && size(member.Shape) == size(c.domain)
	})
}

func (s *scheduler) closeIf(done func(*chain) bool) {
	s.chains = slices.DeleteFunc(s.chains, func(c *chain) bool {
		if s.open[c.members[0]] == c && done(c) {
			s.close(c)
		}
		return s.open[c.members[0]] != c
	})
}

// trimmed drops the leading axes of length 1, which broadcasting ignores.
func trimmed(shape []int) []int {
	for len(shape) > 0 && shape[0] == 1 {
		shape = shape[1:]
	}
	return shape
}

func sameShape(a, b *ir.Value) bool { return slices.Equal(trimmed(a.Shape), trimmed(b.Shape)) }

// loopShape is the shape that a fusable node runs over.
func loopShape(node *ir.Value) []int {
	if instructionOf(node).Kind != fused.Map {
		node = node.Inputs[0]
	}
	return trimmed(node.Shape)
}

// admits reports whether a node that reads one of the chain's members can run with it.
func (c *chain) admits(node, input *ir.Value) bool {
	const mostMembers = 512
	common, ok := ir.Broadcast(c.domain, loopShape(node))
	return ok && slices.Equal(common, c.domain) && len(c.members) < mostMembers &&
		stageOf(node) == stageOf(c.members[0]) &&
		sameShape(input, owner(input)) && fused.CanRead(c.domain, input.Shape)
}

// join adds a node to the largest chain among its inputs' that admits it, and merges the others of that domain into it.
func (s *scheduler) join(node *ir.Value) {
	inputs := node.Inputs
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
		s.chains = append(s.chains, home)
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
	slices.SortFunc(c.members, func(a, b *ir.Value) int { return cmp.Compare(a.ID, b.ID) })
	s.steps = append(s.steps, c.members)
}

func size(shape []int) int {
	total := 1
	for _, n := range shape {
		total *= n
	}
	return total
}
