package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// Linear maps x (..., in) to x·weightᵀ + bias, of shape (..., out). The weight
// is (out, in), as in PyTorch. The bias is (out), or nil.
func Linear(x, weight, bias *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "Linear"
	inputs := withOptional(bias, x, weight)
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	if weight.Dims() != 2 || !endsWith(x, lastAxis(weight)) || bias != nil && !hasShape(bias, weight.Shape()[0]) {
		return nil, shapeError(op, "x (..., in), weight (out, in) and any bias (out)", inputs...)
	}
	return single(op, ir.Linear{}, replaceLast(x, 1, weight.Shape()[0]), inputs...)
}

// ChannelMix maps x (batch, in, ...) to (batch, out, ...) by weight (out, in)
// and bias (out), which may be nil. It is a 1×1 convolution: every place along
// the later axes is treated alike. Without a bias it suits coefficients too.
func ChannelMix(x, weight, bias *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "ChannelMix"
	inputs := withOptional(bias, x, weight)
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	if x.Dims() < 2 || weight.Dims() != 2 || lastAxis(weight) != x.Shape()[1] ||
		bias != nil && !hasShape(bias, weight.Shape()[0]) {
		return nil, shapeError(op, "x (batch, in, ...), weight (out, in) and any bias (out)", inputs...)
	}
	return single(op, ir.ChannelMix{}, withChannels(x, weight.Shape()[0]), inputs...)
}

// ChannelMLP is [ChannelMix], [GELU] and ChannelMix again, from x (batch, in, ...) to
// (batch, out, ...). The weights are (hidden, in) and (out, hidden), each with its
// bias. The hidden channels never leave the cache: the backward pass computes them again.
func ChannelMLP(x, expand, expandBias, contract, contractBias *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "ChannelMLP"
	inputs := gorgonia.Nodes{x, expand, expandBias, contract, contractBias}
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	if x.Dims() < 2 || expandBias.Dims() != 1 || contractBias.Dims() != 1 ||
		!hasShape(expand, lastAxis(expandBias), x.Shape()[1]) ||
		!hasShape(contract, lastAxis(contractBias), lastAxis(expandBias)) {
		return nil, shapeError(op, "x (batch, in, ...), (hidden, in), (hidden), (out, hidden) and (out)", inputs...)
	}
	return single(op, ir.ChannelMLP{}, withChannels(x, lastAxis(contractBias)), inputs...)
}

// Embedding looks tokens (...) up in a table (vocabulary, width), and returns
// (..., width). Tokens are ints, or whole numbers in the table's dtype. One that
// is not in the vocabulary is an error when the graph runs.
func Embedding(table, tokens *gorgonia.Node) (*gorgonia.Node, error) {
	const op, mostTokens = "Embedding", 1 << 24 // float32 holds no more
	if err := checkNodes(op, table, tokens); err != nil {
		return nil, err
	}
	if table.Dims() != 2 || table.Shape()[0] > mostTokens {
		return nil, shapeError(op, fmt.Sprintf("a table (vocabulary, width) of up to %d tokens", mostTokens), table)
	}
	return indexedFormula(op, 1, func(in []term) term {
		vocabulary := in[0].Dim(0)
		complaint := fmt.Sprintf("token %%[2]d of the batch is %%[1]v, not a whole number from 0 to %d", vocabulary-1)
		return in[0].Taken(0, in[1].Checked(in[0].Dtype(), ir.Indices(vocabulary), complaint))
	}, table, tokens)
}

// HeadOverlap measures how alike the heads' subspaces are. keys is (groups, heads,
// d, width), and each head spans its d rows. The result is the mean over groups and pairs of heads of
//
//	trace(P·P′)/d,   where P = Wᵀ(W·Wᵀ + ε)⁻¹W, with a tiny ε, projects onto a head,
//
// which is 0 for orthogonal heads and 1 for equal ones of full rank. It is 0 for a single head.
func HeadOverlap(keys *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "HeadOverlap"
	if err := checkNodes(op, keys); err != nil {
		return nil, err
	}
	if keys.Dims() != 4 {
		return nil, shapeError(op, "(groups, heads, d, width)", keys)
	}
	return single(op, ir.HeadOverlap{}, nil, keys)
}
