package ops

import (
	"runtime"
	"sync"
	"weak"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/sphere"
)

// A planKey's type tells the kind of plan and its precision.
type planKey[Plan any] struct {
	grid  sphere.Grid
	band  sphere.Band
	spin  int
	level *kernel.Level
}

// plans lets a model's transforms share tables, for as long as one of them lives.
var plans sync.Map // planKey[Plan] to weak.Pointer[Plan]

func sharedPlan[Plan any](newPlan func(sphere.Grid, sphere.Band) (*Plan, error), grid sphere.Grid, band sphere.Band) (*Plan, error) {
	return sharedPlanOfSpin(newPlan, grid, band, 0)
}

func sharedPlanOfSpin[Plan any](newPlan func(sphere.Grid, sphere.Band) (*Plan, error), grid sphere.Grid, band sphere.Band, spin int) (*Plan, error) {
	key := planKey[Plan]{grid, band, spin, kernel.ActiveLevel()}
	if entry, ok := plans.Load(key); ok {
		if plan := entry.(weak.Pointer[Plan]).Value(); plan != nil {
			return plan, nil
		}
	}
	plan, err := newPlan(grid, band)
	if err != nil {
		return nil, err
	}
	entry := weak.Make(plan)
	plans.Store(key, entry)
	runtime.AddCleanup(plan, func(key planKey[Plan]) { plans.CompareAndDelete(key, entry) }, key)
	return plan, nil
}
