package problem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
)

// An ensemble's input of noise has the normal numbers of one step, in the order in which a member draws them:
// those of [Scheme.drawNoise], and then those of [detailNoise.addTo].

// whiteSizes has the deviation of each value of [Space.white], which draws none where that is 0.
func (s *Space) whiteSizes() []float64 {
	if s.onGrid {
		return s.one
	}
	free, sizes := float64(s.band.PackedSize()-s.band.LMax), make([]float64, s.Size())
	for i, w := range s.weights {
		if w > 0 {
			sizes[i] = 1 / math.Sqrt(free*w)
		}
	}
	return sizes
}

// orderSizes is like whiteSizes for the coefficients of [detailNoise.draw], but for the size of their degree.
func (n *detailNoise) orderSizes() []float64 {
	sizes := make([]float64, n.band.Size())
	for l := n.layout.Band.LMax; l < n.band.LMax; l++ {
		floats.AddConst(1, sizes[n.band.Index(l, 0):n.band.Index(l, l+1)])
		sizes[n.band.Index(l, 0)] = math.Sqrt2
	}
	return sizes
}

func (n *detailNoise) isWhite() bool { return n.band.LMax <= n.layout.Band.LMax }

func drawsOf(sizes []float64) int {
	return floats.Count(func(size float64) bool { return size != 0 }, sizes)
}

func (p *Pipeline) modelDraws() int { return p.layout.NoiseChannels() * drawsOf(p.space.whiteSizes()) }

func (p *Pipeline) detailDraws() int {
	switch {
	case p.noise == nil:
		return 0
	case p.noise.isWhite():
		return len(p.noise.deviation)
	}
	return len(p.detail.gain) * drawsOf(p.noise.orderSizes())
}

// dealt shares draws (batch, all) out among fields of a shape, and gives them their sizes.
func dealt(draws *graph.Node, sizes []float64, shape ...int) *graph.Node {
	s, places, count := draws.Scope(), make([]float64, len(sizes)), 0
	for i, size := range sizes {
		if size != 0 {
			places[i] = float64(count)
			count++
		}
	}
	return draws.Reshape(draws.Dim(0), -1, count).Take(-1, s.Constant(places, shape...)).
		Mul(s.Constant(sizes, shape...))
}

func (p *pass) modelNoise() *graph.Node {
	white := dealt(p.given.Get(noisePort).Slice(1, 0, p.modelDraws()), p.space.whiteSizes(), p.space.shape...)
	if p.spread == nil {
		return white
	}
	latent := slices.Repeat([]float64{stat.Mean(p.spread, nil)}, latentChannels)
	return white.Mul(byChannel(white, append(latent, p.spread...)))
}

// detailNoise returns what is left of that of the earlier steps, with this step's. It is kept apart from the
// updated input, since the model would take the part of it that lies within its band for signal.
func (p *pass) detailNoise() *graph.Node {
	n, channels := p.noise, len(p.detail.gain)
	draws := p.given.Get(noisePort).Slice(1, p.modelDraws(), p.modelDraws()+p.detailDraws())
	var fields *graph.Node
	if n.isWhite() {
		fields = withFieldShape(draws.Reshape(p.batch, channels, -1), p.layout.Grid.Shape())
	} else {
		coeffs := dealt(draws, n.orderSizes(), n.band.LMax, n.band.MMax, 2)
		fields = p.frame.synthesize(coeffs.Mul(p.s.Constant(n.sizes, channels, n.band.LMax, 1, 1)))
	}
	var fresh []float64
	for _, gain := range p.detail.gain {
		fresh = append(fresh, math.Sqrt(1-gain*gain))
	}
	left := p.output.toGrid(p.given.Get(pastNoisePort)).Mul(byChannel(fields, p.detail.gain))
	return left.Add(fields.Mul(p.onGrid(n.deviation)).Mul(byChannel(fields, fresh)))
}
