package graph

import (
	"cmp"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/ops"
)

// Reshape is [ops.Reshape].
func (x *Node) Reshape(shape ...int) *Node {
	return x.Scope().Must(ops.Reshape(x.Raw(), shape...))
}

// Unsqueeze is [ops.Unsqueeze].
func (x *Node) Unsqueeze(axis int) *Node {
	return x.Scope().Must(ops.Unsqueeze(x.Raw(), axis))
}

// Transpose is [ops.Transpose].
func (x *Node) Transpose(axes ...int) *Node {
	return x.Scope().Must(ops.Transpose(x.Raw(), axes...))
}

// BroadcastTo is [ops.BroadcastTo].
func (x *Node) BroadcastTo(shape ...int) *Node {
	return x.Scope().Must(ops.BroadcastTo(x.Raw(), shape...))
}

// Slice is [ops.Slice].
func (x *Node) Slice(axis, from, to int) *Node {
	return x.Scope().Must(ops.Slice(x.Raw(), axis, from, to))
}

// Roll is [ops.Roll].
func (x *Node) Roll(axis, shift int) *Node {
	return x.Scope().Must(ops.Roll(x.Raw(), axis, shift))
}

// Flip is [ops.Flip].
func (x *Node) Flip(axis int) *Node {
	return x.Scope().Must(ops.Flip(x.Raw(), axis))
}

// Pad is [ops.Pad].
func (x *Node) Pad(axis, before, after int, padding ops.Padding) *Node {
	return x.Scope().Must(ops.Pad(x.Raw(), axis, before, after, padding))
}

// Gather is [ops.Gather].
func (x *Node) Gather(axis int, indices *Node) *Node {
	return x.Scope().Must(ops.Gather(x.Raw(), axis, indices.Raw()))
}

// Take is [ops.Take].
func (x *Node) Take(axis int, indices *Node) *Node {
	return x.Scope().Must(ops.Take(x.Raw(), axis, indices.Raw()))
}

// Split is [ops.Split].
func (x *Node) Split(axis int, lengths ...int) []*Node {
	raw, err := ops.Split(x.Raw(), axis, lengths...)
	if err != nil {
		x.Scope().Failf("%w", err)
	}
	parts := make([]*Node, len(raw))
	for i, part := range raw {
		parts[i] = x.scope.Must(part, nil)
	}
	return parts
}

// Concat joins any number of parts along an axis, in one copy.
func Concat(axis int, parts ...*Node) *Node {
	s, raw := rawOf(parts)
	return s.Must(ops.ConcatAll(axis, raw...))
}

// Stack is [ops.Stack].
func Stack(axis int, parts ...*Node) *Node {
	s, raw := rawOf(parts)
	return s.Must(ops.Stack(axis, raw...))
}

// rawOf also returns the scope of the first node, which is nil if there is none.
func rawOf(nodes []*Node) (s *Scope, raw gorgonia.Nodes) {
	for _, node := range nodes {
		s, raw = cmp.Or(s, node.Scope()), append(raw, node.Raw())
	}
	return s, raw
}
