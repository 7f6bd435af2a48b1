package ops

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// SHT analyses fields (..., NLat, NLon) into coefficients (..., LMax, MMax, 2).
// Here and in all ops, a field on a ragged grid has one axis of points in place of
// (NLat, NLon). It is an error if the grid cannot hold the band.
func SHT(fields *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	return analyze("SHT", fields, ir.Transform{Grid: grid, Band: band})
}

// InverseSHT synthesises fields (..., NLat, NLon) from coefficients
// (..., LMax, MMax, 2). It is an error if the grid cannot hold their band.
func InverseSHT(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return synthesize("InverseSHT", coeffs, ir.Transform{Grid: grid}, "")
}

// SpinSHT analyses the two maps of a field of some spin above 0, as (..., 2, NLat, NLon), into
// its gradient and curl coefficients (..., 2, LMax, MMax, 2). See [sphere.SpinPlan].
func SpinSHT(maps *gorgonia.Node, grid sphere.Grid, band sphere.Band, spin int) (*gorgonia.Node, error) {
	if err := checkSpin("SpinSHT", spin); err != nil {
		return nil, err
	}
	return analyze("SpinSHT", maps, ir.Transform{Grid: grid, Band: band, Spin: spin}, 2)
}

// InverseSpinSHT is the inverse of [SpinSHT].
func InverseSpinSHT(coeffs *gorgonia.Node, grid sphere.Grid, spin int) (*gorgonia.Node, error) {
	if err := checkSpin("InverseSpinSHT", spin); err != nil {
		return nil, err
	}
	return synthesize("InverseSpinSHT", coeffs, ir.Transform{Grid: grid, Spin: spin}, "gradient and curl coefficients")
}

func checkSpin(op string, spin int) error {
	if spin < 1 {
		return fmt.Errorf("%s needs a spin of 1 or more, got %d: SHT and InverseSHT take scalars", op, spin)
	}
	return nil
}

// VectorSHT analyses (u, v), as (..., 2, NLat, NLon), into vorticity and
// divergence (..., 2, LMax, MMax, 2). See [sphere.VectorPlan].
func VectorSHT(vectors *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	return analyze("VectorSHT", vectors, ir.Transform{Grid: grid, Band: band, Spin: 1, Vector: true}, 2)
}

// InverseVectorSHT is the inverse of [VectorSHT].
func InverseVectorSHT(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return synthesize("InverseVectorSHT", coeffs, ir.Transform{Grid: grid, Spin: 1, Vector: true},
		"vorticity and divergence")
}

// SphereGradient returns the eastward and northward slopes (..., 2, NLat, NLon) of coefficients (..., LMax, MMax, 2).
func SphereGradient(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return onCoefficients("SphereGradient", coeffs, func(x term) term {
		// A gradient has no vorticity, and its divergence is the Laplacian.
		divergence := unsqueezed(laplacian(x), -4)
		return ir.Must(InverseVectorSHT(divergence.Pick(divergence.Axis(-4), []int{-1, 0}).Node, grid))
	})
}

// analyze takes fields that have the given axes before the grid's.
func analyze(op string, fields *gorgonia.Node, t ir.Transform, before ...int) (*gorgonia.Node, error) {
	if err := checkFields(op, t.Grid, before, fields); err != nil {
		return nil, err
	}
	_, err := ir.PlanOf[float64](t)
	err = cmp.Or(t.Grid.CheckBand(t.Band), err)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return unary(op, fields, t.Analyze)
}

// synthesize takes the band from the coefficients. Above spin 0, parts says what their two parts are.
func synthesize(op string, coeffs *gorgonia.Node, t ir.Transform, parts string) (_ *gorgonia.Node, err error) {
	t.Band, err = checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	if t.Spin > 0 && !endsWith(coeffs, 2, t.Band.LMax, t.Band.MMax, 2) {
		return nil, shapeError(op, parts+" (..., 2, LMax, MMax, 2)", coeffs)
	}
	if _, err := ir.PlanOf[float64](t); err != nil {
		return nil, fmt.Errorf("%s of %v: %w", op, coeffs.Shape(), err)
	}
	return unary(op, coeffs, t.Synthesize)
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

// Resample is [sphere.Resample]: it moves fields to another grid, by way of the usual band that both hold.
// It commutes with every rotation of fields within that band.
func Resample(fields *gorgonia.Node, from, to sphere.Grid) (*gorgonia.Node, error) {
	return unary("Resample", fields, func(x term) term {
		if err := cmp.Or(from.Validate(), to.Validate()); err != nil {
			ir.Failf("needs valid grids: %w", err)
		}
		a, b := from.UsualBand(), to.UsualBand()
		coeffs := ir.Must(SHT(x.Node, from, sphere.Band{LMax: min(a.LMax, b.LMax), MMax: min(a.MMax, b.MMax)}))
		return ir.Must(InverseSHT(coeffs.Node, to))
	})
}

// Evaluate returns the values (..., points) of coefficients (..., LMax, MMax, 2) at fixed points, so that a model can
// be trained against scattered observations.
func Evaluate(coeffs *gorgonia.Node, points []sphere.Point) (*gorgonia.Node, error) {
	const op = "Evaluate"
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	if _, err := sphere.NewPointPlan[float64](points, band); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return single(op, ir.Evaluate{Points: slices.Clone(points), Band: band},
		replaceLast(coeffs, 3, len(points)), coeffs)
}
