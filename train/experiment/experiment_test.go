package experiment

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

func smallTasks(t *testing.T) []Task {
	images, _, err := samples.Fashion()
	require.NoError(t, err)
	training, rest, err := images.Split(65) // so that the last batch has one sample
	require.NoError(t, err)
	test, _, err := rest.Split(8)
	require.NoError(t, err)
	fields := func(seed uint64, count int) graph.Array[float32] {
		return graph.NewArray(testkit.Normal[float32](seed, count*5*4*2), count, 1, 5, 4, 2)
	}
	return []Task{Classify(training, test), Denoise(fields(1, 40), fields(2, 2))}
}

func TestSameSeedGivesSameNumbersOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	compare := func(seed uint64, threads int) (results []Result, losses []float64) {
		runtime.GOMAXPROCS(threads)
		batches := map[string]map[string][]int{"classify": {}, "denoise": {}}
		results, err := Compare(t.Context(), smallTasks(t), Settings{Seed: seed, Epochs: 1, OnStep: func(task, model string, p train.Progress) {
			losses, batches[task][model] = append(losses, p.Loss), append(batches[task][model], p.Indices...)
		}})
		require.NoError(t, err)
		for _, byModel := range batches {
			for model, indices := range byModel {
				require.Equal(t, byModel[Static], indices, model)
			}
		}
		for i := range results {
			results[i].Seconds = 0
		}
		return results, losses
	}
	results, losses := compare(1, 1)
	again, lossesAgain := compare(1, 3)
	require.Len(t, results, 11)
	require.Equal(t, results, again)
	require.Equal(t, losses, lossesAgain)
	_, otherLosses := compare(2, 2)
	require.NotEqual(t, losses, otherLosses)
}

// The best static filter is known: the Wiener filter for the mean noise power.
func TestStaticFilterIsTrainedToConvergence(t *testing.T) {
	months, err := samples.ZonalWind()
	require.NoError(t, err)
	training, test, err := months.Split(108)
	require.NoError(t, err)
	results, err := Compare(t.Context(), []Task{Denoise(training, test)}, Settings{Models: []string{Static}, Seed: 1})
	require.NoError(t, err)

	d, err := newDenoising(training, test, Settings{}, 1)
	require.NoError(t, err)
	level := math.Sqrt(zoo.UsualNoise.MeanSquare())
	best := d.judge("", wienerFilter(d.noisy, d.training.meanDegreeSquares(), slices.Repeat([]float64{level}, d.noisy.Len()))).Metrics["mse"]
	t.Log("trained", results[0].Metrics["mse"], "closed form", best)
	require.InEpsilon(t, best, results[0].Metrics["mse"], 0.005)
}

func TestNoiseIsWhiteAndHasItsLevel(t *testing.T) {
	band := sphere.Band{LMax: 12, MMax: 9}
	noise := coefficients{graph.NewArray(make([]float32, 4000*band.Size()), 4000, 1, 12, 9, 2)}
	levels := addNoise(noise, rand.New(rand.NewPCG(1, 1)))
	shares := make([]float64, band.LMax)
	for i, level := range levels {
		floats.AddScaled(shares, 1/(4000*level*level), zoo.DegreeSquares(noise.sample(i), band))
	}
	for l, share := range shares {
		require.InEpsilon(t, float64(2*min(l, 8)+1)/132, share, 0.06, l)
	}
	slices.Sort(levels)
	require.InEpsilonSlice(t, []float64{0.1, math.Sqrt(0.3), 3}, []float64{levels[0], levels[2000], levels[3999]}, 0.06)
}

func TestBadData(t *testing.T) {
	fields := func(v float32) graph.Array[float32] { return graph.NewArray([]float32{v, 0}, 1, 1, 1, 1, 2) }
	images := func(labels ...int) dataset.LabelledImages {
		return dataset.LabelledImages{Images: dataset.Images{Height: 1, Width: 1, Pixels: []byte{1, 2}}, Labels: labels}
	}
	for want, task := range map[string]Task{
		"need at least one task":         {},
		"all zero":                       Denoise(fields(0), fields(1)),
		"not finite":                     Denoise(fields(1), fields(float32(math.NaN()))),
		"got [1 1 1 1 2] and [1]":        Denoise(fields(1), graph.NewArray([]float32{1}, 1)),
		"2 images but 1 labels":          Classify(images(0), images(0, 1)),
		"the largest labels are 1 and 2": Classify(images(0, 1), images(0, 2)),
	} {
		_, err := Compare(t.Context(), []Task{task}, Settings{})
		require.ErrorContains(t, err, want)
	}
}

func TestMatchedModelsHaveSimilarCounts(t *testing.T) {
	results, err := Compare(t.Context(), smallTasks(t)[:1], Settings{
		Models: []string{SMHA, SMHAEquivariant, MHA, Static}, Epochs: 1, BandLimit: 8, Depth: 2, MatchParameters: true, TrainRotated: true,
	})
	require.NoError(t, err)
	for _, r := range results {
		require.InEpsilon(t, results[1].Parameters, r.Parameters, 0.1, r.Model)
	}
}

func TestDifferencesArePairedBySeed(t *testing.T) {
	var results []Result
	for seed, level := range []float64{0.2, 0.5, 0.8} {
		for model, gain := range map[string]float64{Static: 0, MHA: 0.01 * float64(seed+1)} {
			results = append(results, Result{Task: "t", Model: model, Seed: uint64(seed), Metrics: map[string]float64{"a": level + gain}})
		}
	}
	var text strings.Builder
	require.NoError(t, WriteTable(&text, results))
	// Student's t with two degrees of freedom is 4.303.
	require.Regexp(t, `mha +0.520 ± 0.770 +\+0.020 ± 0.025`, text.String())
}

func TestNamesStayTextInThePageAndTheCSV(t *testing.T) {
	results, err := Compare(t.Context(), smallTasks(t), Settings{Models: []string{Static}, Epochs: 1, Seeds: 2, BandLimit: 4, Details: true})
	require.NoError(t, err)
	const name = `=1+1"><script>alert(1)</script>`
	var page, rows strings.Builder
	require.NoError(t, WriteHTML(&page, results, Fact{"Data", name}))
	require.NotContains(t, page.String(), "<script")
	require.Contains(t, page.String(), "&lt;script&gt;alert(1)")
	for _, caption := range []string{"Training loss", "Accuracy against rotation", "truth", "input", "output of static"} {
		require.Contains(t, page.String(), `<img alt="`+caption+`" src="data:image/png;base64,`)
	}
	require.NoError(t, WriteCSV(&rows, results, name))
	require.Equal(t, 6, strings.Count(rows.String(), "\n\"'=1+1\"\">"))
}
