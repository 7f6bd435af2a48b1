package attention

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

// Sampling says how [Decoder.Sample] draws.
type Sampling struct {
	// Tokens is the number to add to each prompt.
	Tokens int
	// Temperature divides the scores, and is 1 by default. Lower is more predictable.
	Temperature float64
	// TopK, unless it is 0, draws among that many of the likeliest tokens. With 1, there is no chance in it.
	TopK int
	Seed uint64
}

// Sample starts afresh, and continues one prompt for each sequence. It returns the new tokens alone.
// A prompt has at least one token, and their lengths may differ.
func (d *Decoder[T]) Sample(how Sampling, prompts ...[]int) ([][]int, error) {
	if d == nil || d.step == nil {
		return nil, errNoDecoder
	}
	longest := 0
	for _, prompt := range prompts {
		longest = max(longest, len(prompt))
	}
	how.Temperature = cmp.Or(how.Temperature, 1)
	switch {
	case len(prompts) != d.sequences || slices.ContainsFunc(prompts, func(prompt []int) bool {
		return len(prompt) == 0
	}):
		return nil, fmt.Errorf("attention: need a prompt of at least one token for each of %d sequences", d.sequences)
	case how.Tokens < 1 || how.TopK < 0 || !(how.Temperature > 0) || math.IsInf(how.Temperature, 0):
		return nil, fmt.Errorf("attention: sampling needs positive Tokens and Temperature, "+
			"and a TopK that is not negative, got %d, %v and %d", how.Tokens, how.Temperature, how.TopK)
	case how.Tokens > d.stream.most+1-longest:
		return nil, fmt.Errorf("attention: the model has positions for %d tokens, too few to add %d to a prompt of %d",
			d.stream.most, how.Tokens, longest)
	}

	d.Reset()
	rng := rand.New(rand.NewPCG(how.Seed, 0))
	drawn := make([][]int, len(prompts))
	column := make([]int, len(prompts))
	for position := range longest + how.Tokens - 1 {
		for i, prompt := range prompts {
			if position < len(prompt) {
				column[i] = prompt[position]
			}
		}
		scores, err := d.Next(column...)
		if err != nil {
			return nil, err
		}
		for i, prompt := range prompts {
			if position+1 < len(prompt) || len(drawn[i]) == how.Tokens {
				continue
			}
			column[i], err = draw(scores.Data[i*d.vocabulary:][:d.vocabulary], how, rng)
			if err != nil {
				return nil, err
			}
			drawn[i] = append(drawn[i], column[i])
		}
	}
	return drawn, nil
}

// draw adds Gumbel noise to the scores. The largest sum is then a draw from their softmax.
func draw[T sphere.Float](scores []T, how Sampling, rng *rand.Rand) (token int, err error) {
	if largest := float64(slices.Max(scores)); math.IsNaN(largest) || math.IsInf(largest, 0) {
		return 0, errors.New("attention: the model's scores are not finite")
	}
	candidates := make([]int, len(scores))
	for i := range candidates {
		candidates[i] = i
	}
	if how.TopK > 0 && how.TopK < len(scores) {
		slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
		candidates = candidates[:how.TopK]
	}
	best := math.Inf(-1)
	for _, candidate := range candidates {
		if sum := float64(scores[candidate]) - how.Temperature*math.Log(rng.ExpFloat64()); sum > best {
			best, token = sum, candidate
		}
	}
	return token, nil
}
