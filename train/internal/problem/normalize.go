package problem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

// A normalization takes a mean field from each channel, and divides the rest by its root mean square.
type normalization struct {
	space *Space
	mean  []float64 // one sample
	scale []float64 // for each channel
	// unknown marks the points that no training sample had, if there are any. Their mean is that of the others.
	unknown []bool
	// constant marks the channels that never changed. It is not saved.
	constant []bool
	// cycle, if set, is taken away before the mean.
	cycle *cycle
}

// A cycle is what a climatology adds to the mean at a date, in a space.
type cycle struct {
	terms   [][]float64
	weights func(dataset.Date) []float64
}

// add adds a multiple of it to the first channels.
func (c *cycle) add(dst []float64, date dataset.Date, factor float64) {
	if c == nil {
		return
	}
	// The climatology's first term is its mean.
	for k, weight := range c.weights(date)[1:] {
		floats.AddScaled(dst, factor*weight, c.terms[k][:len(dst)])
	}
}

// without goes through some samples of a series, less the cycle.
func (c *cycle) without(series *Series, samples []int) walk {
	return func(visit func([]float64)) error {
		return series.store.each(samples, func(sample int, values []float64) {
			date, _ := series.Date(sample)
			c.add(values, date, -1)
			visit(values)
		})
	}
}

// read fills the start of dst with a normalised sample.
func (n *normalization) read(dst []float64, series *Series, sample int) error {
	dst = dst[:series.store.size]
	if err := series.store.get(dst, sample); err != nil {
		return err
	}
	date, _ := series.Date(sample)
	n.cycle.add(dst, date, -1)
	n.apply(dst)
	return nil
}

func (n *normalization) eachRead(series *Series, samples []int, visit func(values []float64)) error {
	return n.cycle.without(series, samples)(func(values []float64) {
		n.apply(values)
		visit(values)
	})
}

// restore turns one normalised sample of a date into the data's own units.
func (n *normalization) restore(sample []float64, date dataset.Date) {
	n.undo(sample)
	n.cycle.add(sample[:len(n.mean)], date, 1)
}

// An average adds samples up at each point where they have a value.
type average struct{ sums, counts []float64 }

func (a *average) add(sample []float64) {
	if a.sums == nil {
		a.sums, a.counts = make([]float64, len(sample)), make([]float64, len(sample))
	}
	for i, v := range sample {
		if !math.IsNaN(v) {
			a.sums[i] += v
			a.counts[i]++
		}
	}
}

// mean is NaN where no sample had a value.
func (a *average) mean() []float64 {
	return floats.DivTo(make([]float64, len(a.sums)), a.sums, a.counts)
}

// fitNormalization uses the given samples alone. With flat, the mean is a constant, so that no direction is special.
func fitNormalization(space *Space, samples walk, flat bool) (*normalization, error) {
	var sum average
	if err := samples(sum.add); err != nil {
		return nil, err
	}
	n, size := &normalization{space: space, mean: sum.mean()}, space.Size()
	if err := n.fillUnknown(); err != nil {
		return nil, err
	}
	for field := range slices.Chunk(n.mean, size) {
		if flat {
			floats.ScaleTo(field, space.mean(field, space.one), space.one)
		}
	}
	squares, areas := make([]float64, len(n.mean)/size), make([]float64, len(n.mean)/size)
	err := samples(func(sample []float64) {
		floats.Sub(sample, n.mean)
		for c := range squares {
			square, area := space.product(sample[c*size:], sample[c*size:])
			squares[c], areas[c] = squares[c]+square, areas[c]+area
		}
	})
	for c := 0; c < len(squares) && err == nil; c++ {
		err = n.addScale(math.Sqrt(squares[c] / areas[c]))
	}
	return n, err
}

func (n *normalization) fillUnknown() error {
	size := n.space.Size()
	for first := 0; first < len(n.mean) && slices.ContainsFunc(n.mean[first:], math.IsNaN); first += size {
		if n.unknown == nil {
			n.unknown = make([]bool, len(n.mean))
		}
		level := n.space.mean(n.mean[first:], n.space.one)
		if math.IsNaN(level) {
			return fmt.Errorf("channel %d is missing from every training sample", first/size)
		}
		for i := first; i < first+size; i++ {
			n.unknown[i] = math.IsNaN(n.mean[i])
			if n.unknown[i] {
				n.mean[i] = level
			}
		}
	}
	return nil
}

// addScale gives a channel that never changes the size of its values, or 1, so that a later
// change stays of modest size.
func (n *normalization) addScale(deviation float64) error {
	const rounding = 1e-12
	mean := n.mean[len(n.scale)*n.space.Size():]
	level := math.Sqrt(n.space.mean(mean, mean))
	if !isFinite(deviation + level) {
		return fmt.Errorf("the values of channel %d are too large to normalise", len(n.scale))
	}
	constant := deviation <= rounding*level
	if constant {
		deviation = cmp.Or(level, 1)
	}
	n.scale, n.constant = append(n.scale, deviation), append(n.constant, constant)
	return nil
}

// apply normalises samples in place, and undo does the opposite.
func (n *normalization) apply(samples []float64) {
	n.eachField(samples, func(field, mean []float64, scale float64) {
		floats.Scale(1/scale, floats.SubTo(field, field, mean))
	})
}

func (n *normalization) undo(samples []float64) {
	n.eachField(samples, func(field, mean []float64, scale float64) { floats.AddScaledTo(field, mean, scale, field) })
}

func (n *normalization) eachField(samples []float64, visit func(field, mean []float64, scale float64)) {
	size := n.space.Size()
	for i := range len(samples) / size {
		c := i % len(n.scale)
		visit(samples[i*size:][:size], n.mean[c*size:][:size], n.scale[c])
	}
}

func (n *normalization) archive() train.Archive {
	mean := slices.Clone(n.mean)
	for i, unknown := range n.unknown {
		if unknown {
			mean[i] = math.NaN()
		}
	}
	return train.Archive{Tensors: map[string]train.Tensor{
		"mean":  {Array: graph.NewArray(mean, append([]int{len(n.scale)}, n.space.shape...)...)},
		"scale": {Array: graph.NewArray(n.scale, len(n.scale))},
	}}
}

func normalizationFrom(a train.Archive, space *Space, channels int) (*normalization, error) {
	n := &normalization{space: space, mean: slices.Clone(a.Tensors["mean"].Data), scale: a.Tensors["scale"].Data}
	if len(n.scale) != channels || len(n.mean) != channels*space.Size() || !(floats.Min(n.scale) > 0) {
		return nil, errors.New("its normalisation does not fit its channels")
	}
	return n, n.fillUnknown()
}

// adopt takes the numbers of a saved normalisation, if they are its own but for rounding and the
// scales of constant channels.
func (n *normalization) adopt(a train.Archive) bool {
	const rounding = 1e-9
	saved, err := normalizationFrom(a, n.space, len(n.scale))
	if err != nil ||
		floats.Distance(n.mean, saved.mean, 2) > rounding*(floats.Norm(saved.mean, 2)+floats.Norm(saved.scale, 2)) {
		return false
	}
	for c, scale := range saved.scale {
		if !n.constant[c] && math.Abs(n.scale[c]-scale) > rounding*scale {
			return false
		}
	}
	n.mean, n.scale = saved.mean, saved.scale
	return true
}
