package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/remap"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/sphere"
)

// A Method is a way to regrid. Its value is its name on the command line.
type Method string

// The methods. All but the spectral one work cell by cell, and keep a mask.
const (
	// MethodSpectral goes by way of the coefficients, and is exact for fields within the band.
	MethodSpectral Method = "spectral"
	// MethodConservative gives each cell the mean over its area.
	// That keeps a field's mean, and stays within its extremes.
	MethodConservative Method = "conservative"
	// MethodNearest gives each point the value of the nearest.
	MethodNearest Method = "nearest"
	// MethodDominant gives each cell the value that covers most of it.
	MethodDominant Method = "dominant"
)

var methods = []Method{MethodSpectral, MethodConservative, MethodNearest, MethodDominant}

// RegridOptions say what [Regrid] is to make. The zero value copies the variables.
type RegridOptions struct {
	// Grid is the new grid. The zero Grid stands for the first variable's own points.
	Grid sphere.Grid
	// Method is that of all variables. Without one, each gets what its kind needs.
	Method Method
	// BandLimit keeps the degrees below it, in place of all that both grids hold. Smoothing is the full width at half
	// maximum of a Gaussian, in radians. Either one implies the spectral method, and so does [Options.Fit].
	BandLimit int
	Smoothing float64
	// Rotation turns the fields on their way, as [sphere.Rotate] does. It needs a Grid.
	Rotation sphere.Rotation
	// Pairs are taken as such, beside those that [FindPairs] finds.
	Pairs []Pair
	// LeastValid is the share of a cell that valid values must cover, or else it is missing. Zero stands for a half.
	LeastValid float64
}

// Regridded tells what was done to one variable, or to a pair.
type Regridded struct {
	Variables []*Fields
	// PairedAs is KindVector or KindStokes, or empty for a scalar.
	PairedAs Kind
	Method   Method
	// Reason says in a clause why the method was chosen. It is empty if the options chose it.
	Reason string
	// Band and Fit are those of the spectral method. Fit describes the field that the band fits worst.
	Band sphere.Band
	Fit  sphere.FitReport
}

// Regrid writes the variables to a file as [CreateOn] does, each by one method:
//
//   - dominant for classes;
//   - conservative if values are missing, or if the spectral result would leave the bounds of the variable's [Nature];
//   - and otherwise spectral, for vectors and Stokes parameters as one field.
//
// It holds a few fields at a time. It is an error at once if [RegridBytes] is more than the process may use.
func Regrid(ctx context.Context, path string, options RegridOptions, variables ...*Fields) ([]Regridded, error) {
	if ctx == nil {
		return nil, errors.New("the context is nil")
	}
	r, err := newRegridding(options, variables)
	if err != nil {
		return nil, err
	}
	if err := memory.Require(r.bytes(), fmt.Sprintf("regridding to a %v", r.target)); err != nil {
		return nil, err
	}
	// Pairing may reorder a variable's axes, so it comes before the file is laid out.
	groups, err := r.groups()
	if err != nil {
		return nil, err
	}
	r.out, err = CreateOn(path, options.Grid, variables...)
	if err != nil {
		return nil, err
	}
	defer r.out.Close()
	r.aimAtPixels()
	done := make([]Regridded, len(groups))
	for i, g := range groups {
		if err := r.move(ctx, g); err != nil {
			return nil, err
		}
		done[i] = g.Regridded
	}
	return done, nil
}

// A regridding has what the variables share, so that memory does not grow with their number.
type regridding struct {
	RegridOptions
	variables   []*Fields
	target      sphere.Grid
	targetFrame remap.Frame
	out         *ResultWriter
	// pixels is set if the new grid is that of a picture, whose columns lie half a step off longitude 0.
	pixels *geometry.Layout

	cells map[placement]*remap.Map
	// synthesizer is the last one used.
	synthesizer synthesizer
	// These are working memory.
	batches []analyzedBatch
	results []float64
}

// A placement is a grid, and how it lies on the earth.
type placement struct {
	grid  sphere.Grid
	frame remap.Frame
}

func newRegridding(o RegridOptions, variables []*Fields) (*regridding, error) {
	notOpened := func(f *Fields) bool { return f.UsualBand() == sphere.Band{} }
	if len(variables) == 0 || slices.ContainsFunc(variables, notOpened) {
		return nil, errors.New("dataset: regridding needs Fields from Open")
	}
	needsSpectral := o.BandLimit != 0 || o.Smoothing != 0 || slices.ContainsFunc(variables, isFitted)
	switch {
	case o.Method != "" && !slices.Contains(methods, o.Method):
		return nil, fmt.Errorf("there is no method %q: the methods are %v", o.Method, methods)
	case needsSpectral && o.Method != "" && o.Method != MethodSpectral:
		return nil, fmt.Errorf("a band limit, smoothing and a fit belong to the spectral method, not to %q", o.Method)
	case !(o.LeastValid >= 0 && o.LeastValid <= 1):
		return nil, fmt.Errorf("the share of a cell that must be valid is from 0 to 1, not %v", o.LeastValid)
	case o.Rotation != sphere.Rotation{} && (o.Grid == sphere.Grid{} || quat.IsNaN(o.Rotation.Quaternion())):
		return nil, errors.New("a rotation needs finite angles, and a grid to turn the fields onto")
	case needsSpectral:
		o.Method = MethodSpectral
	}
	isMask := func(f *Fields) bool { return f.ArePictures() && f.pictures.Classes }
	if slices.ContainsFunc(variables, isMask) && (o.Method == MethodSpectral || o.Method == MethodConservative) {
		return nil, fmt.Errorf("the %s method would mix the classes of a mask", o.Method)
	}
	r := &regridding{RegridOptions: o, variables: variables, cells: map[placement]*remap.Map{}}
	r.target, r.targetFrame = o.Grid, remap.Upright.After(o.Rotation)
	if r.onOwnPoints() {
		r.target, r.targetFrame = variables[0].Grid(), remap.FrameOf(variables[0].ToGrid)
	}
	return r, r.target.Validate()
}

