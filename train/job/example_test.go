package job_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

func Example() {
	folder, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	winds := task.Input{File: "../../dataset/samples/data/zonal_wind.npy", Options: dataset.Options{Grid: sphere.KindGauss}}
	report, err := job.Train(context.Background(), job.Settings{Task: "forecast", Folder: folder, Epochs: 5, Source: task.Source{Input: winds, BandLimit: 8}})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Results {
		fmt.Println("scored", result.Model)
	}

	model, err := job.Load(folder)
	if err != nil {
		log.Fatal(err)
	}
	_, err = model.PredictFile(context.Background(), winds, folder+"/forecast.nc")
	fmt.Println(err, os.RemoveAll(folder))
	// Output:
	// scored gated
	// scored persistence
	// scored mean
	// scored damped persistence
	// scored linear
	// <nil> <nil>
}
