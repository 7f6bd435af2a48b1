package dataset

import (
	"errors"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// Coefficients are one array of an open file: any number of sets of coefficients in one band.
// They are read as they are asked for.
type Coefficients struct {
	items
	path   string
	source *file
	band   sphere.Band
}

// CoefficientOptions say what a file of coefficients does not.
type CoefficientOptions struct {
	// Variable names the array, if there are several.
	Variable string
	// Orders is the number of orders in a list in healpy's order, if it has fewer than degrees.
	// That is healpy's mmax + 1.
	Orders int
	// Select and Dates are as in [Options].
	Select map[string]string
	Dates  DateOrder
}

// errNoCoefficients marks a file that holds something else, perhaps fields.
var errNoCoefficients = cf.ErrNoCoefficients

// OpenCoefficients opens an array that is complex (..., LMax, MMax), real with a last axis of 2, or a complex list in
// healpy's order.
func OpenCoefficients(path string, options CoefficientOptions) (*Coefficients, error) {
	source, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := &Coefficients{path: path, source: source}
	if err := c.describe(options); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), source.Close())
	}
	return c, nil
}

func (c *Coefficients) describe(options CoefficientOptions) error {
	if c.source.arrays == nil {
		return errNoCoefficients
	}
	found, err := cf.NewCatalog(c.source.arrays).Coefficients(options.Variable, options.Orders)
	if err != nil {
		return err
	}
	c.stack, c.band = found.Stack, found.Band
	c.readFrom(found.Read)
	return axis.Select(options.Select, options.Dates.order(), &c.stack)
}

// ReadCoefficients reads all that [OpenCoefficients] finds, as (..., LMax, MMax, 2).
// The variable names the array if there are several.
func ReadCoefficients(path, variable string) (graph.Array[float64], error) {
	c, err := OpenCoefficients(path, CoefficientOptions{Variable: variable})
	if err != nil {
		return graph.Array[float64]{}, err
	}
	coeffs := graph.Array[float64]{Shape: append(axis.Shape(c.stack.Axes), c.band.LMax, c.band.MMax, 2)}
	if stored.Times(int64(c.Len()), int64(c.band.Size())) > maxValuesInMemory {
		err = fmt.Errorf("%s: the shape %v has more than the limit of %d values: use OpenCoefficients",
			path, coeffs.Shape, maxValuesInMemory)
	} else {
		coeffs.Data, err = c.Read(nil, 0, c.Len())
	}
	err = errors.Join(err, c.Close())
	if err != nil {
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
func (c *Coefficients) Name() string { return c.orEmpty().stack.Name }

// Units returns the units that the file gives, which may be empty.
func (c *Coefficients) Units() string { return c.orEmpty().stack.Units }

// Band returns the band of each set.
func (c *Coefficients) Band() sphere.Band { return c.orEmpty().band }

// Axes returns the axes that the sets count through, row by row.
func (c *Coefficients) Axes() []Axis { return publicAxes(c.orEmpty().stack.Axes) }

// Len returns the number of sets.
func (c *Coefficients) Len() int { return c.orEmpty().stack.Len() }

// Keep leaves one set, whose coordinates become scalars.
func (c *Coefficients) Keep(index int) error {
	if c.orEmpty().read == nil || index < 0 || index >= c.Len() {
		return fmt.Errorf("dataset: there is no set number %d", index)
	}
	c.stack.Keep(index)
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

// CreateFields is like the function of that name, for a field of each set.
// A NetCDF file keeps the labels that the coefficients have.
func (c *Coefficients) CreateFields(path string, grid sphere.Grid) (*Writer, error) {
	if c.orEmpty().read == nil {
		return nil, errCoefficientsNotOpened
	}
	s := c.stack
	if s.Attributes == nil || s.Name == "coefficients" {
		s.Name = ""
	}
	return createFields(path, grid, &s)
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
