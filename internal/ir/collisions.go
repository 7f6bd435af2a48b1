package ir

import (
	"fmt"
	"hash/fnv"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/peek"
)

// A node of ours starts with a hash that is free. A stock node that comes later may hit on it, and then ours gives way.

// Hashcode is the hash of WriteHash. Gorgonia asks for it when a new stock op has the hash of this op's node, to see
// whether the two are the same. That is the only notice we get, so the node takes another hash here.
func (op *Op) Hashcode() uint32 {
	if op.tape.node != nil {
		peek.Rehash(op.tape.node)
	}
	h := fnv.New32a()
	op.WriteHash(h)
	return h.Sum32()
}

// giveWay moves our nodes off the hashes that later inputs have taken. Gorgonia gives no notice of those.
func giveWay(g *gorgonia.ExprGraph) {
	for _, group := range peek.Collisions(g) {
		for _, node := range group {
			if OpOf(node) != nil {
				peek.Rehash(node)
			}
		}
	}
}

// checkCollisions finds those that came after our last node, and so have been compiled.
func checkCollisions(g *gorgonia.ExprGraph) error {
	for _, group := range peek.Collisions(g) {
		if newest := group[len(group)-1]; OpOf(group[0]) != nil && newest.Op() == nil {
			return fmt.Errorf("by chance the input %q has the hash of an earlier node, "+
				"and Gorgonia took the two for one: give it another name", newest.Name())
		}
	}
	return nil
}
