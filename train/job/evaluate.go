package job

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train/internal/team"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// A predictor maps normalised inputs to normalised outputs, or to a score for each class.
type predictor func(inputs graph.Array[float64]) (graph.Array[float64], error)

// A Result is how a model or a baseline does on held-out examples.
type Result struct {
	Model string `json:"model"`
	// Metrics has "accuracy" for Classify. Otherwise it has "mse", the mean square error of the
	// normalised fields, and for each variable "rmse NAME", in its own units. Both are within the band.
	Metrics map[string]float64 `json:"metrics"`
}

type rival struct {
	name    string
	predict predictor
}

// baselines are the plain answers that a model should beat.
func (p *problem) baselines() []rival {
	mean := rival{"mean", func(inputs graph.Array[float64]) (graph.Array[float64], error) {
		return graph.NewArray(make([]float64, inputs.Len()*p.target.sampleSize()), p.shapeOf(inputs.Len(), p.Outputs)...), nil
	}}
	unchanged := func(inputs graph.Array[float64]) (graph.Array[float64], error) { return inputs, nil }
	switch p.Task {
	case Forecast:
		return []rival{{"persistence", unchanged}, mean}
	case Regress:
		return []rival{mean}
	case Denoise:
		return []rival{{"static filter", p.staticFilter}, {"noisy input", unchanged}}
	}
	counts := make([]float64, len(p.Classes))
	for _, example := range p.training {
		counts[p.labels[example]]++
	}
	return []rival{{"majority class", func(inputs graph.Array[float64]) (graph.Array[float64], error) {
		return graph.NewArray(slices.Repeat(counts, inputs.Len()), inputs.Len(), len(counts)), nil
	}}}
}

// staticFilter has the best gain for each degree and channel, given the training data's spectrum and the range of the noise.
func (p *problem) staticFilter(inputs graph.Array[float64]) (graph.Array[float64], error) {
	filtered, one := graph.NewArray(slices.Clone(inputs.Data), inputs.Shape...), p.band().Size()
	for i := range len(filtered.Data) / one {
		zoo.Shrink(filtered.Data[i*one:], p.band(), p.in.spectra[i%len(p.in.spectra)], p.noise.MeanSquare())
	}
	return filtered, nil
}

// evaluate gives all rivals the same inputs. For Denoise, it repeats the examples with new noise until there are enough.
// It also returns the first rival's loss, which is what validation goes by.
func (p *problem) evaluate(examples []int, enough int, rivals ...rival) ([]Result, float64, error) {
	const batch = 32
	if p.Task == Denoise {
		examples = slices.Repeat(examples, (enough+len(examples)-1)/len(examples))
	}
	// For each rival: each channel's mean square error, or the accuracy and the cross-entropy.
	means := make([][]float64, len(rivals))
	for i := range means {
		means[i] = make([]float64, max(channelsOf(p.Outputs), 2))
	}
	var inputs, targets graph.Array[float64]
	from, to := p.team.Share(len(examples))
	for part := range slices.Chunk(withNoise(examples, uint64(enough))[from:to], batch) {
		if err := p.load(&inputs, &targets, part); err != nil {
			return nil, 0, err
		}
		for i, r := range rivals {
			outputs, err := r.predict(inputs)
			if err != nil {
				return nil, 0, err
			}
			p.score(means[i], outputs.Data, targets.Data)
		}
	}
	results := make([]Result, len(rivals))
	for i, r := range rivals {
		if err := team.Sum(p.team, "the scores", means[i]); err != nil {
			return nil, 0, err
		}
		for j := range means[i] {
			means[i][j] /= float64(len(examples))
		}
		results[i] = p.resultOf(r.name, means[i])
	}
	if p.Task == Classify {
		const tieBreaker = 1e-6
		return results, 1 - means[0][0] + tieBreaker*means[0][1], nil
	}
	return results, results[0].Metrics["mse"], nil
}

func (p *problem) score(sums, outputs, targets []float64) {
	if p.Task == Classify {
		for i, label := range targets {
			scores := outputs[i*len(p.Classes):][:len(p.Classes)]
			if floats.MaxIdx(scores) == int(label) {
				sums[0]++
			}
			sums[1] += floats.LogSumExp(scores) - scores[int(label)]
		}
		return
	}
	miss := make([]float64, p.band().Size())
	for i := range len(targets) / len(miss) {
		floats.SubTo(miss, outputs[i*len(miss):][:len(miss)], targets[i*len(miss):][:len(miss)])
		sums[i%channelsOf(p.Outputs)] += floats.Sum(zoo.DegreeSquares(miss, p.band()))
	}
}

func (p *problem) resultOf(name string, means []float64) Result {
	if p.Task == Classify {
		return Result{name, map[string]float64{"accuracy": means[0]}}
	}
	mse := floats.Sum(means) / float64(channelsOf(p.Outputs))
	r, first := Result{name, map[string]float64{"mse": mse}}, 0
	for _, v := range p.Outputs {
		var square float64
		for c := first; c < first+v.Channels; c++ {
			square += means[c] * p.out.scale[c] * p.out.scale[c] / float64(v.Channels)
		}
		r.Metrics["rmse "+cmp.Or(v.Name, "field")], first = math.Sqrt(square), first+v.Channels
	}
	return r
}
