package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// Views is [task.Views] with four views, on coefficients (samples, channels, LMax, MMax, 2).
// The fields lose the mean field of the training samples, and are cut to band limit 16.
func Views(training, test graph.Array[float32]) Task {
	const views = 4
	return turnedAtRandom(task.Views{}, views, training, test)
}

// Tumble is [task.Tumble] on the fields of [Views].
func Tumble(training, test graph.Array[float32]) Task {
	return turnedAtRandom(task.Tumble{}, 2, training, test)
}

// turnedAtRandom tells no model where it is, since the fields may lie any way.
func turnedAtRandom(t task.Task, copies int, training, test graph.Array[float32]) Task {
	const usualDegrees = 16
	usual := Settings{
		Epochs: 40, Training: job.Training{BatchSize: 8},
		Options: models.Options{Width: 16, Depth: 1, Heads: 8, Equivariant: true},
	}
	return Task{usual: usual, open: func(_ context.Context, s Settings) (*task.Prepared, error) {
		source, err := sourceOf(training, test)
		if err != nil {
			return nil, err
		}
		shape := source.Samples.Shape
		from := sphere.Band{LMax: shape[2], MMax: shape[3]}
		band := sphere.BandLimit(cmp.Or(s.BandLimit, min(usualDegrees, shape[3])))
		if band.LMax > from.MMax {
			return nil, fmt.Errorf("the fields have a band limit of %d, not %d", from.MMax, band.LMax)
		}
		fields, err := sphere.Resize(nil, source.Samples.Data, from, band)
		if err != nil {
			return nil, err
		}
		size := len(fields) / shape[0]
		lessMean(fields, size, training.Len())
		var repeated []float32
		for sample := range slices.Chunk(fields, size) {
			repeated = append(repeated, slices.Repeat(sample, copies)...)
		}
		source.Samples = graph.NewArray(repeated, shape[0], copies*shape[1], band.LMax, band.MMax, 2)
		source.TargetSamples = graph.NewArray(fields, shape[0], shape[1], band.LMax, band.MMax, 2)
		return s.examplesOf(t, source)
	}}
}

// lessMean takes the mean of the first few samples from them all.
func lessMean(samples []float32, size, first int) {
	mean := make([]float64, size)
	for i, v := range samples[:first*size] {
		mean[i%size] += float64(v) / float64(first)
	}
	for i := range samples {
		samples[i] -= float32(mean[i%size])
	}
}
