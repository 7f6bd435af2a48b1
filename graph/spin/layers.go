package spin

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// Filter mixes all channels of all spins into others, by a real matrix for each degree.
// Its parameter is filter, from [graph.Scope.Knots].
func Filter(s *graph.Scope, f Fields, out Channels, knots int) Fields {
	lmax, in := f.band(s).LMax, f.Channels.sets()
	out.check(s)
	exists := make([]float64, 0, lmax*out.sets())
	for l := range lmax {
		lowSpins := out[:min(l+1, len(out))].sets()
		exists = append(append(exists, slices.Repeat([]float64{1}, lowSpins)...),
			make([]float64, out.sets()-lowSpins)...)
	}
	filter := s.Knots("filter", graph.Normal(1/math.Sqrt(float64(in))), knots, lmax, out.sets(), in).
		Mul(s.Constant(exists, lmax, out.sets(), 1))
	return Fields{s.Must(ops.DegreeMix(f.Coeffs.Raw(), filter.Raw())), out}
}

// Norm is [graph.Scope.SphereNorm] on each spin by itself.
// It takes nothing from the batch, and subtracts no mean, which only spin 0 could have.
func Norm(s *graph.Scope, f Fields) Fields {
	return f.eachPart(s, func(s *graph.Scope, _ int, part *graph.Node) *graph.Node {
		sets := part.Reshape(part.Dim(0), -1, part.Dim(-3), part.Dim(-2), 2)
		return s.SphereNorm("", sets).Reshape(part.Shape()...)
	})
}

// Gate is the activation, at the points of a grid. Spin 0 gets GELU(x + b), and a field z of any other spin
// keeps its direction and becomes z·sigmoid(|z|² + b). Each spin has a parameter bias, with a b for each channel.
func Gate(s *graph.Scope, f Fields, grid sphere.Grid) Fields {
	band := f.band(s)
	return f.eachPart(s, func(s *graph.Scope, spin int, part *graph.Node) *graph.Node {
		bias := s.Param("bias", graph.Constant(0), part.Dim(1))
		biased := func(x *graph.Node) *graph.Node {
			return x.Add(bias.Reshape(append([]int{-1}, slices.Repeat([]int{1}, len(x.Shape())-2)...)...))
		}
		if spin == 0 {
			return biased(part.InverseSHT(grid)).GELU().SHT(grid, band)
		}
		z := part.InverseSpinSHT(grid, spin)
		return z.Mul(biased(z.Square().Over(2).Keep().Sum()).Sigmoid()).SpinSHT(grid, band, spin)
	})
}

// Pool keeps the degrees below a band limit.
func Pool(s *graph.Scope, f Fields, lmax int) Fields {
	band := f.band(s)
	return Fields{f.Coeffs.Resize(sphere.Band{LMax: lmax, MMax: min(lmax, band.MMax)}), f.Channels}
}

// ReadOut maps fields to (batch, outputs) in a way that no rotation changes. It is a linear
// layer on the means over the sphere of the scalars, and of the squared lengths of the other channels.
func ReadOut(s *graph.Scope, f Fields, outputs int) *graph.Node {
	shares := make([]float64, min(f.band(s).LMax, sphere.MaxBandLimit))
	for l := range shares {
		shares[l] = float64(2*l+1) / (4 * math.Pi)
	}
	var means []*graph.Node
	for spin := range f.Channels.present {
		if part := f.Part(s, spin); spin == 0 {
			means = append(means, part.SphereMean())
		} else {
			means = append(means, part.PowerSpectrum().Mul(s.Constant(shares, len(shares))).Over(2, 3).Sum())
		}
	}
	return s.Linear("", graph.Concat(1, means...), outputs)
}
