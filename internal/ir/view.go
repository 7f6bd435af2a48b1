package ir

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Reshape op has the values of its input, in the same order.
type Reshape struct{ detached bool }

func (r Reshape) takesGradient(int) bool   { return !r.detached }
func (Reshape) derive(_ int, p *Pass) Term { return p.Upstream.Shaped(p.Inputs[0].Shape()) }

// Reshape returns a new node for the same values in another shape.
func (x Term) Reshape(shape ...int) Term {
	if size(shape) != x.Size() {
		Failf("cannot turn %v into %v", x.Shape(), tensor.Shape(shape))
	}
	return New(Reshape{}, shape, x)
}

// Shaped is Reshape, but returns x itself if it has the shape already.
func (x Term) Shaped(shape []int) Term {
	if slices.Equal(x.Shape(), shape) {
		return x
	}
	return x.Reshape(shape...)
}

// Alias returns a new node that equals x.
func (x Term) Alias() Term { return x.Reshape(x.Shape()...) }

// Detach returns a node that equals x, and passes no gradient.
func (x Term) Detach() Term { return New(Reshape{detached: true}, x.Shape(), x) }

// Along turns a vector so that it broadcasts along one axis of an array of the given rank.
func (x Term) Along(axis, rank int) Term {
	shape := slices.Repeat([]int{1}, rank-axis)
	shape[0] = x.Size()
	return x.Reshape(shape...)
}

// ShapeWith returns x's shape with other axes in place of its last n.
func (x Term) ShapeWith(n int, axes ...int) []int {
	return slices.Concat([]int(x.Shape()[:x.Dims()-n]), axes)
}

// A Constant op has fixed values, and no input.
type Constant struct {
	gradientFree
	Values []float64
	// from keeps tables that are costly to make alive, so that other ops can share them.
	from *legendreTables
}

// Number returns a scalar in x's graph and precision.
func (x Term) Number(v float64) Term { return x.Table([]float64{v}) }

// Table returns fixed values in x's graph and precision. The caller must not change them afterwards.
func (x Term) Table(values []float64, shape ...int) Term {
	return x.sibling(Constant{Values: values}, shape)
}

// Tabulate returns a vector of the values of a function.
func (x Term) Tabulate(length int, at func(i int) float64) Term {
	values := make([]float64, length)
	for i := range values {
		values[i] = at(i)
	}
	return x.Table(values, length)
}

// Count returns the vector 0, 1, … of a length.
func (x Term) Count(length int) Term {
	return x.Tabulate(length, func(i int) float64 { return float64(i) })
}

// TableIn is [Term.Table] for a graph that may have no node yet.
func TableIn(g *gorgonia.ExprGraph, dtype tensor.Dtype, values []float64, shape ...int) Term {
	return NewIn(g, Op{Kind: Constant{Values: values}, Shape: shape, Dtype: dtype})
}
