package experiment

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

const heads = 4

// A lineup sizes one task's gradient models.
type lineup struct {
	// spherical is the size of all but the transformer.
	spherical zoo.Architecture
	network   func(zoo.Architecture) graph.Layer
	match     bool
}

func (s Settings) classifiers(band sphere.Band, width, depth, classes int) lineup {
	return lineup{
		zoo.Architecture{Band: band, Width: cmp.Or(s.Width, width), Depth: cmp.Or(s.Depth, depth), Heads: heads, Vectors: s.Vectors},
		func(a zoo.Architecture) graph.Layer { return a.Classifier(classes) }, s.MatchParameters,
	}
}

func (l lineup) usual(model string) zoo.Architecture {
	a := l.spherical
	if a.Model = model; model == MHA {
		a.Width, a.Depth, a.Heads = 64, 2, heads
	}
	return a
}

func (l lineup) count(a zoo.Architecture) (float64, error) {
	parameters := graph.NewParameters[float32](0)
	_, err := graph.Compile(parameters, graph.Evaluation, func(s *graph.Scope) *graph.Node {
		return l.network(a)(s, s.Input("input", 1, 1, a.Band.LMax, a.Band.MMax, 2))
	})
	return float64(parameters.Count()), err
}

// model widens a model step by step while that brings its count nearer to the target.
func (l lineup) model(name string, seed uint64) (*graph.Model[float32], error) {
	best := l.usual(name)
	if !l.match {
		return graph.NewModel[float32](seed, l.network(best)), nil
	}
	target, err := l.count(l.usual(SMHAEquivariant))
	step, headEach := best.Heads, best.Heads == best.Width
	if headEach {
		step = 1
	}
	for a, distance := best, math.Inf(1); err == nil; {
		if a.Width = best.Width + step; math.IsInf(distance, 1) {
			a.Width = step
		}
		if headEach {
			a.Heads = a.Width
		}
		var count float64
		if count, err = l.count(a); math.Abs(count-target) >= distance {
			break
		}
		best, distance = a, math.Abs(count-target)
	}
	return graph.NewModel[float32](seed, l.network(best)), err
}

// A scorer returns a score for each sample and class.
type scorer func(graph.Array[float32]) (graph.Array[float32], error)

func (l lineup) fitClassifier(ctx context.Context, name string, fields coefficients, labels []int, settings train.Settings) (Result, scorer, error) {
	model, err := l.model(name, settings.Seed)
	if err != nil {
		return Result{}, nil, err
	}
	settings.Loss, settings.Optimizer, settings.ClipNorm = graph.CrossEntropy, train.AdamW{WeightDecay: 0.01}, 1
	settings.Rate = train.OneCycle(0.01)
	err = train.Fit(ctx, model, train.InMemory(fields.Array, graph.Labels[float32](labels)), settings)
	return Result{Parameters: model.Parameters().Count()}, model.Predict, err
}

// fitStacks also returns their result, with a note of what they saw.
func fitStacks(ctx context.Context, name string, points []quat.Number, labels []int, classes int, sees string, settings train.Settings) (*zoo.Stacks, Result, error) {
	const depth = 2
	stacks, err := zoo.NewStacks(zoo.Rules[name], classes, depth, settings.Seed)
	if err != nil {
		return nil, Result{}, err
	}
	result := Result{Parameters: len(stacks.Weights().Data), Note: "sees " + sees}
	if name == QuaternionConsume {
		result.Note += ", and its rule ignores the labels' signs"
	}
	settings.Rate = train.Cosine(0.01)
	return stacks, result, stacks.Fit(ctx, points, labels, settings)
}
