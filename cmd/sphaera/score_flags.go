package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/train/score"
)

// scoringFlags are those of the commands that judge forecasts.
type scoringFlags struct {
	Climatology string     `placeholder:"FILE" help:"A climatology by dayofyear and hour, by month, or of one field, or a series to fit one to."`
	Region      regionList `placeholder:"SOUTH..NORTH[,WEST..EAST]" help:"Score this box in place of the whole sphere, which is global. Repeat it for several."`
	Out         string     `placeholder:"DIR" help:"Also write evaluation.json, evaluation.csv and evaluation.html, with the plots, there."`
	JSON        bool       `help:"Print JSON in place of the table."`

	overwriteFlag `embed:""`
}

// A regionList has its own reader, since the parser's would take a southern latitude for a flag.
type regionList []score.Region

func (l *regionList) Decode(ctx *kong.DecodeContext) error {
	var text string
	if err := ctx.Scan.PopValueInto("region", &text); err != nil {
		return err
	}
	region, err := score.ParseRegion(text)
	*l = append(*l, region)
	return err
}

func (flags scoringFlags) output(ending string) string {
	return filepath.Join(flags.Out, "evaluation"+ending)
}

// prepare comes before any work. It checks the outputs, none of which may be one of the inputs.
func (flags scoringFlags) prepare(inputs ...string) (score.Options, error) {
	options := score.Options{Climatology: flags.Climatology, Regions: flags.Region}
	if flags.Out == "" {
		return options, nil
	}
	inputs = append([]string{flags.Climatology}, inputs...)
	outputs := []string{flags.output(".json"), flags.output(".csv"), flags.output(".html")}
	if err := flags.checkOutputs(inputs, outputs...); err != nil {
		return options, err
	}
	return options, os.MkdirAll(flags.Out, 0o777)
}

// report logs the notes, prints the result, and writes its files.
func (flags scoringFlags) report(c console, result score.Result) error {
	for _, note := range result.Notes {
		c.logf("%s", table.Printable(note))
	}
	show := result.WriteTable
	if flags.JSON {
		show = result.WriteJSON
	}
	err := show(c.out)
	if flags.Out == "" {
		return err
	}
	result.Facts = append([][2]string{{"Command", commandLine(c.args)}}, result.Facts...)
	return errors.Join(err,
		atomicfile.Write(flags.output(".json"), result.WriteJSON),
		atomicfile.Write(flags.output(".csv"), result.WriteCSV),
		atomicfile.Write(flags.output(".html"), result.WriteHTML))
}
