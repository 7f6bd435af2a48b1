package experiment_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/train/experiment"
	"github.com/sphaera/sphaera/train/task"
)

func ExampleCompare() {
	months, err := samples.ZonalWind()
	if err != nil {
		log.Fatal(err)
	}
	training, test, _ := months.Split(120)
	results, err := experiment.Compare(context.Background(), []experiment.Task{experiment.Denoise(training, test)},
		experiment.Settings{Models: []string{"static", "wiener"}, Epochs: 5})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.Model, "took", r.Steps, "steps")
	}
	// Output:
	// static took 20 steps
	// wiener took 0 steps
}

// Any task can be posed on any data. Its baselines are then rows of the comparison too.
func ExampleOn() {
	months, err := samples.ZonalWind()
	if err != nil {
		log.Fatal(err)
	}
	forecast := experiment.On(task.Forecast{}, task.Source{Samples: months, BandLimit: 8})
	results, err := experiment.Compare(context.Background(), []experiment.Task{forecast}, experiment.Settings{Models: []string{"static"}, Epochs: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Println(r.Task, r.Model)
	}
	// Output:
	// forecast static
	// forecast persistence
	// forecast mean
}
