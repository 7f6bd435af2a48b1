package native

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// This file has the kernels that are one short loop.

func erf[T sphere.Float]() definition[T] {
	const cost = 16
	return infallible(func(dst []T, in [][]T) {
		parallel.Each(len(dst), cost, func(i int) { dst[i] = T(math.Erf(float64(in[0][i]))) })
	})
}

func pool[T sphere.Float](p ir.Pool) definition[T] {
	return infallible(func(dst []T, in [][]T) {
		sums := value.BufferOf(in[0]).Doubles()
		if p.Exchange != nil {
			p.Exchange(sums)
		}
		for i, sum := range sums {
			dst[i] = T(sum)
		}
	})
}

func check[T sphere.Float](c ir.Check) definition[T] {
	return definition[T]{forward: func(dst []T, in [][]T) error {
		for i, v := range in[0] {
			if !c.Has(float64(v)) {
				return fmt.Errorf(c.Complaint, v, i)
			}
		}
		copy(dst, in[0])
		return nil
	}}
}

// standings sorts the members, where the decomposition compares all pairs.
func standings[T sphere.Float](shape []int) definition[T] {
	members, places := shape[1], product(shape[2:])
	return infallible(func(dst []T, in [][]T) {
		const costPerMember = 16
		x := in[0]
		parallel.Ranges(len(dst)/members, costPerMember*members, func(from, to int) {
			order := make([]int, members)
			for i := from; i < to; i++ {
				for member := range order {
					order[member] = (i/places*members+member)*places + i%places
				}
				slices.SortFunc(order, func(a, b int) int { return cmp.Compare(x[a], x[b]) })
				for below := 0; below < members; {
					end := below + 1
					for end < members && x[order[end]] == x[order[below]] {
						end++
					}
					for _, tied := range order[below:end] {
						dst[tied] = T(below - (members - end))
					}
					below = end
				}
			}
		})
	})
}
