package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/train/experiment"
)

func (cmd compareCommand) dataName() string { return cmp.Or(cmd.Data, "embedded samples") }

// tasks also returns the facts that identify their data.
func (cmd compareCommand) tasks() (tasks []experiment.Task, facts []experiment.Fact, err error) {
	names := cmd.Task
	switch {
	case len(names) == 0 && cmd.Data != "":
		names = []string{"classify"}
	case len(names) == 0:
		names = []string{"classify", "denoise", "orientation"}
	case !slices.Contains(names, "classify") && (cmd.Data != "" || cmd.TrainRotated):
		return nil, nil, errors.New("--data and --train-rotated are for the task classify")
	case !slices.Contains(names, "classify") && !slices.Contains(names, "orientation") && (cmd.Vectors || cmd.BandLimit+cmd.Width+cmd.Depth > 0):
		return nil, nil, errors.New("--bandlimit, --width, --depth and --vectors are for the tasks classify and orientation")
	}
	facts = []experiment.Fact{{Name: "Data", Value: cmd.dataName()}}
	for i, name := range names {
		var task experiment.Task
		switch {
		case slices.Index(names, name) < i:
			continue
		case name == "classify":
			task, err = cmd.imageTask(&facts)
		case name == "denoise":
			task, err = windTask(cmd.Validation)
		default:
			relief, reliefErr := samples.Relief()
			task, err = experiment.Orientation(relief, cmd.Validation), reliefErr
		}
		if err != nil {
			return nil, nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, facts, nil
}

func (cmd compareCommand) imageTask(facts *[]experiment.Fact) (experiment.Task, error) {
	const heldShare, mostHeld = 5, 5000
	training, test, err := samples.Fashion()
	if cmd.Data != "" {
		if training, err = readImages(cmd.Data, "train", facts); err == nil {
			test, err = readImages(cmd.Data, "t10k|test", facts)
		}
	}
	if err == nil && cmd.Validation {
		training, test, err = training.Split(training.Len() - min(training.Len()/heldShare, mostHeld))
	}
	return experiment.Classify(training, test), err
}

func readImages(folder, part string, facts *[]experiment.Fact) (images dataset.LabelledImages, err error) {
	if images.Images, err = readIDX(folder, part, "images", facts, dataset.ReadIDXImages); err == nil {
		images.Labels, err = readIDX(folder, part, "labels", facts, dataset.ReadIDXLabels)
	}
	return images, err
}

// readIDX finds one file by its name, whether it is compressed, unpacked or both.
func readIDX[Contents dataset.Images | []int](folder, part, kind string, facts *[]experiment.Fact, read func(io.Reader) (Contents, error)) (contents Contents, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return contents, err
	}
	pattern := regexp.MustCompile(`(?i)^(.*?)(?:` + part + `)[-_.]` + kind + `[-_.]idx\d-ubyte(?:\.gz)?$`)
	var name, prefix string
	for _, entry := range entries {
		switch match := pattern.FindStringSubmatch(entry.Name()); {
		case match == nil || entry.IsDir() || entry.Name()[0] == '.':
		case name == "":
			name, prefix = entry.Name(), match[1]
		case match[1] != prefix:
			return contents, fmt.Errorf("%s has both %s and %s: give each data set a folder of its own", folder, name, entry.Name())
		}
	}
	if name == "" {
		return contents, fmt.Errorf("%s has no IDX file of %s for %s: it needs names like train-images-idx3-ubyte and t10k-labels-idx1-ubyte.gz", folder, kind, part)
	}
	file, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		return contents, err
	}
	hash := sha256.New()
	if contents, err = read(io.TeeReader(file, hash)); err != nil {
		err = fmt.Errorf("%s: %w", file.Name(), err)
	}
	*facts = append(*facts, experiment.Fact{Name: "SHA-256 of " + name, Value: fmt.Sprintf("%x", hash.Sum(nil))})
	return contents, errors.Join(err, file.Close())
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
