package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/train/task"
)

// dataFlags describe the data of a task, for train and compare alike. Those that need no reading are the source's own.
type dataFlags struct {
	Var       []string `placeholder:"NAME" help:"The variables, which become channels. Their times, or else their first axis, count the samples."`
	unitsFlag `embed:""`
	Reading   readingFlags `embed:""`

	Target       string       `group:"The tasks' data" placeholder:"FILE" help:"The fields to predict, for {target_tasks}. They may be on a finer grid. The default is the input file."`
	TargetVar    []string     `group:"The tasks' data" placeholder:"NAME" help:"Their variables."`
	TargetSelect []string     `group:"The tasks' data" sep:"none" placeholder:"AXIS=VALUES" help:"Their selection, if it is not that of --select."`
	Noise        []float64    `group:"The tasks' data" placeholder:"LEAST,MOST" help:"The noise for {noise_tasks}, relative to the fields' variability. The default is 0.1,3."`
	Static       string       `group:"The tasks' data" placeholder:"FILE" help:"Fields that never change, such as the relief, as more channels. The default is the input file."`
	StaticVar    []string     `group:"The tasks' data" placeholder:"NAME" help:"Their variables."`
	Forcings     forcingFlags `group:"The tasks' data" embed:""`
	Source       task.Source  `group:"The tasks' data" embed:""`
	Memory       int64        `group:"The tasks' data" default:"1024" placeholder:"MIB" help:"Data that takes more than this streams from a temporary file."`
}

type forcingFlags struct {
	Forcing    []string `sep:"none" placeholder:"FILE" help:"Fields, or plain series such as CO2, that a forecast is given at each step. Repeat it for more files. The default is the input file."`
	ForcingVar []string `placeholder:"NAME" help:"Their variables."`
}

// input takes the options of the fields but for their selection, since a forecast runs past the
// times that it starts from.
func (flags forcingFlags) input(options dataset.Options) task.Input {
	options.Select = nil
	return inputOf(flags.Forcing, flags.ForcingVar, options)
}

// inputOf takes a variable as NAME, or as MODEL=FILE if a trained model knows it by another name.
func inputOf(files, variables []string, options dataset.Options) task.Input {
	in := task.Input{Options: options}
	if len(files) > 0 {
		in.File, in.More = files[0], files[1:]
	}
	for _, given := range variables {
		own, other, renamed := strings.Cut(given, "=")
		if !renamed {
			in.Variables = append(in.Variables, given)
			continue
		}
		if in.Renamed == nil {
			in.Renamed = map[string]string{}
		}
		in.Renamed[strings.TrimSpace(own)] = strings.TrimSpace(other)
	}
	return in
}

// flagsOf names the flags that give each option of a task.
var flagsOf = map[task.Option]string{
	task.TargetOption:   "--target FILE, or --target-var NAME for the input file",
	task.LabelsOption:   "--labels FILE, or --label-var NAME for the input file",
	task.NoiseOption:    "--noise",
	task.ForecastOption: "--ensemble, --forcing, --forcing-var or --diagnostic-var",
	task.StepsOption:    "--history or --unroll",
}

// source fills in the data of a job.
// Options that none of the tasks takes are an error, and so is a lack of those that one needs.
func (in dataFlags) source(files []string, tasks ...task.Task) (s task.Source, err error) {
	const mostMebibytes = 1 << 40
	options, err := in.Reading.options()
	s = in.Source
	s.Input, s.Forcing = inputOf(files, in.Var, options), in.Forcings.input(options)
	s.Input.Units = in.byName()
	s.Target = task.Input{File: in.Target, Variables: in.TargetVar, Options: options}
	s.Static = task.Input{File: in.Static, Variables: in.StaticVar, Options: options}
	s.Static.Options.Select = nil
	s.Memory = max(min(in.Memory, mostMebibytes)<<20, 1)
	if in.TargetSelect != nil && err == nil {
		s.Target.Options.Select, err = selectionOf(in.TargetSelect)
	}
	switch {
	case err != nil:
		return s, err
	case len(in.Noise) > 2 || slices.Contains(in.Noise, 0):
		return s, fmt.Errorf("--noise takes one positive level, or the least and the most, got %v", in.Noise)
	case in.Memory < 0:
		return s, fmt.Errorf("--memory cannot be %d", in.Memory)
	case len(in.Noise) > 0:
		s.Noise = [2]float64{in.Noise[0], in.Noise[len(in.Noise)-1]}
	}
	given, taken := s.Options(), []task.Option{}
	for _, t := range tasks {
		about := t.Describe()
		taken = append(taken, about.Options()...)
		if !s.Meets(about.Needs) {
			return s, fmt.Errorf("%s needs %s", about.Name, flagsOf[about.Needs[0]])
		}
	}
	for _, option := range given {
		if !slices.Contains(taken, option) {
			return s, fmt.Errorf("only %s can take %s: leave out %s", tasksTaking(option), option, flagsOf[option])
		}
	}
	return s, nil
}

func tasksTaking(option task.Option) string {
	var names []string
	for _, t := range task.All() {
		if slices.Contains(t.Describe().Options(), option) {
			names = append(names, t.Describe().Name)
		}
	}
	return strings.Join(names, " and ")
}
