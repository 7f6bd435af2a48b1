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

// Coefficients are one array of an open file: any number of sets of coefficients in one band. They are read as they are asked for.
type Coefficients struct {
	stack
	path   string
	source *file
	band   sphere.Band
}

// CoefficientOptions say what a file of coefficients does not.
type CoefficientOptions struct {
	// Variable names the array, if there are several.
	Variable string
	// Orders is the number of orders in a list in healpy's order, if it has fewer than degrees. That is healpy's mmax + 1.
	Orders int
	// Select and Dates are as in [Options].
	Select map[string]string
	Dates  DateOrder
}

// ErrNoCoefficients marks a file that holds something else, perhaps fields.
var ErrNoCoefficients = errors.New("there are no coefficients: they must be complex (..., LMax, MMax) in a .npy or .npz file, or NetCDF as analysis writes it")

// OpenCoefficients opens an array that is complex (..., LMax, MMax), real with a last axis of 2, or a complex list in healpy's order.
func OpenCoefficients(path string, options CoefficientOptions) (*Coefficients, error) {
	source, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := &Coefficients{path: path, source: source}
	if err = c.describe(options); err == nil {
		err = selectIn(options.Select, options.Dates.order(), &c.stack)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), source.Close())
	}
	return c, nil
}

// ReadCoefficients reads all that [OpenCoefficients] finds, as (..., LMax, MMax, 2). The variable names the array if there are several.
func ReadCoefficients(path, variable string) (graph.Array[float64], error) {
	c, err := OpenCoefficients(path, CoefficientOptions{Variable: variable})
	if err != nil {
		return graph.Array[float64]{}, err
	}
	coeffs := graph.Array[float64]{Shape: append(shapeOf(c.axes), c.band.LMax, c.band.MMax, 2)}
	if stored.Times(int64(c.Len()), int64(c.band.Size())) > MaxValuesInMemory {
		err = fmt.Errorf("%s: the shape %v has more than the limit of %d values: use OpenCoefficients", path, coeffs.Shape, MaxValuesInMemory)
	} else {
		coeffs.Data, err = c.Read(nil, 0, c.Len())
	}
	if err = errors.Join(err, c.Close()); err != nil {
		return graph.Array[float64]{}, err
	}
	return coeffs, nil
}

func (c *Coefficients) orEmpty() *Coefficients {
	if c == nil {
		return &Coefficients{}
	}
	return c
}

// Name returns the array's name, which may be empty.
func (c *Coefficients) Name() string { return c.orEmpty().name }

// Units returns the units that the file gives, which may be empty.
func (c *Coefficients) Units() string { return c.orEmpty().units }

// Band returns the band of each set.
func (c *Coefficients) Band() sphere.Band { return c.orEmpty().band }

// Axes returns the axes that the sets count through, row by row.
func (c *Coefficients) Axes() []Axis { return cloneAxes(c.orEmpty().axes) }

// Len returns the number of sets.
func (c *Coefficients) Len() int { return c.orEmpty().count() }

// Keep leaves one set, whose coordinates become scalars.
func (c *Coefficients) Keep(index int) error {
	if c.orEmpty().read == nil || index < 0 || index >= c.Len() {
		return fmt.Errorf("dataset: there is no set number %d", index)
	}
	for k, place := range placesOf(index, c.axes) {
		if c.take(k, []int{place}); c.axes[k].hasCoordinates() {
			c.scalars = append(c.scalars, c.axes[k])
		}
	}
	c.axes = nil
	return nil
}

// Close closes the file.
func (c *Coefficients) Close() error {
	if c.orEmpty().source == nil {
		return nil
	}
	return c.source.Close()
}

var errCoefficientsNotOpened = errors.New("dataset: Coefficients must come from OpenCoefficients")

