package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/sphere"
)

// ReadCoefficients reads a .npy or .npz file as (..., LMax, MMax, 2). The array
// may be complex (..., LMax, MMax), real with a last axis of 2, or a complex list
// in healpy's order. The variable names it if there are several.
//
// It is an error if a coefficient is not finite, or if the degree and order axes are plainly swapped.
func ReadCoefficients(path, variable string) (graph.Array[float64], error) {
	source, err := openFile(path)
	if err != nil {
		return graph.Array[float64]{}, fmt.Errorf("%s: %w", path, err)
	}
	coeffs, err := coefficientsOf(source, variable)
	if err = errors.Join(err, source.Close()); err != nil {
		return graph.Array[float64]{}, fmt.Errorf("%s: %w", path, err)
	}
	return coeffs, nil
}

func coefficientsOf(source *file, variable string) (coeffs graph.Array[float64], err error) {
	candidates := source.variables
	if variable == "" {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(v *stored.Variable) bool {
			return v.Type.Kind != stored.Complex && (len(v.Axes) < 3 || v.Axes[presented(v)[len(v.Axes)-1]].Len != 2)
		})
	}
	if len(candidates) == 0 {
		return coeffs, errors.New("there are no coefficients: they must be complex (..., LMax, MMax) in a .npy or .npz file, as analysis writes them")
	}
	v, err := choose(candidates, nameOf, variable)
	if err != nil {
		return coeffs, err
	}
	if coeffs, err = rowMajor(v); err != nil {
		return coeffs, err
	}
	if len(coeffs.Shape) == 2 && v.Type.Kind == stored.Complex {
		band := sphere.BandLimit(int(math.Sqrt(float64(len(coeffs.Data)))))
		if band.PackedSize() != len(coeffs.Data) {
			return coeffs, fmt.Errorf("a list in healpy's order has L·(L+1)/2 coefficients, not %d", coeffs.Shape[0])
		}
		coeffs.Shape = []int{band.LMax, band.MMax, 2}
		if coeffs.Data, err = sphere.Unpack(nil, coeffs.Data, band); err != nil {
			return coeffs, err
		}
	}
	return coeffs, checkCoefficients(coeffs, v)
}

// rowMajor reads a whole variable in the order that its users see, with a last axis of 2 if it is complex.
func rowMajor(v *stored.Variable) (array graph.Array[float64], err error) {
	axes, parts := presented(v), 1
	for _, axis := range axes {
		array.Shape = append(array.Shape, v.Axes[axis].Len)
	}
	if v.Len() == 0 || v.Len() > MaxValuesInMemory/2 {
		return array, fmt.Errorf("the shape %v must have from 1 to %d values", array.Shape, MaxValuesInMemory/2)
	}
	if v.Type.Kind == stored.Complex {
		array.Shape, parts = append(array.Shape, 2), 2
	}
	if array.Data, err = readAll(v.Read, v.Len()*int64(parts)); err != nil || !v.Reversed {
		return array, err
	}
	strides, values := strided(v), slices.Clone(array.Data)
	for i := range int(v.Len()) {
		copy(array.Data[i*parts:][:parts], values[startOf(v, strides, axes, i)*parts:])
	}
	return array, nil
}

func checkCoefficients(coeffs graph.Array[float64], v *stored.Variable) error {
	rank := len(coeffs.Shape)
	if rank < 3 || coeffs.Shape[rank-1] != 2 {
		return fmt.Errorf("coefficients must be complex (..., LMax, MMax), but these values are real or have too few axes: %v", v.Shape())
	}
	band := sphere.Band{LMax: coeffs.Shape[rank-3], MMax: coeffs.Shape[rank-2]}
	if err := band.Validate(); err != nil {
		return err
	}
	var below, above bool
	for i, c := range coeffs.Data {
		l, m := i/2/band.MMax%band.LMax, i/2%band.MMax
		if m <= l && (math.IsNaN(c) || math.IsInf(c, 0)) {
			return fmt.Errorf("the coefficient of degree %d and order %d is %v", l, m, c)
		}
		below, above = below || m < l && c != 0, above || m > l && math.Abs(c) > 0
	}
	if above && !below {
		return errors.New("only coefficients with m ≥ l are set: the axes must be the degree, then the order")
	}
	return nil
}
