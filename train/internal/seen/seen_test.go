package seen

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const count, used = 120, 100

// weather forgets its past at a rate, and has a cycle of four steps that may be far larger.
func weather(seed uint64, memory, cycle float64) (samples []Sample) {
	rng := rand.New(rand.NewPCG(seed, 0))
	var state [SketchSize]float64
	for t := range count {
		s := Sample{Time: float64(t)}
		for k := range state {
			state[k] = memory*state[k] + math.Sqrt(1-memory*memory)*rng.NormFloat64()
			s.Sketch[k] = state[k] + cycle*math.Cos(float64(k)+float64(t)*math.Pi/2)
		}
		samples = append(samples, s)
	}
	return samples
}

// wave keeps to a circle, so that later samples lie between earlier ones.
func wave(turn float64) (samples []Sample) {
	for t := range count {
		s := Sample{Time: float64(t)}
		s.Sketch[0], s.Sketch[1] = math.Sincos(turn * float64(t))
		samples = append(samples, s)
	}
	return samples
}

func changed(samples []Sample, gain, offset, later float64) []Sample {
	samples = slices.Clone(samples)
	for i := range samples {
		samples[i].Time += later
		for k := range SketchSize {
			samples[i].Sketch[k] = gain*samples[i].Sketch[k] + offset*math.Sin(float64(k))
		}
	}
	return samples
}

func TestCopiesAreKnownAndOtherFieldsAreNot(t *testing.T) {
	slow, cyclic, undated := weather(1, 0.995, 0), weather(1, 0, 8), math.NaN()
	for name, c := range map[string]struct {
		original, file []Sample
		known          int
	}{
		"the same":                   {slow, slow, used},
		"damped and shifted":         {slow, changed(slow, 0.98, 0.3, 0), used},
		"with other dates":           {slow, changed(slow, 1.0001, 0, 1000), used},
		"without dates":              {slow, changed(slow, 0.99, 0.02, undated), used},
		"other weather":              {slow, weather(2, 0.995, 0), 0},
		"other weather, no dates":    {slow, changed(weather(2, 0.995, 0), 1, 0, undated), 0},
		"other weather in a cycle":   {cyclic, weather(2, 0, 8), 0},
		"a damped cycle":             {cyclic, changed(cyclic, 0.97, 0, 0), used},
		"a damped wave":              {wave(0.5), changed(wave(0.5), 0.97, 0, 0), used},
		"a wave without dates":       {wave(0.5), changed(wave(0.5), 1, 0, undated), used},
		"a wave that comes the same": {wave(math.Pi / 4), wave(math.Pi / 4), used},
	} {
		found, err := Among(t.Context(), c.original[:used], c.file)
		require.NoError(t, err)
		want := append(slices.Repeat([]bool{true}, c.known), make([]bool, count-c.known)...)
		require.Equal(t, want, found, name)
	}
}
