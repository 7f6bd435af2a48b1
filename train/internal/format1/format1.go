// Package format1 has all that only runs of format 1 need. Package job reaches it for those alone.
//
// Format 1 had four tasks and no traits. It ignored all coordinates, gave its models no constant channels, and
// trained them on another schedule.
package format1

import (
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// TraitsOf returns those that the name of a task stood for.
func TraitsOf(name string) task.Traits {
	switch name {
	case "classify":
		return task.Traits{Gives: task.Class}
	case "forecast":
		return task.Traits{Alike: true, History: 1, Unroll: 1}
	}
	return task.Traits{Alike: name == "denoise"}
}

// Schedule returns that of a run with a peak rate.
func Schedule(peak float64) train.Schedule {
	const warmUp = 20
	return train.Cosine(peak).WarmUp(warmUp)
}

// Family returns a family as it was. The fields of static were then a linear filter alone.
func Family(family models.Family) models.Family {
	ours, _ := models.Named("static")
	network, isNetwork := ours.(models.Network)
	if !isNetwork || family.Describe().Name != network.Name {
		return family
	}
	network.Fields = func(s *graph.Scope, x *graph.Node, d models.Design) *graph.Node {
		filter := s.Param("static.filter", graph.Constant(0), d.Band.LMax, d.OutputChannels(), x.Dim(1))
		return s.Must(ops.DegreeMix(x.Raw(), filter.Raw()))
	}
	return network
}

// Match checks what a checkpoint's settings do not record.
// It knows its data only by their normalisation, which the examples then take.
func Match(examples *task.Prepared, checkpoint train.Archive) error {
	l := examples.Layout()
	if l.History > 1 || l.Unroll > 1 || l.Clock || l.Static != nil || l.Ensemble || l.Forcings != nil {
		return errors.New("it has no static fields, clock, forcings, members or further steps")
	}
	if !problem.Adopt(examples, checkpoint) {
		return errors.New("it was trained on other data")
	}
	return nil
}

// Positions is the [problem.Positions] of a run with these variables.
type Positions struct{ Inputs, Outputs []task.Variable }

// InputAxes implements [problem.Positions].
func (p Positions) InputAxes(f *dataset.Fields, i int) ([]int, error) {
	return sampleAxes(f, p.Inputs, i)
}

// TargetAxes implements [problem.Positions].
func (p Positions) TargetAxes(f *dataset.Fields, i int) ([]int, error) {
	return sampleAxes(f, p.Outputs, i)
}

// sampleAxes takes the time, the first axis or all of them, whichever leaves the run's channels. So members or
// times can be channels, and levels can be samples.
func sampleAxes(f *dataset.Fields, variables []task.Variable, i int) ([]int, error) {
	if i >= len(variables) {
		return nil, fmt.Errorf("the run has %d variables, and %q is one more", len(variables), f.Name())
	}
	shape := f.Shape()
	for _, axis := range []int{max(f.TimeAxis(), 0), 0} {
		if axis < len(shape) && f.Len() == shape[axis]*variables[i].Channels {
			return []int{axis}, nil
		}
	}
	if variables[i].Channels == 1 {
		return permute.Identity(len(shape)), nil
	}
	return nil, fmt.Errorf("%q does not have the %d channels of the run", f.Name(), variables[i].Channels)
}
