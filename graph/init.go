package graph

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/value"
)

// An Init gives a parameter its first values. It is called for each element in
// row-major order, with a generator seeded by the model's seed and the parameter's name.
// A NaN from it is an error.
type Init func(rng *rand.Rand, index int) float64

// Constant starts every element at v.
func Constant(v float64) Init { return func(*rand.Rand, int) float64 { return v } }

// Normal draws elements with mean 0 and the given standard deviation.
func Normal(deviation float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return deviation * rng.NormFloat64() }
}

// Uniform draws elements between −bound and bound.
func Uniform(bound float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return bound * (2*rng.Float64() - 1) }
}

// Orthogonal starts each matrix (rows, cols) of a parameter as gain times one with
// random orthonormal rows, or with orthonormal columns if it has more rows than those.
func Orthogonal(gain float64, rows, cols int) Init {
	if _, err := value.Size([]int{rows, cols}); err != nil {
		return Constant(math.NaN())
	}
	// Each parameter has a generator of its own. So that finds its matrix, even if several are being made at once.
	var lock sync.Mutex
	underWay := map[*rand.Rand]mat.Matrix{}
	return func(rng *rand.Rand, i int) float64 {
		lock.Lock()
		defer lock.Unlock()
		matrix := underWay[rng]
		if matrix == nil || i%(rows*cols) == 0 {
			matrix = orthonormalRows(rng, min(rows, cols), max(rows, cols))
			if rows > cols {
				matrix = matrix.T()
			}
			underWay[rng] = matrix
		}
		if (i+1)%(rows*cols) == 0 {
			delete(underWay, rng)
		}
		return gain * matrix.At(i/cols%rows, i%cols)
	}
}

func orthonormalRows(rng *rand.Rand, rows, cols int) *mat.Dense {
	matrix := mat.NewDense(rows, cols, nil)
	for i := range rows {
		row := matrix.RawRowView(i)
		for j := range row {
			row[j] = rng.NormFloat64()
		}
		for earlier := range 2 * i { // a second round removes what rounding left
			floats.AddScaled(row, -floats.Dot(row, matrix.RawRowView(earlier%i)), matrix.RawRowView(earlier%i))
		}
		floats.Scale(1/floats.Norm(row, 2), row)
	}
	return matrix
}
