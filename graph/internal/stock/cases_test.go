package stock_test

import (
	"maps"
	"math"
	"slices"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

type stockCall = func() (*G.Node, error)

func audits() map[string]audit {
	all := elementwiseAudits()
	for _, more := range []map[string]audit{reductionAudits(), productAudits(), shapeAudits(), imageAudits()} {
		maps.Copy(all, more)
	}
	return all
}

func elementwiseAudits() map[string]audit {
	on := func(input func(*trial) node) func(func(*G.Node) (*G.Node, error), func(node) node) audit {
		return func(stock func(*G.Node) (*G.Node, error), right func(node) node) audit {
			return func(t *trial) (node, stockCall) {
				x := input(t)
				return right(x), func() (*G.Node, error) { return stock(x.Raw()) }
			}
		}
	}
	signed, positive := on((*trial).x), on((*trial).positive)
	power := func(p float64) func(node) node { return func(x node) node { return x.PowScalar(p) } }
	all := map[string]audit{
		"Abs": signed(G.Abs, node.Abs), "Sin": signed(G.Sin, node.Sin), "Cos": signed(G.Cos, node.Cos), "Exp": signed(G.Exp, node.Exp),
		"Square": signed(G.Square, node.Square), "Tanh": signed(G.Tanh, node.Tanh), "Sigmoid": signed(G.Sigmoid, node.Sigmoid),
		"Softplus": signed(G.Softplus, node.Softplus), "Rectify": signed(G.Rectify, node.ReLU), "Cube": signed(G.Cube, power(3)),
		"Sign": signed(G.Sign, flat("sign", sign)), "Ceil": signed(G.Ceil, flat("ceil", math.Ceil)), "Floor": signed(G.Floor, flat("floor", math.Floor)),
		"Log": positive(G.Log, node.Log), "Sqrt": positive(G.Sqrt, node.Sqrt), "Inverse": positive(G.Inverse, power(-1)), "InverseSqrt": positive(G.InverseSqrt, power(-0.5)),
		"Neg":       signed(G.Neg, func(x node) node { return x.Scale(-1) }),
		"Expm1":     signed(G.Expm1, func(x node) node { return x.Exp().AddScalar(-1) }),
		"Mish":      signed(G.Mish, func(x node) node { return x.Mul(x.Softplus().Tanh()) }),
		"Log2":      positive(G.Log2, func(x node) node { return x.Log().Scale(math.Log2E) }),
		"Log1p":     positive(G.Log1p, func(x node) node { return x.AddScalar(1).Log() }),
		"LeakyRelu": signed(func(x *G.Node) (*G.Node, error) { return G.LeakyRelu(x, 0.3) }, func(x node) node { return x.LeakyReLU(0.3) }),
		"ConvType": signed(func(x *G.Node) (*G.Node, error) {
			return G.ConvType(G.Must(G.ConvType(x, G.Float64, G.Int)), G.Int, G.Float64)
		}, flat("trunc", math.Trunc)),
		"BinaryXent": func(t *trial) (node, stockCall) {
			p, y := t.x().Sigmoid(), t.x().Sigmoid()
			not := func(x node) node { return t.Scalar(1).Sub(x) }
			return y.Mul(p.Log()).Add(not(y).Mul(not(p).Log())).Scale(-1), func() (*G.Node, error) { return G.BinaryXent(p.Raw(), y.Raw()) }
		},
		"Set": func(t *trial) (node, stockCall) {
			x, y := t.x(), t.x()
			return y, func() (*G.Node, error) { return G.Set(x.Raw(), y.Raw()), nil }
		},
	}

	type plain = func(a, b *G.Node) (*G.Node, error)
	type spread = func(a, b *G.Node, left, right []byte) (*G.Node, error)
	pair := func(name string, stock plain, broadcast spread, right func(x, y node) node) {
		all[name] = func(t *trial) (node, stockCall) {
			both := []node{t.positive(), t.positive(), t.input().Abs()}
			x, y := both[t.IntN(2)*2], both[1+t.IntN(4)/3]
			return right(x, y), func() (*G.Node, error) { return stock(x.Raw(), y.Raw()) }
		}
		if broadcast != nil {
			all["Broadcast"+name] = broadcasting(broadcast, right)
		}
	}
	comparison := func(name string, stock func(a, b *G.Node, same bool) (*G.Node, error), broadcast func(a, b *G.Node, same bool, left, right []byte) (*G.Node, error), right func(x, y node) node) {
		pair(name, func(a, b *G.Node) (*G.Node, error) { return stock(a, b, true) },
			func(a, b *G.Node, left, right []byte) (*G.Node, error) { return broadcast(a, b, true, left, right) }, right)
	}
	pair("Add", G.Add, G.BroadcastAdd, node.Add)
	pair("Sub", G.Sub, G.BroadcastSub, node.Sub)
	pair("HadamardProd", G.HadamardProd, G.BroadcastHadamardProd, node.Mul)
	pair("HadamardDiv", G.HadamardDiv, G.BroadcastHadamardDiv, node.Div)
	pair("Pow", G.Pow, G.BroadcastPow, node.Pow)
	pair("Div", G.Div, nil, node.Div)
	pair("MinBetween", G.MinBetween, nil, node.Minimum)
	pair("MaxBetween", G.MaxBetween, nil, node.Maximum)
	pair("ReduceAdd", func(a, b *G.Node) (*G.Node, error) { return G.ReduceAdd(G.Nodes{a, b, a}) }, nil, func(x, y node) node { return x.Add(y).Add(x) })
	comparison("Lt", G.Lt, G.BroadcastLt, node.Less)
	comparison("Lte", G.Lte, G.BroadcastLte, node.LessEqual)
	comparison("Gt", G.Gt, G.BroadcastGt, node.Greater)
	comparison("Gte", G.Gte, G.BroadcastGte, node.GreaterEqual)
	comparison("Eq", G.Eq, G.BroadcastEq, node.Equal)
	comparison("Ne", G.Ne, G.BroadcastNe, node.NotEqual)
	all["Auto"] = broadcasting(func(a, b *G.Node, _, _ []byte) (*G.Node, error) { return G.Auto(G.BroadcastSub, a, b) }, node.Sub)
	all["Broadcast"] = broadcasting(func(a, b *G.Node, left, right []byte) (*G.Node, error) {
		a, b, err := G.Broadcast(a, b, G.NewBroadcastPattern(left, right))
		if err != nil {
			return nil, err
		}
		return G.Sub(a, b)
	}, node.Sub)
	return all
}

func broadcasting(stock func(a, b *G.Node, left, right []byte) (*G.Node, error), right func(x, y node) node) audit {
	return func(t *trial) (node, stockCall) {
		shapes, patterns := [2][]int{slices.Clone(t.shape), slices.Clone(t.shape)}, [2][]byte{}
		for axis := range t.shape {
			if side := t.IntN(4); side < 2 {
				shapes[side][axis], patterns[side] = 1, append(patterns[side], byte(axis))
			}
		}
		x, y := t.input(shapes[0]...).Abs(), t.input(shapes[1]...).Abs()
		return right(x, y), func() (*G.Node, error) { return stock(x.Raw(), y.Raw(), patterns[0], patterns[1]) }
	}
}

func reductionAudits() map[string]audit {
	over := func(stock func(*G.Node, ...int) (*G.Node, error), right func(graph.Axes) node) audit {
		return func(t *trial) (node, stockCall) {
			x, axes := t.x(), t.axes()
			return right(x.Over(axes...)), func() (*G.Node, error) { return stock(x.Raw(), axes...) }
		}
	}
	along := func(stock func(*G.Node, ...int) (*G.Node, error), right func(graph.Axes) node) audit {
		return func(t *trial) (node, stockCall) {
			x, axis := t.x().Scale(100), t.axis()
			return right(x.Over(axis)), func() (*G.Node, error) { return stock(x.Raw(), axis) }
		}
	}
	return map[string]audit{
		"Sum": over(G.Sum, graph.Axes.Sum), "Mean": over(G.Mean, graph.Axes.Mean), "Max": over(G.Max, graph.Axes.Max),
		"SoftMax": along(G.SoftMax, graph.Axes.Softmax), "LogSoftMax": along(G.LogSoftMax, graph.Axes.LogSoftmax),
		"LogSumExp": along(func(x *G.Node, axes ...int) (*G.Node, error) { return G.LogSumExp(x, axes[0]) }, graph.Axes.LogSumExp),
		"KeepDims": over(func(x *G.Node, axes ...int) (*G.Node, error) {
			return G.KeepDims(x, false, func(x *G.Node) (*G.Node, error) { return G.Sum(x, axes...) })
		}, graph.Axes.Sum),
		"Norm": func(t *trial) (node, stockCall) {
			x, axis, p := t.x(), t.axis(), t.length()
			return x.Abs().PowScalar(float64(p)).Over(axis).Sum().PowScalar(1 / float64(p)), func() (*G.Node, error) { return G.Norm(x.Raw(), axis, p) }
		},
		"SizeOf": func(t *trial) (node, stockCall) {
			x, axis := t.x(), t.axis()
			return t.Scalar(float64(t.shape[axis])), func() (*G.Node, error) { return G.SizeOf(axis, x.Raw()) }
		},
		"Sparsemax": func(t *trial) (node, stockCall) {
			// The threshold is the largest of (the sum of the k largest values − 1)/k.
			x := t.x()
			above := x.Unsqueeze(-2).GreaterEqual(x.Unsqueeze(-1))
			threshold := above.Mul(x.Unsqueeze(-2)).Over(-1).Sum().AddScalar(-1).Div(above.Over(-1).Sum()).Over(-1).Keep().Max()
			return x.Sub(threshold).ReLU(), func() (*G.Node, error) { return G.Sparsemax(x.Raw()) }
		},
	}
}

func productAudits() map[string]audit {
	product := func(stock func(a, b *G.Node) (*G.Node, error)) audit {
		return func(t *trial) (node, stockCall) {
			k := t.length()
			x, y := t.input([]int{t.length(), k}[t.IntN(2):]...), t.input([]int{k, t.length()}[:1+t.IntN(2)]...)
			return x.MatMul(y), func() (*G.Node, error) { return stock(x.Raw(), y.Raw()) }
		}
	}
	return map[string]audit{
		"Mul":       product(G.Mul),
		"ReduceMul": product(func(a, b *G.Node) (*G.Node, error) { return G.ReduceMul(G.Nodes{a, b}) }),
		"OuterProd": func(t *trial) (node, stockCall) {
			x, y := t.input(t.length()), t.input(t.length())
			return x.Unsqueeze(1).Mul(y), func() (*G.Node, error) { return G.OuterProd(x.Raw(), y.Raw()) }
		},
		"BatchedMatMul": func(t *trial) (node, stockCall) {
			batch, lengths, turned := t.shape[min(2, len(t.shape)-1):], []int{t.length(), t.length(), t.length()}, []int{t.IntN(2), t.IntN(2)}
			x := t.input(slices.Concat(batch, []int{lengths[turned[0]], lengths[1-turned[0]]})...)
			y := t.input(slices.Concat(batch, []int{lengths[1+turned[1]], lengths[2-turned[1]]})...)
			equation := []string{"...ij", "...ji"}[turned[0]] + []string{",...jk", ",...kj"}[turned[1]]
			return graph.Einsum(equation, x, y), func() (*G.Node, error) { return G.BatchedMatMul(x.Raw(), y.Raw(), turned[0] == 1, turned[1] == 1) }
		},
		"Tensordot": func(t *trial) (node, stockCall) {
			axis := t.axis()
			x, y, letters := t.x(), t.input(t.length(), t.shape[axis]), "abcde"[:len(t.shape)]
			return graph.Einsum(letters+",z"+letters[axis:axis+1], x, y), func() (*G.Node, error) { return G.Tensordot([]int{axis}, []int{1}, x.Raw(), y.Raw()) }
		},
	}
}

// places returns a constant with the numbers from, from + step, and so on below to.
func (t *trial) places(from, to, step int) node {
	var places []float64
	for ; from < to; from += step {
		places = append(places, float64(from))
	}
	return t.Constant(places, len(places))
}

func shapeAudits() map[string]audit {
	return map[string]audit{
		"Ravel": func(t *trial) (node, stockCall) {
			x := t.x()
			return x.Reshape(-1), func() (*G.Node, error) { return G.Ravel(x.Raw()) }
		},
		"Reshape": func(t *trial) (node, stockCall) {
			x, n := t.x(), t.shape[t.axis()]
			return x.Reshape(-1, n), func() (*G.Node, error) { return G.Reshape(x.Raw(), tensor.Shape{-1, n}) }
		},
		"Transpose": func(t *trial) (node, stockCall) {
			x, order := t.x(), t.Perm(len(t.shape))
			return x.Transpose(order...), func() (*G.Node, error) { return G.Transpose(x.Raw(), order...) }
		},
		"Concat": func(t *trial) (node, stockCall) {
			x, axis := t.x(), t.axis()
			y := t.input(slices.Replace(slices.Clone(t.shape), axis, axis+1, t.length())...)
			return graph.Concat(axis, x, y, x), func() (*G.Node, error) { return G.Concat(axis, x.Raw(), y.Raw(), x.Raw()) }
		},
		"Unconcat": func(t *trial) (node, stockCall) {
			x, y, axis := t.x(), t.x(), t.axis()
			return y, func() (*G.Node, error) { return must(G.Unconcat(graph.Concat(axis, x, y).Raw(), axis, 2))[1], nil }
		},
		"Slice": func(t *trial) (node, stockCall) {
			x := t.x()
			want, cuts := x, make([]tensor.Slice, 1+t.axis())
			for axis := range cuts {
				if from := t.IntN(t.shape[axis] + 1); from < t.shape[axis] {
					to, step := from+1+t.IntN(t.shape[axis]-from), 1+t.IntN(4)/3
					want, cuts[axis] = want.Take(axis, t.places(from, to, step)), G.S(from, to, step)
				}
			}
			return want, func() (*G.Node, error) { return G.Slice(x.Raw(), cuts...) }
		},
		"At": func(t *trial) (node, stockCall) {
			x, index := t.x(), make([]int, len(t.shape))
			want := x
			for axis := range index {
				index[axis] = t.IntN(t.shape[axis])
				want = want.Take(0, t.Scalar(float64(index[axis])))
			}
			return want, func() (*G.Node, error) { return G.At(x.Raw(), index...) }
		},
		"ByIndices": func(t *trial) (node, stockCall) {
			x, axis := t.x(), t.axis()
			picks := []int{t.IntN(t.shape[axis]), 0, t.shape[axis] - 1}
			indices := G.NodeFromAny(x.Raw().Graph(), tensor.New(tensor.WithBacking(picks)), G.WithName("indices"))
			return x.Take(axis, t.Constant(graph.Labels[float64](picks).Data, 3)), func() (*G.Node, error) { return G.ByIndices(x.Raw(), indices, axis) }
		},
		"DiagFlat": func(t *trial) (node, stockCall) {
			x := t.x()
			places := t.places(0, x.Shape().TotalSize(), 1)
			return places.Equal(places.Unsqueeze(1)).Mul(x.Reshape(-1)), func() (*G.Node, error) { return G.DiagFlat(x.Raw()) }
		},
	}
}

// A sliding is a window on images, in the terms that Gorgonia takes.
type sliding struct{ kernel, pad, stride, dilation []int }

func (t *trial) sliding(oneAxis bool) (images node, w sliding) {
	for axis := range 2 {
		size, stride, dilation := 1+t.IntN(3), 1+t.IntN(2), 1+t.IntN(2)
		if oneAxis && axis == 0 {
			size, stride, dilation = 1, 1, 1
		}
		w.kernel, w.pad, w.stride, w.dilation = append(w.kernel, size), append(w.pad, t.IntN(size/2+1)), append(w.stride, stride), append(w.dilation, dilation)
	}
	return t.input(t.length(), t.length(), 4+t.length(), 4+t.length()), w
}

// windows returns (batch, channels, rows, columns, places in a window), with the given value beyond the image.
func (t *trial) windows(x node, w sliding, beyond float64) node {
	x = x.AddScalar(-beyond).Pad(2, w.pad[0], w.pad[0], ops.PadZeros).Pad(3, w.pad[1], w.pad[1], ops.PadZeros).AddScalar(beyond)
	along := func(x node, axis, place int) node {
		first := place * w.dilation[axis]
		return x.Take(2+axis, t.places(first, first+x.Dim(2+axis)-(w.kernel[axis]-1)*w.dilation[axis], w.stride[axis]))
	}
	var shifted []node
	for place := range w.kernel[0] * w.kernel[1] {
		shifted = append(shifted, along(along(x, 0, place/w.kernel[1]), 1, place%w.kernel[1]))
	}
	return graph.Stack(-1, shifted...)
}

func imageAudits() map[string]audit {
	convolution := func(oneAxis bool, stock func(x, filter *G.Node, w sliding) (*G.Node, error)) audit {
		return func(t *trial) (node, stockCall) {
			x, w := t.sliding(oneAxis)
			filter := t.input(t.length(), x.Dim(1), w.kernel[0], w.kernel[1])
			want := graph.Einsum("bchwk,ock->bohw", t.windows(x, w, 0), filter.Reshape(filter.Dim(0), x.Dim(1), -1))
			return want, func() (*G.Node, error) { return stock(x.Raw(), filter.Raw(), w) }
		}
	}
	pool := func(oneAxis bool, beyond float64, right func(graph.Axes) node, stock func(x *G.Node, w sliding) (*G.Node, error)) audit {
		return func(t *trial) (node, stockCall) {
			x, w := t.sliding(oneAxis)
			if w.dilation = []int{1, 1}; !oneAxis {
				w.kernel[0] = max(w.kernel[0], 2)
			}
			return right(t.windows(x, w, beyond).Over(-1)), func() (*G.Node, error) { return stock(x.Raw(), w) }
		}
	}
	return map[string]audit{
		"Conv2d": convolution(false, func(x, filter *G.Node, w sliding) (*G.Node, error) {
			return G.Conv2d(x, filter, w.kernel, w.pad, w.stride, w.dilation)
		}),
		"Conv1d": convolution(true, func(x, filter *G.Node, w sliding) (*G.Node, error) {
			return G.Conv1d(x, filter, w.kernel[1], w.pad[1], w.stride[1], w.dilation[1])
		}),
		"Im2Col": func(t *trial) (node, stockCall) {
			x, w := t.sliding(false)
			want := t.windows(x, w, 0).Transpose(0, 2, 3, 1, 4)
			return want.Reshape(want.Dim(0), want.Dim(1), want.Dim(2), -1), func() (*G.Node, error) { return G.Im2Col(x.Raw(), w.kernel, w.pad, w.stride, w.dilation) }
		},
		"MaxPool2D":     pool(false, -100, graph.Axes.Max, func(x *G.Node, w sliding) (*G.Node, error) { return G.MaxPool2D(x, w.kernel, w.pad, w.stride) }),
		"MaxPool1D":     pool(true, -100, graph.Axes.Max, func(x *G.Node, w sliding) (*G.Node, error) { return G.MaxPool1D(x, w.kernel[1], w.pad[1], w.stride[1]) }),
		"AveragePool2D": pool(false, 0, graph.Axes.Mean, func(x *G.Node, w sliding) (*G.Node, error) { return G.AveragePool2D(x, w.kernel, w.pad, w.stride) }),
		"AveragePool1D": pool(true, 0, graph.Axes.Mean, func(x *G.Node, w sliding) (*G.Node, error) {
			return G.AveragePool1D(x, w.kernel[1], w.pad[1], w.stride[1])
		}),
		"GlobalAveragePool2D": func(t *trial) (node, stockCall) {
			x, _ := t.sliding(false)
			return x.Over(2, 3).Mean(), func() (*G.Node, error) { return G.GlobalAveragePool2D(x.Raw()) }
		},
		"Upsample2D": func(t *trial) (node, stockCall) {
			x, _ := t.sliding(false)
			scale, want := t.length(), x
			for axis := 2; axis < 4; axis++ {
				want = want.Take(axis, flat("floor", math.Floor)(t.places(0, scale*x.Dim(axis), 1).Div(t.Scalar(float64(scale)))))
			}
			return want, func() (*G.Node, error) { return G.Upsample2D(x.Raw(), scale) }
		},
		"GroupNorm": func(t *trial) (node, stockCall) {
			groups, members := t.length(), 1+t.length()
			x := t.input(slices.Concat([]int{t.length(), groups * members}, t.shape[min(3, len(t.shape)):])...)
			each := slices.Concat([]int{1, x.Dim(1)}, slices.Repeat([]int{1}, len(x.Shape())-2))
			gain, bias := t.input(each...), t.input(each...)
			want := t.Must(ops.GroupNorm(x.Raw(), gain.Reshape(-1).Raw(), bias.Reshape(-1).Raw(), groups, sphere.Grid{}))
			return want, func() (*G.Node, error) { return G.GroupNorm(x.Raw(), gain.Raw(), bias.Raw(), groups, x.Dim(1), 1e-5) }
		},
		"YOLOv3": func(t *trial) (node, stockCall) {
			x := t.input(1, 6, 2, 2)
			return x, func() (*G.Node, error) { return G.YOLOv3(x.Raw(), []float32{1, 1}, []int{0}, 4, 1, 0.5) }
		},
	}
}
