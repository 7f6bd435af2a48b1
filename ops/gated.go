package ops

import (
	"cmp"
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// A Gate is some channels of [GatedFilter], which have one spin.
// Each channel is a scalar gate g and a field z of that spin.
//
// At spin 0 it gives GELU(g)·z. Above that it gives the field GELU(g)·z, and then the scalar |z|².
type Gate struct {
	Spin, Channels int
	// Linear leaves GELU out, so that the results are quadratic, and a grid 3/2 as fine as the band has no aliasing.
	Linear bool
	// Paired gives each channel above spin 0 a second field w, and makes the scalar the dot product z·w.
	Paired bool
}

// Gating describes the middle of a [GatedFilter].
type Gating struct {
	Gates []Gate
	// Grid is where the products are taken, and Band is that of the result.
	// The grid must hold both that and the input's.
	Grid sphere.Grid
	Band sphere.Band
}

// Sets counts the sets of coefficients that the gates take and give. They lie gate after gate, and within a gate part
// after part, each for all its channels. The parts that go in are g, then z's gradient and curl, then w's. Those that
// come out are in the order that [Gate] names them.
func (g Gating) Sets() (inner, outer int) {
	for _, gate := range g.Gates {
		inner += gate.Channels * ir.PartsOf(ir.Gate(gate).Inner()...)
		outer += gate.Channels * ir.PartsOf(ir.Gate(gate).Outer()...)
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

// GatedFilter filters coefficients x (batch, in, LMax, MMax, 2) into fields of any spins, multiplies those point by
// point, and filters the products back to (batch, out) sets of coefficients in the gating's band. It commutes with
// every rotation, but for aliasing.
//
// The filters are those of [DegreeMix]: expand is (LMax, inner, in), and contract is (Band.LMax, out, outer), for the
// counts of [Gating.Sets]. bias (inner) is added to the fields of spin 0. On a Gauss grid with an even number of rings,
// up to 192, it is one fast op whose fields never leave the cache.
func GatedFilter(x, expand, bias, contract *gorgonia.Node, g Gating) (*gorgonia.Node, error) {
	const op = "GatedFilter"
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
	if !hasShape(expand, band.LMax, inner, x.Shape()[1]) ||
		!hasShape(bias, inner) ||
		contract.Dims() != 3 ||
		!hasShape(contract, g.Band.LMax, contract.Shape()[1], outer) {
		wanted := fmt.Sprintf("x, expand (%d, %d, in), bias (%[2]d) and contract (%d, out, %d)",
			band.LMax, inner, g.Band.LMax, outer)
		return nil, shapeError(op, wanted, inputs...)
	}
	kind := ir.GatedFilter{Grid: g.Grid}
	for _, gate := range g.Gates {
		kind.Gates = append(kind.Gates, ir.Gate(gate))
	}
	return single(op, kind, []int{x.Shape()[0], contract.Shape()[1], g.Band.LMax, g.Band.MMax, 2}, inputs...)
}