func isFitted(f *Fields) bool { return f.fits }

func (r *regridding) onOwnPoints() bool { return r.Grid == sphere.Grid{} }

// A group is a scalar or a pair, which is regridded as one.
type group struct {
	Regridded
	// places are those of its variables in the file.
	places []int
	// pair is nil for a scalar.
	pair pairAnalyzer
	// followsEarth marks a vector on a rotated grid whose parts are towards the earth's east and north.
	followsEarth bool
	// survey is nil for a pair, or where the options choose the method.
	survey *survey
}

type pairAnalyzer interface {
	Analyze(dst []float64, first, count int, band sphere.Band) ([]float64, sphere.FitReport, error)
}

// groups come in the order of their first variables.
func (r *regridding) groups() ([]*group, error) {
	found, err := FindPairs(r.variables...)
	if err != nil {
		return nil, err
	}
	groupOf := make([]*group, len(r.variables))
	for i, pair := range slices.Concat(r.Pairs, found) {
		g, err := r.paired(pair, groupOf)
		if err == nil {
			groupOf[pair.First], groupOf[pair.Second] = g, g
		} else if i < len(r.Pairs) {
			return nil, err
		}
	}
	var groups []*group
	for i, g := range groupOf {
		if g == nil && r.needsPartner(r.variables[i]) {
			return nil, fmt.Errorf("%q follows a rotated grid, and cannot be turned to another without its "+
				"vector's other part: regrid both, and without a fit", r.variables[i].Name())
		}
		if g == nil {
			g = &group{Regridded: Regridded{Variables: []*Fields{r.variables[i]}}, places: []int{i}}
		}
		if slices.Min(g.places) == i {
			groups = append(groups, g)
		}
	}
	return groups, nil
}

func (r *regridding) needsPartner(f *Fields) bool {
	return !remap.Aligned(remap.FrameOf(f.ToGrid), r.targetFrame) && describesPart(f) && f.compass() == nil
}

func (r *regridding) paired(pair Pair, groupOf []*group) (_ *group, err error) {
	g := &group{places: []int{pair.First, pair.Second}}
	for _, place := range g.places {
		if place < 0 || place >= len(groupOf) || groupOf[place] != nil {
			return nil, fmt.Errorf("dataset: a pair needs two of the variables that are in no other, got %v", g.places)
		}
		g.Variables = append(g.Variables, r.variables[place])
	}
	g.PairedAs = pair.Kind
	switch pair.Kind {
	case KindVector:
		g.pair, err = NewVectors(g.Variables[0], g.Variables[1])
		g.followsEarth = g.Variables[0].compass() != nil
	case KindStokes:
		g.pair, err = NewPolarization(nil, g.Variables[0], g.Variables[1])
	default:
		err = fmt.Errorf("dataset: a pair is of the kind %s or %s, not %q", KindVector, KindStokes, pair.Kind)
	}
	return g, err
}

// move tries the spectral method where nothing is known against it. If that proves unfit part of the way through
// the fields, the conservative method writes them all again.
//
// A bound that the spectral result leaves holds only until a later field leaves it too, which is rare.
// So the conservative method goes ahead at once, and most variables are read once.
// Only if the bound then falls is all read before it is judged.
func (r *regridding) move(ctx context.Context, g *group) error {
	if err := r.choose(ctx, g); err != nil {
		return err
	}
	if g.Method != MethodSpectral {
		return r.moveByCells(ctx, g, nil)
	}
	chosen := g.Regridded
	err := r.moveWithinBounds(ctx, newBoundsGuard(g, false))
	if errors.Is(err, errBoundFell) {
		g.Regridded = chosen
		err = r.moveWithinBounds(ctx, newBoundsGuard(g, true))
	}
	return err
}

func (r *regridding) moveWithinBounds(ctx context.Context, guard *boundsGuard) error {
	g, err := guard.group, r.moveSpectrally(ctx, guard)
	reason, isUnfit := errors.AsType[unfit](err)
	if !isUnfit {
		return err
	}
	g.Method, g.Reason = MethodConservative, string(reason)
	var inspect func(index int, field []float64) error
	if guard.breached && g.survey != nil {
		inspect = guard.confirm
	}
	err = r.moveByCells(ctx, g, inspect)
	g.Band, g.Fit = sphere.Band{}, sphere.FitReport{}
	return err
}

func (r *regridding) choose(ctx context.Context, g *group) error {
	f := g.Variables[0]
	g.Method = cmp.Or(r.Method, MethodSpectral)
	if r.Method != "" {
		return nil
	}
	// A pixel is the mean over its area, and the edges in a picture would ring.
	if f.ArePictures() && !f.pictures.Classes {
		g.Method, g.Reason = MethodConservative, "the values are pixels"
		return nil
	}
	if r.onOwnPoints() && r.cellsOf(f).Same() {
		g.Method, g.Reason = MethodNearest, "the points stay as they are"
		return nil
	}
	g.Reason = "the values are smooth"
	if g.pair != nil {
		return nil
	}
	g.survey = newSurvey(f, "")
	if err := g.survey.readWhile(ctx, g.survey.couldBeClass); err != nil {
		return err
	}
	if g.survey.isClass() {
		g.Method, g.Reason = MethodDominant, "the values are classes"
	}
	return nil
}

// grown returns memory of a length, and reuses what there is.
func grown(memory *[]float64, length int) []float64 {
	if cap(*memory) < length {
		*memory = make([]float64, length)
	}
	return (*memory)[:length]
}
