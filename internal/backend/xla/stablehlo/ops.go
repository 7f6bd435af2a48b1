package stablehlo

import (
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

func (w *writer) emit(v *ir.Value, in []tensor) tensor {
	w.float = elementOf(v.Dtype)
	switch kind := v.Kind.(type) {
	case ir.Input, ir.Setting:
		return w.leaf(v)
	case ir.Constant:
		return w.constant(kind.Values, v.Shape...)
	case ir.Pool: // the module has the whole batch
		return in[0]
	case ir.Check:
		w.check(v, in[0], kind.Range, kind.Complaint)
		return in[0]
	case ir.Reshape:
		return w.reshape(in[0], v.Shape...)
	case ir.Transpose:
		return w.transpose(in[0], kind.Order)
	case ir.Arrange:
		if slices.Equal(in[0].shape, v.Shape) && kind.Reverses(v.Shape[kind.Axis]) {
			return w.op("reverse", w.float, v.Shape, array("dimensions", kind.Axis), in[0])
		}
		return backend.Arrange[tensor](w, v, in)
	case ir.Gather:
		return w.gather(kind.Lookup, v, in)
	case ir.Scatter:
		return w.scatter(kind.Lookup, v, in)
	case ir.Erf:
		return w.opWith("chlo.erf", "", w.float, v.Shape, "", in...)
	case ir.Elementwise:
		return w.elementwise(kind.Function, in, v.Shape)
	case ir.Reduce:
		if kind.Largest {
			return w.reduce("maximum", math.Inf(-1), in[0], v.Shape)
		}
		return w.reduce("add", 0, in[0], v.Shape)
	case ir.MatMul:
		return w.product(kind, in, v.Shape)
	case ir.Uniform:
		return w.reshape(w.uniform(in[0], v.Size()/v.Shape[0]), v.Shape...)
	case ir.Fourier:
		return w.fourier(v, in[0])
	}
	ir.Failf("%s cannot be written as StableHLO", v.Place())
	return tensor{}
}

var (
	functionNames = map[kernel.Function]string{
		kernel.Abs: "abs", kernel.Sqrt: "sqrt", kernel.Exp: "exponential", kernel.Expm1: "exponential_minus_one",
		kernel.Log: "log", kernel.Log1p: "log_plus_one", kernel.Sin: "sine", kernel.Cos: "cosine", kernel.Tanh: "tanh",
		kernel.Sigmoid: "logistic",
		kernel.Floor:   "floor",
		kernel.Add:     "add",
		kernel.Sub:     "subtract",
		kernel.Mul:     "multiply",
		kernel.Div:     "divide", kernel.Pow: "power", kernel.Minimum: "minimum", kernel.Maximum: "maximum",
	}
	directions = map[kernel.Function]string{
		kernel.Less: "LT", kernel.LessEqual: "LE", kernel.Equal: "EQ", kernel.NotEqual: "NE",
	}
)

func (w *writer) compare(direction string, x, y tensor) tensor {
	return w.op("compare", "i1", x.shape,
		fmt.Sprintf("comparison_direction = #stablehlo<comparison_direction %s>", direction), x, y)
}

func (w *writer) choose(condition, x, y tensor) tensor {
	return w.op("select", x.element, x.shape, "", condition, x, y)
}

func (w *writer) elementwise(f kernel.Function, operands []tensor, shape []int) tensor {
	var in []tensor
	for _, x := range operands {
		in = append(in, w.broadcast(x, shape))
	}
	switch {
	case f == kernel.Copy:
		return in[0]
	case f == kernel.Keep:
		zeros := w.Zeros(shape)
		return w.choose(w.compare("EQ", in[1], zeros), zeros, in[0])
	case directions[f] != "":
		return w.convert(w.compare(directions[f], in[0], in[1]), w.float)
	}
	return w.alike(functionNames[f], in...)
}

// reduce takes a shape that broadcasts to x's.
func (w *writer) reduce(by string, neutral float64, x tensor, shape []int) tensor {
	var axes, left []int
	for axis, length := range x.shape {
		if own := axis + len(shape) - len(x.shape); own < 0 || shape[own] == 1 {
			axes = append(axes, axis)
		} else {
			left = append(left, length)
		}
	}
	start := w.literal([]float64{neutral})
	reduced := w.opWith("stablehlo.reduce", combiner(by, w.float), w.float, left, array("dimensions", axes...),
		x, start)
	return w.reshape(reduced, shape...)
}

// uniform returns the values of [ir.Uniform] as (batch, count).
func (w *writer) uniform(seeds tensor, count int) tensor {
	with := func(name string, z tensor, v uint64) tensor {
		return w.alike(name, z, w.broadcast(literalOf(w, "ui64", []uint64{v}), z.shape))
	}
	scramble := func(z tensor) tensor {
		mixed := func(z tensor, bits uint64) tensor { return w.alike("xor", z, with("shift_right_logical", z, bits)) }
		z = with("multiply", mixed(z, ir.ScrambleShift1), ir.ScrambleFactor1)
		z = with("multiply", mixed(z, ir.ScrambleShift2), ir.ScrambleFactor2)
		return mixed(z, ir.ScrambleShift3)
	}
	shape := []int{seeds.size(), count}
	keys := scramble(w.op("bitcast_convert", "ui64", seeds.shape, "", w.convert(seeds, "f64")))
	steps := with("multiply", with("add", w.iota("ui64", shape, 1), 1), ir.UniformStep)
	bits := scramble(w.Add(w.broadcast(w.reshape(keys, shape[0], 1), shape), steps))
	whole := w.convert(with("shift_right_logical", bits, 64-ir.UniformBits), w.float)
	return w.alike("multiply", whole, w.filled(1.0/(1<<ir.UniformBits), shape))
}

func fourierSizes(v *ir.Value) (points, orders int) {
	rings, spectra := v.Inputs[0].Shape, v.Shape
	if v.Kind.(ir.Fourier).Adjoint {
		rings, spectra = spectra, rings
	}
	return rings[len(rings)-1], spectra[len(spectra)-2]
}

func (w *writer) fourier(v *ir.Value, x tensor) tensor {
	points, orders := fourierSizes(v)
	frequencies, complexType := points/2+1, "complex<"+w.float+">"
	fft := func(kind, element string, shape []int, x tensor) tensor {
		return w.op("fft", element, shape,
			fmt.Sprintf("fft_type = #stablehlo<fft_type %s>, %s", kind, array("fft_length", points)), x)
	}
	if !v.Kind.(ir.Fourier).Adjoint {
		rings := x.size() / points
		spectra := fft("RFFT", complexType, []int{rings, frequencies}, w.reshape(x, rings, points))
		spectra = w.reshape(w.Slice(spectra, 1, 0, orders), rings, orders, 1)
		parts := []tensor{
			w.op("real", w.float, spectra.shape, "", spectra), w.op("imag", w.float, spectra.shape, "", spectra),
		}
		return w.reshape(w.Concat(2, parts), v.Shape...)
	}
	// The inverse FFT divides by the points, and counts each order above 0 twice.
	rings := x.size() / orders / 2
	weights := slices.Repeat([]float64{float64(points) / 2}, 2*orders)
	weights[0], weights[1] = float64(points), 0
	x = w.reshape(x, rings, orders, 2)
	x = w.alike("multiply", x, w.broadcast(w.constant(weights, orders, 2), x.shape))
	if orders < frequencies {
		x = w.Concat(1, []tensor{x, w.Zeros([]int{rings, frequencies - orders, 2})})
	}
	spectra := w.op("complex", complexType, []int{rings, frequencies, 1}, "", w.Slice(x, 2, 0, 1), w.Slice(x, 2, 1, 2))
	return w.reshape(fft("IRFFT", w.float, []int{rings, points}, w.reshape(spectra, rings, frequencies)), v.Shape...)
}
