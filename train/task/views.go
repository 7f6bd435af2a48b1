package task

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/sphere"
)

// Views asks for a field, given several noisy views of it.
// The first lies as the field does, and the others have been turned by unknown rotations.
// The field itself is turned at random each time, and each view has white noise of mean square 1.
//
// The source needs TargetSamples, and Samples that have those again for each view.
type Views struct{}

// Describe implements [Task].
func (Views) Describe() About {
	return About{
		Name:  "views",
		Help:  "combine noisy views that are not aligned",
		Needs: []Option{TargetOption},
		Model: rotationalFamily,
	}
}

const rotationalFamily = "smha-rotational"

// Pose has the baselines "static filter", of the first view alone, and "wiener", of all the views, which
// is told their rotations.
func (Views) Pose(data *Data) (Problem, error) {
	views, err := copiesOfTarget(data)
	if err != nil {
		return Problem{}, err
	}
	filterOfMean := bestFilter(func(*Draw) float64 { return 1 / float64(views) })
	return Problem{
		Target:    data.Target,
		Isotropic: true,
		Noisy:     true,
		Alter:     drawViews,
		Hint:      "rotations",
		Hints:     anglesOfRotation * views,
		Baselines: []Baseline{
			{Name: "static filter", Fit: bestFilter(func(*Draw) float64 { return 1 })},
			{Name: "wiener", Note: "is told the rotations", Fit: func(p *Prepared) (Guess, error) {
				filter, err := filterOfMean(p)
				return func(output []float64, d *Draw) error { return afterAligning(filter, output, d) }, err
			}},
		},
	}, nil
}

const anglesOfRotation = 3

// copiesOfTarget returns how many times the input has the channels of the target.
func copiesOfTarget(data *Data) (int, error) {
	if data == nil || data.Input == nil || data.Target == nil {
		return 0, errNoData
	}
	channels := func(s *Series) (sum int) {
		for _, v := range s.Variables() {
			sum += v.Channels
		}
		return sum
	}
	in, out := channels(data.Input), channels(data.Target)
	if in%out != 0 {
		return 0, fmt.Errorf("the input has %d channels, which are no copies of the target's %d", in, out)
	}
	return in / out, nil
}

// anyRotation draws uniformly. A quaternion of four normal numbers is zero with probability 0.
func anyRotation(rng *rand.Rand) sphere.Rotation {
	r, _ := sphere.QuaternionRotation(quat.Number{
		Real: rng.NormFloat64(),
		Imag: rng.NormFloat64(),
		Jmag: rng.NormFloat64(),
		Kmag: rng.NormFloat64(),
	})
	return r
}

// turnInto sets dst to some fields after a rotation. They may be the same.
func turnInto(dst, fields []float64, space *Space, r sphere.Rotation) error {
	copy(dst, fields)
	return space.AsCoefficients(dst, func(coeffs []float64, band sphere.Band) error {
		turned, err := sphere.Rotate(nil, coeffs, band, r)
		copy(coeffs, turned)
		return err
	})
}

func drawViews(d *Draw) error {
	err := turnInto(d.Target, d.Target, d.Space, anyRotation(d.Rand))
	views := slices.Collect(slices.Chunk(d.Input, len(d.Target)))
	copy(views[0], d.Target)
	clear(d.Hint)
	for i := 1; i < len(views) && err == nil; i++ {
		r := anyRotation(d.Rand)
		copy(d.Hint[anglesOfRotation*i:], []float64{r.Alpha, r.Beta, r.Gamma})
		err = turnInto(views[i], d.Target, d.Space, r)
	}
	addWhiteNoise(d, 1)
	return err
}

// afterAligning gives a guess the mean of the views, each turned back.
func afterAligning(guess Guess, output []float64, d *Draw) error {
	aligned, back := *d, make([]float64, len(output))
	aligned.Input = make([]float64, len(output))
	for i, view := range slices.Collect(slices.Chunk(d.Input, len(output))) {
		angles := d.Hint[anglesOfRotation*i:]
		r := sphere.Rotation{Alpha: angles[0], Beta: angles[1], Gamma: angles[2]}
		if err := turnInto(back, view, d.Space, r.Inverse()); err != nil {
			return err
		}
		floats.AddScaled(aligned.Input, float64(len(output))/float64(len(d.Input)), back)
	}
	return guess(output, &aligned)
}
