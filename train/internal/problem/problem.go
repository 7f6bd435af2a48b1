package problem

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
)

// A Problem is what a task makes of some data. The zero Problem asks for each sample of the input as it is, so a task
// that spoils its inputs only sets Alter.
type Problem struct {
	// Gives is what a model answers with: Fields by default.
	Gives Answer
	// Examples are by default each sample, with itself as the target.
	// They are sorted by their times before they are split.
	Examples []Example
	// Target is the series that the examples' Targets are in: the input by default.
	Target *Series
	// Numbers name those of each example.
	Numbers []Variable
	// Forecasts says that each target is one Step later than the sample before it, so that a model can be applied to
	// its own output. Only then may an example have several inputs or targets.
	Forecasts bool
	Step      dataset.Step
	// Anomalies lets a forecast that has the clock be normalised by the climatology of each date.
	Anomalies bool

	// Isotropic says that no place is special. Normalisation then takes a constant from each channel, and not a mean
	// field, whose sampling noise a model would have to learn.
	Isotropic bool
	// Alter, if set, changes an example each time that it is used.
	Alter func(*Draw) error
	// Noisy says that Alter is so random that held-out examples should each be scored several times.
	Noisy bool
	// Hint names the numbers that Alter leaves in a draw for baselines and for models that do not look at
	// fields, and Hints counts them.
	Hint  string
	Hints int
	// Settings are the task's own, which a resumed run must share.
	Settings map[string]string

	// Baselines come before the usual ones: the mean and the climatology, or the most frequent class.
	Baselines []Baseline
	// Loss, if set, replaces the mean square error or the cross-entropy.
	// Its targets are "target" and, if points can be missing, "valid".
	Loss graph.NamedLoss
	// Metrics are reported beside the usual ones, or with OnlyOwnMetrics in their place.
	Metrics        []Metric
	OnlyOwnMetrics bool
	// Variant, Sweep and Rollout are harder tests, if they are set.
	Variant Variant
	Sweep   Sweep
	Rollout Rollout
}

// RotationHint is the Hint of a rotation's unit quaternion, with its real part first.
const RotationHint = "rotation"

// An Answer is a kind of output.
type Answer string

// The kinds of output.
const (
	// Fields have the variables of the target.
	Fields Answer = ""
	// Class is each example's Label.
	Class Answer = "class"
	// PointClasses is a class at each point, which the target has as a whole number.
	PointClasses Answer = "point classes"
	// Numbers are each example's own.
	Numbers Answer = "numbers"
)

// An Example is a question and its answer.
type Example struct {
	// Inputs are samples of the input, the latest first. Targets are samples of the target, the nearest first.
	Inputs, Targets []int
	Label           string
	Numbers         []float64
}

// A Draw is one use of an example. Its fields are normalised, and lie one after another in its Space.
type Draw struct {
	Example
	// Index is the example's place among all, in order.
	Index int
	Space *Space
	// Input is 0 at missing points, and Target is NaN there. Classes are numbered from 0.
	Input, Target, Hint []float64
	// Rand is new for each draw. Seed is the same for all draws of a run.
	Rand *rand.Rand
	Seed uint64
}

// A Baseline is a plain answer that a model should beat.
type Baseline struct {
	Name string
	// Note is what a reader must know to compare it fairly.
	Note string
	// Fit may look at the training examples, with [Prepared.EachTraining].
	Fit func(*Prepared) (Guess, error)

	// atPoints stands in for Fit in a baseline that answers at the target's own points, in its own units.
	atPoints func(e Example) ([]float64, error)
}

// A Guess fills output, which starts as zeros, as a model would: with normalised fields or numbers, or
// with a score for each class.
type Guess func(output []float64, d *Draw) error

// A Metric is averaged over the held-out draws.
type Metric struct {
	Name string
	Of   func(output []float64, d *Draw) float64
}

// A Variant alters the examples further. The test is repeated with it, and those metrics end in "_" and its Name.
type Variant struct {
	Name  string
	Alter func(*Draw) error
}

// A Sweep alters the test examples by each of some amounts, for a chart of the first metric against the amount.
type Sweep struct {
	Title, Amount string
	At            []float64
	Alter         func(d *Draw, amount float64) error
}

// complete fills in the defaults, checks the examples and sorts them.
func (p *Problem) complete(input *Series) error {
	order := input.InOrder()
	if p.Examples == nil && !p.Forecasts {
		for sample := range input.Len() {
			p.Examples = append(p.Examples, Example{Inputs: []int{sample}, Targets: []int{sample}})
		}
	}
	if p.Target == nil && p.Gives.isFields() {
		p.Target = input
	}
	if err := p.check(input); err != nil {
		return err
	}
	rank := make([]int, len(order))
	for i, sample := range order {
		rank[sample] = i
	}
	p.Examples = slices.SortedStableFunc(slices.Values(p.Examples), func(a, b Example) int {
		return rank[a.Inputs[0]] - rank[b.Inputs[0]]
	})
	return nil
}

func (a Answer) isFields() bool { return a == Fields || a == PointClasses }

func (p *Problem) check(input *Series) error {
	const mostHints = 1 << 16
	switch {
	case goals[p.Gives] == nil:
		return fmt.Errorf("a model cannot give %q", p.Gives)
	case p.Forecasts && (p.Gives != Fields || p.Target != input):
		return errors.New("a forecast gives the fields of its own input")
	case p.Gives == PointClasses && (p.Target == input || channelsOf(p.Target.Variables()) != 1):
		return fmt.Errorf("the classes must be one field for each sample, apart from the input, not %d",
			channelsOf(p.Target.Variables()))
	case p.Rollout.Steps != 0 &&
		(!p.Forecasts || p.Rollout.Steps < 0 || p.Rollout.Metric.Name == "" || p.Rollout.Metric.Of == nil):
		return errors.New("a rollout is for a forecast, and needs steps and a metric")
	case p.OnlyOwnMetrics && len(p.Metrics) == 0:
		return errors.New("it has no metrics of its own")
	case p.Hints < 0 || p.Hints > mostHints:
		return fmt.Errorf("there can be up to %d hints, not %d", mostHints, p.Hints)
	case slices.ContainsFunc(p.Baselines, func(b Baseline) bool { return b.Name == "" || b.Fit == nil }),
		slices.ContainsFunc(p.Metrics, func(m Metric) bool { return m.Name == "" || m.Of == nil }):
		return errors.New("each baseline and metric needs a name and a function")
	}
	outside := func(samples []int, of *Series) bool {
		return len(samples) == 0 || len(samples) > 1 && !p.Forecasts || slices.Min(samples) < 0 ||
			slices.Max(samples) >= of.Len()
	}
	for i, e := range p.Examples {
		switch {
		case outside(e.Inputs, input) || len(e.Inputs) != len(p.Examples[0].Inputs):
			return fmt.Errorf("example %d cannot have the inputs %v, of %d samples", i, e.Inputs, input.Len())
		case p.Gives.isFields() && outside(e.Targets, p.Target):
			return fmt.Errorf("example %d cannot have the targets %v, of %d samples", i, e.Targets, p.Target.Len())
		case p.Gives == Class && e.Label == "":
			return fmt.Errorf("example %d has no label", i)
		case p.Gives == Numbers && (len(e.Numbers) != len(p.Numbers) || !isFinite(floats.Sum(e.Numbers))):
			return fmt.Errorf("example %d needs %d finite numbers, and has %v", i, len(p.Numbers), e.Numbers)
		}
	}
	return nil
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
