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
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/score"
)

// A Scheme is all that a model needs from its task to be used on new data: its layout, the normalisation, the
// static fields, what lies above its band, and its baselines. It does not need the task. Any number of
// goroutines may use it at once.
type Scheme struct {
	layout   Layout
	origin   Origin
	space    *Space
	in, out  *normalization
	forcings []*normalization
	// static is normalised already.
	static []float64
	used   used

	// A model of an earlier format has none of the following.
	envelope *envelope
	detail   *detail
	// bounds has the lowest and the highest value of each output channel.
	bounds []float64
	// spread has an ensemble's factor on the noise of each output channel.
	spread []float64
	// climate is that of the Anomalies. It, the detail and the baselines lie at the points of target.
	climate   *score.Climatology
	baselines *score.Baselines
	target    placement
	// files says how those of training held their points.
	files fileRecord
}

// A Batch is normalised examples. An array that a problem has no use for is empty.
type Batch struct {
	// Inputs have the channels of [Layout.InputShape].
	// In training, those from the clock on come again for each step that is unrolled.
	Inputs graph.Array[float64]
	// Steps is (samples, steps) if training takes several steps or members.
	// It is the input "steps" of [Layout.Unrolled].
	Steps graph.Array[float64]
	// Hints are those of [Problem].
	Hints graph.Array[float64]
	// Targets are fields, numbers, or the numbers of classes. Valid is 0 where they are missing.
	Targets, Valid graph.Array[float64]
}

// A Predictor is a model: it maps a batch's inputs to normalised outputs, or to a score for each class.
type Predictor func(Batch) (graph.Array[float64], error)

var errNoScheme = errors.New("task: a Scheme must come from SchemeFrom, or from examples that have been read")

func (s *Scheme) made() bool { return s != nil && s.in != nil }

// Layout returns what the model takes and gives.
func (s *Scheme) Layout() Layout {
	if s == nil {
		return Layout{}
	}
	return s.layout
}

func (s *Scheme) outputSpace() *Space {
	if s.layout.GivesFields() {
		return s.space
	}
	return numberSpace()
}

// outputSize counts the values that a model gives for one sample.
func (s *Scheme) outputSize() int { return s.layout.OutputChannels() * s.outputSpace().Size() }

// runBare checks what a predictor gives.
func (s *Scheme) runBare(predict Predictor, b Batch) ([]float64, error) {
	if predict == nil {
		return nil, errors.New("task: the predictor is nil")
	}
	outputs, err := predict(b)
	if count := b.Inputs.Len(); err == nil && len(outputs.Data) != count*s.outputSize() {
		err = fmt.Errorf("the model gives the shape %v, where %d samples need %d channels each",
			outputs.Shape, count, s.layout.OutputChannels())
	}
	return outputs.Data, err
}

// run also keeps a forecast within its envelope.
func (s *Scheme) run(predict Predictor, b Batch) ([]float64, error) {
	outputs, err := s.runBare(predict, b)
	if err != nil || s.envelope == nil {
		return outputs, err
	}
	for i, input := range slices.Collect(slices.Chunk(b.Inputs.Data, len(b.Inputs.Data)/b.Inputs.Len())) {
		s.envelope.hold(outputs[i*s.outputSize():], input, s.valid(input))
	}
	return outputs, nil
}

// finish turns one sample's output for a date into the data's own units, or into probabilities, with NaN at the
// points that are not known.
func (s *Scheme) finish(output, input []float64, date dataset.Date) error {
	if !isFinite(floats.Sum(output)) {
		return fmt.Errorf("the prediction is %w: the input is not, or is far from the training data",
			train.ErrNotFinite)
	}
	if s.out == nil {
		softmax(output, len(s.layout.Classes))
	} else {
		s.out.restore(output, date)
	}
	if s.layout.OnGrid() {
		s.keepWithinBounds(output)
	}
	if !s.layout.Masked || !s.layout.GivesFields() {
		return nil
	}
	valid, size := s.valid(input), s.space.Size()
	for i := range output {
		// Other variables than the input's have a mask of their own, which is known only from training.
		missing := s.layout.Alike && i < len(valid) && valid[i] == 0 ||
			s.layout.Gives == PointClasses && allMissing(valid, i%size, size)
		if missing || s.out != nil && s.out.unknown != nil && s.out.unknown[i] {
			output[i] = math.NaN()
		}
	}
	return nil
}

func allMissing(valid []float64, point, size int) bool {
	for ; point < len(valid); point += size {
		if valid[point] != 0 {
			return false
		}
	}
	return true
}

// Predict takes samples (samples, channels, ...) in the data's own units, and returns the same, or the probability of
// each class. A forecast takes the channels of each past step, the latest first, and an ensemble gives a fresh member
// for each sample. It is an error if the model needs to know the time, or has forcings.
func (s *Scheme) Predict(predict Predictor, samples graph.Array[float64]) (outputs graph.Array[float64], err error) {
	if !s.made() {
		return outputs, errNoScheme
	}
	l, count := s.layout, samples.Len()
	if want := l.shapeOf(count, l.pastChannels()); samples.Validate() != nil || !slices.Equal(samples.Shape, want) {
		return outputs, fmt.Errorf("the model takes samples of the shape %v, got %d values of shape %v",
			want[1:], len(samples.Data), samples.Shape)
	}
	if l.timedChannels() > 0 {
		return outputs, errors.New("the model takes the time of year and day, or forcings, " +
			"so it needs a file with dates")
	}
	var b Batch
	inputs := reshape(&b.Inputs, l.InputShape(count)...)
	rng := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	for i, input := range inputs {
		past := s.past(input)
		copy(past, samples.Data[i*len(past):])
		s.in.apply(past)
		s.completePast(input)
		s.drawNoise(s.stepOf(input, 0, 1), rng)
	}
	outputs.Data, err = s.run(predict, b)
	for i := 0; i < count && err == nil; i++ {
		err = s.finish(outputs.Data[i*s.outputSize():][:s.outputSize()], inputs[i], dataset.Date{})
	}
	if err != nil {
		return graph.Array[float64]{}, err
	}
	outputs.Shape = []int{count, l.OutputChannels()}
	if l.GivesFields() {
		outputs.Shape = l.shapeOf(count, l.OutputChannels())
	}
	return outputs, nil
}
