package ensemble

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A Kernel returns the logarithm of a key's weight for a query. Those here give NaN if the lengths differ.
type Kernel func(query, key []float64) float64

// DotProduct is the kernel of an attention head, exp(q·k/√d).
func DotProduct(query, key []float64) float64 {
	if len(query) != len(key) {
		return math.NaN()
	}
	return floats.Dot(query, key) / math.Sqrt(float64(len(key)))
}

// Gaussian returns the kernel exp(−|q−k|²/2h²) for a bandwidth h. With
// h² = √d it gives the estimates of [DotProduct], but only if all keys are equally long.
func Gaussian(bandwidth float64) Kernel {
	return func(query, key []float64) float64 {
		if len(query) != len(key) {
			return math.NaN()
		}
		distance := floats.Distance(query, key, 2) / bandwidth
		return -distance * distance / 2
	}
}

// NadarayaWatson returns, for each row of queries, the mean of the rows of values, weighted
// by the kernel of the rows of keys. It is an error if the shapes disagree, or if a query's weights are not finite.
func NadarayaWatson(weigh Kernel, queries, keys, values *mat.Dense) (*mat.Dense, error) {
	if weigh == nil || isEmpty(queries) || isEmpty(keys) || isEmpty(values) {
		return nil, errors.New("ensemble: NadarayaWatson needs a kernel, queries, keys and values")
	}
	q, k, v := queries.RawMatrix(), keys.RawMatrix(), values.RawMatrix()
	if q.Cols != k.Cols || k.Rows != v.Rows {
		return nil, fmt.Errorf("ensemble: NadarayaWatson needs (queries, d), (keys, d) and (keys, e), got (%d, %d), "+
			"(%d, %d) and (%d, %d)",
			q.Rows, q.Cols, k.Rows, k.Cols, v.Rows, v.Cols)
	}
	estimates, weights := mat.NewDense(q.Rows, v.Cols, nil), mat.NewVecDense(k.Rows, nil)
	logs := weights.RawVector().Data
	for i := range q.Rows {
		for j := range logs {
			logs[j] = weigh(queries.RawRowView(i), keys.RawRowView(j))
		}
		sum := kernel.Active[float64]().ExpSum(logs, logs, floats.Max(logs), 1)
		if math.IsNaN(sum) {
			return nil, fmt.Errorf("ensemble: the weights of query %d are not finite", i)
		}
		floats.Scale(1/sum, logs)
		mat.NewVecDense(v.Cols, estimates.RawRowView(i)).MulVec(values.T(), weights)
	}
	return estimates, nil
}

func isEmpty(m *mat.Dense) bool { return m == nil || m.IsEmpty() }

func allFinite(values []float64) bool {
	for _, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return false
		}
	}
	return true
}
