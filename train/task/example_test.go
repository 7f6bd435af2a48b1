package task_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/task"
)

func ExampleOpen() {
	winds, err := samples.ZonalWind()
	if err != nil {
		log.Fatal(err)
	}
	examples, err := task.Open(task.Forecast{}, task.Source{Samples: winds, BandLimit: 8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(examples.Counts())
	fmt.Println(examples.Close())
	// Output:
	// order 91 20 20
	// <nil>
}

// sharpen is a task of your own: to recover fields that have been blurred.
type sharpen struct{}

func (sharpen) Describe() task.About { return task.About{Name: "sharpen"} }

func (sharpen) Pose(*task.Data) (task.Problem, error) {
	blur := func(d *task.Draw) error {
		return d.Space.AsCoefficients(d.Input, func(coeffs []float64, band sphere.Band) error {
			_, err := sphere.Smooth(coeffs, slices.Clone(coeffs), band, 0.5)
			return err
		})
	}
	return task.Problem{Alter: blur, Baselines: []task.Baseline{{Name: "blurred input", Fit: task.Unchanged}}}, nil
}

func ExampleTask() {
	winds, err := samples.ZonalWind()
	if err != nil {
		log.Fatal(err)
	}
	examples, err := task.Open(sharpen{}, task.Source{Samples: winds, BandLimit: 8})
	if err == nil {
		err = examples.Read(context.Background(), nil)
	}
	if err != nil {
		log.Fatal(err)
	}
	scores, err := examples.TestBaselines(task.Scoring{})
	if err != nil {
		log.Fatal(err)
	}
	for _, score := range scores {
		fmt.Println("scored", score.Name)
	}
	fmt.Println(examples.Close())
	// Output:
	// scored blurred input
	// scored mean
	// <nil>
}
