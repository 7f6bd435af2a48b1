package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/sphere"
)

// VectorSHT analyses (u, v), as (..., 2, NLat, NLon), into vorticity and
// divergence (..., 2, LMax, MMax, 2). See [sphere.VectorPlan].
func VectorSHT(vectors *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	return byDtype(vectors, vectorSHT[float32], vectorSHT[float64])(vectors, grid, band)
}

func vectorSHT[T sphere.Float](vectors *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	const op = "VectorSHT"
	shape, err := analyzedShape(op, vectors, grid, band, 2)
	if err != nil {
		return nil, err
	}
	plan, err := analysisPlan(op, sphere.NewVectorPlan[T], grid, band)
	if err != nil {
		return nil, err
	}
	return linearMap(op, vectors, shape, sized(plan.Analyze), sized(plan.AdjointAnalyze))
}

// InverseVectorSHT is the inverse of [VectorSHT].
func InverseVectorSHT(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return byDtype(coeffs, inverseVectorSHT[float32], inverseVectorSHT[float64])(coeffs, grid)
}

func inverseVectorSHT[T sphere.Float](coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	const op = "InverseVectorSHT"
	plan, err := planFor(op, sphere.NewVectorPlan[T], coeffs, grid)
	if err != nil {
		return nil, err
	}
	if !endsWith(coeffs, 2, plan.Band().LMax, plan.Band().MMax, 2) {
		return nil, shapeError(op, "vorticity and divergence (..., 2, LMax, MMax, 2)", coeffs)
	}
	return linearMap(op, coeffs, replaceLast(coeffs, 3, grid.Shape()...), sized(plan.Synthesize), sized(plan.AdjointSynthesize))
}

// SphereGradient returns the eastward and northward slopes (..., 2, NLat, NLon) of coefficients (..., LMax, MMax, 2).
func SphereGradient(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return byDtype(coeffs, sphereGradient[float32], sphereGradient[float64])(coeffs, grid)
}

func sphereGradient[T sphere.Float](coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	const op = "SphereGradient"
	plan, err := planFor(op, sphere.NewVectorPlan[T], coeffs, grid)
	if err != nil {
		return nil, err
	}
	return linearMap(op, coeffs, replaceLast(coeffs, 3, append([]int{2}, grid.Shape()...)...), sized(plan.Gradient), sized(plan.AdjointGradient))
}

// Laplacian is [sphere.Laplacian] of coefficients (..., LMax, MMax, 2).
func Laplacian(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return fixedFilter("Laplacian", coeffs, sphere.Laplacian[float32], sphere.Laplacian[float64])
}

// InverseLaplacian is [sphere.InverseLaplacian] of coefficients (..., LMax, MMax, 2).
func InverseLaplacian(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return fixedFilter("InverseLaplacian", coeffs, sphere.InverseLaplacian[float32], sphere.InverseLaplacian[float64])
}

// A filter scales each degree, and so is its own adjoint.
type filter[T sphere.Float] func(dst, coeffs []T, band sphere.Band) ([]T, error)

func fixedFilter(op string, coeffs *gorgonia.Node, single filter[float32], double filter[float64]) (*gorgonia.Node, error) {
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	return byDtype(coeffs, single.apply, double.apply)(op, coeffs, band)
}

func (f filter[T]) apply(op string, coeffs *gorgonia.Node, band sphere.Band) (*gorgonia.Node, error) {
	run := sized(func(dst, src []T) ([]T, error) { return f(dst, src, band) })
	return linearMap(op, coeffs, coeffs.Shape(), run, run)
}