// Read returns count sets from number first on. A nil dst is allocated.
// It is an error if a coefficient is not finite, or if the degree and order axes are plainly swapped.
func (c *Coefficients) Read(dst []float64, first, count int) ([]float64, error) {
	if c.orEmpty().read == nil {
		return nil, errCoefficientsNotOpened
	}
	dst, err := c.readItems(dst, first, count, c.band.Size())
	if err == nil {
		err = checkCoefficients(dst, c.band)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	return dst, nil
}

// CreateFields is like the function of that name, for a field of each set. A NetCDF file keeps the labels that the coefficients have.
func (c *Coefficients) CreateFields(path string, grid sphere.Grid) (*Writer, error) {
	if c.orEmpty().read == nil {
		return nil, errCoefficientsNotOpened
	}
	s := c.stack
	if s.attributes == nil || s.name == "coefficients" {
		s.name = ""
	}
	return createFields(path, grid, &s)
}

func holdsCoefficients(v *stored.Variable) bool {
	return v.Type.Kind == stored.Complex || len(v.Axes) >= 3 && v.Axes[presented(v)[len(v.Axes)-1]].Len == 2
}

func (c *Coefficients) describe(options CoefficientOptions) error {
	if c.source.arrays == nil {
		return ErrNoCoefficients
	}
	candidates := c.source.arrays.Variables
	if options.Variable == "" {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(v *stored.Variable) bool { return !holdsCoefficients(v) })
	}
	if len(candidates) == 0 {
		return ErrNoCoefficients
	}
	v, err := choose(candidates, nameOf, options.Variable)
	switch {
	case err != nil:
		return err
	case !holdsCoefficients(v) || len(v.Axes) == 0:
		return fmt.Errorf("these values are real or have too few axes, %v, so %w", v.Shape(), ErrNoCoefficients)
	case v.Len() == 0:
		return fmt.Errorf("the array is empty, with the shape %v", v.Shape())
	}
	axes := presented(v)
	if v.Type.Kind != stored.Complex {
		axes = axes[:len(axes)-1]
	}
	if c.stack, err = stackOf(v, c.source.arrays, axes[:max(len(axes)-2, 0)]); err != nil {
		return err
	}
	if len(axes) == 1 {
		return c.describeList(v, options.Orders)
	}
	c.band = sphere.Band{LMax: v.Axes[axes[len(axes)-2]].Len, MMax: v.Axes[axes[len(axes)-1]].Len}
	if options.Orders != 0 && options.Orders != c.band.MMax {
		return fmt.Errorf("the array is no list, and has %d orders, not %d", c.band.MMax, options.Orders)
	}
	read := v.Read
	if err = errors.Join(c.band.Validate(), checkCount(shapeOf(c.axes))); err == nil && v.Reversed {
		var array graph.Array[float64]
		array, err = rowMajor(v)
		read = stored.InMemory(array.Data)
	}
	c.read = func(dst []float64, index int) error { return read(dst, int64(index)*int64(len(dst))) }
	return err
}

func (c *Coefficients) describeList(v *stored.Variable, orders int) error {
	count := v.Axes[0].Len
	c.band = sphere.BandLimit(int(math.Sqrt(2 * float64(count))))
	if orders < 0 || orders > count {
		return fmt.Errorf("a list of %d coefficients cannot have %d orders", count, orders)
	} else if orders > 0 {
		c.band = sphere.Band{LMax: (count + orders*(orders-1)/2) / orders, MMax: orders}
	}
	switch fits := c.band.Validate() == nil && c.band.PackedSize() == 2*count; {
	case !fits && orders > 0:
		return fmt.Errorf("no list in healpy's order with %d orders has %d coefficients", orders, count)
	case !fits:
		return fmt.Errorf("a list in healpy's order has L·(L+1)/2 coefficients, not %d, unless it has fewer orders than degrees: %w", count, ErrWhichOrders)
	}
	c.read = func(dst []float64, _ int) error {
		list, err := readAll(v.Read, 2*v.Len())
		if err == nil {
			_, err = sphere.Unpack(dst, list, c.band)
		}
		return err
	}
	return nil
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

func checkCoefficients(coeffs []float64, band sphere.Band) error {
	var below, above bool
	for i, c := range coeffs {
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
