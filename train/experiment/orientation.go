package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// Orientation turns one field (1, 1, LMax, MMax, 2) by random rotations of up to 45°, and
// asks for the sign of the rotation vector's x part. The quaternion stacks see the rotation
// itself. Its metric is "accuracy", on new rotations: for validation, others than the test's.
func Orientation(field graph.Array[float32], validation bool) Task {
	return Task{
		name:   "orientation",
		models: []string{SMHA, SMHAEquivariant, MHA, Static, QuaternionConsume, QuaternionTransport},
		epochs: 3,
		prepare: func(s Settings, seed uint64) (contest, error) {
			o, err := newOrientation(field, s, seed, validation)
			return o.run, err
		},
	}
}

// turned is copies of a field, each with its rotation and its label.
type turned struct {
	fields    coefficients
	rotations []quat.Number
	labels    []int
}

type orientation struct {
	lineup
	training, test turned
}

func newOrientation(field graph.Array[float32], s Settings, seed uint64, validation bool) (*orientation, error) {
	const trainingSamples, testSamples, width, depth = 2000, 2000, 16, 2
	if shape := field.Shape; field.Validate() != nil || len(shape) != 5 || shape[0]*shape[1] != 1 || shape[4] != 2 {
		return nil, fmt.Errorf("need the coefficients of one field, (1, 1, LMax, MMax, 2), got %v", shape)
	}
	band := sphere.BandLimit(cmp.Or(s.BandLimit, classifyDegrees))
	kept, err := sphere.Resize(nil, field.Data, coefficients{field}.band(), band)
	if err != nil {
		return nil, err
	}
	field = graph.NewArray(kept, 1, 1, band.LMax, band.MMax, 2)
	scaled, _, err := standardize(field, field)
	if err != nil {
		return nil, err
	}
	testStream := uint64(2)
	if validation {
		testStream++
	}
	training, trainingErr := turn(scaled, trainingSamples, rand.New(rand.NewPCG(seed, 0)))
	test, testErr := turn(scaled, testSamples, rand.New(rand.NewPCG(seed, testStream)))
	return &orientation{s.classifiers(band, width, depth, 2), training, test}, errors.Join(trainingErr, testErr)
}

func turn(field coefficients, count int, rng *rand.Rand) (t turned, err error) {
	const widest = math.Pi / 4
	for len(t.rotations) < count {
		vector := quat.Number{Imag: 2*rng.Float64() - 1, Jmag: 2*rng.Float64() - 1, Kmag: 2*rng.Float64() - 1}
		if quat.Abs(vector) <= 1 {
			t.rotations, t.labels = append(t.rotations, quat.Exp(quat.Scale(widest/2, vector))), append(t.labels, int(math.Ceil(vector.Imag)))
		}
	}
	if t.fields.Array, err = field.Gather(nil, make([]int, count)); err == nil {
		t.fields, err = rotateEach(t.fields, func(i int) quat.Number { return t.rotations[i] })
	}
	return t, err
}

func (o *orientation) run(ctx context.Context, model string, settings train.Settings) (Result, error) {
	result, scores, err := o.scores(ctx, model, settings)
	if err != nil {
		return result, err
	}
	accuracy, err := train.Accuracy(scores, o.test.labels)
	result.Metrics = map[string]float64{"accuracy": accuracy}
	result.maps = []fieldMap{o.test.fields.mapOf(0, "a test sample")}
	return result, err
}

func (o *orientation) scores(ctx context.Context, model string, settings train.Settings) (result Result, scores graph.Array[float32], err error) {
	if isStacks(model) {
		s, result, err := fitStacks(ctx, model, o.training.rotations, o.training.labels, 2, "the rotation's quaternion, not the field", settings)
		if err == nil {
			scores, err = s.Score(o.test.rotations)
		}
		return result, scores, err
	}
	result, score, err := o.fitClassifier(ctx, model, o.training.fields, o.training.labels, settings)
	if err == nil {
		scores, err = score(o.test.fields.Array)
	}
	if model == SMHAEquivariant || model == Static {
		result.Note = "is invariant, and sees a rotation only through aliasing"
	}
	return result, scores, err
}
