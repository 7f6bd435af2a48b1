// Command sphaera trains and compares models on the sphere, and checks the library's gradients.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/internal/kernel"
)

type commands struct {
	Compare   compareCommand   `cmd:"" help:"Train every model on the embedded data, and print a table."`
	Gradcheck gradcheckCommand `cmd:"" help:"Check the gradient of every op and layer against central differences."`
}

// A console takes results on out, and progress and errors on log.
type console struct{ out, log io.Writer }

// logf drops write errors: a run should not fail because nobody is watching.
func (c console) logf(format string, args ...any) { _, _ = fmt.Fprintf(c.log, format+"\n", args...) }

// Exit statuses.
const (
	failed      = 1
	misused     = 2
	interrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := run(ctx, os.Args[1:], console{os.Stdout, os.Stderr})
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, c console) int {
	helped := false
	parser := kong.Must(&commands{}, kong.Name("sphaera"), kong.Description("Train models on the sphere."),
		kong.Writers(c.out, c.log), kong.Exit(func(int) { helped = true }), kong.BindTo(ctx, (*context.Context)(nil)))
	command, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		c.logf("sphaera: %s (see sphaera --help)", oneLine(err))
		return misused
	}
	if err = kernel.CheckEnvironment(); err == nil {
		err = command.Run(c)
	}
	switch {
	case errors.Is(err, context.Canceled):
		c.logf("sphaera: interrupted")
		return interrupted
	case err != nil:
		c.logf("sphaera: %s", oneLine(err))
		return failed
	}
	return 0
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
