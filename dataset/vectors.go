package dataset

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// Vectors are two variables that make tangent vector fields, such as a wind. They are safe for concurrent use.
type Vectors struct {
	east, north *Fields
	// compass is set if the parts must be turned to follow the grid.
	compass geometry.Compass
}

// NewVectors pairs the eastward part with the northward, and puts the axes of the second in the order of the first's.
// It is an error if they differ in their points, coordinates or units, or if their attributes say that they are
// swapped.
//
// On a grid with a rotated pole, east and north are the earth's if GRIB's flag or a standard name such as
// eastward_wind says so. Otherwise they are the grid's own.
func NewVectors(east, north *Fields) (*Vectors, error) {
	if east.orEmpty().read == nil || north.orEmpty().read == nil {
		return nil, errNotOpened
	}
	eastIs, northIs := east.Attribute("standard_name"), north.Attribute("standard_name")
	if strings.Contains(eastIs, "northward") || strings.Contains(northIs, "eastward") {
		return nil, fmt.Errorf("the eastward part comes first, but %q is %q and %q is %q",
			east.Name(), eastIs, north.Name(), northIs)
	}
	if err := pairUp(east, north); err != nil {
		return nil, err
	}
	return &Vectors{east, north, east.compass()}, nil
}

// compass returns what turns a part of a vector to follow its grid, or nil if it does.
func (f *Fields) compass() geometry.Compass {
	if !followsEarth(&f.stack, &f.layout.Layout) {
		return nil
	}
	return f.layout.Compass()
}

// followsEarth reports whether a part of a vector is on a rotated grid, and yet towards the earth's east or north.
func followsEarth(s *axis.Stack, l *geometry.Layout) bool {
	v := &stored.Variable{Attributes: s.Attributes}
	if flag := v.Numbers(stored.RelativeToGrid); len(flag) == 1 {
		return l.IsRotated() && flag[0] == 0
	}
	name := v.Text("standard_name")
	hasDirection := strings.Contains(name, "eastward") || strings.Contains(name, "northward")
	return l.IsRotated() && hasDirection && !strings.Contains(name, "grid_")
}

var gridDirection = regexp.MustCompile(`(^|_)(?:grid_(east|north)ward|([xy]))_`)

// withEarthsDirections returns the attributes that a part of a vector has once it is no longer on a rotated grid.
func withEarthsDirections(attributes map[string]stored.Attribute) map[string]stored.Attribute {
	attributes = maps.Clone(attributes)
	delete(attributes, stored.RelativeToGrid)
	name := attributes["standard_name"].Text
	if found := gridDirection.FindStringSubmatch(name); found != nil {
		direction := map[string]string{"x": "east", "y": "north"}[found[3]] + found[2] + "ward_"
		attributes["standard_name"] = stored.Attribute{Text: strings.Replace(name, found[0], found[1]+direction, 1)}
	}
	return attributes
}

// pairUp checks that two variables are parts of one quantity, and puts the axes of the second in the order of the
// first's.
func pairUp(first, second *Fields) error {
	a, b := &first.stack, &second.stack
	switch {
	case a.Name == b.Name && first.path == second.path:
		return fmt.Errorf("it needs two variables, not %q twice", a.Name)
	case first.fits || second.fits:
		return errors.New("a least-squares fit is for scalars alone")
	case a.Units != "" && b.Units != "" && a.Units != b.Units:
		return fmt.Errorf("%q is in %q, but %q is in %q", a.Name, a.Units, b.Name, b.Units)
	case !slices.EqualFunc(a.Axes, b.Axes, func(a, b axis.Axis) bool { return a.Role == b.Role }):
		return fmt.Errorf("%q has %s, but %q has %s", a.Name, axis.Describe(a.Axes), b.Name, axis.Describe(b.Axes))
	}
	for _, scalar := range a.Scalars() {
		for _, other := range b.Scalars() {
			if other.Name == scalar.Name && !other.SameAs(scalar) {
				return fmt.Errorf("%q in %s has %v, but %q in %s has %v",
					b.Name, second.path, other, a.Name, first.path, scalar)
			}
		}
	}
	err := errors.Join(second.liesAs(first), checkFrames([]*Fields{first, second}))
	for k := 0; k < len(a.Axes) && err == nil; k++ {
		err = second.alignWith(k, first, k)
	}
	return err
}

