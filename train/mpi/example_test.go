package mpi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/mpi"
)

// The program prints the same alone and under mpirun.
func ExampleRun() {
	x, y := graph.NewArray([]float64{-1, 0, 1, 2}, 4, 1), graph.NewArray([]float64{-1, 1, 3, 5}, 4, 1)
	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("line", x, 1) })
	err := mpi.Run(func(group train.Group) error {
		err := train.Fit(context.Background(), model, train.InMemory(x, y), train.Settings{
			Loss: graph.MeanSquare, Optimizer: train.SGD{}, Rate: train.Constant(0.2), Epochs: 100, Group: group,
		})
		if err == nil && group.Rank() == 0 {
			fmt.Printf("y = %.3f·x + %.3f\n", model.Parameters().Get("line.weight").Data[0], model.Parameters().Get("line.bias").Data[0])
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: y = 2.000·x + 1.000
}
