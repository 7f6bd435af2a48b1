package engine

import (
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/fft"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A meridian takes the place of the quadrature weights on an equiangular grid,
// where they would be exact for only half of the degrees.
//
// Continued over the poles with the sign (−1)^(m+s) at spin s, one order's ring values are a
// trigonometric polynomial on the whole circle, and so is P_lm. The FFT
// interpolates both to the points between the rings, and on twice the points
// quadrature is exact. That makes the weights a symmetric matrix,
//
//	W = onRings + Rᵀ·between·R,   where R shifts by half a step.
type meridian struct {
	kernels      *kernel.Set[float64]
	nlat, points int // from pole to pole, and round the circle
	first        int // half steps from the north pole to the first ring
	fft          *fft.Plan[float64]
	// These are complex factors, one for each point of the circle.
	shift, onRings, between []float64
}

// newMeridian returns nil for a grid that needs none.
func newMeridian(kernels *kernel.Set[float64], grid Grid) *meridian {
	if grid.Spacing == Uneven {
		return nil
	}
	first := 1
	if grid.Spacing == PoleToPole {
		first = 0
	}
	n := 2 * (grid.NLat - 1 + first)
	w := &meridian{kernels: kernels, nlat: grid.NLat, points: n, first: first, fft: fft.NewPlan(kernels, n)}
	weights := legendre.CircleWeights(n)
	weightAt := func(halfSteps int) float64 {
		i := (halfSteps + 2*n) % (2 * n)
		return weights[2*min(i, 2*n-i)]
	}
	for j := range n {
		sin, cos := math.Sincos(math.Pi * math.Remainder(float64(j), float64(n)) / float64(n))
		if 2*j == n {
			sin, cos = 0, 0 // this frequency vanishes between the rings
		}
		w.shift = append(w.shift, cos/float64(n), sin/float64(n))
		w.onRings = append(w.onRings, weightAt(w.first+2*j), 0)
		// R is two forward transforms, which also reverse the circle.
		w.between = append(w.between, weightAt(w.first-2*j+1), 0)
	}
	return w
}

// weigh multiplies each run of nlat ring values by W. parityOf gives a run's order plus its spin.
func (w *meridian) weigh(runs []float64, parityOf func(run int) int) {
	k, packet := w.kernels, w.kernels.PacketSize()
	memory := scratch.Get[float64]((1+w.points)*packet + w.fft.WorkSize())
	defer memory.Release()
	signs := memory.Data[:packet]
	circle := memory.Data[packet:][:w.points*packet]
	work := memory.Data[(1+w.points)*packet:]
	for first := 0; first*w.nlat < len(runs); first += packet {
		part, count := runs[first*w.nlat:], min(packet, len(runs)/w.nlat-first)
		for i := range signs {
			signs[i] = float64(1 - parityOf(first+i)%2*2)
		}
		clear(circle)
		k.Transpose(circle, packet, part, w.nlat, count, w.nlat)
		w.projectPoles(circle, signs, 1)
		for j := w.nlat; j < w.points; j++ {
			k.MulKept(circle[j*packet:][:packet], circle[(w.points-w.first-j)*packet:], signs)
		}
		w.weighCircle(circle, work)
		w.projectPoles(circle, signs, 0.5) // the circle passes other rings twice, and a pole once
		k.Transpose(part, w.nlat, circle, packet, w.nlat, count)
	}
}

// weighCircle multiplies packets round the whole circle by W. It overwrites work, which is that of the FFT.
func (w *meridian) weighCircle(circle, work []float64) {
	k, shifted := w.kernels, w.fft.Input(work)
	copy(shifted, circle)
	for _, factors := range [...][]float64{w.shift, w.between, w.shift, nil} {
		shifted = w.fft.Again(shifted, work)
		k.Twist(shifted, factors)
	}
	k.Twist(circle, w.onRings)
	k.AddScaled(circle, circle, shifted, 1)
}

// projectPoles scales the poles' values if the grid has them. Runs of odd parity vanish there.
func (w *meridian) projectPoles(circle, signs []float64, scale float64) {
	if w.first != 0 {
		return
	}
	for i, sign := range signs {
		circle[i] *= scale * (1 + sign) / 2
		circle[(w.nlat-1)*len(signs)+i] *= scale * (1 + sign) / 2
	}
}
