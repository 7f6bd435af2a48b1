package task

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// Denoise removes white noise of unknown strength, which is added to the fields afresh each time. Its root mean
// square is log-uniform between the levels of [Source.Noise]: 0.1 and 3 by default.
type Denoise struct{}

// Describe implements [Task].
// The run is longer than that of other tasks, since fresh noise keeps a model from overfitting.
func (Denoise) Describe() About {
	return About{
		Name:  "denoise",
		Help:  "remove white noise of unknown strength",
		Takes: []Option{NoiseOption},
		Steps: 1500,
		Rate:  0.01,
	}
}

// Pose makes an example of each sample. Its baselines are "static filter", "noisy input" and "wiener".
func (Denoise) Pose(data *Data) (Problem, error) {
	if data == nil {
		return Problem{}, errNoData
	}
	levels := cmp.Or(data.Source.Noise, [2]float64{0.1, 3})
	n := noise{levels[0], levels[1]}
	return Problem{
		Alter: n.add, Noisy: true, Hint: "noise level", Hints: 1, Settings: map[string]string{"noise": fmt.Sprint(n)},
		Baselines: []Baseline{
			{Name: "static filter", Fit: bestFilter(func(*Draw) float64 { return n.meanSquare() })},
			{Name: "noisy input", Fit: Unchanged},
			{
				Name: "wiener",
				Note: "is told each sample's noise level",
				Fit:  bestFilter(func(d *Draw) float64 { return d.Hint[0] * d.Hint[0] }),
			},
		},
	}, nil
}

type noise struct{ least, most float64 }

// meanSquare averages over the levels.
func (n noise) meanSquare() float64 {
	if n.least == n.most {
		return n.most * n.most
	}
	return (n.most*n.most - n.least*n.least) / (2 * math.Log(n.most/n.least))
}

// add draws one level for all channels.
func (n noise) add(d *Draw) error {
	d.Hint[0] = n.least * math.Pow(n.most/n.least, d.Rand.Float64())
	addWhiteNoise(d, d.Hint[0])
	return nil
}

// addWhiteNoise takes its root mean square.
// On a grid each point gets that much, and otherwise each coefficient gets an equal share.
func addWhiteNoise(d *Draw, level float64) {
	weights := d.Space.Weights()
	free := float64(len(weights) - floats.Count(func(w float64) bool { return w == 0 }, weights))
	for field := range slices.Chunk(d.Input, len(weights)) {
		for i, w := range weights {
			if d.Space.OnGrid() {
				field[i] += level * d.Rand.NormFloat64()
			} else if w > 0 {
				field[i] += level / math.Sqrt(free*w) * d.Rand.NormFloat64()
			}
		}
	}
}

// whiteShares returns each degree's share of the mean square of the noise.
func whiteShares(space *Space, band sphere.Band) []float64 {
	shares := make([]float64, band.LMax)
	for l := range shares {
		shares[l] = float64(2*band.Orders(l) - 1)
	}
	if space.OnGrid() {
		return floats.ScaleTo(shares, floats.Dot(space.Weights(), space.Weights()), shares)
	}
	return floats.ScaleTo(shares, 1/floats.Sum(shares), shares)
}

// bestFilter keeps signal/(signal + noise) of each degree and channel, with the signal's power
// from the training samples.
func bestFilter(noisePower func(*Draw) float64) func(*Prepared) (Guess, error) {
	return func(p *Prepared) (Guess, error) {
		signals, err := trainingSpectra(p)
		return func(output []float64, d *Draw) error {
			copy(output, d.Input)
			return d.Space.AsCoefficients(output, func(coeffs []float64, band sphere.Band) error {
				for l, share := range whiteShares(d.Space, band) {
					for c, signal := range signals {
						degree := coeffs[c*band.Size():][band.Index(l, 0):band.Index(l, band.Orders(l))]
						floats.Scale(signal[l]/(signal[l]+noisePower(d)*share), degree)
					}
				}
				return nil
			})
		}, err
	}
}

// trainingSpectra returns, for each channel, each degree's share of the mean square of the clean fields.
func trainingSpectra(p *Prepared) (spectra [][]float64, err error) {
	_, count, _, _ := p.Counts()
	err = p.EachTraining(func(d *Draw) error {
		return d.Space.AsCoefficients(d.Target, func(coeffs []float64, band sphere.Band) error {
			for c := range len(coeffs) / band.Size() {
				if c == len(spectra) {
					spectra = append(spectra, make([]float64, band.LMax))
				}
				floats.AddScaled(spectra[c], 1/float64(count),
					DegreeSquares(coeffs[c*band.Size():][:band.Size()], band))
			}
			return nil
		})
	})
	return spectra, err
}
