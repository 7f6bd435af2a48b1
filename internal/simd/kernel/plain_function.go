package kernel

import "math"

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func onlyIf(holds bool, x float64) float64 {
	if holds {
		return x
	}
	return 0
}

// plainLog is math.Log, which on amd64 is wrong for the numbers below the smallest normal one.
func plainLog(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

var plainUnary = [Add]func(x float64) float64{
	Abs: math.Abs, Sqrt: math.Sqrt, Exp: math.Exp, Log: plainLog, Log1p: math.Log1p,
	Sin: math.Sin, Cos: math.Cos, Tanh: math.Tanh, Expm1: math.Expm1, Floor: math.Floor,
	Sigmoid:  func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	Softplus: func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
}

var plainBinary = [functionCount]func(x, y float64) float64{
	Add:          func(x, y float64) float64 { return x + y },
	Sub:          func(x, y float64) float64 { return x - y },
	Mul:          func(x, y float64) float64 { return x * y },
	Div:          func(x, y float64) float64 { return x / y },
	Pow:          math.Pow,
	Minimum:      func(x, y float64) float64 { return min(x, y) },
	Maximum:      func(x, y float64) float64 { return max(x, y) },
	Less:         func(x, y float64) float64 { return truth(x < y) },
	LessEqual:    func(x, y float64) float64 { return truth(x <= y) },
	Equal:        func(x, y float64) float64 { return truth(x == y) },
	NotEqual:     func(x, y float64) float64 { return truth(x != y) },
	Keep:         func(x, y float64) float64 { return onlyIf(y != 0, x) },
	Drop:         func(x, y float64) float64 { return onlyIf(y == 0, x) },
	TanhSlope:    func(x, y float64) float64 { return x * (1 - y*y) },
	SigmoidSlope: func(x, y float64) float64 { return x * (y - y*y) },
	GELUSlope: func(x, y float64) float64 {
		return x * (normalDistribution(y) + y*math.Exp(-y*y/2)/(math.Sqrt2*math.SqrtPi))
	},
}

func plainFunction[T Float](f Function, dst, x, y []T) {
	if f.Operands() == 1 {
		for i := range dst {
			dst[i] = T(plainUnary[f](float64(x[i])))
		}
		return
	}
	// A step of zero repeats a lone value.
	xStep, yStep := min(len(x)-1, 1), min(len(y)-1, 1)
	for i := range dst {
		dst[i] = T(plainBinary[f](float64(x[i*xStep]), float64(y[i*yStep])))
	}
}

func plainAddCompensated[T Float](sums, lost, x []T) {
	for i, before := range sums {
		term := x[i] - lost[i]
		sums[i] = before + term
		// An infinite sum has no rounding error, and must not turn into NaN.
		lost[i] = (sums[i] - before) - term
		if !(math.Abs(float64(lost[i])) < math.Inf(1)) {
			lost[i] = 0
		}
	}
}
