package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// A Symmetry says what a model's input and output are, so that they can be rotated. See [EquivarianceError].
type Symmetry struct {
	// Input and Output are the grids of fields. The zero Grid stands for coefficients (batch, channels, LMax, MMax, 2).
	Input, Output sphere.Grid
	// Invariant says that the output is numbers, which should not change.
	Invariant bool
	// Seed sets the rotations.
	Seed uint64
}

// EquivarianceError measures how far a function, such as [Model.Predict], is from commuting with rotations. Each sample
// of x gets a uniformly random rotation R of its own, and the result is ‖f(Rx) − Rf(x)‖/‖f(x)‖ over the batch. It is
// near 0 for a model that commutes, and near 1 for one that does not.
//
// Every channel is rotated as a scalar.
// Fields on a grid, in and out, are first cut to the largest band with all orders that their grid usually holds.
func EquivarianceError[T sphere.Float](f func(Array[T]) (Array[T], error), x Array[T], s Symmetry) (float64, error) {
	if err := x.Validate(); err != nil || f == nil || len(x.Shape) == 0 {
		return 0, cmp.Or(err, errors.New("graph: EquivarianceError needs a function and a batch"))
	}
	rng := rand.New(rand.NewPCG(s.Seed, 0))
	rotations := make([]sphere.Rotation, x.Len())
	none := make([]sphere.Rotation, x.Len())
	for i := range rotations {
		rotations[i] = sphere.Rotation{
			Alpha: 2 * math.Pi * rng.Float64(),
			Beta:  math.Acos(2*rng.Float64() - 1),
			Gamma: 2 * math.Pi * rng.Float64(),
		}
	}
	through := func(before, after []sphere.Rotation) ([]float64, error) {
		input, err := rotated(x, s.Input, before)
		if err != nil {
			return nil, err
		}
		output, err := f(input)
		if err != nil || s.Invariant {
			return inFloat64(output.Data), err
		}
		return weightedByArea(output, s.Output, after)
	}
	want, err := through(none, rotations)
	if err != nil {
		return 0, fmt.Errorf("graph: EquivarianceError: %w", err)
	}
	got, err := through(rotations, none)
	if err != nil || len(got) != len(want) {
		return 0, fmt.Errorf("graph: EquivarianceError: %w", cmp.Or(err, errors.New("the output changes its shape")))
	}
	if distance := floats.Distance(got, want, 2); distance != 0 {
		return distance / floats.Norm(want, 2), nil
	}
	return 0, nil
}

func inFloat64[T sphere.Float](values []T) []float64 {
	doubles := make([]float64, len(values))
	for i, v := range values {
		doubles[i] = float64(v)
	}
	return doubles
}

// rotatedCoefficients also returns their band, and the plan of the grid if there is one.
func rotatedCoefficients[T sphere.Float](
	x Array[T], grid sphere.Grid, rotations []sphere.Rotation,
) (coeffs []T, band sphere.Band, plan *sphere.Plan[T], err error) {
	switch rank := len(x.Shape); {
	case grid != sphere.Grid{}:
		if axes := grid.Shape(); rank <= len(axes) || !slices.Equal(x.Shape[rank-len(axes):], axes) {
			return nil, band, nil, fmt.Errorf("the shape %v is not that of fields on a %v", x.Shape, grid)
		}
		plan, err = sphere.NewPlan[T](grid, sphere.BandLimit(grid.UsualBand().MMax))
		if err == nil {
			coeffs, err = plan.Analyze(nil, x.Data)
		}
		band = plan.Band()
	case rank > 3 && x.Shape[rank-1] == 2:
		coeffs, band = x.Data, sphere.Band{LMax: x.Shape[rank-3], MMax: x.Shape[rank-2]}
	default:
		err = fmt.Errorf("the shape %v is not that of coefficients, so the Symmetry needs its grid, "+
			"or must be Invariant", x.Shape)
	}
	if err == nil {
		coeffs, err = sphere.RotateEach(nil, coeffs, band, rotations)
	}
	return coeffs, band, plan, err
}

func rotated[T sphere.Float](x Array[T], grid sphere.Grid, rotations []sphere.Rotation) (Array[T], error) {
	values, _, plan, err := rotatedCoefficients(x, grid, rotations)
	if err == nil && plan != nil {
		values, err = plan.Synthesize(nil, values)
	}
	return NewArray(values, x.Shape...), err
}

// weightedByArea returns rotated coefficients whose plain norm is that of the fields over the sphere.
func weightedByArea[T sphere.Float](x Array[T], grid sphere.Grid, rotations []sphere.Rotation) ([]float64, error) {
	coeffs, band, _, err := rotatedCoefficients(x, grid, rotations)
	if err != nil {
		return nil, err
	}
	weighted := inFloat64(coeffs)
	for degree := range slices.Chunk(weighted, 2*band.MMax) {
		floats.Scale(math.Sqrt2, degree[2:]) // each order stands for its negative too
	}
	return weighted, nil
}
