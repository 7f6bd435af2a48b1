package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/sphere"
)

// SHT analyses fields (..., NLat, NLon) into coefficients (..., LMax, MMax, 2).
// Here and in all ops, a field on a ragged grid has one axis of points in place of
// (NLat, NLon). It is an error if the grid cannot hold the band.
func SHT(fields *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	return byDtype(fields, singleTransforms.sht, doubleTransforms.sht)(fields, grid, band)
}

func (newBatch transforms[T]) sht(fields *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	const op = "SHT"
	shape, err := analyzedShape(op, fields, grid, band)
	if err != nil {
		return nil, err
	}
	plan, err := analysisPlan(op, sphere.NewPlan[T], grid, band)
	if err != nil {
		return nil, err
	}
	return newBatch.analysis(plan, shape[:len(shape)-3]).apply(op, fields, shape)
}

// InverseSHT synthesises fields (..., NLat, NLon) from coefficients
// (..., LMax, MMax, 2). It is an error if the grid cannot hold their band.
func InverseSHT(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return byDtype(coeffs, singleTransforms.inverseSHT, doubleTransforms.inverseSHT)(coeffs, grid)
}

func (newBatch transforms[T]) inverseSHT(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	const op = "InverseSHT"
	plan, err := planFor(op, sphere.NewPlan[T], coeffs, grid)
	if err != nil {
		return nil, err
	}
	return newBatch.synthesis(plan, replaceLast(coeffs, 3)).apply(op, coeffs, replaceLast(coeffs, 3, grid.Shape()...))
}

// analyzedShape checks fields that have the given axes before the grid's, and returns the shape of their coefficients.
func analyzedShape(op string, fields *gorgonia.Node, grid sphere.Grid, band sphere.Band, before ...int) ([]int, error) {
	if err := checkFields(op, grid, before, fields); err != nil {
		return nil, err
	}
	return replaceLast(fields, len(grid.Shape()), band.LMax, band.MMax, 2), nil
}

func checkFields(op string, grid sphere.Grid, before []int, fields ...*gorgonia.Node) error {
	if err := checkNodes(op, fields...); err != nil {
		return err
	}
	if err := grid.Validate(); err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	if axes := slices.Concat(before, grid.Shape()); !endsWith(fields[0], axes...) {
		needs := "fields (..."
		for _, n := range axes {
			needs += fmt.Sprint(", ", n)
		}
		return shapeError(op, needs+") for its grid", fields...)
	}
	return nil
}

// analysisPlan refuses now a band that the plan would only synthesise.
func analysisPlan[Plan any](op string, newPlan func(sphere.Grid, sphere.Band) (*Plan, error), grid sphere.Grid, band sphere.Band) (*Plan, error) {
	if err := grid.CheckBand(band); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return sharedPlan(newPlan, grid, band)
}

// planFor returns the plan between the band of coeffs and a grid.
func planFor[Plan any](op string, newPlan func(sphere.Grid, sphere.Band) (*Plan, error), coeffs *gorgonia.Node, grid sphere.Grid) (*Plan, error) {
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	plan, err := sharedPlan(newPlan, grid, band)
	if err != nil {
		return nil, fmt.Errorf("%s of %v: %w", op, coeffs.Shape(), err)
	}
	return plan, nil
}

// sized turns a transform's error into a panic, which the machine reports. The op has checked the sizes, so one would be a bug.
func sized[T sphere.Float](transform func(dst, src []T) ([]T, error)) func(dst, src []T) {
	return func(dst, src []T) {
		if _, err := transform(dst, src); err != nil {
			panic(err)
		}
	}
}

// Evaluate returns the values (..., points) of coefficients (..., LMax, MMax, 2) at fixed points, so that a model can be trained against scattered observations.
func Evaluate(coeffs *gorgonia.Node, points []sphere.Point) (*gorgonia.Node, error) {
	return byDtype(coeffs, evaluate[float32], evaluate[float64])(coeffs, points)
}

func evaluate[T sphere.Float](coeffs *gorgonia.Node, points []sphere.Point) (*gorgonia.Node, error) {
	const op = "Evaluate"
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	plan, err := sphere.NewPointPlan[T](points, band)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return linearMap(op, coeffs, replaceLast(coeffs, 3, len(points)), sized(plan.Evaluate), sized(plan.AdjointEvaluate))
}
