package experiment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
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
		results, err := Compare(t.Context(), smallTasks(t), Settings{
			Epochs: 1,
			OnStep: func(task, model string, p train.Progress) {
				losses, batches[task][model] = append(losses, p.Loss), append(batches[task][model], p.Indices...)
			},
			Training: job.Training{Seed: seed, Rate: 0.01},
		})
		require.NoError(t, err)
		for _, byModel := range batches {
			for model, indices := range byModel {
				require.Equal(t, byModel["static"], indices, model)
			}
		}
		for i := range results {
			results[i].Seconds = 0
		}
		return results, losses
	}
	results, losses := compare(1, 1)
	again, lossesAgain := compare(1, 3)
	require.Len(t, results, 16)
	require.Equal(t, results, again)
	require.Equal(t, losses, lossesAgain)
	_, otherLosses := compare(2, 2)
	require.NotEqual(t, losses, otherLosses)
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
		Models:          []string{"smha", "smha-equivariant", "mha", "static"},
		Epochs:          1,
		BandLimit:       8,
		MatchParameters: true,
		TrainRotated:    true,
		Training:        job.Training{Rate: 0.01},
		Options:         models.Options{Depth: 2},
	})
	require.NoError(t, err)
	for _, r := range results {
		require.InEpsilon(t, results[1].Parameters, r.Parameters, 0.1, r.Model)
	}
}

func TestDifferencesArePairedBySeed(t *testing.T) {
	var results []Result
	for seed, level := range []float64{0.2, 0.5, 0.8} {
		for model, gain := range map[string]float64{"static": 0, "mha": 0.01 * float64(seed+1)} {
			results = append(results, Result{Task: "t", Model: model, Seed: uint64(seed), Metrics: map[string]float64{"a": level + gain}})
		}
	}
	var text strings.Builder
	require.NoError(t, WriteTable(&text, results))
	// Student's t with two degrees of freedom is 4.303.
	require.Regexp(t, `mha +0.520 ± 0.770 +\+0.020 ± 0.025`, text.String())
}

func TestNamesStayTextInThePageAndTheCSV(t *testing.T) {
	results, err := Compare(t.Context(), smallTasks(t), Settings{Models: []string{"static"}, Epochs: 1, Seeds: 2, BandLimit: 4, Details: true})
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
	require.Equal(t, 8, strings.Count(rows.String(), "\n\"'=1+1\"\">"))
}

func ownData() []Task {
	source := task.Source{Samples: graph.NewArray(testkit.Normal[float32](1, 30*18), 30, 1, 3, 3, 2)}
	return []Task{On(task.Forecast{}, source), On(task.Denoise{}, source)}
}

func scoresOf(results []Result) (scores []string) {
	for _, r := range results {
		scores = append(scores, fmt.Sprint(r.Task, r.Model, r.Seed, r.Parameters, r.Steps, r.Metrics, r.details.Losses, len(r.details.Maps)))
	}
	return scores
}

func TestAComparisonResumesAndIsSharedAmongRanks(t *testing.T) {
	s := Settings{Models: []string{"static", "smha"}, Epochs: 4, Seeds: 2, Options: models.Options{Width: 4, Depth: 1}}
	s.BatchSize = 32 // so that each epoch is one step
	s.Rate = 0.01
	want, err := Compare(t.Context(), ownData(), s)
	require.NoError(t, err)
	require.Len(t, want, 2*(2+2+2+4), "the baselines stay")

	ctx, cancel := context.WithCancel(t.Context())
	steps := 0
	s.Folder, s.OnStep = t.TempDir(), func(string, string, train.Progress) {
		if steps++; steps == 10 {
			cancel()
		}
	}
	first, err := Compare(ctx, ownData(), s)
	require.ErrorIs(t, err, context.Canceled)
	got, err := Compare(t.Context(), ownData(), s)
	require.NoError(t, err)
	require.Equal(t, scoresOf(want), scoresOf(got))
	require.Equal(t, first[0].Seconds, got[0].Seconds)
	require.Equal(t, 8*4, steps, "no step is taken twice")

	s.Epochs = 3
	_, err = Compare(t.Context(), ownData(), s)
	require.ErrorIs(t, err, job.ErrMismatch)
	s.Overwrite = true
	got, err = Compare(t.Context(), ownData(), s)
	require.NoError(t, err)
	require.Equal(t, 3, got[0].Steps)

	s.Epochs, s.Folder = 4, t.TempDir()
	var stepsOf [3]int
	require.NoError(t, errors.Join(testkit.OnRanks(3, func(r testkit.Rank) error {
		own := s
		own.Group, own.OnStep = r, func(string, string, train.Progress) { stepsOf[r.Rank()]++ }
		got, err := Compare(t.Context(), ownData(), own)
		assert.Equal(t, scoresOf(want), scoresOf(got))
		return err
	})...))
	require.Equal(t, [3]int{12, 12, 8}, stepsOf)
}

func TestAFamilyOnTheGridTakesAllThere(t *testing.T) {
	var shapes []string
	family := models.Network{About: models.About{Name: "own/one", OnGrid: true}, Fields: func(s *graph.Scope, x *graph.Node, d models.Design) *graph.Node {
		shapes = append(shapes, fmt.Sprint(x.Shape()[1:]))
		return s.ChannelMix("mix", x, d.OutputChannels())
	}}
	results, err := Compare(t.Context(), ownData()[:1], Settings{
		Families: []models.Family{family},
		Epochs:   1,
		Folder:   t.TempDir(),
		Details:  true,
		Options:  models.Options{Width: 4, Depth: 1},
	})
	require.NoError(t, err)
	require.Equal(t, "own/one", results[5].Model)
	require.Equal(t, []string{"(4, 3, 6)"}, slices.Compact(shapes), "the field, the latitude and two maps")
}

