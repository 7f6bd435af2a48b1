package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/sphere"
)

type spectrumCommand struct {
	Input     fieldInput `embed:""`
	Orders    int        `placeholder:"M" positive:"" help:"The orders in a list of coefficients in healpy's order, if it has fewer than degrees."`
	Masked    bool       `help:"Estimate the whole sphere's spectrum from the valid points, corrected for their mask."`
	Bin       int        `placeholder:"DEGREES" positive:"" help:"With --masked, the width of the bins. By default, the narrowest that the mask resolves."`
	Each      bool       `help:"Print every field's spectrum, after its coordinates, in place of their mean."`
	PerDegree bool       `help:"Print the power in each degree, which sums to the mean square, in place of that in each of its orders."`
	Plot      string     `placeholder:"PLOT.png" help:"Also draw the mean spectrum, as PNG or SVG."`
	Output    string     `short:"o" placeholder:"FILE" help:"Write the CSV to a file. A picture's name is taken as --plot."`

	overwriteFlag `embed:""`
}

// harmonics are spectra from fields or from a file of coefficients.
type harmonics struct {
	name, units string
	axes        []dataset.Axis
	// valid is set if the fields' valid times lie along several of the axes.
	valid *dataset.Coordinate
	count int
	band  sphere.Band
	// each hands on the columns of some fields, one after another.
	each func(visit func(spectra []float64) error) error
}

// byWayOf takes the spectra of the coefficients that each hands on.
func (cmd spectrumCommand) byWayOf(
	band sphere.Band, each func(func(coeffs []float64) error) error,
) func(func([]float64) error) error {
	return func(visit func([]float64) error) error {
		return each(func(coeffs []float64) error {
			spectra, err := cmd.spectraOf(coeffs, band)
			if err != nil {
				return err
			}
			return visit(spectra)
		})
	}
}

func (cmd spectrumCommand) Run(ctx context.Context, c console) error {
	if figure.Supports(cmd.Output) && cmd.Plot == "" {
		cmd.Plot, cmd.Output = cmd.Output, ""
	}
	switch {
	case cmd.Masked && (cmd.Input.Vector != nil || cmd.Input.Polarized || cmd.Input.Fitting.Fit ||
		cmd.Input.Reading.Values.Fill != "") ||
		!cmd.Masked && cmd.Bin > 0:
		return errors.New("--masked is for one scalar variable, in place of --fill or --fit, and only it takes --bin")
	case cmd.Plot != "" && !figure.Supports(cmd.Plot):
		return fmt.Errorf("--plot needs a name that ends in .png or .svg, not %s", cmd.Plot)
	case cmd.Output != "" && !slices.Contains([]string{".csv", ".txt"}, strings.ToLower(filepath.Ext(cmd.Output))):
		return fmt.Errorf("--output needs a name that ends in .csv, not %s", cmd.Output)
	}
	if err := cmd.checkOutputs(cmd.Input.paths(), cmd.Output, cmd.Plot); err != nil {
		return err
	}
	opened := false
	cmd.Input.Reading.masked = cmd.Masked
	err := cmd.Input.analyzing(func(a analysis) error {
		opened = true
		h := harmonics{name: a.Name(), units: a.Units(), axes: a.Axes(), count: a.Len(), band: a.band}
		h.each = cmd.byWayOf(a.band, func(visit func([]float64) error) error { return a.each(ctx, c, visit) })
		if valid, _ := a.ValidTimes(); len(valid.Along) > 1 {
			h.valid = &valid
		}
		if cmd.Masked {
			h.each = func(visit func([]float64) error) error { return cmd.eachMasked(ctx, c, a, visit) }
		}
		if cmd.Input.Vector != nil {
			h.name += " and " + a.parts[1].Name()
		}
		return cmd.report(h, c)
	})
	if !opened && errors.Is(err, dataset.ErrNoFields) && cmd.Input.More == nil && cmd.Input.Vector == nil &&
		!cmd.Input.Polarized && !cmd.Masked {
		return cmd.ofCoefficients(ctx, c)
	}
	return err
}

func (cmd spectrumCommand) ofCoefficients(ctx context.Context, c console) error {
	in := coefficientInput{cmd.Input.File, cmd.Input.Var, cmd.Orders, cmd.Input.BandLimit, cmd.Input.Reading.Picking}
	return in.opening(func(file *dataset.Coefficients, band sphere.Band) error {
		c.logf("Found %d sets of coefficients, of degrees 0 to %d.", file.Len(), file.Band().LMax-1)
		h := harmonics{name: file.Name(), units: file.Units(), axes: file.Axes(), count: file.Len(), band: band}
		h.each = cmd.byWayOf(band, func(visit func([]float64) error) error {
			return eachSet(ctx, file, band, file.Len(), nil, visit)
		})
		return cmd.report(h, c)
	})
}

func (cmd spectrumCommand) columns() []string {
	if cmd.Input.Vector != nil {
		return []string{"energy", "rotational", "divergent"}
	}
	if cmd.Input.Polarized {
		return []string{"TT", "EE", "BB", "TE", "EB", "TB"}
	}
	return []string{"power"}
}

