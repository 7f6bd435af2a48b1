package task

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

// A Scheme is all that a model needs from its task to be used on new data: its layout, the normalisation,
// the static fields and the climatology. It does not need the task. Any number of goroutines may use it at once.
type Scheme struct {
	layout  Layout
	space   *Space
	in, out *normalization
	// static is normalised already.
	static  []float64
	climate climatology
	// seen has the digests of the samples that training and validation used, in ascending order.
	seen []float64
}

// A Batch is normalised examples. An array that a problem has no use for is empty.
type Batch struct {
	// Inputs have the channels of [Layout.InputShape]. In training there is a clock for each step that is unrolled.
	Inputs graph.Array[float64]
	// Hints are those of [Problem].
	Hints graph.Array[float64]
	// Targets are fields, numbers, or the numbers of classes. Valid is 0 where they are missing.
	Targets, Valid graph.Array[float64]
}

// A Predictor is a model: it maps a batch's inputs to normalised outputs, or to a score for each class.
type Predictor func(Batch) (graph.Array[float64], error)

// The names of a scheme's tensors.
const (
	prefix       = "normalization."
	inputPrefix  = prefix + "input."
	outputPrefix = prefix + "output."
	staticName   = prefix + "static"
	seenName     = prefix + "seen"
	monthPrefix  = prefix + "month"
)

var errNoScheme = errors.New("task: a Scheme must come from SchemeFrom, or from examples that have been read")

func (s *Scheme) made() bool { return s != nil && s.in != nil }

// Layout returns what the model takes and gives.
func (s *Scheme) Layout() Layout {
	if s == nil {
		return Layout{}
	}
	return s.layout
}

// Archive returns the scheme's numbers, under names that start with "normalization.".
func (s *Scheme) Archive() train.Archive {
	if !s.made() {
		return train.NewArchive()
	}
	a := train.NewArchive().With(inputPrefix, s.in.archive())
	if s.out != nil {
		a = a.With(outputPrefix, s.out.archive())
	}
	if s.static != nil {
		a.Tensors[staticName] = train.Tensor{Array: graph.NewArray(s.static, s.layout.shapeOf(1, channelsOf(s.layout.Static))[1:]...)}
	}
	if s.layout.History == 0 {
		return a
	}
	for month, mean := range s.climate {
		if mean != nil {
			a.Tensors[fmt.Sprint(monthPrefix, month+1)] = train.Tensor{Array: graph.NewArray(mean, s.layout.shapeOf(1, len(s.out.scale))[1:]...), Single: true}
		}
	}
	if s.seen != nil {
		a.Tensors[seenName] = train.Tensor{Array: graph.NewArray(s.seen, len(s.seen))}
	}
	return a
}

// SchemeFrom is the inverse of [Scheme.Archive]. It also returns the archive's other tensors.
func SchemeFrom(l Layout, a train.Archive) (s *Scheme, rest train.Archive, err error) {
	if err := l.Validate(); err != nil {
		return nil, rest, err
	}
	size := l.Band.Size()
	if l.OnGrid() {
		size = l.Grid.Size()
	}
	if len(a.Tensors[inputPrefix+"mean"].Data) < size {
		return nil, rest, errors.New("its normalisation does not fit its fields")
	}
	s = &Scheme{layout: l, space: spaceOf(l), static: a.Tensors[staticName].Data, seen: a.Tensors[seenName].Data}
	s.in, err = normalizationFrom(a.Within(inputPrefix), s.space, channelsOf(l.Inputs))
	if space := s.outputSpace(); err == nil && len(l.Classes) == 0 {
		s.out, err = normalizationFrom(a.Within(outputPrefix), space, channelsOf(l.Outputs))
	}
	fits := len(s.static) == channelsOf(l.Static)*size
	for month := range s.climate {
		s.climate[month] = a.Tensors[fmt.Sprint(monthPrefix, month+1)].Data
		fits = fits && (s.climate[month] == nil || len(s.climate[month]) == s.outputSize())
	}
	if err != nil || !fits {
		return nil, rest, cmp.Or(err, errors.New("its static fields or its climatology do not fit its channels"))
	}
	rest = a.Within("")
	maps.DeleteFunc(rest.Tensors, func(name string, _ train.Tensor) bool {
		return name == staticName || name == seenName || slices.ContainsFunc([]string{inputPrefix, outputPrefix, monthPrefix}, func(own string) bool { return strings.HasPrefix(name, own) })
	})
	return s, rest, nil
}

func (s *Scheme) outputSpace() *Space {
	if s.layout.GivesFields() {
		return s.space
	}
	return numberSpace()
}

// outputSize counts the values that a model gives for one sample.
func (s *Scheme) outputSize() int {
	if s.layout.GivesFields() {
		return s.layout.OutputChannels() * s.space.Size()
	}
	return s.layout.OutputChannels()
}

