package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A definition is a [Kernel] on slices of one precision. Its functions fill all of their destinations.
type definition[T sphere.Float] struct {
	forward   func(dst []T, in [][]T) error
	gradients []gradientFunc[T]
	joint     func(dst [][]T, p pass[T])
	// constants is the number of last inputs that joint leaves out.
	constants       int
	expectGradients func()
	saved           []saved[T]
	readsResult     bool
	// products is the op's own set of vector kernels, which may be told to use bfloat16.
	products *kernel.Set[T]
	sides    *layout.Sides
	sum      *foldedSum[T]
}

type gradientFunc[T sphere.Float] func(dst []T, p pass[T])

// A pass is what a gradient may read.
type pass[T sphere.Float] struct {
	Inputs           [][]T
	Output, Upstream []T
}

func passOf[T sphere.Float](in [][]T) pass[T] {
	n := len(in) - 2
	return pass[T]{Inputs: in[:n], Output: in[n], Upstream: in[n+1]}
}

// infallible is the definition of an op that has nothing but a forward function, which cannot fail.
func infallible[T sphere.Float](forward func(dst []T, in [][]T)) definition[T] {
	return definition[T]{forward: func(dst []T, in [][]T) error {
		forward(dst, in)
		return nil
	}}
}

// must is for plans and tables whose arguments package ops has checked. The machine reports the panic as an error.
func must[T any](result T, err error) T {
	if err != nil {
		ir.Failf("%w", err)
	}
	return result
}

// A foldedSum is a residual path, or another share of a gradient, that an op adds to its result
// while that is still in cache.
type foldedSum[T sphere.Float] struct {
	// addend is nil unless the machine has folded a sum into this call.
	// It and the result then have their channels last.
	addend []T
}

// saved asks for a slice to be pointed at so many values before each pass of an op.
// The forward pass finds anything there.
type saved[T sphere.Float] struct {
	slice *[]T
	size  int
}

func savedMemory[T sphere.Float](all []saved[T]) *Saved {
	if all == nil {
		return nil
	}
	offsets := []int{0}
	for i, k := range all {
		offsets = append(offsets, offsets[i]+scratch.Stride[T](k.size))
	}
	return &Saved{Size: offsets[len(all)], Lend: func(memory value.Buffer) {
		for i, k := range all {
			*k.slice = nil
			if memory.Len() > 0 {
				*k.slice = value.As[T](memory.Part(offsets[i], k.size))
			}
		}
	}}
}
