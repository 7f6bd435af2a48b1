package sphere

import (
	"math"

	"github.com/sphaera/sphaera/internal/parallel"
)

// wigner steps through the matrices d^j(β) by Risbo's recursion, which couples
// spin j − ½ with spin ½ and is stable at any degree. With n = 2j, entry (i, k)
// is d_{j−i, j−k}. Rows with i ≤ j are kept; the rest follow by symmetry.
type wigner struct {
	n           int
	cos, sin    float64 // of β/2
	roots       []float64
	rows, spare [][]float64 // with a zero at each end
}

func newWigner(beta float64, lmax int) *wigner {
	w := &wigner{roots: make([]float64, 2*lmax)}
	w.sin, w.cos = math.Sincos(beta / 2)
	for i := range w.roots {
		w.roots[i] = math.Sqrt(float64(i))
	}
	for range lmax {
		w.rows, w.spare = append(w.rows, make([]float64, 2*lmax+1)), append(w.spare, make([]float64, 2*lmax+1))
	}
	w.rows[0][1] = 1
	return w
}

func (w *wigner) nextDegree() {
	w.halfStep()
	// The next half step reads one row past the middle: d_{−m',−m} = (−1)^(m'−m)·d_{m'm}.
	i := (w.n + 1) / 2
	for k := 0; k <= w.n; k++ {
		w.rows[i][k+1] = w.rows[w.n-i][w.n-k+1] * alternate(i+k)
	}
	w.halfStep()
}

func (w *wigner) halfStep() {
	w.n++
	n := w.n
	parallel.Ranges(n/2+1, n, func(from, to int) {
		for i := from; i < to; i++ {
			same, above := w.rows[i], w.rows[max(i-1, 0)]
			up, down := w.roots[n-i]/float64(n), w.roots[i]/float64(n)
			for k := 0; k <= n; k++ {
				w.spare[i][k+1] = w.roots[n-k]*(up*w.cos*same[k+1]+down*w.sin*above[k+1]) +
					w.roots[k]*(down*w.cos*above[k]-up*w.sin*same[k])
			}
		}
	})
	w.rows, w.spare = w.spare, w.rows
}

// apply multiplies one degree's orders m ≥ 0 by the matrix, using a_{l,−m} = (−1)^m·conj(a_lm).
func (w *wigner) apply(dst, src []complex128) {
	l := w.n / 2
	for out := range dst {
		row := w.rows[l-out][1:]
		re, im := row[l]*real(src[0]), 0.0
		for m := 1; m <= l; m++ {
			positive, negative := row[l-m], row[l+m]*alternate(m)
			re += (positive + negative) * real(src[m])
			im += (positive - negative) * imag(src[m])
		}
		dst[out] = complex(re, im)
	}
}

// alternate returns (−1)^k.
func alternate(k int) float64 { return float64(1 - k&1*2) }
