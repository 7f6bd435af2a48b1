// Command compare puts a family of models and a task of its own into a comparison, beside those of the library.
// Given a file name, it also writes the page there.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/experiment"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// gate multiplies one filtered copy of the fields by another, point by point, and filters the product.
var gate = models.Network{
	About: models.About{Name: "gate"},
	Fields: func(s *graph.Scope, x *graph.Node, d models.Design) *graph.Node {
		grid := d.Band.Grid()
		values := s.DegreeMix("values", x, d.Width).InverseSHT(grid)
		gates := s.DegreeMix("gates", x, d.Width).InverseSHT(grid).Sigmoid()
		return s.DegreeMix("out", values.Mul(gates).SHT(grid, d.Band), d.OutputChannels())
	},
}

// inpaint hides the fields north of the equator, and asks for them back.
type inpaint struct{}

func (inpaint) Describe() task.About { return task.About{Name: "inpaint"} }

func (inpaint) Pose(*task.Data) (task.Problem, error) {
	hideNorth := func(values []float64, grid sphere.Grid) error {
		for first := 0; first < len(values); first += grid.Size() {
			clear(values[first:][:grid.Size()/2])
		}
		return nil
	}
	return task.Problem{
		Alter:     func(d *task.Draw) error { return d.Space.AsValues(d.Input, hideNorth) },
		Baselines: []task.Baseline{{Name: "south alone", Fit: task.Unchanged}},
	}, nil
}

func main() {
	winds, err := samples.ZonalWind()
	check(err)
	// For a file, set the source's Input in place of its Samples.
	source := task.Source{Samples: winds, BandLimit: 12, Unroll: 1}
	tasks := []experiment.Task{experiment.On(inpaint{}, source), experiment.On(task.Forecast{}, source)}
	results, err := experiment.Compare(context.Background(), tasks, experiment.Settings{
		Families: []models.Family{gate}, Models: []string{"gate", "static", "smha-equivariant"},
		Seeds: 2, Epochs: 40, Details: true,
	})
	check(err)
	check(experiment.WriteTable(os.Stdout, results))
	if len(os.Args) > 1 {
		page, err := os.Create(os.Args[1])
		check(err)
		check(errors.Join(experiment.WriteHTML(page, results), page.Close()))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
