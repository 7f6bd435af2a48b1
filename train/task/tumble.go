package task

import (
	"cmp"
	"fmt"
)

// Tumble shows a field x and R·x for an unknown rotation R, each with white noise of deviation 0.3, and asks for R·R·x.
// The field itself is turned at random each time.
//
// The source needs TargetSamples, and Samples that have those twice.
type Tumble struct{}

// Describe implements [Task].
func (Tumble) Describe() About {
	return About{
		Name:  "tumble",
		Help:  "go on with an unknown rotation",
		Needs: []Option{TargetOption},
		Model: rotationalFamily,
	}
}

// Pose has only the usual baseline.
func (Tumble) Pose(data *Data) (Problem, error) {
	copies, err := copiesOfTarget(data)
	if err != nil || copies != 2 {
		return Problem{}, cmp.Or(err, fmt.Errorf("the input needs the target's channels twice, not %d times", copies))
	}
	return Problem{Target: data.Target, Isotropic: true, Noisy: true, Alter: tumble}, nil
}

func tumble(d *Draw) error {
	const deviation = 0.3
	first, second := d.Input[:len(d.Target)], d.Input[len(d.Target):]
	start, step := anyRotation(d.Rand), anyRotation(d.Rand)
	err := cmp.Or(
		turnInto(first, d.Target, d.Space, start),
		turnInto(second, first, d.Space, step),
		turnInto(d.Target, second, d.Space, step),
	)
	addWhiteNoise(d, deviation)
	return err
}
