package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// A Task is a [task.Task] with its data. See [On], and for data in memory [Classify], [Denoise] and [Orientation].
type Task struct {
	open func(context.Context, Settings) (*task.Prepared, error)
	// usual has the task's own Epochs, BatchSize, Options and MatchParameters, where it has any.
	// With fixed, the settings do not change its size.
	usual Settings
	fixed bool
	// keepsBaselines is true if Settings.Models does not leave those out.
	keepsBaselines bool
	// everyFamily is true if the optional families take part by default.
	everyFamily bool
	// tuned is nil unless the rates are known.
	tuned map[string]job.Training
}

// Tuned returns the task with the Rate and the Optimizer that an earlier search found for each model on its data,
// so that a comparison of those needs no search.
// A model that is not named gets its family's own rate, or else the task's.
func (t Task) Tuned(byModel map[string]job.Training) Task {
	t.tuned = maps.Clone(byModel)
	return t
}

// On poses any task on any data.
func On(t task.Task, source task.Source) Task {
	return Task{keepsBaselines: true, open: func(_ context.Context, s Settings) (*task.Prepared, error) {
		source := source
		source.BandLimit = cmp.Or(s.BandLimit, source.BandLimit)
		return s.examplesOf(t, source)
	}}
}

// examplesOf opens a task's examples as the runs in the folder had them.
func (s Settings) examplesOf(t task.Task, source task.Source) (*task.Prepared, error) {
	var folders []string
	if s.Folder != "" && !s.Overwrite && t != nil {
		entries, _ := os.ReadDir(s.Folder) // a folder that is not there yet has no runs
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), url.QueryEscape(t.Describe().Name)+"_") {
				folders = append(folders, filepath.Join(s.Folder, entry.Name()))
			}
		}
	}
	return job.Open(t, source, folders...)
}

const imageDegrees = 16

// Classify projects images onto the sphere and trains on them upright, unless the settings say otherwise. Its metrics
// are "accuracy" on the test images, and "accuracy_rotated" with each turned by a uniformly random rotation.
func Classify(training, test dataset.LabelledImages) Task {
	return Task{usual: Settings{Epochs: 4}, open: func(_ context.Context, s Settings) (*task.Prepared, error) {
		if err := errors.Join(training.Validate(), test.Validate()); err != nil {
			return nil, err
		}
		if last, lastTested := slices.Max(training.Labels), slices.Max(test.Labels); last < 1 || lastTested > last {
			return nil, fmt.Errorf("need 2 classes or more, and none in the test images alone: "+
				"the largest labels are %d and %d", last, lastTested)
		}
		const mostDegrees = 128
		band := sphere.BandLimit(cmp.Or(s.BandLimit, imageDegrees))
		if band.LMax > mostDegrees {
			return nil, fmt.Errorf("the band limit of images goes up to %d, got %d", mostDegrees, band.LMax)
		}
		trainingCoeffs, trainingErr := dataset.Project[float32](training.Images, band)
		testCoeffs, testErr := dataset.Project[float32](test.Images, band)
		source, err := sourceOf(trainingCoeffs, testCoeffs)
		err = cmp.Or(trainingErr, testErr, err)
		if err != nil {
			return nil, err
		}
		for _, label := range slices.Concat(training.Labels, test.Labels) {
			source.Classes = append(source.Classes, strconv.Itoa(label))
		}
		return s.examplesOf(task.Classify{Rotated: true}, source)
	}}
}

// Denoise is [task.Denoise] on coefficients (samples, channels, LMax, MMax, 2), with small models that have about
// as many parameters each.
func Denoise(training, test graph.Array[float32]) Task {
	usual := Settings{Epochs: 150, Options: models.Options{Width: 8, Depth: 1}, MatchParameters: true}
	return Task{usual: usual, fixed: true, open: func(_ context.Context, s Settings) (*task.Prepared, error) {
		source, err := sourceOf(training, test)
		if err != nil {
			return nil, err
		}
		return s.examplesOf(task.Denoise{}, source)
	}}
}

// Orientation is [task.Orientation] on one field (1, 1, LMax, MMax, 2). It trains on 2,000 rotations, and is scored
// on 2,000 more: for validation, others than the test's. The quaternion stacks see the rotation itself.
func Orientation(field graph.Array[float32], validation bool) Task {
	return Task{usual: Settings{Epochs: 3}, open: func(_ context.Context, s Settings) (*task.Prepared, error) {
		if field.Len() != 1 {
			return nil, fmt.Errorf("need the coefficients of one field, (1, 1, LMax, MMax, 2), got %v", field.Shape)
		}
		return s.examplesOf(task.Orientation{}, task.Source{
			Samples:      field,
			BandLimit:    cmp.Or(s.BandLimit, imageDegrees),
			Held:         [2]int{2000, 2000},
			OnValidation: validation,
		})
	}}
}

// sourceOf holds nothing out for validation, so a model is tested with its last weights.
func sourceOf(training, test graph.Array[float32]) (task.Source, error) {
	if err := errors.Join(training.Validate(), test.Validate()); err != nil {
		return task.Source{}, err
	}
	if len(training.Shape) != 5 || len(test.Shape) != 5 || !slices.Equal(training.Shape[1:], test.Shape[1:]) {
		return task.Source{}, fmt.Errorf("need two sets of coefficients (samples, channels, LMax, MMax, 2), "+
			"got %v and %v", training.Shape, test.Shape)
	}
	shape := append([]int{training.Len() + test.Len()}, training.Shape[1:]...)
	return task.Source{
		Samples: graph.NewArray(slices.Concat(training.Data, test.Data), shape...),
		Held:    [2]int{0, test.Len()},
	}, nil
}
