package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sphaera/sphaera/cmd/sphaera/internal/claims"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
)

type headsCommand struct {
	Model  string `arg:"" optional:"" name:"dir" help:"A trained model's folder, to report its heads' angles and diversity instead."`
	Out    string `placeholder:"DIR" help:"Also write the results there, as JSON and plots."`
	Trials int    `default:"10" help:"Independent repeats behind each interval."`
	Seed   uint64 `default:"1" help:"Seed of the trials."`
	JSON   bool   `help:"Print JSON in place of the text."`

	overwriteFlag `embed:""`
}

// A headsReport is what either form of the command finds.
type headsReport interface {
	writeText(w io.Writer) error
	plot(folder string) error
}

func (cmd headsCommand) Run(ctx context.Context, c console) error {
	find, plots := cmd.testClaims, claims.Names()
	if cmd.Model != "" {
		find, plots = cmd.describeModel, []string{indexPlot}
	}
	if err := cmd.prepareFolder(plots); err != nil {
		return err
	}
	report, err := find(ctx, c)
	if err != nil {
		return err
	}
	if cmd.JSON {
		err = writeJSON(c.out, report)
	} else {
		err = report.writeText(c.out)
	}
	if err != nil || cmd.Out == "" {
		return err
	}
	return errors.Join(report.plot(cmd.Out),
		atomicfile.Write(filepath.Join(cmd.Out, headsFile), func(w io.Writer) error {
			return writeJSON(w, report)
		}))
}

const headsFile = "heads.json"

func (cmd headsCommand) prepareFolder(plots []string) error {
	if cmd.Out == "" {
		return nil
	}
	paths := []string{filepath.Join(cmd.Out, headsFile)}
	for _, name := range plots {
		paths = append(paths, filepath.Join(cmd.Out, name+".png"))
	}
	if err := cmd.checkOutputs(nil, paths...); err != nil {
		return err
	}
	return os.MkdirAll(cmd.Out, 0o777)
}

type claimsReport struct {
	Claims []claims.Verdict `json:"claims"`
}

func (cmd headsCommand) testClaims(ctx context.Context, c console) (headsReport, error) {
	images, _, err := samples.Fashion()
	if err != nil {
		return nil, err
	}
	if cmd.Trials < 2 {
		return nil, fmt.Errorf("an interval needs at least 2 --trials, got %d", cmd.Trials)
	}
	verdicts, err := claims.Test(ctx, claims.Settings{
		Images:    images,
		Trials:    cmd.Trials,
		Seed:      cmd.Seed,
		OnVerdict: func(v claims.Verdict) { c.logf("%s: done", v.Name) },
	})
	return claimsReport{verdicts}, err
}

func (r claimsReport) writeText(w io.Writer) error {
	var text []byte
	for _, v := range r.Claims {
		text = fmt.Appendf(text, "%s: %s.\n  %s\n\n", v.Outcome(), v.Claim, v.Finding)
	}
	_, err := w.Write(append(text, "Each ± is a 95% confidence interval over independent trials.\n"...))
	return err
}

func (r claimsReport) plot(folder string) error {
	for _, v := range r.Claims {
		if err := v.Plot(filepath.Join(folder, v.Name+".png")); err != nil {
			return err
		}
	}
	return nil
}
