package sphere

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A Point is a place on the sphere, in radians. Its colatitude runs from 0 at the north pole to π.
type Point struct{ Colatitude, Longitude float64 }

// LatLon returns the point at a latitude and longitude in degrees.
func LatLon(latitude, longitude float64) Point {
	return Point{(90 - latitude) / 180 * math.Pi, longitude / 180 * math.Pi}
}

// Evaluate returns each field's values at any points, as (fields, points). It takes a batch and a destination as a
// [Plan] does. It is an error if there are no points, or if one is not on the sphere.
//
// Many points go through a non-uniform FFT, which costs about two syntheses and a twentieth of a microsecond for each.
// Up to band limit 512 its error is below 1e-12 of the largest value in float64, and 1e-5 in float32.
func Evaluate[T Float](dst, coeffs []T, band Band, points []Point) ([]T, error) {
	if err := checkPoints(points); err != nil {
		return nil, err
	}
	dst, count, err := coefficientBatch("Evaluate", dst, len(points), coeffs, band)
	if err != nil {
		return nil, err
	}
	if len(points) <= 8+band.LMax/16 {
		sumAtPoints(dst, coeffs, band, points)
	} else {
		newScattered[T](points, band).ToFields(dst, coeffs, count, engine.Synthesis)
	}
	return dst, nil
}

func checkPoints(points []Point) error {
	if len(points) == 0 {
		return errors.New("sphere: Evaluate needs a point")
	}
	for i, p := range points {
		if !(p.Colatitude >= 0 && p.Colatitude <= math.Pi) || math.IsNaN(p.Longitude-p.Longitude) {
			return fmt.Errorf("sphere: Evaluate needs colatitudes from 0 to π and finite longitudes, "+
				"but point %d is %+v", i, p)
		}
	}
	return nil
}

// A PointPlan is a [Plan] between a band and any points, such as stations or the cells of a mesh, and follows the same
// rules. A field is one value for each point.
type PointPlan[T Float] struct {
	engine engine.Engine[T]
	band   Band
	points int
	fitter *fitter[T]
}

// NewPointPlan fails where [Evaluate] does.
func NewPointPlan[T Float](points []Point, band Band) (*PointPlan[T], error) {
	if err := errors.Join(checkPoints(points), band.Validate()); err != nil {
		return nil, err
	}
	count, e := len(points), newScattered[T](points, band)
	f := &fitter[T]{engine: e, band: band, onGrid: condenser[T](points, band)}
	f.areas = func() []float64 { return slices.Repeat([]float64{1}, count) }
	return &PointPlan[T]{e, band, count, f}, nil
}

var errNoPointPlan = errors.New("sphere: a PointPlan must come from NewPointPlan")

// Evaluate is the function of that name.
func (p *PointPlan[T]) Evaluate(dst, coeffs []T) ([]T, error) {
	if p == nil || p.engine == nil {
		return nil, errNoPointPlan
	}
	dst, count, err := batchOf("Evaluate", dst, p.points, coeffs, p.band.Size())
	if err == nil {
		p.engine.ToFields(dst, coeffs, count, engine.Synthesis)
	}
	return dst, err
}

// AdjointEvaluate applies the transpose of Evaluate, taken as a real matrix. It is Evaluate's backward pass.
func (p *PointPlan[T]) AdjointEvaluate(dst, values []T) ([]T, error) {
	if p == nil || p.engine == nil {
		return nil, errNoPointPlan
	}
	dst, count, err := batchOf("AdjointEvaluate", dst, p.band.Size(), values, p.points)
	if err == nil {
		p.engine.ToCoefficients(dst, values, count, engine.AdjointSynthesis)
	}
	return dst, err
}

// FitWeighted returns the coefficients that fit the values best.
// All points count alike, unless the settings weigh them.
func (p *PointPlan[T]) FitWeighted(dst, values []T, settings WeightedFit) ([]T, FitReport, error) {
	if p == nil || p.engine == nil {
		return nil, FitReport{}, errNoPointPlan
	}
	return p.fitter.fit(dst, values, settings)
}

// sumAtPoints takes O(L²) for each point.
func sumAtPoints[T Float](dst, coeffs []T, band Band, points []Point) {
	sums := make([]float64, len(dst))
	for m := range band.MMax {
		order := legendre.NewOrder(m, 0, band.LMax)
		parallel.Ranges(len(points), len(coeffs)/band.MMax, func(from, to int) {
			functions := make([]float64, len(order.Steps))
			for p := from; p < to; p++ {
				sin, cos := math.Sincos(points[p].Colatitude)
				order.Evaluate(functions, cos, math.Abs(sin))
				sin, cos = math.Sincos(float64(m) * math.Remainder(points[p].Longitude, 2*math.Pi))
				for i := range len(coeffs) / band.Size() {
					var re, im float64
					for k, f := range functions[:band.LMax-m] {
						at := i*band.Size() + band.Index(m+k, m)
						re, im = re+f*float64(coeffs[at]), im+f*float64(coeffs[at+1])
					}
					if m > 0 {
						re = 2 * (re*cos - im*sin)
					}
					sums[i*len(points)+p] += re
				}
			}
		})
	}
	for i := range dst {
		dst[i] = T(sums[i])
	}
}