// readBoth fills the halves of both with one field of each.
func readBoth(both []float64, first, second *Fields, index int) error {
	_, err := first.Read(both[:len(both)/2], index, 1)
	if err == nil {
		_, err = second.Read(both[len(both)/2:], index, 1)
	}
	return err
}

var errNoVectors = errors.New("dataset: Vectors must come from NewVectors")

// Analyze is like [Fields.Analyze], but gives two sets of coefficients for each field:
// of the vorticity and of the divergence, on the unit sphere.
func (v *Vectors) Analyze(
	dst []float64, first, count int, band sphere.Band,
) (_ []float64, worst sphere.FitReport, err error) {
	if v == nil || v.east == nil {
		return nil, worst, errNoVectors
	}
	l := &v.east.layout
	plan, err := v.east.plans.vector(l.Grid, band)
	if err != nil {
		return nil, worst, err
	}
	dst, err = v.east.destination(dst, first, count, 2*band.Size())
	if err != nil {
		return nil, worst, err
	}
	memory := borrow(2 * l.Size())
	defer spareFields.Put(memory)
	both := *memory
	worst.Converged = true
	for i := range count {
		coeffs := dst[2*i*band.Size():][:2*band.Size()]
		if err := readBoth(both, v.east, v.north, first+i); err != nil {
			return nil, worst, err
		}
		v.compass.ToGrid(both)
		l.MirrorPart(both, 1)
		_, report, err := plan.Fit(coeffs, both, v.east.fitSettings(first+i))
		if err != nil {
			return nil, worst, err
		}
		l.MirrorPart(coeffs, 0)
		worst = worseOf(worst, report)
	}
	return dst, worst, l.ToEarth(dst, band)
}

// CreateCoefficients is like [Fields.CreateCoefficients], with one more axis, of the vorticity and the divergence.
func (v *Vectors) CreateCoefficients(path string, band sphere.Band) (*Writer, error) {
	if v == nil || v.east == nil {
		return nil, errNoVectors
	}
	s := withQuantities(v.east.stack, "vorticity_divergence", "vorticity", "divergence")
	description := fmt.Sprintf("vorticity and divergence of %s and %s", v.east.Name(), v.north.Name())
	s.Attributes = stored.Texts("long_name", description)
	s.Units = "" // they depend on the radius
	return createCoefficients(path, band, &s)
}

// withQuantities labels a variable that has several sets of coefficients for each field.
func withQuantities(s axis.Stack, name string, quantities ...string) axis.Stack {
	s.Name = name
	s.Axes = append(slices.Clip(s.Axes), axis.Axis{
		Name: "quantity", Role: Other, Len: len(quantities), Labels: quantities,
	})
	return s
}

// WriteVector synthesises one field of the variables u and v from a vorticity and a divergence,
// like those of [Vectors.Analyze].
func (rw *ResultWriter) WriteVector(u, v, index int, coeffs []float64, band sphere.Band) error {
	return rw.synthesize([]int{u, v}, index, coeffs, band, func(l *geometry.Layout, both, coeffs []float64) error {
		plan, err := rw.plans.vector(l.Grid, band)
		if err != nil {
			return err
		}
		l.MirrorPart(coeffs, 0)
		_, err = plan.Synthesize(both, coeffs)
		l.MirrorPart(both, 1)
		if followsEarth(rw.variables[u].stack, l) {
			if rw.compassOf != l {
				rw.compass, rw.compassOf = l.Compass(), l
			}
			rw.compass.ToEarth(both)
		}
		return err
	})
}
