package cpu_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A network is a graph under construction, whose leaves are all random. Those of coefficients have noise where it must be ignored.
type network[T sphere.Float] struct {
	*rand.Rand
	graph  *gorgonia.ExprGraph
	leaves []ir.Term
	grid   sphere.Grid
	band   sphere.Band
}

func newNetwork[T sphere.Float](seed uint64, grid sphere.Grid, band sphere.Band) *network[T] {
	return &network[T]{Rand: rand.New(rand.NewPCG(seed, 0)), graph: gorgonia.NewGraph(), grid: grid, band: band}
}

func (n *network[T]) leaf(shape ...int) *gorgonia.Node {
	data := testkit.Normal[T](n.Uint64(), tensor.Shape(shape).TotalSize())
	for i := range data {
		data[i] /= T(math.Sqrt(float64(shape[len(shape)-1])))
	}
	n.leaves = append(n.leaves, ir.Term{Node: value.Input(n.graph, fmt.Sprint("leaf", len(n.leaves)), data, shape)})
	return n.leaves[len(n.leaves)-1].Node
}

func (n *network[T]) lifted(batch, channels int) ir.Term {
	return ir.Must(ops.DegreeMix(n.leaf(batch, 2, n.band.LMax, n.band.MMax, 2), n.leaf(n.band.LMax, channels, 2)))
}

func (n *network[T]) projected(x ir.Term) ir.Term {
	return ir.Must(ops.DegreeMix(x.Node, n.leaf(n.band.LMax, 2, x.Dim(1))))
}

// spectralLayers keep the shape of coefficients. The first few work with the channels last, and the others must stop that.
func (n *network[T]) spectralLayers(c int) (capable, others []func(x ir.Term) ir.Term) {
	l := n.band.LMax
	capable = []func(ir.Term) ir.Term{
		func(x ir.Term) ir.Term { return ir.Must(ops.DegreeMix(x.Node, n.leaf(l, c, c))) },
		func(x ir.Term) ir.Term {
			return x.Sub(ir.Must(ops.ComplexDegreeMix(x.Node, n.leaf(l, c, c, 2))).Scale(0.1))
		},
		func(x ir.Term) ir.Term {
			return x.Add(ir.Must(ops.EquivariantAttention(x.Node, n.leaf(l, c, c), n.leaf(l, c, c), n.leaf(l, c, c), n.leaf(2, l), n.leaf(c, c))))
		},
		func(x ir.Term) ir.Term { return ir.Must(ops.SphereNorm(x.Node, n.leaf(c))) },
		func(x ir.Term) ir.Term {
			gating := ops.Gating{Gates: []ops.Gate{{Channels: 3}}, Grid: sphere.Gauss(2*l, 4*l), Band: n.band}
			return ir.Must(ops.GatedFilter(x.Node, n.leaf(l, 6, c), n.leaf(6), n.leaf(l, c, 3), gating))
		},
	}
	others = []func(ir.Term) ir.Term{
		func(x ir.Term) ir.Term { return x.Shift(0.1) },
		func(x ir.Term) ir.Term { return x.Add(x.Exp().Scale(0.01)) },
		func(x ir.Term) ir.Term { return x.Add(ir.Term{Node: n.leaf(x.Shape()...)}) },
		func(x ir.Term) ir.Term { return x.Mul(ir.Term{Node: n.leaf(c, 1, 1, 1)}) },
		func(x ir.Term) ir.Term {
			swapped := x.Reshape(x.Dim(0)*2, c/2, l, n.band.MMax, 2)
			return ir.Must(ops.DegreeMix(swapped.Node, n.leaf(l, c/2, c/2))).Reshape(x.Shape()...)
		},
		func(x ir.Term) ir.Term {
			return x.Add(n.projected(ir.Must(ops.Slice(x.Node, 0, 0, 1))).MeanTo(nil))
		},
	}
	return capable, others
}

