package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// A normalization takes a mean field from each channel, and divides the rest by its root mean square.
type normalization struct {
	band  sphere.Band
	mean  []float64 // one sample
	scale []float64 // for each channel
	// spectra has, for each channel, each degree's share of the normalised mean square. It is not saved.
	spectra [][]float64
}

// fitNormalization uses the marked samples alone. With flat, the mean is a constant, so that no direction is special.
func fitNormalization(ctx context.Context, ranks *team.Team, s *source, training []bool, flat bool) (*normalization, error) {
	size, one, count := s.sampleSize(), s.band.Size(), 0.0
	for _, marked := range training {
		if marked {
			count++
		}
	}
	sumMarked := func(sums []float64, add func(sample []float64)) error {
		if err := s.each(ctx, ranks, func(first int, batch []float64) error {
			for i := range len(batch) / size {
				if training[first+i] {
					add(batch[i*size:][:size])
				}
			}
			return nil
		}); err != nil {
			return err
		}
		return team.Sum(ranks, "the normalisation", sums)
	}
	n, spectra := &normalization{band: s.band, mean: make([]float64, size)}, make([]float64, size/one*s.band.LMax)
	if err := sumMarked(n.mean, func(sample []float64) { floats.AddScaled(n.mean, 1/count, sample) }); err != nil {
		return nil, err
	}
	for field := range slices.Chunk(n.mean, one) {
		if flat {
			clear(field[1:])
		}
	}
	n.spectra = slices.Collect(slices.Chunk(spectra, s.band.LMax))
	if err := sumMarked(spectra, func(sample []float64) {
		floats.Sub(sample, n.mean)
		for c, spectrum := range n.spectra {
			floats.AddScaled(spectrum, 1/count, zoo.DegreeSquares(sample[c*one:], s.band))
		}
	}); err != nil {
		return nil, err
	}
	return n, n.fitScales()
}

func (n *normalization) fitScales() error {
	const rounding = 1e-12
	varies := false
	for c, spectrum := range n.spectra {
		scale, level := math.Sqrt(floats.Sum(spectrum)), floats.Norm(n.mean[c*n.band.Size():][:n.band.Size()], 2)
		switch {
		case math.IsNaN(scale+level) || math.IsInf(scale+level, 0):
			return fmt.Errorf("the values of channel %d are too large to normalise", c)
		case scale > rounding*level:
			varies = true
		default: // a channel that never changes, such as the relief
			scale = max(level, math.SmallestNonzeroFloat32)
		}
		floats.Scale(1/(scale*scale), spectrum)
		n.scale = append(n.scale, scale)
	}
	if !varies {
		return errors.New("all training samples are the same, so there is nothing to learn")
	}
	return nil
}

// apply normalises a batch in place, and undo does the opposite.
func (n *normalization) apply(batch []float64) {
	n.eachField(batch, func(field, mean []float64, scale float64) { floats.Scale(1/scale, floats.SubTo(field, field, mean)) })
}

func (n *normalization) undo(batch []float64) {
	n.eachField(batch, func(field, mean []float64, scale float64) { floats.AddScaledTo(field, mean, scale, field) })
}

func (n *normalization) eachField(batch []float64, visit func(field, mean []float64, scale float64)) {
	one := n.band.Size()
	for i := range len(batch) / one {
		c := i % len(n.scale)
		visit(batch[i*one:][:one], n.mean[c*one:][:one], n.scale[c])
	}
}

func (n *normalization) archive() train.Archive {
	return train.Archive{Tensors: map[string]train.Tensor{
		"mean":  {Array: graph.NewArray(n.mean, len(n.scale), n.band.LMax, n.band.MMax, 2)},
		"scale": {Array: graph.NewArray(n.scale, len(n.scale))},
	}}
}

func normalizationFrom(a train.Archive, band sphere.Band, channels int) (*normalization, error) {
	n := &normalization{band: band, mean: a.Tensors["mean"].Data, scale: a.Tensors["scale"].Data}
	if len(n.scale) != channels || len(n.mean) != channels*band.Size() || !(floats.Min(n.scale) > 0) {
		return nil, errors.New("its normalisation does not fit its channels")
	}
	return n, nil
}

// resembles allows for the rounding of another machine.
func (n *normalization) resembles(other *normalization) bool {
	const rounding = 1e-9
	return floats.Distance(n.mean, other.mean, 2) <= rounding*(floats.Norm(n.mean, 2)+floats.Norm(n.scale, 2)) &&
		floats.EqualFunc(n.scale, other.scale, func(a, b float64) bool { return math.Abs(a-b) <= rounding*a })
}
