// Package claims puts the theory of attention heads as an ensemble to the test.
// docs/ensemble.md describes the experiments, and the rule by which each is judged.
package claims

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/internal/interval"
)

// An Interval is a mean over independent trials, with its 95% confidence interval.
type Interval = interval.Mean

const (
	diversityName = "diversity"
	headsName     = "heads"
	trainingName  = "training"
	weightsName   = "weights"
)

// Names returns those of the verdicts.
func Names() []string { return []string{diversityName, headsName, trainingName, weightsName} }

// A Verdict is the outcome of one experiment.
type Verdict struct {
	// Name is short, and suits a file.
	Name    string `json:"name"`
	Claim   string `json:"claim"`
	Held    bool   `json:"held"`
	Finding string `json:"finding"`
	// X and Y say what the curves show.
	X      string  `json:"x"`
	Y      string  `json:"y"`
	Curves []Curve `json:"curves"`

	logarithmic bool
}

// A Curve is measurements of one kind.
type Curve struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"`
}

// A Point has a Label if its X only counts.
type Point struct {
	X     float64  `json:"x"`
	Label string   `json:"label,omitempty"`
	Y     Interval `json:"y"`
}

// curveOf takes the trials at each x.
func curveOf(name string, xs []float64, trials [][]float64) Curve {
	c := Curve{Name: name}
	for i, x := range xs {
		c.Points = append(c.Points, Point{X: x, Y: interval.Of(trials[i])})
	}
	return c
}

// Outcome says in words whether the claim held.
func (v Verdict) Outcome() string {
	if v.Held {
		return "Held"
	}
	return "Did not hold"
}

// Plot draws the curves as a PNG or an SVG file.
func (v Verdict) Plot(path string) error {
	chart := figure.Chart{Title: v.Outcome() + ": " + v.Claim, X: v.X, Y: v.Y, LogX: v.logarithmic}
	for _, curve := range v.Curves {
		s := figure.Series{Name: curve.Name}
		for _, p := range curve.Points {
			s.X, s.Y = append(s.X, p.X), append(s.Y, p.Y.Mean)
			s.Low, s.High = append(s.Low, p.Y.Low), append(s.High, p.Y.High)
			if p.Label != "" {
				chart.Names = append(chart.Names, p.Label)
			}
		}
		chart.Series = append(chart.Series, s)
	}
	picture, err := chart.Figure()
	if err != nil {
		return err
	}
	return picture.Save(path)
}

// Settings describe a run of the experiments.
type Settings struct {
	// Images are what the real layer is trained on, with their rows as tokens.
	Images dataset.LabelledImages
	// Trials is the number of independent repeats behind each interval: 10 by default, and at least 2.
	Trials int
	Seed   uint64
	// OnVerdict, if set, is called as each experiment ends.
	OnVerdict func(Verdict)
}

// Test runs all the experiments. With an error, it also returns the verdicts so far.
func Test(ctx context.Context, settings Settings) ([]Verdict, error) {
	const mostTrials = 10000
	if settings.Trials == 0 {
		settings.Trials = 10
	}
	if settings.Trials < 2 || settings.Trials > mostTrials {
		return nil, fmt.Errorf("claims: an interval needs 2 to %d trials, got %d", mostTrials, settings.Trials)
	}
	if err := settings.Images.Validate(); err != nil {
		return nil, err
	}
	var verdicts []Verdict
	for i, experiment := range []func(lab) (Verdict, error){
		errorAgainstDiversity, diversityInTraining, errorAgainstHeads, weightings,
	} {
		verdict, err := experiment(lab{settings, ctx, uint64(i)})
		if err != nil {
			return verdicts, err
		}
		verdicts = append(verdicts, verdict)
		if settings.OnVerdict != nil {
			settings.OnVerdict(verdict)
		}
	}
	return verdicts, nil
}

// A lab runs one experiment's trials.
type lab struct {
	Settings
	ctx        context.Context
	experiment uint64
}

// repeat returns each of a trial's measurements, over all trials.
func (l lab) repeat(trial func(rng *rand.Rand) ([]float64, error)) (byMeasurement [][]float64, err error) {
	for i := range l.Trials {
		if err := l.ctx.Err(); err != nil {
			return nil, err
		}
		measurements, err := trial(rand.New(rand.NewPCG(l.Seed, l.experiment<<32|uint64(i))))
		if err != nil {
			return nil, err
		}
		if i == 0 {
			byMeasurement = make([][]float64, len(measurements))
		}
		for j, v := range measurements {
			byMeasurement[j] = append(byMeasurement[j], v)
		}
	}
	return byMeasurement, nil
}
