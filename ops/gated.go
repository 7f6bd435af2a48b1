package ops

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/lanewise"
	"github.com/sphaera/sphaera/sphere"
)

// A Gate is some channels of [GatedFilter], which have one spin. Each channel is a scalar gate g and a field z of that spin.
//
// At spin 0 it gives GELU(g)·z. Above that it gives the field GELU(g)·z, and then the scalar |z|².
type Gate struct {
	Spin, Channels int
	// Linear leaves GELU out, so that the results are quadratic, and a grid 3/2 as fine as the band has no aliasing.
	Linear bool
	// Paired gives each channel above spin 0 a second field w, and makes the scalar the dot product z·w.
	Paired bool
}

// inner and outer return the spins of a channel's fields, before and after the products.
func (g Gate) inner() []int {
	if g.Paired && g.Spin > 0 {
		return []int{0, g.Spin, g.Spin}
	}
	return []int{0, g.Spin}
}

func (g Gate) outer() []int {
	if g.Spin > 0 {
		return []int{g.Spin, 0}
	}
	return []int{0}
}

// partsOf counts the maps of some fields, or their sets of coefficients: one at spin 0, and two above.
func partsOf(spins ...int) (parts int) {
	for _, spin := range spins {
		parts += min(spin, 1) + 1
	}
	return parts
}

// Gating describes the middle of a [GatedFilter].
type Gating struct {
	Gates []Gate
	// Grid is where the products are taken, and Band is that of the result. The grid must hold both that and the input's.
	Grid sphere.Grid
	Band sphere.Band
}

// Sets counts the sets of coefficients that the gates take and give. They lie gate after gate, and within a gate part after part,
// each for all its channels. The parts that go in are g, then z's gradient and curl, then w's. Those that come out are in the order that [Gate] names them.
func (g Gating) Sets() (inner, outer int) {
	for _, gate := range g.Gates {
		inner, outer = inner+gate.Channels*partsOf(gate.inner()...), outer+gate.Channels*partsOf(gate.outer()...)
	}
	return inner, outer
}

func (g Gating) check(from sphere.Band) error {
	const mostChannels = 1 << 16
	if len(g.Gates) == 0 {
		return errors.New("need at least one gate")
	}
	for _, gate := range g.Gates {
		if gate.Spin < 0 || gate.Spin > sphere.MaxBandLimit || gate.Channels < 1 || gate.Channels > mostChannels {
			return fmt.Errorf("need gates that each have 1 to %d channels, and a spin that is not negative, "+
				"got %d of spin %d", mostChannels, gate.Channels, gate.Spin)
		}
	}
	return cmp.Or(g.Grid.CheckBand(from), g.Grid.CheckBand(g.Band))
}

// GatedFilter filters coefficients x (batch, in, LMax, MMax, 2) into fields of any spins, multiplies those point by point, and filters
// the products back to (batch, out) sets of coefficients in the gating's band. It commutes with every rotation, but for aliasing.
//
// The filters are those of [DegreeMix]: expand is (LMax, inner, in), and contract is (Band.LMax, out, outer), for the counts of [Gating.Sets].
// bias (inner) is added to the fields of spin 0. On a Gauss grid with an even number of rings, up to 192, it is one fast op whose fields never leave the cache.
func GatedFilter(x, expand, bias, contract *gorgonia.Node, g Gating) (*gorgonia.Node, error) {
	const op, mostFusedRings = "GatedFilter", 192
	inputs := gorgonia.Nodes{x, expand, bias, contract}
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	if !ok {
		return nil, shapeError(op, "coefficients (batch, in, LMax, MMax, 2)", x)
	}
	if err := g.check(band); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	inner, outer := g.Sets()
	if !hasShape(expand, band.LMax, inner, x.Shape()[1]) || !hasShape(bias, inner) || contract.Dims() != 3 || !hasShape(contract, g.Band.LMax, contract.Shape()[1], outer) {
		return nil, shapeError(op, fmt.Sprintf("x, expand (%d, %d, in), bias (%[2]d) and contract (%d, out, %d)", band.LMax, inner, g.Band.LMax, outer), inputs...)
	}
	if g.Gates = slices.Clone(g.Gates); g.Grid.Kind() != sphere.KindGauss || g.Grid.NLat()%2 != 0 || g.Grid.NLat() > mostFusedRings {
		return formula(op, g.composed, inputs...)
	}
	if x.Dtype() == tensor.Float32 {
		return define(newGatedFilter(lanewise.NewSingle, g, inputs).definition(op), inputs...)
	}
	return define(newGatedFilter(lanewise.NewDouble, g, inputs).definition(op), inputs...)
}

// composed is GatedFilter in simpler ops.
func (g Gating) composed(in []term) term {
	sets, first := expr.Must(DegreeMix(in[0].Node, in[1].Node)), 0
	var products gorgonia.Nodes
	for _, gate := range g.Gates {
		// A field is (batch, channels, maps, points...).
		var fields []term
		for _, spin := range gate.inner() {
			last := first + gate.Channels*partsOf(spin)
			field := g.synthesized(expr.Must(Slice(sets.Node, 1, first, last)), spin)
			if spin == 0 {
				field = field.Add(alongAxis(expr.Must(Slice(in[2].Node, 0, first, last)), 1, field.Dims()))
			}
			fields, first = append(fields, field), last
		}
		factor, z, w := fields[0], fields[1], fields[len(fields)-1]
		if !gate.Linear {
			factor = factor.GELU()
		}
		if products = append(products, g.analyzed(factor.Mul(z), gate.Spin).Node); gate.Spin > 0 {
			products = append(products, g.analyzed(z.Mul(w).SumTo(factor.Shape()), 0).Node)
		}
	}
	return expr.Must(DegreeMix(expr.Must(ConcatAll(1, products...)).Node, in[3].Node))
}

func (g Gating) synthesized(sets term, spin int) term {
	parts := sets.Reshape(sets.Dim(0), partsOf(spin), sets.Dim(1)/partsOf(spin), sets.Dim(2), sets.Dim(3), 2)
	channels := expr.Must(Transpose(parts.Node, 0, 2, 1, 3, 4, 5))
	if spin == 0 {
		return expr.Must(InverseSHT(channels.Node, g.Grid))
	}
	return expr.Must(InverseSpinSHT(channels.Node, g.Grid, spin))
}

func (g Gating) analyzed(field term, spin int) (channels term) {
	if spin == 0 {
		channels = expr.Must(SHT(field.Node, g.Grid, g.Band))
	} else {
		channels = expr.Must(SpinSHT(field.Node, g.Grid, g.Band, spin))
	}
	return expr.Must(Transpose(channels.Node, 0, 2, 1, 3, 4, 5)).Reshape(field.Dim(0), field.Dim(1)*field.Dim(2), g.Band.LMax, g.Band.MMax, 2)
}
