package ir

import (
	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/sphere"
)

// A Transform op is the synthesis or the analysis of a plan of package sphere, or the adjoint of one.
// Above spin 0, its fields and its coefficients have an axis of two parts before their own.
type Transform struct {
	allInputs
	Grid sphere.Grid
	Band sphere.Band
	Spin int
	// Vector makes the parts of spin 1 eastward and northward, and their coefficients vorticity and divergence.
	Vector            bool
	Analysis, Adjoint bool
}

// A Plan is what the three kinds of plan have in common.
type Plan[T sphere.Float] interface {
	engine.Holder[T]
	Synthesize(dst, coeffs []T) ([]T, error)
	Analyze(dst, fields []T) ([]T, error)
	AdjointSynthesize(dst, fields []T) ([]T, error)
	AdjointAnalyze(dst, coeffs []T) ([]T, error)
}

// PlanOf returns the plan of a transform, which it shares with all others on its grid and its band.
func PlanOf[T sphere.Float](t Transform) (Plan[T], error) {
	t.Analysis, t.Adjoint = false, false
	switch {
	case t.Vector:
		return shared.Get(t, func(Transform) (*sphere.VectorPlan[T], error) {
			return sphere.NewVectorPlan[T](t.Grid, t.Band)
		})
	case t.Spin != 0:
		return shared.Get(t, func(Transform) (*sphere.SpinPlan[T], error) {
			return sphere.NewSpinPlan[T](t.Grid, t.Band, t.Spin)
		})
	}
	return shared.Get(t, func(Transform) (*sphere.Plan[T], error) { return sphere.NewPlan[T](t.Grid, t.Band) })
}

// ToFields reports whether the op takes coefficients and gives fields.
func (t Transform) ToFields() bool { return t.Analysis == t.Adjoint }

// Synthesize adds the op that gives the fields of coefficients.
func (t Transform) Synthesize(coeffs Term) Term { return t.of(coeffs, false, false) }

// Analyze adds the op that gives the coefficients of fields.
func (t Transform) Analyze(fields Term) Term { return t.of(fields, true, false) }

func (t Transform) of(x Term, analysis, adjoint bool) Term {
	t.Analysis, t.Adjoint = analysis, adjoint
	if t.ToFields() {
		return New(t, x.ShapeWith(3, t.Grid.Shape()...), x)
	}
	return New(t, x.ShapeWith(len(t.Grid.Shape()), t.Band.LMax, t.Band.MMax, 2), x)
}

func (t Transform) derive(_ int, p *Pass) Term { return t.of(p.Upstream, t.Analysis, !t.Adjoint) }

// decompose writes out the way to the coefficients. The way to the fields is the adjoint of one of those.
func (t Transform) decompose(in []Term, shape []int) Term {
	x := in[0]
	switch {
	case t.ToFields():
		t.Adjoint = !t.Adjoint
		return adjoint(func(fields Term) Term { return t.decompose([]Term{fields}, x.Shape()) }, shape, x)
	case t.Analysis && t.Grid.Iterative():
		return t.fit(x)
	}
	fields := x.Reshape(x.Size()/t.Grid.Size(), t.Grid.Size())
	return t.legendreStep(t.fourierStep(fields)).Reshape(shape...).WithoutIgnored()
}

// An Evaluate op gives the values (..., points) of coefficients at fixed points, or is the adjoint of that.
type Evaluate struct {
	allInputs
	Points  []sphere.Point
	Band    sphere.Band
	Adjoint bool
}

func (e Evaluate) derive(_ int, p *Pass) Term {
	e.Adjoint = !e.Adjoint
	return New(e, p.Inputs[0].Shape(), p.Upstream)
}

// decompose has a row of the table for each point, which is the adjoint's response to that point.
func (e Evaluate) decompose(in []Term, shape []int) Term {
	x, entries := in[0], e.Band.Size()
	rows := make([]float64, mustFit(len(e.Points), entries))
	for i := range e.Points {
		plan := must(sphere.NewPointPlan[float64](e.Points[i:i+1], e.Band))
		must(plan.AdjointEvaluate(rows[i*entries:][:entries], []float64{1}))
	}
	table := x.Table(rows, len(e.Points), entries)
	if e.Adjoint {
		return x.timesTable(table.Plain()).Reshape(shape...).WithoutIgnored()
	}
	return x.WithoutIgnored().Reshape(x.ShapeWith(3, entries)...).timesTable(table.T())
}

// mustFit returns the size of a table, and fails if that would take gigabytes.
func mustFit(rows, cols int) int {
	const most = 1 << 29
	if rows > most/cols {
		Failf("would need a table of %d × %d values on this back end, where the limit is %d", rows, cols, most)
	}
	return rows * cols
}