func (n *network[T]) pointwiseLayers(c int) (capable, others []func(x ir.Term) ir.Term) {
	capable = []func(ir.Term) ir.Term{
		func(x ir.Term) ir.Term { return ir.Must(ops.ChannelMix(x.Node, n.leaf(c, c), n.leaf(c))) },
		func(x ir.Term) ir.Term {
			return x.Add(ir.Must(ops.ChannelMLP(x.Node, n.leaf(19, c), n.leaf(19), n.leaf(c, 19), n.leaf(c))))
		},
		func(x ir.Term) ir.Term { return ir.Must(ops.GroupNorm(x.Node, n.leaf(c), n.leaf(c), 2, n.grid)) },
		func(x ir.Term) ir.Term { return x.GELU().Shift(0.1) },
	}
	others = []func(ir.Term) ir.Term{
		func(x ir.Term) ir.Term { return x.Mul(ir.Term{Node: n.leaf(n.grid.Shape()...)}) },
		func(x ir.Term) ir.Term { return x.Sub(x.MeanTo([]int{x.Dim(0), c, 1, 1})) },
		func(x ir.Term) ir.Term { return x.Add(ir.Term{Node: n.leaf(x.Shape()...)}) },
	}
	return capable, others
}

func (n *network[T]) pick(capable, others []func(ir.Term) ir.Term) func(ir.Term) ir.Term {
	if n.IntN(5) == 0 {
		return others[n.IntN(len(others))]
	}
	return capable[n.IntN(len(capable))]
}

// rootsOf returns the gradients of the cost for all leaves, and then the cost.
func (n *network[T]) rootsOf(cost ir.Term, inner ...ir.Term) gorgonia.Nodes {
	return append(ir.Nodes(ir.Gradients(cost, cost.Number(1), append(inner, n.leaves...)...)...), cost.Node)
}

func requireSameAsPlain[T sphere.Float](t *testing.T, roots gorgonia.Nodes, context ...any) {
	var machines []*cpu.Machine
	for _, plain := range []bool{true, false} {
		m, err := cpu.Backend{PlainLayouts: plain, Spoil: true}.Machine(roots...)
		require.NoError(t, err)
		machines = append(machines, m)
	}
	for _, i := range []int{1, 0, 1} {
		require.NoError(t, machines[i].Run(), context...)
	}
	for i := range roots {
		testkit.Close(t, value.As[T](machines[0].Values(i)), value.As[T](machines[1].Values(i)), testkit.Tolerance[T](2e-4, 1e-11), i, context)
	}
}

func TestLayoutsChangeNoValueAndNoGradient(t *testing.T) {
	testkit.EachLevel(t, randomNetworks[float32], randomNetworks[float64])
}

func randomNetworks[T sphere.Float](t *testing.T) {
	grids := []sphere.Grid{sphere.Gauss(7, 14), sphere.EquiangularPoles(9, 18), sphere.Gauss(8, 17)}
	bands := []sphere.Band{sphere.BandLimit(7), {LMax: 6, MMax: 4}}
	for seed := range 36 {
		n := newNetwork[T](uint64(seed), grids[seed%3], bands[seed%2])
		channels := []int{16, 32, 6, 16}[n.IntN(4)]
		x := n.lifted(1+n.IntN(3), channels)
		var inner []ir.Term
		for range 2 {
			x = n.pick(n.spectralLayers(channels))(x)
			fields := ir.Must(ops.InverseSHT(x.Node, n.grid))
			if n.IntN(8) == 0 {
				inner = append(inner, x, fields)
			}
			for range n.IntN(3) {
				fields = n.pick(n.pointwiseLayers(channels))(fields)
			}
			x = x.Add(ir.Must(ops.SHT(fields.Node, n.grid, n.band)))
		}
		if seed%4 == 0 {
			x = ir.Must(ops.SphereMean(x.Node))
		} else {
			x = n.projected(x)
		}
		requireSameAsPlain[T](t, n.rootsOf(x.Square().MeanTo(nil), inner...), "seed", seed)
	}
}

