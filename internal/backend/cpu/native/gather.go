package native

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func checkIndices[T sphere.Float](indices []T, length int) error {
	if i := slices.IndexFunc(indices, func(v T) bool { return !ir.Indices(length).Has(float64(v)) }); i >= 0 {
		return fmt.Errorf("index %d is %v, not a whole number from 0 to %d", i, indices[i], length-1)
	}
	return nil
}

func gather[T sphere.Float](l ir.Lookup) definition[T] {
	return definition[T]{forward: func(dst []T, in [][]T) error {
		if err := checkIndices(in[1], l.Length); err != nil {
			return err
		}
		parallel.Each(l.Outer*l.Picks, l.Inner, func(i int) {
			picked := row(dst, i, l.Inner)
			source := row(in[0], i/l.Picks, l.Length*l.Inner)
			if l.Shared {
				copy(picked, row(source, int(in[1][i%l.Picks]), l.Inner))
				return
			}
			for j, index := range row(in[1], i, l.Inner) {
				picked[j] = source[int(index)*l.Inner+j]
			}
		})
		return nil
	}}
}

func scatter[T sphere.Float](l ir.Lookup) definition[T] {
	k := kernel.Active[T]()
	return definition[T]{forward: func(dst []T, in [][]T) error {
		if err := checkIndices(in[1], l.Length); err != nil {
			return err
		}
		parallel.Each(l.Outer, (l.Length+l.Picks)*l.Inner, func(outer int) {
			sums := row(dst, outer, l.Length*l.Inner)
			clear(sums)
			for pick := range l.Picks {
				i := outer*l.Picks + pick
				if l.Shared {
					sum := row(sums, int(in[1][pick]), l.Inner)
					k.AddScaled(sum, sum, row(in[0], i, l.Inner), 1)
					continue
				}
				for j, index := range row(in[1], i, l.Inner) {
					sums[int(index)*l.Inner+j] += in[0][i*l.Inner+j]
				}
			}
		})
		return nil
	}}
}
