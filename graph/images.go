package graph

import (
	"cmp"
	"math"

	"github.com/sphaera/sphaera/ops"
)

// A Conv2D is [ops.Conv2D] as a layer. Its parameters are weight (OutChannels, in/Groups, rows, columns) and
// bias (OutChannels), and they start as in PyTorch.
type Conv2D struct {
	ops.Window
	// OutChannels is by default that of the input, and there is 1 group.
	OutChannels, Groups int
}

// Apply maps images (batch, in, height, width) to OutChannels.
func (c Conv2D) Apply(s *Scope, x *Node) *Node {
	in, groups := s.dim(x, 1), cmp.Or(c.Groups, 1)
	out := cmp.Or(c.OutChannels, in)
	if groups < 1 || in%groups != 0 || out%groups != 0 {
		s.Failf("Conv2D needs Groups that divide both its %d and its %d channels, got %d", in, out, groups)
	}
	start := Uniform(1 / math.Sqrt(float64(in/groups*c.Size[0]*c.Size[1])))
	weight := s.Param("weight", start, out, in/groups, c.Size[0], c.Size[1])
	return s.Must(ops.Conv2D(x.raw, weight.raw, s.Bias("bias", start, out).raw, c.Window))
}

// AveragePool2D is [ops.AveragePool2D].
func (x *Node) AveragePool2D(w ops.Window) *Node {
	return x.Scope().Must(ops.AveragePool2D(x.Raw(), w))
}

// MaxPool2D is [ops.MaxPool2D].
func (x *Node) MaxPool2D(w ops.Window) *Node { return x.Scope().Must(ops.MaxPool2D(x.Raw(), w)) }
