package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/train/experiment"
	"github.com/sphaera/sphaera/train/mpi"
)

type compareCommand struct {
	Task            []string `enum:"classify,denoise,orientation" placeholder:"TASK" help:"Tasks to run, of: ${enum}. All by default, and classify with --data."`
	Models          []string `placeholder:"MODEL" help:"Keep only these, of: smha, smha-equivariant, mha, static, wiener, quaternion-consume, quaternion-transport."`
	Data            string   `placeholder:"DIR" help:"Classify the IDX files in this folder, named as MNIST's are."`
	TrainRotated    bool     `help:"Rotate classify's training images too."`
	Seed            uint64   `default:"1" help:"Seed of the weights, batches, noise and rotations."`
	Seeds           int      `default:"1" placeholder:"N" positive:"" help:"Repeat with N seeds, for confidence intervals and paired differences."`
	Epochs          int      `placeholder:"N" positive:"" help:"Epochs for every task, in place of its own number."`
	BandLimit       int      `name:"bandlimit" placeholder:"L" positive:"" help:"Band limit of classify and orientation, in place of 16."`
	Width           int      `placeholder:"N" positive:"" help:"Channels of the spherical classifiers."`
	Depth           int      `placeholder:"N" positive:"" help:"Blocks of the spherical classifiers."`
	Vectors         bool     `help:"Give those blocks a layer of tangent vector fields: slower, and better on images."`
	MatchParameters bool     `help:"Size the gradient models to the parameter count of smha-equivariant."`
	Validation      bool     `help:"Score on data held out from training, to choose settings without the test data."`
	Out             string   `placeholder:"DIR" help:"Also write results.json, results.csv and report.html there."`
	JSON            bool     `help:"Print JSON in place of the table."`
}

func (cmd compareCommand) Run(ctx context.Context, c console) error {
	if mpi.Ranks() > 1 {
		return fmt.Errorf("compare runs in one process, not on %d ranks: only train can use them", mpi.Ranks())
	}
	tasks, facts, err := cmd.tasks()
	if err == nil && cmd.Out != "" {
		err = os.MkdirAll(cmd.Out, 0o777)
	}
	if err != nil {
		return err
	}
	watcher := newWatcher(c)
	results, err := experiment.Compare(ctx, tasks, experiment.Settings{
		Models: cmd.Models, Seed: cmd.Seed, Seeds: cmd.Seeds, Epochs: cmd.Epochs, BandLimit: cmd.BandLimit, Width: cmd.Width, Depth: cmd.Depth,
		Vectors: cmd.Vectors, MatchParameters: cmd.MatchParameters, TrainRotated: cmd.TrainRotated, Details: cmd.Out != "", OnStep: watcher.step, OnResult: watcher.result,
	})
	watcher.clear()
	if len(results) == 0 {
		return err
	}
	write := experiment.WriteTable
	if cmd.JSON {
		write = experiment.WriteJSON
	}
	// What finished before a failure or Ctrl-C is still printed and saved.
	if err = errors.Join(err, write(c.out, results)); cmd.Out == "" {
		return err
	}
	facts = slices.Insert(facts, 0, experiment.Fact{Name: "Command", Value: commandLine(c.args)}, experiment.Fact{Name: "Seeds", Value: fmt.Sprint(cmd.Seeds, " from ", cmd.Seed)})
	return errors.Join(err,
		atomicfile.Write(filepath.Join(cmd.Out, "results.json"), func(w io.Writer) error { return experiment.WriteJSON(w, results) }),
		atomicfile.Write(filepath.Join(cmd.Out, "results.csv"), func(w io.Writer) error { return experiment.WriteCSV(w, results, cmd.dataName()) }),
		atomicfile.Write(filepath.Join(cmd.Out, "report.html"), func(w io.Writer) error { return experiment.WriteHTML(w, results, facts...) }))
}

var plainWord = regexp.MustCompile(`^[\w./,:=+-]+$`)

// commandLine quotes arguments for a POSIX shell.
func commandLine(args []string) string {
	line := "sphaera"
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line += " " + arg
	}
	return line
}
