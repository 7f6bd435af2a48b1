package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// BatchNorm standardises each channel of x (batch, channels, ...), then applies
// gain and bias, both (channels). It adds 1e-5 to the variance.
//
// running is an input node (2, channels) that holds means, then variances, and
// gets no gradient. In training the op uses the batch's own statistics, and
// moves running a tenth of the way towards them, in place. Otherwise, and for a
// batch with only one value in each channel, it uses running as it is.
func BatchNorm(x, gain, bias, running *gorgonia.Node, training bool) (*gorgonia.Node, error) {
	return byDtype(x, batchNorm[float32], batchNorm[float64])(x, gain, bias, running, training)
}

func batchNorm[T sphere.Float](x, gain, bias, running *gorgonia.Node, training bool) (*gorgonia.Node, error) {
	const op = "BatchNorm"
	if err := checkNodes(op, x, gain, bias, running); err != nil {
		return nil, err
	}
	if x.Dims() < 2 || !hasShape(gain, x.Shape()[1]) || !hasShape(bias, x.Shape()[1]) ||
		!hasShape(running, 2, x.Shape()[1]) || running.Dtype() != x.Dtype() {
		return nil, shapeError(op, "x (batch, channels, ...), gain (channels), bias (channels) and running (2, channels) of one dtype",
			x, gain, bias, running)
	}
	n := &batchNormalizer[T]{channels: x.Shape()[1], places: product(x.Shape()[2:])}
	n.count = x.Shape()[0] * n.places
	n.fromBatch = training && n.count > 1
	n.means, n.inverseDeviations = make([]float64, n.channels), make([]float64, n.channels)
	return Apply(Definition[T]{
		Name: op, Shape: x.Shape(), Forward: n.forward,
		Gradients: []Gradient[T]{
			n.inputGradient,
			func(dst []T, p Pass[T]) {
				parallel.Each(n.channels, n.count, func(c int) { dst[c] = T(n.alongInput(c, p)) })
			},
			func(dst []T, p Pass[T]) {
				parallel.Each(n.channels, n.count, func(c int) { dst[c] = T(n.total(c, p.Upstream)) })
			},
		},
	}, x, gain, bias, running)
}

type batchNormalizer[T sphere.Float] struct {
	channels, places, count  int
	fromBatch                bool
	means, inverseDeviations []float64
}

// indices yields the places of channel c.
func (n *batchNormalizer[T]) indices(c int) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for first := c * n.places; first < n.count*n.channels; first += n.channels * n.places {
			for i := first; i < first+n.places; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

func (n *batchNormalizer[T]) standardized(c int, v T) float64 {
	return (float64(v) - n.means[c]) * n.inverseDeviations[c]
}

func (n *batchNormalizer[T]) total(c int, values []T) (sum float64) {
	for i := range n.indices(c) {
		sum += float64(values[i])
	}
	return sum
}

// alongInput returns the dot product of upstream and the standardised input.
func (n *batchNormalizer[T]) alongInput(c int, p Pass[T]) (sum float64) {
	for i := range n.indices(c) {
		sum += float64(p.Upstream[i]) * n.standardized(c, p.Inputs[0][i])
	}
	return sum
}

func (n *batchNormalizer[T]) forward(dst []T, in [][]T) error {
	const momentum = 0.1
	x, gain, bias, means, variances := in[0], in[1], in[2], in[3][:n.channels], in[3][n.channels:]
	parallel.Each(n.channels, n.count, func(c int) {
		mean, variance := float64(means[c]), float64(variances[c])
		if n.fromBatch {
			mean = n.total(c, x) / float64(n.count)
			var squares float64
			for i := range n.indices(c) {
				squares += (float64(x[i]) - mean) * (float64(x[i]) - mean)
			}
			variance = squares / float64(n.count)
			// One bad batch must not spoil the statistics for good.
			if unbiased := T(squares / float64(n.count-1)); !math.IsNaN(squares) && !math.IsInf(float64(unbiased), 0) {
				means[c] += momentum * (T(mean) - means[c])
				variances[c] += momentum * (unbiased - variances[c])
			}
		}
		n.means[c], n.inverseDeviations[c] = mean, 1/math.Sqrt(variance+varianceFloor)
		for i := range n.indices(c) {
			dst[i] = T(n.standardized(c, x[i]))*gain[c] + bias[c]
		}
	})
	return nil
}

func (n *batchNormalizer[T]) inputGradient(dst []T, p Pass[T]) {
	parallel.Each(n.channels, n.count, func(c int) {
		var mean, along float64
		if n.fromBatch {
			mean, along = n.total(c, p.Upstream)/float64(n.count), n.alongInput(c, p)/float64(n.count)
		}
		scale := float64(p.Inputs[1][c]) * n.inverseDeviations[c]
		for i := range n.indices(c) {
			dst[i] = T(scale * (float64(p.Upstream[i]) - mean - along*n.standardized(c, p.Inputs[0][i])))
		}
	})
}
