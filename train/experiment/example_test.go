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
		experiment.Settings{Models: []string{experiment.Static, experiment.Wiener}, Epochs: 50})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[1].Model, "beats", results[0].Model+":", results[1].Metrics["mse"] < results[0].Metrics["mse"])
	// Output: wiener beats static: true
}