// A family on the grid takes the others there, where fields that lie within the band must be learnt as well as before.
func TestAFamilyLosesNothingByTheCompanyOfOneOnTheGrid(t *testing.T) {
	testkit.TakesSeconds(t)
	errorBeside := func(others ...string) float64 {
		settings := Settings{Models: append(others, "gated"), Epochs: 2, Options: models.Options{Width: 8, Depth: 1}}
		settings.BandLimit, settings.Rate, settings.Optimizer = 8, 0.03, "muon"
		settings.Families = []models.Family{models.Network{
			About: models.About{Name: "mix", OnGrid: true},
			Fields: func(s *graph.Scope, x *graph.Node, d models.Design) *graph.Node {
				return s.ChannelMix("mix", x, d.OutputChannels())
			},
		}}
		results, err := Compare(t.Context(), []Task{ShallowWater(true)}, settings)
		require.NoError(t, err)
		require.Equal(t, "gated", results[0].Model)
		return results[0].Metrics["error_1h"]
	}
	require.InEpsilon(t, errorBeside(), errorBeside("mix"), 0.05)
}

func TestOnlyParametersThatActAreCounted(t *testing.T) {
	results, err := Compare(t.Context(), ownData()[:1], Settings{Models: []string{"static", "smha"}, Epochs: 1, Options: models.Options{Width: 4, Depth: 1}})
	require.NoError(t, err)
	// The filter of 3 degrees between 4 channels gives way to three sets of 9 coefficients for each of 4 heads, and a projection.
	require.Equal(t, 3*4*9+4*4-3*4*4, results[0].Parameters-results[1].Parameters)
}

func TestEachFamilyGetsTheSameSearchOnValidationAlone(t *testing.T) {
	fields := testkit.Normal[float32](1, 30*18)
	run := func(s Settings) (results []Result, trialSteps int) {
		s.Models, s.Epochs, s.Seeds, s.Options = []string{"static", "gated"}, 6, 2, models.Options{Width: 4, Depth: 1}
		s.OnStep = func(_, model string, _ train.Progress) { trialSteps += strings.Count(model, "at a rate of") }
		results, err := Compare(t.Context(), []Task{On(task.Denoise{}, task.Source{Samples: graph.NewArray(fields, 30, 1, 3, 3, 2)})}, s)
		require.NoError(t, err)
		return slices.DeleteFunc(results, func(r Result) bool { return r.Parameters == 0 }), trialSteps
	}
	folder := t.TempDir()
	results, trialSteps := run(Settings{Folder: folder})
	require.Equal(t, 6*(len(results[0].Trials)+len(results[1].Trials)), trialSteps, "once for both seeds")
	for _, r := range results {
		var rates []float64
		best := r.Trials[slices.IndexFunc(r.Trials, func(trial Trial) bool { return trial.Rate == r.Rate })]
		for _, trial := range r.Trials {
			rates = append(rates, trial.Rate)
			require.True(t, trial.Loss == nil || !clearlyBelow(*trial.Loss, *best.Loss))
		}
		require.Subset(t, rates, []float64{0.003, 0.01, 0.03})
		require.Equal(t, 20, r.BatchSize)
	}
	again, trialSteps := run(Settings{Folder: folder})
	require.Zero(t, trialSteps, "the folder has the search")
	require.Equal(t, results[0].Trials, again[0].Trials)

	for i := 25 * 18; i < len(fields); i++ {
		fields[i] *= 3
	}
	otherTest, _ := run(Settings{})
	require.Equal(t, results[0].Trials, otherTest[0].Trials)
	require.NotEqual(t, results[0].Metrics, otherTest[0].Metrics)

	fixed, trialSteps := run(Settings{Training: job.Training{Rate: 0.002}})
	require.Zero(t, trialSteps)
	var table strings.Builder
	fixed[0].Optimizer = "muon"
	fixed[1].Optimizer = "adamw"
	require.NoError(t, WriteTable(&table, fixed))
	require.Regexp(t, `(?s)seconds +optimiser .* muon .* adamw .*All models have rate 0.002, batch 20\.`, table.String())
}

func TestOnlyAttentionOverRotationsAlignsViews(t *testing.T) {
	testkit.TakesSeconds(t)
	months, err := samples.ZonalWind()
	require.NoError(t, err)
	training, test, err := months.Split(108)
	require.NoError(t, err)
	results, err := Compare(t.Context(), []Task{Tumble(training, test), Views(training, test)}, Settings{
		Models: []string{"smha-rotational", "static", "static filter", "wiener", "mean"}, BandLimit: 8, Epochs: 20, Training: job.Training{Rate: 0.03},
	})
	require.NoError(t, err)
	mse := map[string]float64{}
	for _, r := range results {
		mse[r.Task+" "+r.Model] = r.Metrics["mse"]
	}
	require.Less(t, mse["tumble smha-rotational"], 0.2*mse["tumble static"], mse)
	require.Less(t, mse["views smha-rotational"], 0.8*min(mse["views static"], mse["views static filter"]), mse)
	require.Less(t, mse["views wiener"], mse["views smha-rotational"], mse)
}
