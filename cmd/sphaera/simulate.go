package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/shallowwater"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

type simulateCommand struct {
	Start     string `default:"random" enum:"random,galewsky" help:"White noise, or the unstable jet of Galewsky et al. (2004): ${enum}."`
	Members   int    `placeholder:"N" positive:"" help:"Flows, each from a random start of its own. The default is 1."`
	Steps     int    `default:"10" placeholder:"N" positive:"" help:"Hours to follow each for. The file has the start and each hour after it. The default is 10."`
	BandLimit int    `name:"bandlimit" default:"32" placeholder:"L" positive:"" help:"Use degrees 0 to L-1, on a Gauss grid of L rings. The default is 32, and the jet needs 64 or more."`
	Seed      uint64 `default:"1" help:"Seed of the random starts."`
	Output    string `short:"o" required:"" placeholder:"FILE" help:"The geopotential, vorticity and divergence, as .nc."`

	overwriteFlag `embed:""`
}

func (cmd simulateCommand) starts(solver shallowwater.Solver) (graph.Array[float64], error) {
	if cmd.Start == "random" {
		return solver.Random(cmd.Seed, max(cmd.Members, 1))
	}
	if cmd.Members > 1 {
		return graph.Array[float64]{}, errors.New("the jet has one start, so --members is for random ones")
	}
	return solver.Galewsky()
}

func (cmd simulateCommand) Run(ctx context.Context, c console) error {
	if cmd.Steps > shallowwater.MaxHours {
		return fmt.Errorf("--steps goes up to %d, got %d", shallowwater.MaxHours, cmd.Steps)
	}
	if err := cmd.checkOutputs(nil, cmd.Output); err != nil {
		return err
	}
	solver := shallowwater.Solver{BandLimit: cmd.BandLimit}
	starts, err := cmd.starts(solver)
	if err != nil {
		return err
	}
	plan, err := sphere.NewPlan[float64](solver.Band().Grid(), solver.Band())
	if err != nil {
		return err
	}
	w, err := createFlows(cmd.Output, plan.Grid(), starts.Len(), cmd.Steps)
	if err != nil {
		return err
	}
	defer w.Close()
	var fields []float64
	err = solver.Simulate(ctx, starts, cmd.Steps, func(member, hour int, state []float64) (err error) {
		fields, err = plan.Synthesize(fields, state)
		if err != nil {
			return err
		}
		return w.Write(hour*starts.Len()+member, fields)
	})
	if err == nil {
		c.logf("Wrote hours 0 to %d on a %v, for members 0 to %d.", cmd.Steps, plan.Grid(), starts.Len()-1)
	}
	return err
}

func createFlows(path string, grid sphere.Grid, members, hours int) (*dataset.VariablesWriter, error) {
	upTo := func(count int) (values []float64) {
		for i := range count {
			values = append(values, float64(i))
		}
		return values
	}
	axes := []dataset.Axis{
		{
			Name:     "time",
			Role:     dataset.Time,
			Values:   upTo(hours + 1),
			Units:    "hours since 2000-01-01 00:00:00",
			Calendar: "standard",
		},
		{Name: "member", Role: dataset.Member, Values: upTo(members)},
	}
	return dataset.CreateVariables(path, grid, axes,
		dataset.Variable{Name: "geopotential", Units: "m2 s-2", StandardName: "geopotential"},
		dataset.Variable{Name: "vorticity", Units: "s-1", StandardName: "atmosphere_upward_relative_vorticity"},
		dataset.Variable{Name: "divergence", Units: "s-1", StandardName: "divergence_of_wind"})
}
