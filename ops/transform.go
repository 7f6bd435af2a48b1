package ops

import (
	"fmt"
	"runtime"
	"sync"
	"weak"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/sphere"
)

// SHT analyses fields (..., NLat, NLon) into coefficients (..., LMax, MMax, 2).
// It is an error if the grid cannot hold the band.
func SHT(fields *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	return byDtype(fields, sht[float32], sht[float64])(fields, grid, band)
}

func sht[T sphere.Float](fields *gorgonia.Node, grid sphere.Grid, band sphere.Band) (*gorgonia.Node, error) {
	const op = "SHT"
	if err := checkNodes(op, fields); err != nil {
		return nil, err
	}
	plan, err := sharedPlan[T](grid, band)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	if !endsWith(fields, grid.NLat(), grid.NLon()) {
		return nil, shapeError(op, fmt.Sprintf("fields (..., %d, %d) for its grid", grid.NLat(), grid.NLon()), fields)
	}
	return linearMap(op, fields, replaceLast(fields, 2, band.LMax, band.MMax, 2), sized(plan.Analyze), sized(plan.AdjointAnalyze))
}

// InverseSHT synthesises fields (..., NLat, NLon) from coefficients
// (..., LMax, MMax, 2). It is an error if the grid cannot hold their band.
func InverseSHT(coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	return byDtype(coeffs, inverseSHT[float32], inverseSHT[float64])(coeffs, grid)
}

func inverseSHT[T sphere.Float](coeffs *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	const op = "InverseSHT"
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	plan, err := sharedPlan[T](grid, band)
	if err != nil {
		return nil, fmt.Errorf("%s of %v: %w", op, coeffs.Shape(), err)
	}
	return linearMap(op, coeffs, replaceLast(coeffs, 3, grid.NLat(), grid.NLon()), sized(plan.Synthesize), sized(plan.AdjointSynthesize))
}

// sized drops a transform's error. The op has checked the sizes, so one would be a bug.
func sized[T sphere.Float](transform func(dst, src []T) ([]T, error)) func(dst, src []T) {
	return func(dst, src []T) {
		if _, err := transform(dst, src); err != nil {
			panic(err)
		}
	}
}

type planKey[T sphere.Float] struct {
	grid    sphere.Grid
	band    sphere.Band
	kernels *kernel.Set[T]
}

// plans lets a model's transforms share tables, for as long as one of them lives.
var plans sync.Map // planKey[T] to weak.Pointer[sphere.Plan[T]]

func sharedPlan[T sphere.Float](grid sphere.Grid, band sphere.Band) (*sphere.Plan[T], error) {
	key := planKey[T]{grid, band, kernel.Active[T]()}
	if entry, ok := plans.Load(key); ok {
		if plan := entry.(weak.Pointer[sphere.Plan[T]]).Value(); plan != nil {
			return plan, nil
		}
	}
	plan, err := sphere.NewPlan[T](grid, band)
	if err != nil {
		return nil, err
	}
	entry := weak.Make(plan)
	plans.Store(key, entry)
	runtime.AddCleanup(plan, func(key planKey[T]) { plans.CompareAndDelete(key, entry) }, key)
	return plan, nil
}
