package dataset

import (
	"math"

	"github.com/sphaera/sphaera/sphere"
)

// A pointFit is the plan and the weights of one band.
type pointFit struct {
	*sphere.PointPlan[float64]
	band    sphere.Band
	weights []float64
}

func (p pointFit) Band() sphere.Band { return p.band }

// crowdingWeights stand in for the points' areas, which files seldom give.
// Points that share a cell of about the band's resolution share its weight.
func crowdingWeights(points []sphere.Point, band sphere.Band) []float64 {
	cells, counts := make([][2]int, len(points)), map[[2]int]float64{}
	for i, p := range points {
		turns := p.Longitude/(2*math.Pi) - math.Floor(p.Longitude/(2*math.Pi))
		cells[i] = [2]int{
			min(int((1-math.Cos(p.Colatitude))/2*float64(band.LMax)), band.LMax-1), int(turns * 2 * float64(band.LMax)),
		}
		counts[cells[i]]++
	}
	weights := make([]float64, len(points))
	for i, cell := range cells {
		weights[i] = 1 / counts[cell]
	}
	return weights
}

func (f *Fields) fitter(band sphere.Band) (func(dst, values []float64) ([]float64, sphere.FitReport, error), error) {
	settings := sphere.WeightedFit{Smoothness: f.smoothness}
	if f.layout.Points == nil {
		plan, err := f.planFor(band)
		return func(dst, values []float64) ([]float64, sphere.FitReport, error) {
			return plan.FitWeighted(dst, values, settings)
		}, err
	}
	points := f.layout.Points
	own, err := f.plans.points.get(&points[0], band, func() (pointFit, error) {
		plan, err := sphere.NewPointPlan[float64](points, band)
		if err != nil {
			return pointFit{}, err
		}
		return pointFit{plan, band, crowdingWeights(points, band)}, nil
	})
	if err != nil {
		return nil, err
	}
	settings.Weights = own.weights
	return func(dst, values []float64) ([]float64, sphere.FitReport, error) {
		return own.FitWeighted(dst, values, settings)
	}, nil
}

// fit is Analyze by least squares.
func (f *Fields) fit(
	dst []float64, first, count int, band sphere.Band,
) (_ []float64, worst sphere.FitReport, err error) {
	fit, err := f.fitter(band)
	if err == nil {
		dst, err = f.destination(dst, first, count, band.Size())
	}
	worst.Converged = true
	batch := max(1, 1<<22/f.layout.size())
	for done := 0; done < count && err == nil; done += batch {
		var values []float64
		var report sphere.FitReport
		n := min(batch, count-done)
		values, _, err = f.ReadMasked(nil, first+done, n)
		if err == nil {
			_, report, err = fit(dst[done*band.Size():][:n*band.Size()], values)
		}
		worst = worseOf(worst, report)
	}
	if err != nil {
		return nil, worst, err
	}
	return dst, worst, f.layout.ToEarth(dst, band)
}
