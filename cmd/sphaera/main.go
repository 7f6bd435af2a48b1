// Command sphaera trains and compares models on the sphere, transforms files of
// global fields, and checks the library's gradients.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/internal/system/signals"
)

type commands struct {
	Version kong.VersionFlag `help:"Print the version and the build tags."`

	Train     trainCommand     `cmd:"" help:"Train a model on a file's fields, and report it beside a baseline."`
	Predict   predictCommand   `cmd:"" help:"Apply a trained model to a file's fields."`
	Export    exportCommand    `cmd:"" help:"Write a trained model as ONNX, with all that predict does around it."`
	Evaluate  evaluateCommand  `cmd:"" help:"Judge a model's forecasts by lead, beside persistence, the climatology and a linear model."`
	Score     scoreCommand     `cmd:"" help:"Judge any file of forecasts against the truth, in the same way."`
	Compare   compareCommand   `cmd:"" help:"Train every model on your own fields or on the embedded data, and print a table."`
	Simulate  simulateCommand  `cmd:"" help:"Solve the shallow-water equations, and write the flows as NetCDF."`
	Heads     headsCommand     `cmd:"" help:"Test the theory of attention heads as estimators, or describe a trained model's heads."`
	Gradcheck gradcheckCommand `cmd:"" help:"Check the gradient of every op and layer against central differences."`

	Analyze    analyzeCommand    `cmd:"" help:"Write the spherical harmonic coefficients of a file's fields."`
	Synthesize synthesizeCommand `cmd:"" help:"Write or draw the fields that have a file's coefficients."`
	Spectrum   spectrumCommand   `cmd:"" help:"Print the power spectrum of a file's fields or coefficients as CSV."`
	Regrid     regridCommand     `cmd:"" help:"Write a file's variables on another grid, or with another band limit or smoothness."`
	Align      alignCommand      `cmd:"" help:"Find the rotation between two fields, and turn the second onto the first."`
	Plot       plotCommand       `cmd:"" help:"Draw one of a file's fields as a map."`
}

// A console takes results on out, and progress and errors on log.
type console struct {
	out, log io.Writer
	args     []string // as they were typed
	// stopper is nil where the command is not a process of its own.
	stopper *stopper
}

// logf drops write errors: a run should not fail because nobody is watching.
func (c console) logf(format string, args ...any) { _, _ = fmt.Fprintf(c.log, format+"\n", args...) }

// Exit statuses.
const (
	failed      = 1
	misused     = 2
	interrupted = 130
)

func main() {
	ctx, stop := signals.Interruptible()
	limitGarbage()
	status := run(ctx, os.Args[1:], console{out: os.Stdout, log: os.Stderr, stopper: &stopper{}})
	stop()
	atomicfile.DiscardAll()
	os.Exit(status)
}

func run(ctx context.Context, args []string, c console) int {
	helped := false
	c.args = args
	parser := kong.Must(&commands{}, kong.Name("sphaera"), kong.Description("Train models on the sphere."),
		kong.Writers(c.out, c.log), kong.Exit(func(int) { helped = true }), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.WithHyphenPrefixedParameters(true), kong.ValueFormatter(helpOfFlag), parserVars(),
		kong.TypeMapper(reflect.TypeFor[[]float64](), kong.MapperFunc(numberList)))
	command, err := parser.Parse(args)
	if err == nil {
		err = checkPositive(command)
	}
	switch {
	case helped:
		return 0
	case err != nil:
		c.logf("sphaera: %s (see %s)", oneLine(err, args), helpFor(command, err))
		return misused
	}
	err = cmp.Or(kernel.CheckEnvironment(), useDevice(command))
	if err == nil {
		err = c.stopper.run(ctx, func() error { return command.Run(c) })
	}
	switch {
	case errors.Is(err, context.Canceled):
		c.logf("sphaera: interrupted")
		return interrupted
	case err != nil:
		c.logf("sphaera: %s%s", oneLine(err, args), remedy(err, command))
		return failed
	}
	return 0
}

// packagePrefixes matches those that start a message, and not a file named hemisphere or job.
var packagePrefixes = regexp.MustCompile(`(?m)(^|: )(?:(?:` + packageNames + `): )+`)

const packageNames = "sphere|dataset|train|task|graph|experiment|job|score|mpi"

// oneLine also drops the library's own prefixes, and what could steer a terminal.
// It keeps one that the user typed, as a file's name.
func oneLine(err error, args []string) string {
	text := packagePrefixes.ReplaceAllStringFunc(err.Error(), func(found string) (kept string) {
		for _, word := range strings.SplitAfter(found, ": ") {
			if name := strings.TrimSuffix(word, ": "); name == "" || slices.Contains(args[min(1, len(args)):], name) {
				kept += word
			}
		}
		return kept
	})
	return table.Printable(strings.ReplaceAll(text, "\n", "; "))
}

func writeJSON[Report any](w io.Writer, report Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
