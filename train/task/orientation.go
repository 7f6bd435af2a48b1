package task

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/num/quat"
)

// Orientation turns the input's first sample by 6,000 random rotations of up to 45°, and asks for the sign of the
// rotation vector's x part.
type Orientation struct{}

// Describe implements [Task].
func (Orientation) Describe() About {
	return About{Name: "orientation", Help: "tell which way one field has been turned", Rate: 0.01}
}

// Pose gives each example one rotation, which follows from the seed.
func (Orientation) Pose(*Data) (Problem, error) {
	const rotations = 6000
	p := Problem{Gives: Class, Alter: turn, Hint: RotationHint, Hints: 4}
	for i := range rotations {
		p.Examples = append(p.Examples, Example{Inputs: []int{0}, Label: []string{"negative", "positive"}[i%2]})
	}
	return p, nil
}

func turn(d *Draw) error {
	const widest = math.Pi / 4
	rng := rand.New(rand.NewPCG(d.Seed, uint64(d.Index)))
	vector := quat.Inf()
	for quat.Abs(vector) > 1 {
		vector = quat.Number{Imag: rng.Float64(), Jmag: 2*rng.Float64() - 1, Kmag: 2*rng.Float64() - 1}
	}
	if d.Label == "negative" {
		vector.Imag = -vector.Imag
	}
	q := quat.Exp(quat.Scale(widest/2, vector))
	copy(d.Hint, []float64{q.Real, q.Imag, q.Jmag, q.Kmag})
	return d.Rotate(q)
}
