package peek

import "gorgonia.org/gorgonia"

// Gorgonia knows a node by a hash of 32 bits, and its compiler takes two nodes with one hash for the same node.
// In a graph of a few thousand, that happens by chance. So our nodes are not hashed: each is given a free number.

// WithFreeHash is the option that gives a new node of g a hash that no other has.
func WithFreeHash(g *gorgonia.ExprGraph) gorgonia.NodeConsOpt {
	return func(node *gorgonia.Node) { setHash(node, freeHash(g)) }
}

func byHash(g *gorgonia.ExprGraph) map[uint32]*gorgonia.Node {
	return *Field[map[uint32]*gorgonia.Node](g, "byHash")
}

func freeHash(g *gorgonia.ExprGraph) uint32 {
	taken := byHash(g)
	for hash := uint32(*Field[uint](g, "counter")); ; hash++ {
		if _, used := taken[hash]; !used {
			return hash
		}
	}
}

func setHash(node *gorgonia.Node, hash uint32) {
	*Field[uint32](node, "hash") = hash
	*Field[bool](node, "hashed") = true
}

// Rehash gives a node a free hash. So it does to all that is computed from the node, since the hashes of stock
// nodes follow from those of their inputs, and would meet those of the readers of the old hash's next owner.
func Rehash(node *gorgonia.Node) {
	g := node.Graph()
	taken, counter := byHash(g), Field[uint](g, "counter")
	done := map[*gorgonia.Node]bool{}
	for pending := (gorgonia.Nodes{node}); len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if done[next] {
			continue
		}
		done[next] = true
		if taken[next.Hashcode()] == next {
			delete(taken, next.Hashcode())
		}
		setHash(next, freeHash(g))
		taken[next.Hashcode()] = next
		*counter++ // or else the search for each hash would start with all of those before it
		pending = append(pending, Readers(next)...)
	}
}

// Collisions returns the groups of different nodes in g that have one hash.
func Collisions(g *gorgonia.ExprGraph) (groups []gorgonia.Nodes) {
	for hash, met := range *Field[map[uint32]gorgonia.Nodes](g, "evac") {
		var group gorgonia.Nodes
		for _, node := range met {
			if node.Hashcode() == hash {
				group = append(group, node)
			}
		}
		if len(group) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}
