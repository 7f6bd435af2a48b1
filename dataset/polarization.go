package dataset

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// Polarization is the three variables of a polarised sky: the temperature and the Stokes parameters Q and U.
// It is safe for concurrent use.
type Polarization struct {
	t, q, u *Fields
}

// NewPolarization is like [NewVectors]. Q and U follow HEALPix's convention, COSMO, unless the header of their FITS
// file says IAU, under which U has the other sign.
// The temperature may be nil.
func NewPolarization(t, q, u *Fields) (*Polarization, error) {
	if t != nil && t.read == nil || q.orEmpty().read == nil || u.orEmpty().read == nil {
		return nil, errNotOpened
	}
	convention := u.Attribute(stored.PolarizationConvention)
	if convention != "" && convention != "COSMO" && convention != "IAU" {
		return nil, fmt.Errorf("the polarisation convention is %.40q, and only COSMO and IAU are known", convention)
	}
	err := pairUp(q, u)
	if err == nil && t != nil {
		err = pairUp(q, t)
	}
	if err != nil {
		return nil, err
	}
	return &Polarization{t: t, q: q, u: u}, nil
}

// signOfU turns a field of U between its file's convention and the grid's. A mirror negates it too, and B.
func signOfU(attributes map[string]stored.Attribute, l *geometry.Layout, both []float64) {
	l.MirrorPart(both, 1)
	if attributes[stored.PolarizationConvention].Text == "IAU" {
		floats.Scale(-1, both[len(both)/2:])
	}
}

var errNoPolarization = errors.New("dataset: a Polarization must come from NewPolarization")

// quantities names the sets of coefficients of one field.
func (p *Polarization) quantities() []string {
	if p.t == nil {
		return []string{"E", "B"}
	}
	return []string{"T", "E", "B"}
}

// Analyze is like [Fields.Analyze], but gives three sets of coefficients for each field: T, E and B, as healpy defines
// them.
// Without a temperature it gives two, E and B.
func (p *Polarization) Analyze(
	dst []float64, first, count int, band sphere.Band,
) (_ []float64, worst sphere.FitReport, err error) {
	if p == nil || p.q == nil {
		return nil, worst, errNoPolarization
	}
	plan, err := p.q.plans.stokes(p.q.Grid(), band)
	if err != nil {
		return nil, worst, err
	}
	size := len(p.quantities()) * band.Size()
	dst, err = p.q.destination(dst, first, count, size)
	worst.Converged = true
	for i := 0; i < count && err == nil; i++ {
		var report sphere.FitReport
		coeffs := dst[i*size:][:size]
		report, err = p.analyzeStokes(coeffs[size-2*band.Size():], first+i, plan)
		worst = worseOf(worst, report)
		if err == nil && p.t != nil {
			_, report, err = p.t.Analyze(coeffs[:band.Size()], first+i, 1, band)
			worst = worseOf(worst, report)
		}
	}
	if err != nil {
		return nil, worst, err
	}
	return dst, worst, nil
}

func (p *Polarization) analyzeStokes(
	coeffs []float64, index int, plan *sphere.SpinPlan[float64],
) (report sphere.FitReport, err error) {
	l := &p.q.layout.Layout
	memory := borrow(2 * l.Size())
	defer spareFields.Put(memory)
	if err := readBoth(*memory, p.q, p.u, index); err != nil {
		return report, err
	}
	signOfU(p.u.stack.Attributes, l, *memory)
	_, report, err = plan.Fit(coeffs, *memory, p.q.fitSettings(index))
	if err != nil {
		return report, err
	}
	l.MirrorPart(coeffs, 1)
	return report, l.ToEarth(coeffs, plan.Band())
}

// CreateCoefficients is like [Fields.CreateCoefficients], with one more axis, of T, E and B.
func (p *Polarization) CreateCoefficients(path string, band sphere.Band) (*Writer, error) {
	if p == nil || p.q == nil {
		return nil, errNoPolarization
	}
	name, description := "eb", fmt.Sprintf("E and B of %s and %s", p.q.Name(), p.u.Name())
	if p.t != nil {
		name = "teb"
		description = fmt.Sprintf("T, E and B of %s, %s and %s", p.t.Name(), p.q.Name(), p.u.Name())
	}
	s := withQuantities(p.q.stack, name, p.quantities()...)
	s.Attributes = stored.Texts("long_name", description, "coordinate_frame", p.q.Attribute("coordinate_frame"))
	return createCoefficients(path, band, &s)
}

// writeStokes synthesises one field of the variables q and u from E and B, like those of [Polarization.Analyze], in the
// convention that u has.
func (rw *ResultWriter) writeStokes(q, u, index int, coeffs []float64, band sphere.Band) error {
	return rw.synthesize([]int{q, u}, index, coeffs, band, func(l *geometry.Layout, both, coeffs []float64) error {
		plan, err := rw.plans.stokes(l.Grid, band)
		if err != nil {
			return err
		}
		l.MirrorPart(coeffs, 1)
		_, err = plan.Synthesize(both, coeffs)
		signOfU(rw.variables[u].stack.Attributes, l, both)
		return err
	})
}
