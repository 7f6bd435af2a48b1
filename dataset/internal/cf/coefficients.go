package cf

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// These mark a file that holds something else than coefficients, and a list of them that leaves its band open.
var (
	ErrNoCoefficients = errors.New("there are no coefficients: they must be complex (..., LMax, MMax) " +
		"in a .npy or .npz file, or NetCDF as analysis writes it")
	ErrWhichOrders = errors.New("say how many")
)

// Coefficients are the sets of one array.
type Coefficients struct {
	Stack axis.Stack
	Band  sphere.Band
	// Read gives a set by its number in the file.
	Read func(dst []float64, index int) error
}

func holdsCoefficients(v *stored.Variable) bool {
	return v.Type.Kind == stored.Complex || len(v.Axes) >= 3 && v.Axes[presented(v)[len(v.Axes)-1]].Len == 2
}

// Coefficients describes the array that is wanted, or the only one. orders, if not 0, is how many it has.
func (c *Catalog) Coefficients(wanted string, orders int) (found Coefficients, err error) {
	v, err := c.chooseCoefficients(wanted)
	if err != nil {
		return found, err
	}
	axes := presented(v)
	if v.Type.Kind != stored.Complex {
		axes = axes[:len(axes)-1]
	}
	found.Stack, err = c.StackOf(v, axes[:max(len(axes)-2, 0)])
	if err != nil {
		return found, err
	}
	if len(axes) == 1 {
		return found, found.describeList(v, orders)
	}
	found.Band = sphere.Band{LMax: v.Axes[axes[len(axes)-2]].Len, MMax: v.Axes[axes[len(axes)-1]].Len}
	if orders != 0 && orders != found.Band.MMax {
		return found, fmt.Errorf("the array is no list, and has %d orders, not %d", found.Band.MMax, orders)
	}
	read := v.Read
	err = errors.Join(found.Band.Validate(), axis.CheckCount(found.Stack.Axes))
	if err == nil && v.Reversed {
		read, err = rowMajor(v)
	}
	found.Read = func(dst []float64, index int) error { return read(dst, int64(index)*int64(len(dst))) }
	return found, err
}

func (c *Catalog) chooseCoefficients(wanted string) (*stored.Variable, error) {
	candidates := c.file.Variables
	if wanted == "" {
		bounds, _, _ := c.namedByOthers()
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(v *stored.Variable) bool {
			return !holdsCoefficients(v) || bounds[v]
		})
	}
	if len(candidates) == 0 {
		return nil, ErrNoCoefficients
	}
	v, err := choice.Among(candidates, NameOf).Choose(wanted)
	switch {
	case err != nil:
		return nil, err
	case !holdsCoefficients(v) || len(v.Axes) == 0:
		return nil, fmt.Errorf("these values are real or have too few axes, %v, so %w", v.Shape(), ErrNoCoefficients)
	case v.Len() == 0:
		return nil, fmt.Errorf("the array is empty, with the shape %v", v.Shape())
	}
	return v, nil
}

func (c *Coefficients) describeList(v *stored.Variable, orders int) error {
	count := v.Axes[0].Len
	band := sphere.BandLimit(int(math.Sqrt(2 * float64(count))))
	if orders < 0 || orders > count {
		return fmt.Errorf("a list of %d coefficients cannot have %d orders", count, orders)
	} else if orders > 0 {
		band = sphere.Band{LMax: (count + orders*(orders-1)/2) / orders, MMax: orders}
	}
	switch fits := band.Validate() == nil && band.PackedSize() == 2*count; {
	case !fits && orders > 0:
		return fmt.Errorf("no list in healpy's order with %d orders has %d coefficients", orders, count)
	case !fits:
		return fmt.Errorf("a list in healpy's order has L·(L+1)/2 coefficients, not %d, "+
			"unless it has fewer orders than degrees: %w", count, ErrWhichOrders)
	}
	c.Band = band
	c.Read = func(dst []float64, _ int) error {
		list, err := ReadAll(v.Read, 2*v.Len())
		if err == nil {
			_, err = sphere.Unpack(dst, list, band)
		}
		return err
	}
	return nil
}

// rowMajor reads a whole variable, and returns a reader in the order that its users see.
func rowMajor(v *stored.Variable) (Reader, error) {
	if v.Len() > MaxValuesInMemory/2 {
		return nil, fmt.Errorf("an array in Fortran's order may have up to %d values", MaxValuesInMemory/2)
	}
	parts := 1
	if v.Type.Kind == stored.Complex {
		parts = 2
	}
	values, err := ReadAll(v.Read, v.Len()*int64(parts))
	strides := Strides(v)
	axes := presented(v)
	ordered := make([]float64, len(values))
	for i := range int(v.Len()) {
		copy(ordered[i*parts:][:parts], values[StartOf(v, strides, axes, i)*parts:])
	}
	return stored.InMemory(ordered), err
}
