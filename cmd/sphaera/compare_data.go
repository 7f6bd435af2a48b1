package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train/experiment"
	"github.com/sphaera/sphaera/train/task"
)

func (cmd compareCommand) dataName() string {
	return cmp.Or(strings.Join(cmd.Files, " "), cmd.Data, "embedded samples")
}

// An embeddedTask has data of its own. It may add the facts that identify those.
type embeddedTask struct {
	name string
	make taskMaker
}

type taskMaker func(compareCommand, *[]experiment.Fact) (experiment.Task, error)

// usualTasks run if none is named.
var usualTasks = []string{"classify", "denoise", "orientation", "views"}

var embeddedTasks = []embeddedTask{
	{"classify", compareCommand.imageTask},
	{"denoise", onWinds(experiment.Denoise)},
	{"orientation", compareCommand.reliefTask},
	{"views", onWinds(experiment.Views)},
	{"tumble", onWinds(experiment.Tumble)},
	{"shallow-water", compareCommand.flowTask},
}

func embeddedNames() (names []string) {
	for _, t := range embeddedTasks {
		names = append(names, t.name)
	}
	return names
}

// tasks also returns the facts that identify their data.
func (cmd compareCommand) tasks(watcher *watcher) (tasks []experiment.Task, facts []experiment.Fact, err error) {
	var names []string
	for _, name := range cmd.Task {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	facts = []experiment.Fact{{Name: "Data", Value: cmd.dataName()}}
	if len(cmd.Files) > 0 {
		tasks, err = cmd.tasksOnFiles(names, watcher)
		return tasks, facts, err
	}
	shared := task.Source{BandLimit: cmd.Own.Source.BandLimit, OnValidation: cmd.Own.Source.OnValidation}
	switch {
	case !reflect.DeepEqual(cmd.Own, dataFlags{Memory: cmd.Own.Memory, Source: shared}):
		return nil, nil, errors.New("the flags that describe fields need a FILE to read them from")
	case len(names) == 0 && cmd.Data != "":
		names = []string{"classify"}
	case len(names) == 0:
		names = usualTasks
	case !slices.Contains(names, "classify") && (cmd.Data != "" || cmd.TrainRotated):
		return nil, nil, errors.New("--data and --train-rotated are for the task classify")
	case slices.Equal(names, []string{"denoise"}) &&
		(cmd.Options.Vectors || shared.BandLimit+cmd.Options.Width+cmd.Options.Depth > 0):
		return nil, nil, errors.New("on the embedded data, --bandlimit, --width, --depth and --vectors are for the " +
			"tasks classify and orientation")
	}
	for _, name := range names {
		i := slices.Index(embeddedNames(), name)
		if i < 0 {
			return nil, nil, fmt.Errorf("there is no embedded data for %s: give it a FILE", name)
		}
		t, err := embeddedTasks[i].make(cmd, &facts)
		if err != nil {
			return nil, nil, err
		}
		if name != "classify" || cmd.Data == "" {
			t = t.Tuned(tunings[name])
		}
		tasks = append(tasks, t)
	}
	return tasks, facts, nil
}

func (cmd compareCommand) tasksOnFiles(names []string, watcher *watcher) (tasks []experiment.Task, err error) {
	if len(names) == 0 || cmd.Data != "" || cmd.TrainRotated {
		return nil, errors.New("a comparison on files needs --task, and takes neither --data nor --train-rotated")
	}
	chosen := make([]task.Task, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		chosen[i], err = task.Named(names[i])
	}
	if err != nil {
		return nil, err
	}
	source, err := cmd.Own.source(cmd.Files, chosen...)
	source.OnNote = watcher.note
	for _, t := range chosen {
		tasks = append(tasks, experiment.On(t, source.Keeping(t.Describe().Options())))
	}
	return tasks, err
}

func (cmd compareCommand) reliefTask(*[]experiment.Fact) (experiment.Task, error) {
	relief, err := samples.Relief()
	return experiment.Orientation(relief, cmd.Own.Source.OnValidation), err
}

func (cmd compareCommand) flowTask(*[]experiment.Fact) (experiment.Task, error) {
	return experiment.ShallowWater(cmd.Own.Source.OnValidation), nil
}

func (cmd compareCommand) imageTask(facts *[]experiment.Fact) (experiment.Task, error) {
	const heldShare, mostHeld = 5, 5000
	training, test, err := samples.Fashion()
	if cmd.Data != "" {
		training, err = readImages(cmd.Data, "train", facts)
		if err == nil {
			test, err = readImages(cmd.Data, "t10k|test", facts)
		}
	}
	if err == nil && cmd.Own.Source.OnValidation {
		training, test, err = training.Split(training.Len() - min(training.Len()/heldShare, mostHeld))
	}
	return experiment.Classify(training, test), err
}

func readImages(folder, part string, facts *[]experiment.Fact) (images dataset.LabelledImages, err error) {
	images.Images, err = readIDX(folder, part, "images", facts, dataset.ReadIDXImages)
	if err == nil {
		images.Labels, err = readIDX(folder, part, "labels", facts, dataset.ReadIDXLabels)
	}
	return images, err
}

// readIDX finds one file by its name, whether it is compressed, unpacked or both.
func readIDX[Contents dataset.Images | []int](
	folder, part, kind string, facts *[]experiment.Fact, read func(io.Reader) (Contents, error),
) (contents Contents, err error) {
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
			return contents, fmt.Errorf("%s has both %s and %s: give each data set a folder of its own",
				folder, name, entry.Name())
		}
	}
	if name == "" {
		return contents, fmt.Errorf("%s has no IDX file of %s for %s: it needs names like train-images-idx3-ubyte "+
			"and t10k-labels-idx1-ubyte.gz", folder, kind, part)
	}
	file, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		return contents, err
	}
	hash := sha256.New()
	contents, err = read(io.TeeReader(file, hash))
	if err != nil {
		err = fmt.Errorf("%s: %w", file.Name(), err)
	}
	*facts = append(*facts, experiment.Fact{Name: "SHA-256 of " + name, Value: fmt.Sprintf("%x", hash.Sum(nil))})
	return contents, errors.Join(err, file.Close())
}

// onWinds splits by time: the last two years are for testing, and the two before for validation.
func onWinds(pose func(training, test graph.Array[float32]) experiment.Task) taskMaker {
	return func(cmd compareCommand, _ *[]experiment.Fact) (experiment.Task, error) {
		const held = 24
		months, err := samples.ZonalWind()
		if err != nil {
			return experiment.Task{}, err
		}
		training, test, err := months.Split(months.Len() - held)
		if err == nil && cmd.Own.Source.OnValidation {
			training, test, err = training.Split(training.Len() - held)
		}
		return pose(training, test), err
	}
}