// Coefficients whose channels are last leave out m > l, so the memory shows that each op has taken them.
func TestEachCapableLayerKeepsTheChannelsLast(t *testing.T) {
	const channels = 32
	band := sphere.BandLimit(16)
	layers, _ := newNetwork[float32](1, band.Grid(), band).spectralLayers(channels)
	for i := range layers {
		n := newNetwork[float32](1, band.Grid(), band)
		layers, _ := n.spectralLayers(channels)
		x := layers[i](n.lifted(64, channels))
		roots := gorgonia.Nodes{ir.Must(ops.SphereMean(x.Node)).Node}
		oneTensor := int64(4 * x.Size())
		bytes := func(b cpu.Backend) int64 {
			n, err := b.Bytes(backend.Options{}, roots...)
			require.NoError(t, err)
			return n
		}
		require.Less(t, bytes(cpu.Backend{}), bytes(cpu.Backend{PlainLayouts: true})-oneTensor*3/4, "layer %d", i)
	}
}

func TestTheFirstNaNIsFoundAmongPackedCoefficients(t *testing.T) {
	band := sphere.BandLimit(5)
	n := newNetwork[float32](1, band.Grid(), band)
	x := n.lifted(2, 16)
	overflow := x.Scale(1e30).Scale(1e30)
	m, err := cpu.Backend{}.Machine(n.projected(overflow.Add(x)).Node)
	require.NoError(t, err)
	op, _ := m.FirstNonFinite()
	require.Same(t, overflow.Node, op.Node)
}

// The norm has a kernel after an op that can put the channels last. A product with 1 hides that, and so gives its twin in the algebra.
func TestNormAlongPointsMatchesTheAlgebra(t *testing.T) {
	testkit.EachLevel(t, normsMatch[float32], normsMatch[float64])
}

func normsMatch[T sphere.Float](t *testing.T) {
	const channels = 18
	for i, grid := range []sphere.Grid{sphere.Gauss(20, 150), sphere.HEALPix(2), {}, sphere.Gauss(20, 150)} {
		n, shape := newNetwork[T](uint64(i), grid, sphere.Band{}), []int{3, 2, 2500}
		if grid != (sphere.Grid{}) {
			shape = append(shape[:2], grid.Shape()...)
		}
		// In the last case the means are hundreds of times the spread, which a variance from raw squares would not survive in float32.
		// Rounding those means is most of the gain's gradient in either twin, so only the result is compared there.
		means, first := ir.Term{Node: n.leaf(channels)}, 0
		if i == 3 {
			means, first = means.Shift(200), 3
		}
		x, gain, bias, upstream := ir.Must(ops.ChannelMix(n.leaf(shape...), n.leaf(channels, 2), means.Node)), n.leaf(channels), n.leaf(channels), n.leaf(channels, 1)
		var roots [2]gorgonia.Nodes
		for twin, input := range []ir.Term{x.Scale(1), x} {
			y := ir.Must(ops.GroupNorm(input.Node, gain, bias, []int{channels, 3, 1, 3}[i], grid))
			cost := y.Reshape(3, channels, y.Size()/3/channels).Sin().Mul(ir.Term{Node: upstream}).SumTo(nil)
			roots[twin] = append(ir.Nodes(ir.Gradients(cost, cost.Number(1), ir.Terms(x.Node, gain, bias)...)...), y.Node)
		}
		for twin, own := range roots {
			p, err := ir.Lower(own[3:], cpu.Backend{}.Runs)
			require.NoError(t, err)
			require.Equal(t, twin == 1, p.Results[0].Node == own[3])
		}
		m, err := cpu.Backend{}.Machine(append(roots[0], roots[1]...)...)
		require.NoError(t, err)
		require.NoError(t, m.Run())
		for j := first; j < len(roots[0]); j++ {
			testkit.Close(t, value.As[T](m.Values(j)), value.As[T](m.Values(len(roots[0])+j)), testkit.Tolerance[T](1e-4, 1e-11), grid, j)
		}
	}
}
