package dataset

import (
	"context"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// eachAhead visits the fields of some variables from number first on, as [Fields.ReadMasked] gives them, with one part
// for each variable. The next ones are read meanwhile, on the other cores.
func eachAhead(
	ctx context.Context, variables []*Fields, first int, visit func(index int, parts []float64) error,
) error {
	if variables[0].orEmpty().read == nil {
		return errNotOpened
	}
	size := variables[0].layout.size()
	pipeline := parallel.NewPipeline(len(variables) * size)
	slots := make([]*[]float64, pipeline.Slots())
	defer func() {
		for _, memory := range slots {
			if memory != nil {
				spareFields.Put(memory)
			}
		}
	}()
	return pipeline.Run(variables[0].Len()-first, func(item, slot int) (err error) {
		if slots[slot] == nil {
			slots[slot] = borrow(len(variables) * size)
		}
		err = ctx.Err()
		for part := 0; part < len(variables) && err == nil; part++ {
			err = variables[part].readWithGaps((*slots[slot])[part*size:][:size], first+item)
		}
		return err
	}, func(item, slot int) error { return visit(first+item, *slots[slot]) })
}
