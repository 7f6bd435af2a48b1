package cf

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// MaxValuesInMemory bounds what must be read at once.
const MaxValuesInMemory = 1 << 30

// Options say what a file does not. They are those of package dataset, and the same for all of a catalog's variables.
type Options struct {
	Grid        sphere.Kind
	Nested, Fit bool
	Missing     []float64
	// Stretched and Flat say what pictures show. Panoramas makes those of arrays without channels too.
	Stretched, Flat, Panoramas bool
}

// A Variable is the fields of one array.
type Variable struct {
	Stack  axis.Stack
	Origin Origin
	// Read gives a field by its number in the file, in the order of the grid, with NaN where a value is missing.
	Read func(dst []float64, index int) error
	// ValidRange has the limits that the file declares, and Integer says that it stores whole numbers as they are.
	ValidRange [2]float64
	Integer    bool
}

// Fields describes the variable that is wanted, or the only one.
func (c *Catalog) Fields(wanted string, options Options) (*Variable, error) {
	v, err := c.choose(wanted)
	switch {
	case err != nil:
		return nil, err
	case v.Unreadable != nil:
		return nil, v.Unreadable
	case v.Len() == 0:
		return nil, fmt.Errorf("the array is empty, with the shape %v", v.Shape())
	}
	grid, gridAxes, err := c.gridOf(v, options)
	if err != nil {
		return nil, err
	}
	p := packingOf(v)
	found := &Variable{Origin: Origin{Grid: grid}, ValidRange: p.validRange(), Integer: v.Type.Integer() && !p.scales()}
	var leading []int
	for _, k := range presented(v) {
		found.Origin.Order = append(found.Origin.Order, slices.Index(gridAxes, k))
		if !slices.Contains(gridAxes, k) {
			leading = append(leading, k)
		}
	}
	found.Read, err = arranged(v, Physical(v, options.Missing), leading, gridAxes, &grid.Layout)
	if err != nil {
		return nil, err
	}
	found.Stack, err = c.StackOf(v, leading)
	if err != nil {
		return nil, err
	}
	c.markChannels(found, v)
	asColours(found, v)
	return found, nil
}

// presented returns v's axes in the order that its users see.
func presented(v *stored.Variable) []int {
	axes := permute.Identity(len(v.Axes))
	if v.Reversed {
		slices.Reverse(axes)
	}
	return axes
}
