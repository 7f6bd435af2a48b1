package kernel

import (
	"math"
	"slices"
)

func plainAffine[T Float](dst, x []T, scale, shift T) {
	for i := range dst {
		dst[i] = x[i]*scale + shift
	}
}

func plainAddScaled[T Float](dst, x, y []T, scale T) {
	for i := range dst {
		dst[i] = x[i] + y[i]*scale
	}
}

func plainAddProduct[T Float](dst, x, y []T) {
	for i := range dst {
		dst[i] += x[i] * y[i]
	}
}

func plainMulKept[T Float](dst, x, factors []T) {
	for i := range dst {
		if factors[i] == 0 {
			dst[i] = 0
		} else {
			dst[i] = x[i] * factors[i]
		}
	}
}

func plainKeepOr[T Float](dst, keep []T, other T) {
	for i := range dst {
		if keep[i] == 0 {
			dst[i] = other
		}
	}
}

func plainMulShifted[T Float](dst, x, y []T, shift, scale T) {
	for i := range dst {
		dst[i] = x[i] * scale * (y[i] - shift)
	}
}

func plainMulPairs[T Float](dst, x, y, keep []T, sign T) {
	kept := func(values []T, i int) T {
		if keep[i] == 0 {
			return 0
		}
		return values[i]
	}
	for i := 0; i+1 < len(dst); i += 2 {
		xRe := kept(x, i)
		xIm := kept(x, i+1)
		yRe := kept(y, i)
		yIm := sign * kept(y, i+1)
		dst[i], dst[i+1] = xRe*yRe-xIm*yIm, xIm*yRe+xRe*yIm
	}
}

func plainExpSum[T Float](dst, x []T, shift, scale T) T {
	for i := range dst {
		dst[i] = T(math.Exp(float64((x[i] - shift) * scale)))
	}
	return plainSum(dst)
}

func normalDistribution(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func plainGELU[T Float](dst, x []T) {
	for i := range dst {
		dst[i] = x[i] * T(normalDistribution(float64(x[i])))
	}
}

func plainGELUBackward[T Float](dst, values, x, upstream []T) {
	for i := range dst {
		v, above := float64(x[i]), upstream[i]
		distribution := normalDistribution(v)
		values[i] = T(v * distribution)
		dst[i] = above * T(distribution+v*math.Exp(-v*v/2)/(math.Sqrt2*math.SqrtPi))
	}
}

func plainSum[T Float](x []T) T {
	var sum float64
	for _, v := range x {
		sum += float64(v)
	}
	return T(sum)
}

func plainDot[T Float](x, y []T) T {
	var sum float64
	for i, v := range x {
		sum += float64(v) * float64(y[i])
	}
	return T(sum)
}

func plainLargest[T Float](x []T) T { return slices.Max(x) }
