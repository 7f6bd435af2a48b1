package graph

import (
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/value"
)

// TrainInBFloat16 speeds up the training steps that are compiled on these parameters from now on.
// The factors of their dense matrix products are rounded to bfloat16, which has three decimal digits.
// Those are the products of linear layers, MatMul, Einsum, pointwise layers and standard attention.
// The sums, the weights, the transforms, the filters and all of evaluation stay in float32.
//
// It needs float32 parameters and a device or a processor with AVX512_BF16.
// Otherwise it changes nothing, and returns false.
func (p *Parameters[T]) TrainInBFloat16() bool {
	if p == nil {
		return false
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	p.bfloat16 = kernel.Active[T]().HasBFloat16() || p.runsOn != nil && value.Dtype[T]() == tensor.Float32
	return p.bfloat16
}

func (p *Parameters[T]) trainsInBFloat16() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.bfloat16
}
