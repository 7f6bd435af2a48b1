package score

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/system/memory"
)

// mostValues bounds each stack of fields that is kept, such as a climatology's terms. A large grid gets fewer fields.
const mostValues = 1 << 25

// A Record is the samples that a climatology and baselines are fitted to.
type Record struct {
	Layout
	// Runs lists the samples by number. Within a run, each is one Step after the one before.
	Runs [][]int
	// Dates has the date of each sample, by its number, or is nil.
	Dates []dataset.Date
	// Read fills dst with a sample. Fitting makes a few passes, each in order, and never two calls at once.
	Read func(dst []float64, sample int) error
}

// Bytes bounds the memory that [FitBaselines] takes, and so [FitClimatology] too.
func (r Record) Bytes() float64 {
	if r.Grid.Validate() != nil || len(r.Channels) == 0 {
		return 0
	}
	const solverCopies, workingFields, sketchCopies = 4, 12, 3
	size, count := r.size(), 0
	for _, run := range r.Runs {
		count += len(run)
	}
	terms := float64(min(mostTerms(size), count))
	fitting := solverCopies * terms
	baselines := terms + float64(min(mostModes(size), count)+min(mostDraws(size), count)+quantileCount(size))
	sketch := float64(min(count, r.sketchRows())) * float64(len(r.Channels)*r.sketchPoints())
	return bytesPerValue * (float64(size)*(max(fitting, baselines)+workingFields) + sketchCopies*sketch)
}

func (r Record) validate(ctx context.Context) error {
	if err := r.Layout.validate(); err != nil {
		return err
	}
	samples := r.samples()
	switch {
	case ctx == nil:
		return errNoContext
	case r.Read == nil:
		return errors.New("score: the record has no Read")
	case len(samples) == 0:
		return errors.New("score: the record has no samples")
	case samples[0] < 0:
		return fmt.Errorf("score: the record has the sample %d", samples[0])
	case r.Dates != nil && samples[len(samples)-1] >= len(r.Dates):
		return fmt.Errorf("score: the record has dates, but none for sample %d", samples[len(samples)-1])
	}
	for _, sample := range samples {
		if r.Dates != nil && !r.calendar().Has(r.Dates[sample]) {
			return fmt.Errorf("score: the %s calendar has no %s", r.calendar(), r.Dates[sample])
		}
	}
	return memory.Require(r.Bytes(), "fitting the climatology and the baselines")
}

var errNoContext = errors.New("score: the context is nil")

// calendar is for a valid layout.
func (l Layout) calendar() calendar.Calendar {
	named, _ := calendar.Named(l.Calendar)
	return named
}

// samples lists each once, in the order that is cheapest to read.
func (r Record) samples() []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Runs...))))
}

func (r Record) date(sample int) dataset.Date {
	if r.Dates == nil {
		return dataset.Date{}
	}
	return r.Dates[sample]
}

// each reads some samples in turn. The visitor gets a sample's place among them, and may change the values.
func (r Record) each(ctx context.Context, samples []int, visit func(place int, values []float64) error) error {
	values := make([]float64, r.size())
	for place, sample := range samples {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.Read(values, sample); err != nil {
			return err
		}
		if err := r.checkSample(fmt.Sprintf("sample %d", sample), values); err != nil {
			return err
		}
		if err := visit(place, values); err != nil {
			return err
		}
	}
	return nil
}

// thinned keeps at most so many items, in their order. It draws them at random, with a fixed seed, because an even
// stride could keep to one hour of the day or one longitude.
func thinned(items []int, most int) []int {
	random := rand.New(rand.NewPCG(1, 1))
	kept := make([]int, 0, min(most, len(items)))
	for i, item := range items {
		if random.IntN(len(items)-i) < most-len(kept) {
			kept = append(kept, item)
		}
	}
	return kept
}

// probes picks some of the points at which a field is known, to stand for all of them.
func probes(field []float64, most int) []int {
	var known []int
	for point, v := range field {
		if !math.IsNaN(v) {
			known = append(known, point)
		}
	}
	return thinned(known, most)
}

func orZero(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return v
}

// roundToStored rounds to float32, so that what is saved and loaded gives the same scores.
func roundToStored(fields ...[]float64) {
	for _, field := range fields {
		for i, v := range field {
			field[i] = float64(float32(v))
		}
	}
}

func newFields(count, size int) [][]float64 {
	fields := make([][]float64, count)
	for i := range fields {
		fields[i] = make([]float64, size)
	}
	return fields
}
