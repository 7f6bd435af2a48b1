package dataset

import (
	"slices"
	"sync"

	"github.com/sphaera/sphaera/sphere"
)

// plans has the transforms of variables that were opened together, or that go to one file.
type plans struct {
	scalars lastPlans[sphere.Grid, *sphere.Plan[float64]]
	vectors lastPlans[sphere.Grid, *sphere.VectorPlan[float64]]
	spins   lastPlans[sphere.Grid, *sphere.SpinPlan[float64]]
	// points go by the address of the first.
	points lastPlans[*sphere.Point, pointFit]
}

// lastPlans keeps, for each set of points, the plans of the two bands that were last asked for.
// A forecast takes turns between its own band and that of its detail.
type lastPlans[Points comparable, Plan interface{ Band() sphere.Band }] struct {
	lock sync.Mutex
	of   map[Points][]Plan
}

func (l *lastPlans[Points, Plan]) get(points Points, band sphere.Band, create func() (Plan, error)) (Plan, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	kept := l.of[points]
	if i := slices.IndexFunc(kept, func(plan Plan) bool { return plan.Band() == band }); i >= 0 {
		kept[0], kept[i] = kept[i], kept[0]
		return kept[0], nil
	}
	plan, err := create()
	if err != nil {
		return plan, err
	}
	if l.of == nil {
		l.of = map[Points][]Plan{}
	}
	l.of[points] = append([]Plan{plan}, kept[:min(len(kept), 1)]...)
	return plan, nil
}

func (p *plans) scalar(grid sphere.Grid, band sphere.Band) (*sphere.Plan[float64], error) {
	if err := grid.CheckBand(band); err != nil {
		return nil, err
	}
	return p.scalars.get(grid, band, func() (*sphere.Plan[float64], error) {
		return sphere.NewPlan[float64](grid, band)
	})
}

func (p *plans) vector(grid sphere.Grid, band sphere.Band) (*sphere.VectorPlan[float64], error) {
	return p.vectors.get(grid, band, func() (*sphere.VectorPlan[float64], error) {
		return sphere.NewVectorPlan[float64](grid, band)
	})
}

func (p *plans) stokes(grid sphere.Grid, band sphere.Band) (*sphere.SpinPlan[float64], error) {
	return p.spins.get(grid, band, func() (*sphere.SpinPlan[float64], error) {
		return sphere.NewSpinPlan[float64](grid, band, 2)
	})
}

// spareFields has memory for fields on their way to a transform.
var spareFields = sync.Pool{New: func() any { return new([]float64) }}

// borrow returns memory for some values, which the caller puts back in spareFields.
func borrow(size int) *[]float64 {
	memory := spareFields.Get().(*[]float64)
	*memory = slices.Grow((*memory)[:0], size)[:size]
	return memory
}
