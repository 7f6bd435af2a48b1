package experiment

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// coefficients are single-channel fields, (samples, 1, LMax, MMax, 2).
type coefficients struct{ graph.Array[float32] }

func (c coefficients) band() sphere.Band { return sphere.Band{LMax: c.Shape[2], MMax: c.Shape[3]} }

func (c coefficients) sample(i int) []float32 { return c.Data[i*c.band().Size():][:c.band().Size()] }

// meanDegreeSquares averages each degree's share of the mean square over the samples.
func (c coefficients) meanDegreeSquares() []float64 {
	mean := make([]float64, c.band().LMax)
	for i := range c.Len() {
		floats.AddScaled(mean, 1/float64(c.Len()), zoo.DegreeSquares(c.sample(i), c.band()))
	}
	return mean
}

func (c coefficients) scaled(factor float64) coefficients {
	data := make([]float32, len(c.Data))
	for i, v := range c.Data {
		data[i] = float32(float64(v) * factor)
	}
	return coefficients{graph.NewArray(data, c.Shape...)}
}

// standardize scales both parts by the factor that gives the training part a mean square of 1.
func standardize(training, test graph.Array[float32]) (scaledTraining, scaledTest coefficients, err error) {
	square, other := floats.Sum(coefficients{training}.meanDegreeSquares()), floats.Sum(coefficients{test}.meanDegreeSquares())
	switch {
	case math.IsNaN(square+other) || math.IsInf(square+other, 0):
		err = errors.New("the data holds values that are not finite")
	case square == 0:
		err = errors.New("the training data is all zero")
	}
	return coefficients{training}.scaled(1 / math.Sqrt(square)), coefficients{test}.scaled(1 / math.Sqrt(square)), err
}

func (c coefficients) mapOf(i int, title string) fieldMap {
	return fieldMap{title, slices.Clone(c.sample(i)), c.band()}
}

// rotateEach asks for the samples' rotations in turn.
func rotateEach(fields coefficients, rotationOf func(sample int) quat.Number) (coefficients, error) {
	rotated, errs, rotations := fields.scaled(0), make([]error, fields.Len()), make([]quat.Number, fields.Len())
	for i := range rotations {
		rotations[i] = rotationOf(i)
	}
	parallel.For(len(rotations), func(i int) {
		var r sphere.Rotation
		if r, errs[i] = sphere.QuaternionRotation(rotations[i]); errs[i] == nil {
			_, errs[i] = sphere.Rotate(rotated.sample(i), fields.sample(i), fields.band(), r)
		}
	})
	return rotated, cmp.Or(errs...)
}
