package models

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/stat"
)

// An encoder reduces a field to a unit quaternion without gradients: its log
// power spectrum, three linear discriminants, then inverse stereographic projection.
type encoder struct {
	centre     []float64
	directions *mat.Dense // (degrees, 3), row by row
}

const encoderAxes = 3

// fitEncoder needs at least three columns.
func fitEncoder(spectra *mat.Dense, labels []int, classes int) (*encoder, error) {
	samples, degrees := spectra.Dims()
	if samples < 2 || degrees < encoderAxes {
		return nil, fmt.Errorf("the quaternion stacks need 2 samples and %d degrees at least", encoderAxes)
	}
	e := &encoder{centre: make([]float64, degrees)}
	means := mat.NewDense(classes, degrees, nil)
	counts := make([]float64, classes)
	for _, label := range labels {
		counts[label]++
	}
	for i, label := range labels {
		floats.AddScaled(means.RawRowView(label), 1/counts[label], spectra.RawRowView(i))
		floats.AddScaled(e.centre, 1/float64(samples), spectra.RawRowView(i))
	}

	// The discriminants maximise the variance between classes against the total.
	var total, between mat.SymDense
	stat.CovarianceMatrix(&total, spectra, nil)
	stat.CovarianceMatrix(&between, means, counts)
	for l := range degrees {
		const ridge = 1e-6
		total.SetSym(l, l, total.At(l, l)+ridge)
	}
	var whiten mat.SymDense
	if err := whiten.PowPSD(&total, -0.5); err != nil {
		return nil, err
	}
	var whitened, vectors mat.Dense
	whitened.Product(&whiten, &between, &whiten)
	// Fewer than four classes leave axes over. Those go to the greatest variance, or rounding would choose them.
	tieBreak := 1e-6 / total.Trace()
	whitened.Apply(func(i, j int, v float64) float64 { return v + tieBreak*total.At(i, j) }, &whitened)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(degrees, whitened.RawMatrix().Data), true) {
		return nil, errors.New("the training samples have no linear discriminants")
	}
	eigen.VectorsTo(&vectors)
	e.directions = &mat.Dense{}
	e.directions.Mul(&whiten, vectors.Slice(0, degrees, degrees-encoderAxes, degrees))
	for axis := range encoderAxes {
		// At a typical length of 1, the points spread over all of S³. The sign makes the largest entry positive.
		direction := mat.Col(nil, axis, e.directions)
		floats.Scale(math.Copysign(1/math.Sqrt(encoderAxes), floats.Max(direction)+floats.Min(direction)), direction)
		e.directions.SetCol(axis, direction)
	}
	return e, nil
}

// encode returns a point for each row.
func (e *encoder) encode(spectra *mat.Dense) []quat.Number {
	var centred, reduced mat.Dense
	centred.Apply(func(_, l int, v float64) float64 { return v - e.centre[l] }, spectra)
	reduced.Mul(&centred, e.directions)
	points := make([]quat.Number, spectra.RawMatrix().Rows)
	for i := range points {
		v := reduced.RawRowView(i)
		square := floats.Dot(v, v)
		points[i] = quat.Scale(1/(1+square), quat.Number{
			Real: 1 - square, Imag: 2 * v[0], Jmag: 2 * v[1], Kmag: 2 * v[2],
		})
	}
	return points
}
