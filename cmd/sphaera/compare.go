package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/experiment"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
)

type compareCommand struct {
	Files  []string `arg:"" optional:"" name:"file" help:"Your own fields, as for train. Without them, the tasks use the embedded data."`
	Task   []string `enum:"${task_names},views,tumble,shallow-water" placeholder:"TASK" help:"Tasks to run. On files, any of: {tasks}. On the embedded data, {embedded_tasks}: all but the last two by default."`
	Models []string `placeholder:"MODEL" help:"Keep only these, of the baselines and: {models}. The last six run only on the tasks that are made for them, unless they are named or this is 'all'."`
	Out    string   `placeholder:"DIR" help:"Also write results.json, results.csv and report.html there, and keep each run, so that a later comparison need not repeat it."`
	JSON   bool     `help:"Print JSON in place of the table."`

	Own dataFlags `embed:""`

	Data         string `group:"Images" placeholder:"DIR" help:"Classify the IDX files in this folder, named as MNIST's are."`
	TrainRotated bool   `group:"Images" help:"Rotate classify's training images too."`

	Options         models.Options `group:"The models" embed:""`
	MatchParameters bool           `group:"The models" help:"Size the models to the parameter count of {default_model}."`

	Training    job.Training `group:"The runs" embed:""`
	Rates       []float64    `group:"The runs" placeholder:"R" help:"Search for each model's rate, starting from these. On your own data that is the default, from 0.003,0.01,0.03, unless --rate fixes it."`
	Seeds       int          `group:"The runs" default:"1" placeholder:"N" positive:"" help:"Repeat with N seeds, for confidence intervals and paired differences."`
	Epochs      int          `group:"The runs" placeholder:"N" positive:"" xor:"length" help:"Epochs for every task, in place of its own number."`
	Seconds     float64      `group:"The runs" placeholder:"N" positive:"" xor:"length" help:"Train each model for this long, in place of the same number of steps."`
	Resume      bool         `group:"The runs" xor:"runs" help:"Go on from the runs in --out, as a comparison does by default. One that had other settings or data is refused."`
	Overwrite   bool         `group:"The runs" xor:"runs" help:"Replace the runs and the tables in --out."`
	deviceFlags `embed:""`
}

func (cmd compareCommand) Run(ctx context.Context, c console) error {
	if cmd.Out == "" && (cmd.Resume || cmd.Overwrite) {
		return errors.New("--resume and --overwrite are for the runs in a folder, which --out names")
	}
	if mostSeconds := 1e8; cmd.Seconds > mostSeconds {
		return fmt.Errorf("--seconds goes up to %g, got %g", mostSeconds, cmd.Seconds)
	}
	if err := cmd.checkTables(); err != nil {
		return err
	}
	return onRanks(ctx, c, cmd.compare)
}

func (cmd compareCommand) settings(group train.Group, watcher *watcher) experiment.Settings {
	s := experiment.Settings{
		Models:    cmd.Models,
		Options:   cmd.Options,
		Training:  cmd.Training,
		Rates:     cmd.Rates,
		Seeds:     cmd.Seeds,
		Epochs:    cmd.Epochs,
		TimeLimit: time.Duration(math.Ceil(cmd.Seconds * float64(time.Second))), BandLimit: cmd.Own.Source.BandLimit,
		MatchParameters: cmd.MatchParameters, TrainRotated: cmd.TrainRotated, Overwrite: cmd.Overwrite,
		Group: group, OnStep: watcher.step, OnResult: watcher.result,
	}
	if cmd.Out != "" {
		s.Details, s.Folder = true, cmd.runsFolder()
	}
	if cmd.Overwrite && group.Rank() == 0 {
		s.OnStart = cmd.removeTables
	}
	return s
}

func (cmd compareCommand) compare(ctx context.Context, group train.Group, c console) error {
	watcher := newWatcher(c)
	tasks, facts, err := cmd.tasks(watcher)
	if err != nil {
		return err
	}
	results, err := experiment.Compare(ctx, tasks, cmd.settings(group, watcher))
	watcher.clear()
	if len(results) == 0 || group.Rank() != 0 {
		return err
	}
	write := experiment.WriteTable
	if cmd.JSON {
		write = experiment.WriteJSON
	}
	// What finished before a failure or Ctrl-C is still printed and saved.
	err = errors.Join(err, write(c.out, results))
	if cmd.Out == "" {
		return err
	}
	facts = slices.Insert(facts, 0, experiment.Fact{Name: "Command", Value: commandLine(c.args)},
		experiment.Fact{Name: "Seeds", Value: fmt.Sprint(cmd.Seeds, " from ", cmd.Training.Seed)})
	return errors.Join(err, cmd.writeTables(results, facts))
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
