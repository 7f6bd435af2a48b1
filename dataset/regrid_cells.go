package dataset

import (
	"cmp"
	"context"

	"github.com/sphaera/sphaera/dataset/internal/remap"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

func (r *regridding) cellsOf(f *Fields) *remap.Map {
	const half = 0.5
	source := placement{f.Grid(), remap.FrameOf(f.ToGrid)}
	if r.cells[source] == nil {
		r.cells[source] = remap.New(source.grid, source.frame, r.target, r.targetFrame, cmp.Or(r.LeastValid, half))
	}
	return r.cells[source]
}

// moveByCells shows each field to inspect before it writes it, unless that is nil.
func (r *regridding) moveByCells(ctx context.Context, g *group, inspect func(index int, field []float64) error) error {
	cells := r.cellsOf(g.Variables[0])
	method := map[Method]remap.Method{
		MethodConservative: cells.Conservative, MethodNearest: cells.Nearest, MethodDominant: cells.Dominant,
	}[g.Method]
	results := grown(&r.results, len(g.Variables)*r.target.Size())
	return eachAhead(ctx, g.Variables, 0, func(index int, values []float64) (err error) {
		if inspect != nil {
			if err := inspect(index, values); err != nil {
				return err
			}
		}
		if g.pair == nil {
			err = method(ctx, results, values)
		} else {
			err = cells.Both(ctx, method, g.turning(), results, values)
		}
		if err != nil {
			return err
		}
		return r.write(g, index, results)
	})
}

// turning says how the parts of a pair change with the direction of north.
func (g *group) turning() remap.Pair {
	if g.PairedAs == KindStokes {
		return remap.Pair{Spin: 2, Reversed: g.Variables[1].Attribute(stored.PolarizationConvention) == "IAU"}
	}
	return remap.Pair{Spin: 1, Upright: g.followsEarth}
}

// write stores fields from number first on. Each has a part for each of the group's variables.
func (r *regridding) write(g *group, first int, results []float64) error {
	size, parts := r.target.Size(), len(g.places)
	for i := range len(results) / size {
		if err := r.out.WriteValues(g.places[i%parts], first+i/parts, results[i*size:][:size]); err != nil {
			return err
		}
	}
	return nil
}
