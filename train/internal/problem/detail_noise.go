package problem

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// addToNoise counts one sample's departure towards the variance at each point, and towards the spectrum.
func (c *carrier) addToNoise(departure []float64, share float64) error {
	d, band := c.detail, c.frame.UsualBand()
	coeffs, _, err := c.frame.AnalyzeValues(nil, departure, band)
	if err != nil {
		return err
	}
	if d.deviation == nil {
		d.deviation = make([]float64, len(departure))
		d.spectrum = make([]float64, len(d.gain)*band.LMax)
	}
	for i, v := range departure {
		d.deviation[i] += share * v * v
	}
	for channel, own := range slices.Collect(slices.Chunk(coeffs, band.Size())) {
		floats.AddScaled(d.spectrum[channel*band.LMax:][:band.LMax], share, DegreeSquares(own, band))
	}
	return nil
}

// detailNoise is what an ensemble's members add to their detail in each step, so that it keeps
// its variance as it fades.
type detailNoise struct {
	*carrier
	band sphere.Band
	// sizes has, for each channel and degree, the deviation of a coefficient's parts that gives a
	// field a mean square of 1.
	sizes, deviation []float64
}

// noise returns nil unless the scheme is an ensemble's with detail.
func (c *carrier) noise() *detailNoise {
	if c.detail == nil || c.detail.deviation == nil {
		return nil
	}
	trained := len(c.detail.spectrum) / len(c.detail.gain)
	n := &detailNoise{carrier: c, band: sphere.BandLimit(min(trained, c.frame.UsualBand().MMax))}
	n.deviation = c.target.moverTo(placementOf(c.frame))(c.detail.deviation)
	for shares := range slices.Chunk(c.detail.spectrum, trained) {
		total := floats.Sum(shares[min(c.layout.Band.LMax, trained):])
		for l, share := range shares[:n.band.LMax] {
			size := 0.0
			if l >= c.layout.Band.LMax && total > 0 {
				size = math.Sqrt(share / total * 2 * math.Pi / float64(2*l+1))
			}
			n.sizes = append(n.sizes, size)
		}
	}
	return n
}

// addTo takes a departure that has just been advanced. On a grid with no degrees above the band, the noise is white.
func (n *detailNoise) addTo(departure []float64, rng *rand.Rand) error {
	fields := make([]float64, len(departure))
	if n.band.LMax <= n.layout.Band.LMax {
		for i := range fields {
			fields[i] = rng.NormFloat64()
		}
	} else if _, err := n.frame.SynthesizeValues(fields, n.draw(rng), n.band); err != nil {
		return err
	}
	size := n.frame.Grid().Size()
	for channel, gain := range n.detail.gain {
		fresh := math.Sqrt(1 - gain*gain)
		for i := channel * size; i < (channel+1)*size; i++ {
			departure[i] += fresh * n.deviation[i] * fields[i]
		}
	}
	return nil
}

func (n *detailNoise) draw(rng *rand.Rand) []float64 {
	coeffs := make([]float64, len(n.detail.gain)*n.band.Size())
	for channel, own := range slices.Collect(slices.Chunk(coeffs, n.band.Size())) {
		for l := n.layout.Band.LMax; l < n.band.LMax; l++ {
			for i := n.band.Index(l, 0); i < n.band.Index(l, l+1); i++ {
				own[i] = n.sizes[channel*n.band.LMax+l] * rng.NormFloat64()
			}
			own[n.band.Index(l, 0)] *= math.Sqrt2 // order 0 has only a real part
		}
	}
	return coeffs
}
