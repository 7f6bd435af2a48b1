package problem

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/codec/npy"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
)

// writeRows writes a class or some numbers for each sample.
func (r *rollout) writeRows(ctx context.Context, starts []start, path string) error {
	each := func(visit func(sample int, output []float64) error) error {
		return r.each(ctx, starts, func(o outcome) error { return visit(o.start.sample(), o.values) })
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return atomicfile.Write(path, func(w io.Writer) error { return r.writeTable(w, each) })
	case ".npy":
		return r.writeArray(path, each)
	}
	return fmt.Errorf("cannot write %s: the name of a file of classes or numbers must end in .csv or .npy", path)
}

type answers func(visit func(sample int, output []float64) error) error

// writeTable puts the samples' coordinates last, after the columns that scripts know.
func (r *rollout) writeTable(file io.Writer, each answers) error {
	classes, cells := r.layout.Classes, []string{"sample"}
	if classes != nil {
		cells = append(cells, "label")
	}
	for _, class := range classes {
		cells = append(cells, "p("+class+")")
	}
	for _, v := range r.layout.Outputs {
		cells = append(cells, table.AsText(v.Name))
	}
	var coordinates [][]string
	axes, sampleAxes := r.file().Axes(), r.series.parts[0].sampleAxes
	for _, k := range sampleAxes {
		if hasCoordinates(axes[k]) && (axes[k].Len > 1 || k == alongOf(r.file())) {
			cells = append(cells, table.AsText(axes[k].Name))
			coordinates = append(coordinates,
				combinations(axes, sampleAxes, func(other int) bool { return other != k }))
		}
	}
	if i := slices.IndexFunc(r.file().Scalars(), isPictureName); i >= 0 {
		name := r.file().Scalars()[i]
		cells = append(cells, name.Name)
		coordinates = append(coordinates, slices.Repeat(name.Labels, r.series.Len()))
	}
	w := csv.NewWriter(file)
	err := errors.Join(w.Write(cells), each(func(sample int, output []float64) error {
		cells = append(cells[:0], strconv.Itoa(sample))
		if classes != nil {
			cells = append(cells, table.AsText(classes[floats.MaxIdx(output)]))
		}
		for _, value := range output {
			cells = append(cells, strconv.FormatFloat(value, 'g', r.digits(), 64))
		}
		for _, labels := range coordinates {
			cells = append(cells, table.AsText(labels[sample]))
		}
		return w.Write(cells)
	}))
	w.Flush()
	return cmp.Or(err, w.Error())
}

// digits are all of a number's, and enough of a probability's.
func (r *rollout) digits() int {
	if r.layout.Classes == nil {
		return -1
	}
	return 6
}

func (r *rollout) writeArray(path string, each answers) error {
	codes, shape := make([]float64, len(r.layout.Classes)), []int{r.series.Len()}
	for i, class := range r.layout.Classes {
		var err error
		codes[i], err = strconv.ParseFloat(class, 64)
		if err != nil {
			return fmt.Errorf("cannot write %s: the label %q is no number, so the name must end in .csv", path, class)
		}
	}
	if len(codes) == 0 {
		shape = append(shape, r.outputSize())
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		raw := npy.Header(stored.Float, shape)
		err := each(func(_ int, output []float64) error {
			if len(codes) > 0 {
				output = codes[floats.MaxIdx(output):][:1]
			}
			raw = stored.Float64.Append(raw, output)
			return nil
		})
		if err == nil {
			_, err = w.Write(raw)
		}
		return err
	})
}
