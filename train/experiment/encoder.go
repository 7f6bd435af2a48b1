package experiment

import (
	"errors"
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
	directions *mat.Dense // (degrees, 3)
}

const encoderAxes = 3

func logSpectra(fields coefficients) *mat.Dense {
	const floor = 1e-12 // for a blank image
	spectra := mat.NewDense(fields.Len(), fields.band().LMax, nil)
	for i := range fields.Len() {
		for l, square := range degreeSquares(fields.sample(i), fields.band()) {
			spectra.Set(i, l, math.Log(square+floor))
		}
	}
	return spectra
}

func fitEncoder(fields coefficients, labels []int, classes int) (*encoder, error) {
	spectra := logSpectra(fields)
	samples, degrees := spectra.Dims()
	e, means, counts := &encoder{centre: make([]float64, degrees)}, mat.NewDense(classes, degrees, nil), make([]float64, classes)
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
	var eigen mat.EigenSym
	if samples < 2 || !eigen.Factorize(mat.NewSymDense(degrees, whitened.RawMatrix().Data), true) {
		return nil, errors.New("the training images have no linear discriminants")
	}
	eigen.VectorsTo(&vectors)
	e.directions = &mat.Dense{}
	e.directions.Mul(&whiten, vectors.Slice(0, degrees, degrees-encoderAxes, degrees))
	// At a typical length of 1, the points spread over all of S³.
	e.directions.Scale(1/math.Sqrt(encoderAxes), e.directions)
	return e, nil
}

func (e *encoder) parameters() int { return (1 + encoderAxes) * len(e.centre) }

func (e *encoder) encode(fields coefficients) []quat.Number {
	spectra := logSpectra(fields)
	spectra.Apply(func(_, l int, v float64) float64 { return v - e.centre[l] }, spectra)
	var reduced mat.Dense
	reduced.Mul(spectra, e.directions)
	points := make([]quat.Number, fields.Len())
	for i := range points {
		v := reduced.RawRowView(i)
		square := floats.Dot(v, v)
		points[i] = quat.Scale(1/(1+square), quat.Number{Real: 1 - square, Imag: 2 * v[0], Jmag: 2 * v[1], Kmag: 2 * v[2]})
	}
	return points
}
