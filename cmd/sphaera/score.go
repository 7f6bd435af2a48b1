package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/train/score"
)

type scoreCommand struct {
	Forecasts   []string     `arg:"" help:"NetCDF, Zarr or GRIB, with starts, leads and perhaps members."`
	Truth       fileList     `required:"" placeholder:"FILE..." help:"What happened. The baselines are fitted to its times before the first start."`
	Var         []string     `placeholder:"NAME|FORECAST=TRUTH" help:"The variables. By default, all that both have."`
	Picking     pickingFlags `embed:""`
	TruthSelect []string     `sep:"none" placeholder:"AXIS=VALUES" help:"As --select, which is for the forecasts alone, but for the truth."`
	Missing     []float64    `placeholder:"VALUE" help:"Values that stand for missing ones, if the files do not say."`
	Genuine     []float64    `placeholder:"VALUE" help:"Values that only look as if they did."`

	scoringFlags `embed:""`
}

// A fileList takes every word up to the next flag, so that the shell can expand a pattern after it.
type fileList []string

func (l *fileList) Decode(ctx *kong.DecodeContext) error {
	words := ctx.Scan.PopWhile(func(t kong.Token) bool {
		return t.Type == kong.FlagValueToken || !t.IsEOL() && !strings.HasPrefix(t.String(), "-")
	})
	if len(words) == 0 {
		return errors.New("expected a file")
	}
	for _, word := range words {
		*l = append(*l, word.String())
	}
	return nil
}

func (cmd scoreCommand) Run(ctx context.Context, c console) (err error) {
	files := score.Files{Forecasts: cmd.Forecasts, Truth: cmd.Truth, Variables: cmd.Var}
	reading := readingFlags{Values: valueFlags{Missing: cmd.Missing, Genuine: cmd.Genuine}, Picking: cmd.Picking}
	files.Reading, err = reading.options()
	if err != nil {
		return err
	}
	reading.Picking.Select = cmd.TruthSelect
	files.TruthReading, err = reading.options()
	if err != nil {
		return err
	}
	files.Options, err = cmd.prepare(slices.Concat(cmd.Forecasts, cmd.Truth)...)
	if err != nil {
		return err
	}
	result, err := files.Score(ctx)
	switch {
	case errors.Is(err, memory.ErrTooLarge):
		return fmt.Errorf("%w with --var or --select", err)
	case errors.Is(err, score.ErrSeveralTruths):
		return fmt.Errorf("%w with --truth-select", err)
	case err != nil:
		return err
	}
	return cmd.report(c, result)
}
