package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// Fields are one variable of an open file: any number of fields on one grid.
// They are read as they are asked for, and are safe for concurrent use.
type Fields struct {
	source      *file
	name, units string
	shape       []int
	layout      layout
	band        sphere.Band
	fill        Fill
	read        reader // whole fields in the grid's order, with NaN where a value is missing

	// A file of arrays or a table has one of these, so that results can be written in its own form.
	origin *arrayOrigin
	table  *tableOrigin

	planLock sync.Mutex
	plan     *sphere.Plan[float64] // the last one used
}

func (f *Fields) orEmpty() *Fields {
	if f == nil {
		return &Fields{}
	}
	return f
}

// Name returns the variable's name, which may be empty.
func (f *Fields) Name() string { return f.orEmpty().name }

// Units returns the units that the file gives, which may be empty.
func (f *Fields) Units() string { return f.orEmpty().units }

// Grid returns the grid that was found.
func (f *Fields) Grid() sphere.Grid { return f.orEmpty().layout.grid }

// UsualBand returns the band to use when nothing else is known.
func (f *Fields) UsualBand() sphere.Band { return f.orEmpty().band }

// Shape returns the other axes, such as time and level, in the file's order. Fields count through them row by row.
func (f *Fields) Shape() []int { return slices.Clone(f.orEmpty().shape) }

// Len returns the number of fields.
func (f *Fields) Len() int {
	count := 1
	for _, n := range f.orEmpty().shape {
		count *= n
	}
	return count
}

// TimeAxis returns the place in Shape of the axis that the file marks as time, or −1.
func (f *Fields) TimeAxis() int {
	if f.orEmpty().origin == nil {
		return -1
	}
	return slices.IndexFunc(f.origin.leading(), f.origin.isTime)
}

// Orientation tells how the fields of Read differ from the grid. Their first
// column lies at longitude, in degrees, which is less than one step east of 0.
// They are upside down, with the south pole first, if the file has that pole and not the north.
func (f *Fields) Orientation() (longitude float64, upsideDown bool) {
	return f.orEmpty().layout.longitude, f.orEmpty().layout.upsideDown
}

// String says what was found.
func (f *Fields) String() string {
	text := "1 field"
	if f.Len() > 1 {
		text = fmt.Sprint(f.Len(), " fields")
	}
	if f.orEmpty().name != "" {
		text += fmt.Sprintf(" of %q", f.name)
	}
	return strings.Join(append([]string{fmt.Sprintf("%s on a %v", text, f.Grid())}, f.orEmpty().layout.notes...), ", ")
}

// Close closes the file.
func (f *Fields) Close() error {
	if f == nil || f.source == nil {
		return nil
	}
	return f.source.Close()
}

// Read returns count fields from number first on, in the layout of package sphere but
// for [Fields.Orientation]. A nil dst is allocated. Missing values are filled as
// the options said, or else are an error that counts them.
func (f *Fields) Read(dst []float64, first, count int) ([]float64, error) {
	dst, err := f.destination(dst, first, count, f.Grid().Size())
	if err != nil {
		return nil, err
	}
	if err = f.read(dst, int64(first)*int64(f.Grid().Size())); err == nil {
		err = f.fillMissing(dst, first)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.source.Name(), err)
	}
	return dst, nil
}

func (f *Fields) destination(dst []float64, first, count, itemSize int) ([]float64, error) {
	if f.orEmpty().source == nil {
		return nil, errors.New("dataset: Fields must come from Open")
	}
	if first < 0 || count < 1 || count > f.Len()-first {
		return nil, fmt.Errorf("dataset: cannot read %d fields from number %d on, of %d", count, first, f.Len())
	}
	size, err := value.Size([]int{count, itemSize})
	switch {
	case err != nil:
		return nil, fmt.Errorf("dataset: read fewer fields at once: %w", err)
	case dst == nil:
		return make([]float64, size), nil
	case len(dst) != size:
		return nil, fmt.Errorf("dataset: %d fields take %d values, but dst has %d", count, size, len(dst))
	}
	return dst, nil
}

// Analyze returns the coefficients of count fields from number first on, referred to longitude 0 and with north up.
// It fails where Read does, and if the grid cannot hold the band. The report describes the field that the band fits worst.
func (f *Fields) Analyze(dst []float64, first, count int, band sphere.Band) (_ []float64, worst sphere.FitReport, err error) {
	plan, err := f.planFor(band)
	if err != nil {
		return nil, worst, err
	}
	if dst, err = f.destination(dst, first, count, band.Size()); err != nil {
		return nil, worst, err
	}
	batch := min(count, fieldsPerBatch(f.Grid()))
	fields := make([]float64, batch*f.Grid().Size())
	worst.Converged = true
	for done := 0; done < count; done += batch {
		n := min(batch, count-done)
		if fields, err = f.Read(fields[:n*f.Grid().Size()], first+done, n); err != nil {
			return nil, worst, err
		}
		_, report, err := plan.Fit(dst[done*band.Size():][:n*band.Size()], fields, sphere.FitSettings{})
		if err != nil {
			return nil, worst, err
		}
		worst = sphere.FitReport{
			Residual: max(worst.Residual, report.Residual), Iterations: max(worst.Iterations, report.Iterations), Converged: worst.Converged && report.Converged,
		}
	}
	f.layout.reorient(sphere.Complex128(dst), band, -1)
	return dst, worst, nil
}

func (f *Fields) planFor(band sphere.Band) (_ *sphere.Plan[float64], err error) {
	if err := f.Grid().CheckBand(band); err != nil {
		return nil, err
	}
	f.planLock.Lock()
	defer f.planLock.Unlock()
	if f.plan.Band() != band {
		f.plan, err = sphere.NewPlan[float64](f.Grid(), band)
	}
	return f.plan, err
}
