package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// BatchNormOptions say where [BatchNorm] takes its statistics from.
type BatchNormOptions struct {
	Training bool
	// Pool is for a batch that several processes share. It replaces sums over
	// this one's samples by those over all, in the forward and the backward pass.
	Pool func(sums []float64)
}

// BatchNorm standardises each channel of x (batch, channels, ...), then applies
// gain and bias, both (channels). It adds 1e-5 to the variance.
//
// running is an input node (2, channels) that holds means, then variances, and
// gets no gradient. In training the op uses the batch's own statistics, and
// moves running a tenth of the way towards them, in place. Otherwise, and for a
// batch with only one value in each channel, it uses running as it is.
func BatchNorm(x, gain, bias, running *gorgonia.Node, options BatchNormOptions) (*gorgonia.Node, error) {
	return Norms{}.BatchNorm(x, gain, bias, running, options)
}

// BatchNorm is the function of that name.
func (n Norms) BatchNorm(x, gain, bias, running *gorgonia.Node, options BatchNormOptions) (*gorgonia.Node, error) {
	const op = "BatchNorm"
	if err := checkNodes(op, x, gain, bias, running); err != nil {
		return nil, err
	}
	if x.Dims() < 2 || !hasShape(gain, x.Shape()[1]) || !hasShape(bias, x.Shape()[1]) ||
		!hasShape(running, 2, x.Shape()[1]) || running.Dtype() != x.Dtype() {
		return nil, shapeError(op,
			"x (batch, channels, ...), gain (channels), bias (channels) and running (2, channels) of one dtype",
			x, gain, bias, running)
	}
	return formula(op, func(in []term) term {
		channels := in[0].Dim(1)
		x := in[0].Reshape(in[0].Dim(0), channels, product(in[0].Shape()[2:]))
		stored := in[3].Detach().Reshape(2, channels, 1)
		centred, variances := x.Sub(stored.Slice(0, 0, 1)), stored.Slice(0, 1, 2)
		if options.Training {
			centred, variances = options.byBatch(x, stored, in[3])
		}
		factors := variances.Shift(n.epsilon()).Power(-0.5).Mul(in[1].Along(1, 3))
		return centred.Mul(factors).Add(in[2].Along(1, 3)).Reshape(in[0].Shape()...)
	}, x, gain, bias, running)
}

// byBatch takes the statistics of x (batch, channels, places), if it has enough values, and moves the running ones.
func (o BatchNormOptions) byBatch(x, stored, running term) (centred, variances term) {
	const momentum = 0.1
	channels, one := x.Dim(1), x.Number(1)
	kept := []int{1, channels, 1}
	pooled := func(sums term) term { return ir.New(ir.Pool{Exchange: o.Pool}, sums.Shape(), sums) }
	ownCount := x.Table([]float64{float64(x.Size() / channels)}, 1, 1, 1)
	sumsAndCount := pooled(ir.Concat(1, x.SumTo(kept), ownCount))
	count := sumsAndCount.Slice(1, channels, channels+1).Detach()
	enough := one.Less(count)
	means := ir.Where(enough, sumsAndCount.Slice(1, 0, channels).Div(count), stored.Slice(0, 0, 1))
	centred = x.Sub(means)
	squares := pooled(centred.Square().SumTo(kept))
	variances = ir.Where(enough, squares.Div(count), stored.Slice(0, 1, 2))

	unbiased := squares.Div(count.Sub(one).Maximum(one))
	change := ir.Concat(0, means, unbiased).Sub(stored).Scale(momentum)
	// One bad batch must not spoil the statistics for good.
	moved := stored.Add(change.Keep(enough.Mul(unbiased.IsFinite())))
	return centred, variances.Assigning(running, moved)
}
