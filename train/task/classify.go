package task

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/num/quat"
)

// Classify predicts each sample's label.
type Classify struct {
	// Rotated also tests with each sample turned by a uniformly random rotation, for the metric "accuracy_rotated".
	Rotated bool
}

// Describe implements [Task]. Classifiers are larger than the models of other tasks.
func (Classify) Describe() About {
	return About{Name: "classify", Help: "predict a label", Needs: []Option{LabelsOption}, Width: 32, Depth: 3}
}

// Pose leaves out the samples that are [Source.Unlabelled].
func (c Classify) Pose(data *Data) (Problem, error) {
	labels, err := data.Labels()
	if err != nil {
		return Problem{}, err
	}
	p := Problem{Gives: Class, Examples: []Example{}}
	for sample, label := range labels {
		if !slices.Contains(data.Source.Unlabelled, label) {
			p.Examples = append(p.Examples, Example{Inputs: []int{sample}, Label: label})
		}
	}
	if left := len(labels) - len(p.Examples); left > 0 {
		data.Notef("Left out %d samples that have no label.", left)
	}
	if c.Rotated {
		p.Variant = Variant{Name: "rotated", Alter: rotateAtRandom}
		p.Sweep = Sweep{
			Title: "Accuracy against rotation", Amount: "angle of rotation about a random axis, in degrees",
			At: []float64{0, 15, 30, 60, 90, 135, 180}, Alter: tilt,
		}
	}
	return p, nil
}

func randomVector(d *Draw) quat.Number {
	return quat.Number{Imag: d.Rand.NormFloat64(), Jmag: d.Rand.NormFloat64(), Kmag: d.Rand.NormFloat64()}
}

func rotateAtRandom(d *Draw) error {
	return d.Rotate(quat.Add(quat.Number{Real: d.Rand.NormFloat64()}, randomVector(d)))
}

func tilt(d *Draw, degrees float64) error {
	axis := randomVector(d)
	return d.Rotate(quat.Exp(quat.Scale(degrees*math.Pi/360/quat.Abs(axis), axis)))
}
