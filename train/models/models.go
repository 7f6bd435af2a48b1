// Package models has the families of models that jobs and comparisons train, and the interface for one of your own.
//
// Most families are a [Network]: one function that maps fields to fields. docs/families.md shows one.
package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/task"
)

// A Family makes models of any size, for any task that suits it.
type Family interface {
	Describe() About
	// New is quick, and leaves the building to the model's first use.
	New(Design) (Model, error)
}

// All returns the families of this package.
func All() []Family {
	return []Family{
		smha, smhaEquivariant, mha, static, quaternionConsume, quaternionTransport, gated, spinNetwork, sfno, localUNet,
		neighbourhood, smhaRotational,
	}
}

// Default returns the family of a job that names none, unless its task has another.
func Default() Family { return smhaEquivariant }

// Named returns one of your own families, or else one of [All].
func Named(name string, own ...Family) (Family, error) {
	var names []string
	for _, f := range slices.Concat(own, All()) {
		if f == nil {
			continue
		}
		names = append(names, f.Describe().Name)
		if name == f.Describe().Name {
			return f, nil
		}
	}
	return nil, fmt.Errorf("there is no model %q: the models are %s", name, strings.Join(names, ", "))
}

// About describes a family. Only the Name is needed.
type About struct {
	Name string
	// Help says in a few words what it is.
	Help string
	// OnGrid says that it takes and gives values on the data's own grid, and so keeps what lies above the band limit.
	// Otherwise it works on coefficients.
	OnGrid bool
	// OnlyClasses says that it can only give one class for each sample.
	OnlyClasses bool
	// TakesVectors says that it heeds [Design.Vectors].
	TakesVectors bool
	// Width, Depth and Dtype are its own, if the task's usual ones do not suit it.
	Width, Depth int
	Dtype        string
	// Rate is the peak of its own rate, if the task's does not suit it.
	Rate float64
	// MuonRates names the tasks on which it validates better with Muon than with AdamW, and has its rate for each.
	MuonRates map[string]float64
	// Steps and BatchSize are those of its own run, likewise.
	// A comparison ignores them, and gives all models the task's.
	Steps, BatchSize int
	// Optional says that a comparison leaves it out unless it is asked for.
	Optional bool
	// Invariant says that no rotation should change the class that it gives.
	Invariant bool
	// Augmented says that it has no symmetry, so a comparison also trains it on the variant of a
	// task, such as rotated images.
	Augmented bool
	// Unrolls says that it trains through [task.Layout.Unrolled], as a [Network] does.
	// Only then can it lengthen its rollouts, or be an ensemble.
	Unrolls bool
	// Loss names what its training reports, if that is not the task's loss.
	Loss string
}

// Suits reports whether the family can give what a layout asks for.
func (a About) Suits(l task.Layout) bool { return !a.OnlyClasses || l.Gives == task.Class }

// Options are the user's choices for a model.
// The tags make them the command's flags, and a part of a saved configuration.
type Options struct {
	// Width and Depth are by default the family's own, or else the task's. There are 4 Heads by default.
	Width int `json:"width" placeholder:"N" positive:"" help:"Channels. The default is the family's own, or else 16, or 32 for classify."`
	Depth int `json:"depth" placeholder:"N" positive:"" help:"Blocks. The default is the family's own, or else 2, or 3 for classify."`
	Heads int `json:"heads" placeholder:"N" positive:"" help:"Attention heads. The default is 4."`
	// Vectors gives a spherical model's blocks a layer of tangent vector fields.
	Vectors bool `json:"vectors,omitempty" help:"Give each spherical block a layer of tangent vector fields: slower, and better on images."`
	// Equivariant leaves out the channels that tell a model of fields where it is: see [Network].
	Equivariant bool `json:"equivariant,omitempty" help:"Do not tell a model of fields where it is. It then has no latitude, no map and no east."`
	// Dtype is "float32", the default, or "float64".
	Dtype string `json:"dtype" placeholder:"float32|float64" help:"The precision. The default is float32."`
	// BFloat16 asks for [graph.Parameters.TrainInBFloat16].
	// Recompute makes each unrolled step a [graph.Scope.Recompute].
	BFloat16  bool `json:"-" name:"bfloat16" help:"Round the factors of dense matrix products to bfloat16 in training. It is faster on processors with AVX512_BF16, and elsewhere changes nothing."`
	Recompute bool `json:"-" help:"Compute each step of a rollout again for its gradients: far less memory, a third more time, and the same result."`
}

// A Design is all that a model is built from. A saved model is built from it again, so
// a family must go on building the same parameters for the same design.
type Design struct {
	task.Layout
	Options

	// The rest are not saved.

	Seed       uint64
	Statistics task.Statistics
	// BatchSize is the most samples that a prediction runs at once: 32 by default.
	BatchSize int

	// passedRound says that the input reaches the output by another way than the family's.
	passedRound bool
}

// The limits of a design.
const (
	MaxWidth = 4096
	MaxDepth = 100
)

// Check returns an error if a family cannot have the design.
func (a About) Check(d Design) error {
	switch {
	case a.Name == "":
		return errors.New("a family of models needs a name")
	case !a.Suits(d.Layout):
		return fmt.Errorf("the model %s only classifies", a.Name)
	case d.Ensemble && !a.Unrolls:
		return fmt.Errorf("the model %s cannot be trained as an ensemble", a.Name)
	case d.Vectors && !a.TakesVectors:
		return fmt.Errorf("vector fields are for the spherical models, not for %s", a.Name)
	case d.Dtype != "float32" && d.Dtype != "float64":
		return fmt.Errorf("the dtype is float32 or float64, got %q", d.Dtype)
	case d.Depth < 1 || d.Depth > MaxDepth:
		return fmt.Errorf("the depth must be from 1 to %d, got %d", MaxDepth, d.Depth)
	case d.Heads < 1 || d.Width < 1 || d.Width > MaxWidth || d.Width%d.Heads != 0:
		return fmt.Errorf("the width must be a multiple of the heads, from 1 to %d, got width %d and %d heads",
			MaxWidth, d.Width, d.Heads)
	case a.OnGrid && !d.OnGrid():
		return fmt.Errorf("the model %s needs the fields on their grid", a.Name)
	}
	return d.Validate()
}

// A Model is one of a family, with its weights.
//
// It may also have a method Memory(*task.Prepared, int) (int64, error), which returns the bytes that
// training on batches of that size would take, and a method Layers() ([]ensemble.Layer, error), which
// returns its heads of attention.
type Model interface {
	Summary() (Summary, error)
	// Learn takes no step yet. The settings have the batches, the schedule, the hooks and the group, and no loss.
	Learn(examples *task.Prepared, settings train.Settings) (Run, error)
	// Predict is a [task.Predictor]. Any number of goroutines may call it at once, and so may a hook of the run.
	Predict(task.Batch) (graph.Array[float64], error)
	// Weights returns a copy, which Assign takes.
	Weights() train.Archive
	Assign(train.Archive) error
}

// A Summary describes a model.
type Summary struct {
	// Parameters counts the fitted numbers that act on the output.
	Parameters int
	// Note is what a reader must know to compare the model fairly.
	Note string
}

// A Run is a model's training, with the methods of [train.Run].
type Run interface {
	Continue(ctx context.Context) error
	Checkpoint() (train.Archive, error)
	Restore(train.Archive) error
}
