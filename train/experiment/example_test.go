package experiment_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/train/experiment"
)

func ExampleCompare() {
	months, err := samples.ZonalWind()
	if err != nil {
		log.Fatal(err)
	}
	training, test, _ := months.Split(120)
	results, err := experiment.Compare(context.Background(), []experiment.Task{experiment.Denoise(training, test)},
		experiment.Settings{Models: []string{experiment.Static, experiment.Wiener}, Epochs: 5})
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