// readPast puts some samples of a series at the start of a model's input, and adds the channels that do not change.
func (s *Scheme) readPast(input []float64, from *Series, samples []int) error {
	for i, sample := range samples {
		if err := from.store.get(input[i*from.store.size:], sample); err != nil {
			return err
		}
	}
	s.normalizePast(input)
	return nil
}

func (s *Scheme) normalizePast(input []float64) {
	past, rest := s.past(input), input[len(s.past(input)):]
	s.in.apply(past)
	if s.layout.Masked {
		for i := range s.in.mean {
			if rest[i] = 1; math.IsNaN(past[i]) {
				rest[i] = 0
			}
		}
		withoutMissing(past)
		rest = rest[len(s.in.mean):]
	}
	copy(rest, s.static)
}

// past, valid and clockOf return those parts of one sample's input. valid is empty unless points can be missing.
func (s *Scheme) past(input []float64) []float64 {
	return input[:s.layout.pastChannels()*s.space.Size()]
}

func (s *Scheme) valid(input []float64) []float64 {
	if !s.layout.Masked {
		return nil
	}
	return input[len(s.past(input)):][:len(s.in.mean)]
}

func (s *Scheme) clockOf(input []float64, step int) []float64 {
	return input[s.layout.inputChannels(step)*s.space.Size():]
}

// keepMask clears the latest input again at its missing points.
func (s *Scheme) keepMask(input []float64) {
	for i, valid := range s.valid(input) {
		input[i] *= valid
	}
}

// run checks what a predictor gives.
func (s *Scheme) run(predict Predictor, b Batch) ([]float64, error) {
	if predict == nil {
		return nil, errors.New("task: the predictor is nil")
	}
	outputs, err := predict(b)
	if count := b.Inputs.Len(); err == nil && len(outputs.Data) != count*s.outputSize() {
		err = fmt.Errorf("the model gives the shape %v, where %d samples need %d channels each", outputs.Shape, count, s.layout.OutputChannels())
	}
	return outputs.Data, err
}

// finish turns one sample's output into the data's own units, or into probabilities, with NaN at the points that are not known.
func (s *Scheme) finish(output, input []float64) error {
	if !isFinite(floats.Sum(output)) {
		return fmt.Errorf("the prediction is %w: the input is not, or is far from the training data", train.ErrNotFinite)
	}
	if s.out == nil {
		softmax(output, len(s.layout.Classes))
	} else {
		s.out.undo(output)
	}
	if !s.layout.Masked || !s.layout.GivesFields() {
		return nil
	}
	valid, size := s.valid(input), s.space.Size()
	for i := range output {
		// Other variables than the input's have a mask of their own, which is known only from training.
		missing := s.layout.Alike && valid[i] == 0 || s.layout.Gives == PointClasses && allMissing(valid, i%size, size)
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

// Predict takes samples (samples, channels, ...) in the data's own units, and returns the same, or the probability of each class.
// A forecast takes the channels of each past step, the latest first. It is an error if the model needs to know the time.
func (s *Scheme) Predict(predict Predictor, samples graph.Array[float64]) (outputs graph.Array[float64], err error) {
	if !s.made() {
		return outputs, errNoScheme
	}
	l, count := s.layout, samples.Len()
	if want := l.shapeOf(count, l.pastChannels()); samples.Validate() != nil || !slices.Equal(samples.Shape, want) {
		return outputs, fmt.Errorf("the model takes samples of the shape %v, got %d values of shape %v", want[1:], len(samples.Data), samples.Shape)
	}
	if l.Clock {
		return outputs, errors.New("the model takes the time of year and day, so it needs a file with dates")
	}
	var b Batch
	inputs := reshape(&b.Inputs, l.InputShape(count)...)
	for i, input := range inputs {
		copy(s.past(input), samples.Data[i*len(s.past(input)):])
		s.normalizePast(input)
	}
	outputs.Data, err = s.run(predict, b)
	for i := 0; i < count && err == nil; i++ {
		err = s.finish(outputs.Data[i*s.outputSize():][:s.outputSize()], inputs[i])
	}
	if err != nil {
		return graph.Array[float64]{}, err
	}
	if outputs.Shape = []int{count, l.OutputChannels()}; l.GivesFields() {
		outputs.Shape = l.shapeOf(count, l.OutputChannels())
	}
	return outputs, nil
}

// reshape gives an array a shape, in the memory that it has if that is enough, and returns its samples.
func reshape(a *graph.Array[float64], shape ...int) [][]float64 {
	size := 1
	for _, n := range shape[1:] {
		size *= n
	}
	*a = graph.NewArray(slices.Grow(a.Data[:0], shape[0]*size)[:shape[0]*size], shape...)
	return slices.Collect(slices.Chunk(a.Data, size))
}
