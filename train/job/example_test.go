package job_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
)

func Example() {
	folder, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	winds := job.Input{File: "../../dataset/samples/data/zonal_wind.npy", Options: dataset.Options{Grid: sphere.KindGauss}}
	report, err := job.Train(context.Background(), job.Settings{Input: winds, Task: job.Forecast, Folder: folder, BandLimit: 8, Epochs: 5})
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
	// scored smha-equivariant
	// scored persistence
	// scored mean
	// <nil> <nil>
}
