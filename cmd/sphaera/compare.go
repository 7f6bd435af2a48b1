package main

import (
	"context"
	"errors"
	"slices"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/train/experiment"
)

type compareCommand struct {
	Task       []string `default:"classify,denoise,orientation" enum:"classify,denoise,orientation" help:"Tasks to run, of: ${enum}."`
	Models     []string `placeholder:"MODEL" help:"Keep only these, of: smha, smha-equivariant, mha, static, wiener, quaternion-consume, quaternion-transport."`
	Seed       uint64   `default:"1" help:"Seed of the weights, batches, noise and rotations."`
	Epochs     int      `placeholder:"N" help:"Epochs for every task, in place of its own number."`
	Validation bool     `help:"Hold out the end of the training data and score on that, to choose settings without the test data."`
	JSON       bool     `help:"Print JSON in place of the table."`
}

func (cmd compareCommand) Run(ctx context.Context, c console) error {
	var tasks []experiment.Task
	for i, name := range cmd.Task {
		if slices.Index(cmd.Task, name) < i {
			continue
		}
		load := map[string]func(bool) (experiment.Task, error){"classify": fashionTask, "denoise": windTask, "orientation": reliefTask}[name]
		task, err := load(cmd.Validation)
		if err != nil {
			return err
		}
		tasks = append(tasks, task)
	}
	watcher := newWatcher(c)
	results, err := experiment.Compare(ctx, tasks, experiment.Settings{
		Models: cmd.Models, Seed: cmd.Seed, Epochs: cmd.Epochs, OnStep: watcher.step, OnResult: watcher.result,
	})
	watcher.clear()
	if len(results) == 0 {
		return err
	}
	write := experiment.WriteTable
	if cmd.JSON {
		write = experiment.WriteJSON
	}
	// What finished before a failure or Ctrl-C is still printed.
	return errors.Join(err, write(c.out, results))
}

func fashionTask(validation bool) (experiment.Task, error) {
	const held = 800
	training, test, err := samples.Fashion()
	if err == nil && validation {
		training, test, err = training.Split(training.Len() - held)
	}
	return experiment.Classify(training, test), err
}

// windTask splits by time: the last two years are for testing, and the two before for validation.
func windTask(validation bool) (experiment.Task, error) {
	const held = 24
	months, err := samples.ZonalWind()
	if err != nil {
		return experiment.Task{}, err
	}
	training, test, err := months.Split(months.Len() - held)
	if err == nil && validation {
		training, test, err = training.Split(training.Len() - held)
	}
	return experiment.Denoise(training, test), err
}

func reliefTask(validation bool) (experiment.Task, error) {
	relief, err := samples.Relief()
	return experiment.Orientation(relief, validation), err
}