// spectraOf returns each field's columns, one after another.
func (cmd spectrumCommand) spectraOf(coeffs []float64, band sphere.Band) (spectra []float64, err error) {
	if cmd.Input.Polarized {
		spectra, err = polarizedSpectra(coeffs, band)
	} else {
		spectra, err = sphere.PowerSpectrum(nil, coeffs, band)
	}
	for i := range spectra {
		l := float64(i % band.LMax)
		if cmd.PerDegree || cmd.Input.Vector != nil {
			spectra[i] *= (2*l + 1) / (4 * math.Pi)
		}
		if cmd.Input.Vector != nil {
			spectra[i] /= 2 * max(l*(l+1), 1)
		}
	}
	if cmd.Input.Vector == nil {
		return spectra, err
	}
	var energies []float64
	for both := range slices.Chunk(spectra, 2*band.LMax) {
		total := floats.AddTo(make([]float64, band.LMax), both[:band.LMax], both[band.LMax:])
		energies = append(energies, total...)
		energies = append(energies, both...)
	}
	return energies, err
}

// polarizedSpectra returns each field's six, in healpy's order.
func polarizedSpectra(coeffs []float64, band sphere.Band) (spectra []float64, err error) {
	const t, e, b = 0, 1, 2
	for field := range slices.Chunk(coeffs, 3*band.Size()) {
		sets := slices.Collect(slices.Chunk(field, band.Size()))
		for _, pair := range [][2]int{{t, t}, {e, e}, {b, b}, {t, e}, {e, b}, {t, b}} {
			spectrum, err := sphere.CrossSpectrum(nil, sets[pair[0]], sets[pair[1]], band)
			spectra = append(spectra, spectrum...)
			if err != nil {
				return nil, err
			}
		}
	}
	return spectra, nil
}

func (cmd spectrumCommand) report(h harmonics, c console) error {
	if cmd.Output == "" {
		return cmd.write(c.out, h, c)
	}
	return atomicfile.Write(cmd.Output, func(w io.Writer) error { return cmd.write(w, h, c) })
}

// write keeps the columns that scripts know in their places: field, degree and power. The coordinates follow them.
func (cmd spectrumCommand) write(w io.Writer, h harmonics, c console) error {
	rows, header := csv.NewWriter(w), append([]string{"degree"}, cmd.columns()...)
	if cmd.Each {
		header = slices.Concat([]string{"field"}, header, h.coordinateNames())
	}
	mean, field := make([]float64, len(cmd.columns())*h.band.LMax), 0
	err := errors.Join(rows.Write(header), h.each(func(spectra []float64) (err error) {
		for spectrum := range slices.Chunk(spectra, len(mean)) {
			floats.AddScaled(mean, 1/float64(h.count), spectrum)
			if cmd.Each && err == nil {
				err = writeSpectrum(rows, []string{strconv.Itoa(field)}, spectrum, h.band.LMax, h.coordinatesAt(field))
			}
			field++
		}
		return err
	}))
	if err == nil {
		err = cmd.draw(h, mean[:h.band.LMax])
	}
	if err != nil {
		return err
	}
	if !cmd.Each {
		err = writeSpectrum(rows, nil, mean, h.band.LMax, nil)
		if h.count > 1 {
			c.logf("This is the mean of %d spectra. --each prints them all.", h.count)
		}
	}
	rows.Flush()
	return cmp.Or(err, rows.Error())
}

func writeSpectrum(rows *csv.Writer, before []string, columns []float64, degrees int, after []string) error {
	for l := range degrees {
		cells := append(slices.Clip(before), strconv.Itoa(l))
		for i := l; i < len(columns); i += degrees {
			cells = append(cells, strconv.FormatFloat(columns[i], 'g', -1, 64))
		}
		if err := rows.Write(append(cells, after...)); err != nil {
			return err
		}
	}
	return nil
}

// coordinateNames leaves out the axes that have no name, and keeps the others from clashing with
// the spectrum's own columns.
func (h harmonics) coordinateNames() (names []string) {
	axes := h.axes
	if h.valid != nil {
		axes = append(slices.Clip(axes), h.valid.Axis)
	}
	for _, a := range axes {
		if slices.Contains([]string{
			"field", "degree", "power", "energy", "rotational", "divergent", "TT", "EE", "BB", "TE", "EB", "TB",
		}, a.Name) {
			a.Name += "_coordinate"
		}
		if a.Name != "" {
			names = append(names, table.AsText(a.Name))
		}
	}
	return names
}

func (h harmonics) coordinatesAt(field int) (cells []string) {
	if h.valid != nil {
		cells = append(cells, h.valid.Label(h.valid.PlaceOf(field)))
	}
	for _, a := range slices.Backward(h.axes) {
		if a.Name != "" {
			cells = append(cells, table.AsText(a.Label(field%a.Len)))
		}
		field /= a.Len
	}
	slices.Reverse(cells)
	return cells
}

func (cmd spectrumCommand) draw(h harmonics, mean []float64) error {
	if cmd.Plot == "" {
		return nil
	}
	title, quantity := "Power spectrum of ", "power"
	if cmd.Input.Vector != nil {
		title, quantity = "Kinetic-energy spectrum of ", "energy in the degree"
	} else if cmd.PerDegree {
		quantity = "power in the degree"
	}
	title += cmp.Or(h.name, filepath.Base(cmd.Input.File))
	if h.units != "" {
		title += ", in (" + h.units + ")²"
	}
	plot, err := figure.Spectrum(table.Printable(title), quantity, mean)
	if err != nil {
		return err
	}
	return plot.Save(cmd.Plot)
}
