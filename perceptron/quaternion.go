package perceptron

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/num/quat"
)

var identity = quat.Number{Real: 1}

// unit scales q to length 1. It is an error if q is zero or not finite.
func unit(what string, q quat.Number) (quat.Number, error) {
	largest := max(math.Abs(q.Real), math.Abs(q.Imag), math.Abs(q.Jmag), math.Abs(q.Kmag))
	if !(largest > 0) || math.IsInf(largest, 0) {
		return q, fmt.Errorf("perceptron: %s must be finite and not zero, got %v", what, q)
	}
	q = quat.Number{Real: q.Real / largest, Imag: q.Imag / largest, Jmag: q.Jmag / largest, Kmag: q.Kmag / largest}
	return quat.Scale(1/quat.Abs(q), q), nil
}

func product(a, b, c quat.Number) quat.Number { return quat.Mul(quat.Mul(a, b), c) }

// conjugate returns by·q·by⁻¹, for a unit quaternion by.
func conjugate(q, by quat.Number) quat.Number { return product(by, q, quat.Conj(by)) }

// logarithm returns a unit quaternion's axis times its angle from 1.
func logarithm(q quat.Number) quat.Number {
	axis := quat.Number{Imag: q.Imag, Jmag: q.Jmag, Kmag: q.Kmag}
	angle := math.Atan2(quat.Abs(axis), q.Real)
	if axis == (quat.Number{}) {
		axis.Imag = 1 // Every path leads to −1, so any axis will do.
	}
	axis, _ = unit("", axis)
	return quat.Scale(angle, axis)
}

// power returns that fraction of the path from 1 to the unit quaternion q.
func power(q quat.Number, fraction float64) quat.Number {
	return quat.Exp(quat.Scale(fraction, logarithm(q)))
}

// shorter returns whichever of ±q is nearer to 1. A tie is broken by q's other parts, so that q and −q agree.
func shorter(q quat.Number) quat.Number {
	for _, part := range [...]float64{q.Real, q.Imag, q.Jmag, q.Kmag} {
		if part != 0 {
			return quat.Scale(math.Copysign(1, part), q)
		}
	}
	return q
}

func load(values []float64) quat.Number {
	return quat.Number{Real: values[0], Imag: values[1], Jmag: values[2], Kmag: values[3]}
}

func store(dst []float64, q quat.Number) {
	dst[0], dst[1], dst[2], dst[3] = q.Real, q.Imag, q.Jmag, q.Kmag
}
