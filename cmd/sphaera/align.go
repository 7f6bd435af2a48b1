package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

type alignCommand struct {
	File      string       `arg:"" help:"The fields to align with: any file that analyze reads."`
	Other     string       `arg:"" help:"The fields to turn. They may be on another grid."`
	Var       []string     `placeholder:"NAME" help:"The variables, or NAME=OTHER where the files name one differently. By default, all the scalars that both have."`
	BandLimit *int         `name:"bandlimit" placeholder:"L" help:"Compare degrees 1 to L-1. The default is what both grids hold, up to 256."`
	JSON      bool         `help:"Print JSON."`
	Output    string       `short:"o" placeholder:"TURNED.nc" help:"Write all of the other file's variables, turned, on the first one's grid: NetCDF, .npy, .fits or .png."`
	Reading   readingFlags `embed:""`

	overwriteFlag `embed:""`
}

// An alignmentReport is the rotation that takes the other file to the first.
type alignmentReport struct {
	// Quaternion is (w, x, y, z), and Euler has the ZYZ angles. All angles are in degrees.
	Quaternion  [4]float64 `json:"quaternion"`
	Euler       [3]float64 `json:"euler"`
	Angle       float64    `json:"angle"`
	Correlation float64    `json:"correlation"`
	// Second is the next peak of the correlation, if there is one. Ambiguous says that it fits nearly as well.
	Second    *alignmentReport `json:"second,omitempty"`
	Ambiguous bool             `json:"ambiguous"`
}

const degreesPerRadian = 180 / math.Pi

func reportOf(peaks []sphere.Alignment) *alignmentReport {
	// A second peak is nearly as good if it has this share of the correlation, unless it leaves so
	// many times the mismatch.
	const nearShare, clearlyWorse = 0.9, 10
	// Below this, a mismatch is only the rounding of single precision.
	const rounding = 1e-9
	best, q := peaks[0], peaks[0].Rotation.Quaternion()
	r, _ := sphere.QuaternionRotation(q) // for its angles in their usual ranges
	report := &alignmentReport{
		Quaternion: [4]float64{q.Real, q.Imag, q.Jmag, q.Kmag}, Correlation: best.Correlation,
		Euler: [3]float64{inDegrees(r.Alpha), r.Beta * degreesPerRadian, inDegrees(r.Gamma)},
		Angle: r.AngleTo(sphere.Rotation{}) * degreesPerRadian,
	}
	if len(peaks) > 1 {
		second := peaks[1].Correlation
		report.Second = reportOf(peaks[1:2])
		report.Ambiguous = second >= nearShare*best.Correlation &&
			1-second <= clearlyWorse*(1-best.Correlation)+rounding
	}
	return report
}

func inDegrees(angle float64) float64 { return math.Remainder(angle, 2*math.Pi) * degreesPerRadian }

func (r *alignmentReport) write(w io.Writer, peaks []sphere.Alignment) error {
	q := r.Quaternion
	axis := quat.Number{Imag: q[1], Jmag: q[2], Kmag: q[3]}
	latitude := math.Atan2(axis.Kmag, math.Hypot(axis.Imag, axis.Jmag)) * degreesPerRadian
	text := fmt.Sprintf("turn         %.6f° anticlockwise about latitude %.4f°, longitude %.4f°\n",
		r.Angle, latitude, math.Atan2(axis.Jmag, axis.Imag)*degreesPerRadian)
	text += fmt.Sprintf("quaternion   %.9f %.9f %.9f %.9f\n", q[0], q[1], q[2], q[3])
	text += fmt.Sprintf("Euler ZYZ    %.6f° %.6f° %.6f°\n", r.Euler[0], r.Euler[1], r.Euler[2])
	text += fmt.Sprintf("correlation  %.6f\n", r.Correlation)
	if r.Ambiguous {
		text += fmt.Sprintf("A second rotation, %.1f° from this one, fits nearly as well, "+
			"with a correlation of %.6f.\n",
			peaks[0].Rotation.AngleTo(peaks[1].Rotation)*degreesPerRadian, r.Second.Correlation)
	}
	_, err := io.WriteString(w, text)
	return err
}

func (cmd alignCommand) Run(ctx context.Context, c console) error {
	if cmd.Output != "" {
		if err := cmd.checkOutputs([]string{cmd.File, cmd.Other}, cmd.Output); err != nil {
			return err
		}
	}
	names, otherNames, err := cmd.variables()
	if err != nil {
		return err
	}
	return cmd.Reading.opening([]string{cmd.File}, names, func(fields []*dataset.Fields) error {
		return cmd.Reading.opening([]string{cmd.Other}, otherNames, func(others []*dataset.Fields) error {
			peaks, err := cmd.align(ctx, c, fields, others)
			if err == nil && cmd.Output != "" {
				err = cmd.writeTurned(ctx, c, fields[0], peaks[0].Rotation)
			}
			switch {
			case err != nil:
				return err
			case cmd.JSON:
				return writeJSON(c.out, reportOf(peaks))
			}
			return reportOf(peaks).write(c.out, peaks)
		})
	})
}

func (cmd alignCommand) align(
	ctx context.Context, c console, fields, others []*dataset.Fields,
) ([]sphere.Alignment, error) {
	fields, others, err := cmd.scalarsAmong(fields, others)
	if err != nil {
		return nil, err
	}
	band, err := cmd.bandOf(fields, others)
	if err != nil {
		return nil, err
	}
	coeffs, err := standardCoefficients(ctx, c, fields, band)
	if err != nil {
		return nil, err
	}
	otherCoeffs, err := standardCoefficients(ctx, c, others, band)
	if err != nil {
		return nil, err
	}
	peaks, err := sphere.Align(coeffs, otherCoeffs, band)
	return peaks, errors.Join(err, ctx.Err())
}

// writeTurned opens the other file again, since all its variables are turned, with any masks that they have.
func (cmd alignCommand) writeTurned(
	ctx context.Context, c console, onto *dataset.Fields, rotation sphere.Rotation,
) error {
	reading := cmd.Reading
	reading.masked, reading.Values.Fill = true, ""
	options, err := reading.options()
	if err != nil {
		return err
	}
	names, err := dataset.Variables([]string{cmd.Other}, options)
	if err != nil {
		return err
	}
	return reading.opening([]string{cmd.Other}, names, func(all []*dataset.Fields) error {
		done, err := dataset.Regrid(ctx, cmd.Output,
			dataset.RegridOptions{Grid: onto.Grid(), Rotation: rotation}, all...)
		for _, r := range done {
			c.logRegridded(r, false)
		}
		return err
	})
}
