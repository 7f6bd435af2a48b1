package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/sphere"
)

type spectrumCommand struct {
	Input  fieldInput `embed:""`
	Each   bool       `help:"Print every field's spectrum, in place of their mean."`
	Plot   string     `placeholder:"PLOT.png" help:"Also draw the mean spectrum, as PNG or SVG."`
	Output string     `short:"o" placeholder:"FILE" help:"Write the CSV to a file. A picture's name is taken as --plot."`
}

func (cmd spectrumCommand) Run(ctx context.Context, c console) error {
	if figure.Supports(cmd.Output) && cmd.Plot == "" {
		cmd.Plot, cmd.Output = cmd.Output, ""
	}
	switch {
	case cmd.Plot != "" && !figure.Supports(cmd.Plot):
		return fmt.Errorf("--plot needs a name that ends in .png or .svg, not %s", cmd.Plot)
	case cmd.Output != "" && !slices.Contains([]string{".csv", ".txt"}, strings.ToLower(filepath.Ext(cmd.Output))):
		return fmt.Errorf("--output needs a name that ends in .csv, not %s", cmd.Output)
	}
	if err := errors.Join(checkDistinct(cmd.Input.File, cmd.Output), checkDistinct(cmd.Input.File, cmd.Plot)); err != nil {
		return err
	}
	return cmd.Input.analyzing(func(a analysis) error {
		mean, all := make([]float64, a.band.LMax), []float64(nil)
		err := a.each(ctx, c, func(coeffs []float64) error {
			spectra, err := sphere.PowerSpectrum(nil, coeffs, a.band)
			for power := range slices.Chunk(spectra, len(mean)) {
				floats.AddScaled(mean, 1/float64(a.Len()), power)
			}
			if cmd.Each {
				all = append(all, spectra...)
			}
			return err
		})
		if err != nil {
			return err
		}
		if a.Len() > 1 && !cmd.Each {
			c.logf("This is the mean of %d spectra. --each prints them all.", a.Len())
		}
		if err := cmd.draw(a, mean); err != nil {
			return err
		}
		write := func(w io.Writer) error { return writeSpectra(w, mean, all) }
		if cmd.Output == "" {
			return write(c.out)
		}
		return atomicfile.Write(cmd.Output, write)
	})
}

func (cmd spectrumCommand) draw(a analysis, mean []float64) error {
	if cmd.Plot == "" {
		return nil
	}
	title := "Power spectrum of " + cmp.Or(a.Name(), filepath.Base(cmd.Input.File))
	if a.Units() != "" {
		title += ", in (" + a.Units() + ")²"
	}
	plot, err := figure.Spectrum(printable(title), mean)
	if err != nil {
		return err
	}
	return plot.Save(cmd.Plot)
}

// writeSpectra writes all the spectra if there are any, and else the mean.
func writeSpectra(w io.Writer, mean, all []float64) error {
	text := []byte("field,degree,power\n")
	for i, power := range all {
		text = fmt.Appendf(text, "%d,%d,%g\n", i/len(mean), i%len(mean), power)
	}
	if all == nil {
		text = []byte("degree,power\n")
		for l, power := range mean {
			text = fmt.Appendf(text, "%d,%g\n", l, power)
		}
	}
	_, err := w.Write(text)
	return err
}
