package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/internal/system/outputs"
	"github.com/sphaera/sphaera/train/experiment"
)

// The tables of a comparison follow from its runs, so it may write its own again.
const (
	resultsJSON = "results.json"
	resultsCSV  = "results.csv"
	resultsPage = "report.html"
)

// tableMarks tell our tables from a user's files of the same names.
var tableMarks = []struct{ name, mark string }{
	{resultsJSON, "{\n  \"results\": [\n    {\n      \"task\": "},
	{resultsCSV, "data,task,model,seed,parameters,steps,seconds,"},
	{resultsPage, "<title>Sphaera comparison</title>"},
}

func (cmd compareCommand) runsFolder() string { return filepath.Join(cmd.Out, "runs") }

// checkTables refuses a folder where a table would replace an input, a user's file, or a result whose runs are gone.
func (cmd compareCommand) checkTables() error {
	if cmd.Out == "" {
		return nil
	}
	inputs := slices.Concat([]string{
		cmd.Own.Target, cmd.Own.Source.Labels, cmd.Own.Static,
	}, cmd.Own.Forcings.Forcing, cmd.Files)
	_, runsErr := os.Stat(cmd.runsFolder())
	for _, table := range tableMarks {
		path := filepath.Join(cmd.Out, table.name)
		err := outputs.CheckDistinct([]string{path}, inputs)
		switch {
		case err != nil || cmd.Overwrite:
		case runsErr != nil:
			err = outputs.CheckFree(path)
		default:
			err = outputs.CheckOwn(path, table.mark)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeTables comes before runs are replaced, so that no table describes a model that is gone.
func (cmd compareCommand) removeTables() error {
	for _, table := range tableMarks {
		err := os.Remove(filepath.Join(cmd.Out, table.name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (cmd compareCommand) writeTables(results []experiment.Result, facts []experiment.Fact) error {
	write := func(name string, fill func(io.Writer) error) error {
		return atomicfile.Write(filepath.Join(cmd.Out, name), fill)
	}
	return errors.Join(
		os.MkdirAll(cmd.runsFolder(), 0o777),
		write(resultsJSON, func(w io.Writer) error { return experiment.WriteJSON(w, results) }),
		write(resultsCSV, func(w io.Writer) error { return experiment.WriteCSV(w, results, cmd.dataName()) }),
		write(resultsPage, func(w io.Writer) error { return experiment.WriteHTML(w, results, facts...) }),
	)
}
