package ops

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/local"
	"github.com/sphaera/sphaera/sphere"
)

// A Neighbourhood links each point of the grid To with the points of the grid From that lie within a Radius of it, in
// radians. The grids may be of any kinds. The zero To stands for From.
type Neighbourhood struct {
	From, To sphere.Grid
	Radius   float64
}

func (n Neighbourhood) withDefaults() local.Neighbourhood {
	return local.Neighbourhood{From: n.From, To: cmp.Or(n.To, n.From), Radius: n.Radius}
}

// fieldsOn reports whether x is (batch, channels) fields of a grid.
func fieldsOn(x *gorgonia.Node, grid sphere.Grid) bool {
	return x.Dims() == 2+len(grid.Shape()) && endsWith(x, grid.Shape()...)
}

// A Basis is the functions on a disc that a local filter is a sum of.
// The zero Basis is torch-harmonics' piecewise-linear one of shape (5, 4), with nine functions.
//
// With r the distance from the centre as a share of the radius, and φ the direction, from the south towards the east:
//
//   - The piecewise-linear basis has a hat at the centre, and then for each of Rings circles
//     a hat in each of Sectors directions, from the north on.
//   - The smooth basis is cos²(πr/2)·rᵈ·cos nφ, and the same with sin nφ if n > 0,
//     for each degree d up to Rings and each n = d, d−2, … ≥ 0.
type Basis struct {
	Smooth bool
	// Rings and Sectors are 2 and 4 by default. The smooth basis has no use for Sectors.
	Rings, Sectors int
}

// Size returns the number of functions.
func (b Basis) Size() int { return local.Basis(b).Size() }

// LocalConvolution is the DISCO convolution of Ocampo, Price and McEwen (2023), from fields x (batch, in,
// From) to (batch, out, To):
//
//	y_o = bias_o + Σ_c,k weight_ock · Σ q·ψ_k·x_c / Σ q·|ψ_k|,
//
// where the inner sums are over the neighbours of each point, q is their area, and ψ_k is a function of the basis. A
// function that meets no point gives 0. The weight is (out, in/groups, basis.Size()): with several groups, each run of
// outputs sees its own run of inputs. The bias may be nil.
//
// Its filters point north.
// So it commutes exactly with the turns about the polar axis that map both grids onto themselves.
// It commutes with other rotations only if the filter is round, and then as nearly as the grid's points can sample it.
func LocalConvolution(x, weight, bias *gorgonia.Node, n Neighbourhood, basis Basis) (*gorgonia.Node, error) {
	c := local.Convolution{Neighbourhood: n.withDefaults(), Basis: local.Basis(basis)}
	return localConvolution("LocalConvolution", withOptional(bias, x, weight), c)
}

// TransposedLocalConvolution goes the other way, as from a coarse grid to a fine one: each point of From spreads its
// value over its neighbours on To. The arguments and the symmetry are those of [LocalConvolution]. With the weight's
// channels swapped it is the adjoint, under integrals over the sphere, of the convolution from To to From. So the size
// of its result does not depend on the grids.
func TransposedLocalConvolution(x, weight, bias *gorgonia.Node, n Neighbourhood, basis Basis) (*gorgonia.Node, error) {
	c := local.Convolution{Neighbourhood: n.withDefaults(), Basis: local.Basis(basis), Transposed: true}
	return localConvolution("TransposedLocalConvolution", withOptional(bias, x, weight), c)
}

func localConvolution(op string, inputs gorgonia.Nodes, c local.Convolution) (*gorgonia.Node, error) {
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	x, weight := inputs[0], inputs[1]
	if !fieldsOn(x, c.From) || weight.Dims() != 3 || lastAxis(weight) != c.Basis.Size() ||
		x.Shape()[1]%weight.Shape()[1] != 0 ||
		weight.Shape()[0]%(x.Shape()[1]/weight.Shape()[1]) != 0 ||
		len(inputs) > 2 && !hasShape(inputs[2], weight.Shape()[0]) {
		return nil, shapeError(op, fmt.Sprintf("x (batch, in) on a %v, weight (out, in/groups, "+
			"%d) with out a multiple of groups, and any bias (out)", c.From, c.Basis.Size()), inputs...)
	}
	if err := c.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	shape := append([]int{x.Shape()[0], weight.Shape()[0]}, c.To.Shape()...)
	return single(op, ir.LocalConvolution{Convolution: c}, shape, inputs...)
}

// NeighbourhoodAttention is scaled dot-product attention in which each query sees only its neighbours, and the
// logarithm of their area is added to the scores (Bonev et al. 2025). The queries are (batch, channels, To), the keys
// (batch, channels, From) and the values (batch, out, From), with channels and out multiples of heads. The result is
// (batch, out, To). It is an error if a query has no neighbour.
//
// It stores no score: the backward pass computes them again. It commutes exactly with the turns that map both grids
// onto themselves, and with every other rotation as nearly as the grid's points can sample a disc.
func NeighbourhoodAttention(queries, keys, values *gorgonia.Node, heads int, n Neighbourhood) (*gorgonia.Node, error) {
	q, k, v, near := queries, keys, values, n.withDefaults()
	const op = "NeighbourhoodAttention"
	if err := checkNodes(op, q, k, v); err != nil {
		return nil, err
	}
	if !fieldsOn(q, near.To) ||
		!fieldsOn(k, n.From) ||
		!fieldsOn(v, n.From) ||
		!slices.Equal(q.Shape()[:2], k.Shape()[:2]) ||
		v.Shape()[0] != k.Shape()[0] ||
		heads < 1 || q.Shape()[1]%heads != 0 || v.Shape()[1]%heads != 0 {
		return nil, shapeError(op, fmt.Sprintf("queries (batch, channels) on a %v, and keys (batch, "+
			"channels) and values (batch, out) on a %v, in %d heads", near.To, n.From, heads), q, k, v)
	}
	if err := near.CheckAttention(); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	shape := slices.Concat([]int(v.Shape()[:2]), near.To.Shape())
	return single(op, ir.NeighbourhoodAttention{Neighbourhood: near, Heads: heads}, shape, q, k, v)
}
