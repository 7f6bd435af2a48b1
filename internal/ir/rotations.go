package ir

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/so3"
	"github.com/sphaera/sphaera/sphere"
)

// A RotationTransform op is the synthesis of a [sphere.RotationPlan], or its adjoint. Package so3 has the mathematics.
type RotationTransform struct {
	allInputs
	Grid    sphere.RotationGrid
	LMax    int
	Adjoint bool
}

// Of adds the op.
func (t RotationTransform) Of(x Term) Term {
	if t.Adjoint {
		return New(t, x.ShapeWith(3, t.LMax, 2*t.LMax, 2*t.LMax), x)
	}
	return New(t, x.ShapeWith(3, t.Grid.Shape()...), x)
}

func (t RotationTransform) derive(_ int, p *Pass) Term {
	t.Adjoint = !t.Adjoint
	return t.Of(p.Upstream)
}

func (t RotationTransform) decompose(in []Term, shape []int) Term {
	x := in[0]
	if t.Adjoint {
		t.Adjoint = false
		return adjoint(func(matrices Term) Term { return t.decompose([]Term{matrices}, x.Shape()) }, shape, x)
	}
	lmax, rings := t.LMax, t.Grid.Rings
	count := x.Size() / (4 * lmax * lmax * lmax)
	counted := x.Table(Entries(sphere.BandLimit(lmax), 1.0, 1.0), lmax, 2*lmax)
	x = x.Keep(counted.Reshape(lmax, 2*lmax, 1)).Keep(counted.Reshape(lmax, 1, 2*lmax))

	rows := x.Reshape(count*lmax*lmax, 2, lmax, 2)
	a, turned := rows.Slice(1, 0, 1), rows.Slice(1, 1, 2).timesI(1)
	halves := Concat(1, a.Sub(turned), a.Add(turned)).Reshape(count, lmax, 2*lmax*lmax, 2)
	byOrders := halves.Transposed(2, 1, 0, 3).Reshape(2*lmax*lmax, lmax, count*2)
	summed := t.wignerTable(x).Plain().ExactlyTimes(byOrders.Plain()).Reshape(2*lmax*lmax, rings, count, 2)

	halves = summed.Transposed(2, 1, 0, 3).Reshape(count*rings*lmax, 2, lmax, 2)
	first, second := halves.Slice(1, 0, 1), halves.Slice(1, 1, 2)
	mixed := Concat(1, first.Add(second), first.Sub(second).timesI(1)).Reshape(count*rings, 2*lmax, 2*lmax)
	// The table has cosines and negated sines, as α needs them. γ needs the sines as they are.
	turns := x.Table(fourierTable(2*rings, lmax), 2*rings, 2*lmax)
	conjugate := x.Table(slices.Repeat([]float64{1, -1}, lmax), 2*lmax)
	return turns.Plain().ExactlyTimes(mixed.timesTable(turns.Mul(conjugate).T()).Plain()).Reshape(shape...)
}

// wignerTable has a matrix (rings, degrees) for each m, half and n.
func (t RotationTransform) wignerTable(like Term) Term {
	lmax, rings := t.LMax, t.Grid.Rings
	table := make([]float64, mustFit(2*lmax*lmax, rings*lmax))
	cosines, _ := so3.Rings(rings)
	for ring, cos := range cosines {
		so3.EachFactor(lmax, cos, func(l, m int, first, second []float64) {
			for half, factors := range [2][]float64{first, second} {
				for n, factor := range factors {
					table[(((2*m+half)*lmax+n)*rings+ring)*lmax+l] = factor
				}
			}
		})
	}
	return like.Table(table, 2*lmax*lmax, rings, lmax)
}

// headRows returns coefficients (batch, channels, LMax, LMax, 2) as a matrix for each sample, head and degree,
// with a row for each channel.
func (x Term) headRows(heads int) Term {
	lmax := x.Dim(2)
	return x.WithoutIgnored().Reshape(x.Dim(0), heads, x.Dim(1)/heads, lmax, 2*lmax).Transposed(0, 1, 3, 2, 4)
}

// RotationCorrelation returns scale times the integral of x times y turned by each rotation, summed
// over each head's channels.
func (x Term) RotationCorrelation(y Term, heads int, grid sphere.RotationGrid, scale float64) Term {
	weighted := x.WithoutIgnored().Mul(x.Entries(scale, 2*scale))
	return RotationTransform{Grid: grid,
		LMax: x.Dim(2)}.Of(weighted.headRows(heads).T().ExactlyTimes(y.headRows(heads).Plain()))
}

// A RotationalAttention op is the heads of that form of spherical attention. It takes q, k, v and each head's nearness.
type RotationalAttention struct {
	allInputs
	Grid sphere.RotationGrid
}

// ScoreScale is the factor on the correlation of a head with so many channels.
func ScoreScale(channels int) float64 { return 1 / (4 * math.Pi * math.Sqrt(float64(channels))) }

// Scores returns those of the softmax, less the logarithm of each rotation's weight, as (batch, heads, β, α, γ).
func (a RotationalAttention) Scores(q, k, nearness Term) Term {
	heads, rings := nearness.Size(), a.Grid.Rings
	cosines, _ := so3.Rings(rings)
	tilts := q.Tabulate(rings, func(i int) float64 { return (1 + cosines[i]) / 2 }).Along(0, 3)
	turns := q.Tabulate(4*rings*rings, func(i int) float64 {
		_, cos := so3.Turn(1, i/(2*rings)+i%(2*rings), rings)
		return 1 + cos
	})
	belowOne := tilts.Mul(turns.Reshape(2*rings, 2*rings)).Shift(-2) // cos ω − 1
	return q.RotationCorrelation(k, heads, a.Grid, ScoreScale(q.Dim(1)/heads)).Add(nearness.Along(0, 4).Mul(belowOne))
}

// Pattern returns the probability of each rotation, given its scores.
func (a RotationalAttention) Pattern(scores Term) Term {
	_, shares := so3.Rings(a.Grid.Rings)
	logShares := scores.Tabulate(len(shares), func(i int) float64 { return math.Log(shares[i]) }).Along(0, 3)
	return New(Softmax{Axes: 3}, scores.Shape(), scores.Add(logShares))
}

func (a RotationalAttention) decompose(in []Term, shape []int) Term {
	q, k, v, nearness := in[0], in[1], in[2], in[3]
	mean := RotationTransform{Grid: a.Grid, LMax: q.Dim(2), Adjoint: true}.Of(a.Pattern(a.Scores(q, k, nearness)))
	rows := v.headRows(nearness.Size()).Plain().ExactlyTimes(mean.T())
	return rows.Transposed(0, 1, 3, 2, 4).Reshape(shape...).WithoutIgnored()
}

// Likeliest returns the unit quaternion of the rotation with the highest score, as (batch, heads, 4).
func (a RotationalAttention) Likeliest(scores Term) Term {
	size, rotationAt := a.Grid.Size(), a.Grid.Rotations()
	quaternions := make([]float64, 0, 4*size)
	for i := range size {
		rotation, _ := rotationAt(i)
		q := rotation.Quaternion()
		quaternions = append(quaternions, q.Real, q.Imag, q.Jmag, q.Kmag)
	}
	rows := scores.Detach().Reshape(scores.ShapeWith(3, size)...)
	kept := rows.ShapeWith(1, 1)
	places := rows.Count(size).Keep(rows.Equal(rows.MaxTo(kept))).MaxTo(kept).Detach()
	return scores.Table(quaternions, size, 4).Taken(0, places.Reshape(rows.ShapeWith(1)...))
}
