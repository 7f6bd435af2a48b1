package cpu_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func countSteps(t *testing.T, options cpu.Backend, roots gorgonia.Nodes) (count int) {
	m, err := options.Machine(roots...)
	require.NoError(t, err)
	require.NoError(t, m.Timed(func([]*ir.Value, time.Duration) { count++ }))
	return count
}

func TestResidualSumsAreFoldedIntoTheirProducers(t *testing.T) {
	const c, l = 16, 20
	type layer = func(n *network[float32], x ir.Term) ir.Term
	attend := func(n *network[float32], x ir.Term) ir.Term {
		return ir.Must(ops.EquivariantAttention(x.Node, n.leaf(l, c, c), n.leaf(l, c, c), n.leaf(l, c, c), n.leaf(2, l), n.leaf(c, c)))
	}
	mlp := func(n *network[float32], x ir.Term) ir.Term {
		return ir.Must(ops.ChannelMLP(x.Node, n.leaf(19, c), n.leaf(19), n.leaf(c, 19), n.leaf(c)))
	}
	toFields := func(n *network[float32], x ir.Term) ir.Term { return ir.Must(ops.InverseSHT(x.Node, n.grid)) }
	toCoefficients := func(n *network[float32], x ir.Term) ir.Term { return ir.Must(ops.SHT(x.Node, n.grid, n.band)) }
	cases := map[string]struct {
		folds int
		layer layer
	}{
		"attention": {2, func(n *network[float32], x ir.Term) ir.Term { return attend(n, x).Add(x) }},
		"to coefficients": {2, func(n *network[float32], x ir.Term) ir.Term {
			return x.Add(toCoefficients(n, mlp(n, toFields(n, x))))
		}},
		"to fields": {2, func(n *network[float32], x ir.Term) ir.Term {
			fields := toFields(n, x)
			return toCoefficients(n, fields.Add(toFields(n, attend(n, toCoefficients(n, fields)))))
		}},
		"MLP": {2, func(n *network[float32], x ir.Term) ir.Term {
			fields := toFields(n, x)
			return toCoefficients(n, fields.Add(mlp(n, fields)))
		}},
		"a term that is read again, whose gradient alone folds": {1, func(n *network[float32], x ir.Term) ir.Term {
			term := attend(n, x)
			return n.projected(x.Add(term)).Add(n.projected(term))
		}},
		"a term and itself": {0, func(n *network[float32], x ir.Term) ir.Term {
			term := attend(n, x)
			return term.Add(term)
		}},
	}
	for name, own := range cases {
		n := newNetwork[float32](1, sphere.Gauss(l, 2*l), sphere.BandLimit(l))
		roots := n.rootsOf(n.projected(own.layer(n, n.lifted(3, c))).Square().MeanTo(nil))
		require.Equal(t, own.folds, countSteps(t, cpu.Backend{PlainLayouts: true}, roots)-countSteps(t, cpu.Backend{}, roots), name)
		requireSameAsPlain[float32](t, roots, name)
	}
}
