package legendre

import "math"

// A Paired is Ishioka's recurrence for spin 0, which passes two degrees in each step.
// With x = cos θ and l = m + 2k, its [Order] runs in x², and gives p_k = P_(l+1)m/x. Since
//
//	x·P_l = ε_(l+1)·P_(l+1) + ε_l·P_(l−1),  ε_l = √((l² − m²)/(4l² − 1)),
//
// the same p_k also give the other degrees: P_lm = ε_(l+1)·p_k + ε_l·p_(k−1).
type Paired struct {
	Order
	// Epsilons has ε_(m+i), for i from 0 to twice the number of steps.
	Epsilons []float64
}

// NewPaired covers the degrees below lmax, and up to three more, so that the number of steps is even.
func NewPaired(m, lmax int) Paired {
	count := max(lmax-m+3, 0) / 4 * 2
	o := NewOrder(m, 0, 0)
	o.Steps = make([]float64, count)
	o.Shifts = make([]float64, count)
	o.Scales = make([]float64, count)
	o.paired = true
	o.lead *= math.Sqrt(float64(2*m + 3))

	squares, epsilons := make([]float64, 2*count+2), make([]float64, 2*count+2)
	for i := 1; i < len(squares); i++ {
		squares[i] = float64(i) * float64(2*m+i) / (4*float64(m+i)*float64(m+i) - 1)
		epsilons[i] = math.Sqrt(squares[i])
	}
	// Twice the rule above, at j = m + 2k + 1, is x²·P_j = ε_(j+1)·ε_(j+2)·P_(j+2) + (ε_j² +
	// ε_(j+1)²)·P_j + ε_(j−1)·ε_j·P_(j−2).
	scale := 1.0
	for k := range count {
		above, nextScale := math.Sqrt(squares[2*k+2]*squares[2*k+3]), 1.0
		if k > 0 {
			nextScale = o.Scales[k-1] * math.Sqrt(squares[2*k]*squares[2*k+1]) / above
		}
		o.Scales[k], o.Steps[k] = scale, scale/(above*nextScale)
		o.Shifts[k], scale = -o.Steps[k]*(squares[2*k+1]+squares[2*k+2]), nextScale
	}
	return Paired{o, epsilons[:2*count+1]}
}

// A Givens is a rotation of two coefficients.
type Givens struct{ Cos, Sin float64 }

// Lowerings writes the functions of order m and a spin s, below degree lmax, in those of spin 0 and order |m −
// s|, below the same degree.
//
// Both are orthonormal Jacobi functions F_n(α, β), with β = |m − s|, and α = m + s or β.
// Those of α + 2 are a chain of rotations away from those of α (as in Slevinsky's transforms):
//
//	F_n(α+2, β) = cos_n·R_n − sin_n·F_(n+1),  R_(n+1) = sin_n·R_n + cos_n·F_(n+1),  R_0 = F_0,
//	sin_n² = (n+1)(n+β+1)/((n+α+2)(n+α+β+2)).
//
// So min(m, s) chains lead from one to the other, but for a factor (−1)^s.
// Each has one more rotation than the one before.
func Lowerings(m, spin, lmax int) (chains [][]Givens) {
	beta := float64(max(m-spin, spin-m))
	for i := 0; i < min(m, spin) && max(m, spin) < lmax; i++ {
		alpha, chain := float64(m+spin-2*i-2), make([]Givens, lmax-max(m, spin)+i)
		for k := range chain {
			n := float64(k)
			below := (n + alpha + 2) * (n + alpha + beta + 2)
			chain[k] = Givens{
				math.Sqrt((alpha + 1) * (2*n + alpha + beta + 3) / below), math.Sqrt((n + 1) * (n + beta + 1) / below),
			}
		}
		chains = append(chains, chain)
	}
	return chains
}
