package ensemble

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Heads are the key matrices W (input width, d) of one layer, and the subspaces that their columns span.
type Heads struct {
	keys  []*mat.Dense
	bases []*mat.Dense // orthonormal, and nil for a head of zeros
}

// rankTolerance is the share of a head's largest singular value below which a direction does not count.
// It is above float32's rounding.
const rankTolerance = 1e-6

// NewHeads copies the matrices, which must be finite and of one shape.
func NewHeads(keys ...*mat.Dense) (*Heads, error) {
	if len(keys) < 1 || len(keys) > maxHeads {
		return nil, fmt.Errorf("ensemble: need 1 to %d heads, got %d", maxHeads, len(keys))
	}
	h := &Heads{}
	for i, w := range keys {
		if isEmpty(w) || w.RawMatrix().Rows != keys[0].RawMatrix().Rows ||
			w.RawMatrix().Cols != keys[0].RawMatrix().Cols {
			return nil, fmt.Errorf("ensemble: head %d is empty, or has another shape than head 0", i)
		}
		w = mat.DenseCopyOf(w)
		var svd mat.SVD
		if !allFinite(w.RawMatrix().Data) || !svd.Factorize(w, mat.SVDThinU) {
			return nil, fmt.Errorf("ensemble: head %d is not finite", i)
		}
		var basis *mat.Dense
		if rank := svd.Rank(rankTolerance); rank > 0 {
			var u mat.Dense
			svd.UTo(&u)
			basis = mat.DenseCopyOf(u.Slice(0, w.RawMatrix().Rows, 0, rank))
		}
		h.keys, h.bases = append(h.keys, w), append(h.bases, basis)
	}
	return h, nil
}

// Len returns the number of heads.
func (h *Heads) Len() int {
	if h == nil {
		return 0
	}
	return len(h.keys)
}

func (h *Heads) checkPair(a, b int) error {
	if min(a, b) < 0 || max(a, b) >= h.Len() {
		return fmt.Errorf("ensemble: there are no heads %d and %d among %d", a, b, h.Len())
	}
	return nil
}

// CrossGram returns W_aᵀ·W_b/d.
func (h *Heads) CrossGram(a, b int) (*mat.Dense, error) {
	if err := h.checkPair(a, b); err != nil {
		return nil, err
	}
	return h.crossGram(a, b), nil
}

func (h *Heads) crossGram(a, b int) *mat.Dense {
	var gram mat.Dense
	gram.Mul(h.keys[a].T(), h.keys[b])
	gram.Scale(1/float64(h.keys[a].RawMatrix().Cols), &gram)
	return &gram
}

// PrincipalAngles returns the angles between two heads' subspaces in radians,
// from the least to the greatest. There are as many as the lower of their ranks.
func (h *Heads) PrincipalAngles(a, b int) ([]float64, error) {
	if err := h.checkPair(a, b); err != nil || h.bases[a] == nil || h.bases[b] == nil {
		return nil, err
	}
	wide, narrow := h.bases[a], h.bases[b]
	if wide.RawMatrix().Cols < narrow.RawMatrix().Cols {
		wide, narrow = narrow, wide
	}
	// The cosines alone would lose half the digits of a small angle.
	var inside, outside mat.Dense
	inside.Mul(wide.T(), narrow)
	outside.Mul(wide, &inside)
	outside.Sub(narrow, &outside)
	var cosines, sines mat.SVD
	if !cosines.Factorize(&inside, mat.SVDNone) || !sines.Factorize(&outside, mat.SVDNone) {
		return nil, errors.New("ensemble: the angles did not converge")
	}
	angles, sin := cosines.Values(nil), sines.Values(nil)
	for i, cos := range angles {
		angles[i] = math.Atan2(sin[len(angles)-1-i], cos)
	}
	return angles, nil
}

// DiversityIndex is 1 less the mean, over pairs of heads, of the mean squared cosine of
// their principal angles. It is 0 for identical heads and 1 for orthogonal ones, whatever
// their scale or rank. A head of zeros counts as identical to any, and a single head gives 0.
func (h *Heads) DiversityIndex() float64 {
	return h.index(func(a, b int) float64 {
		if h.bases[a] == nil || h.bases[b] == nil {
			return 1
		}
		var cosines mat.Dense
		cosines.Mul(h.bases[a].T(), h.bases[b])
		return min(1, squaredNorm(&cosines)/float64(min(cosines.RawMatrix().Rows, cosines.RawMatrix().Cols)))
	})
}

// GramIndex is the index as the theory writes it: 1 less the mean squared norm of the
// cross-Gram matrices. It depends on the keys' scale and can be negative, and
// identical orthonormal heads give 1 − 1/d. A single head gives 0.
func (h *Heads) GramIndex() float64 {
	return h.index(func(a, b int) float64 { return squaredNorm(h.crossGram(a, b)) })
}

func squaredNorm(m *mat.Dense) float64 { return math.Pow(mat.Norm(m, 2), 2) }

func (h *Heads) index(overlap func(a, b int) float64) float64 {
	if h.Len() < 2 {
		return 0
	}
	var sum float64
	for a := range h.Len() {
		for b := range a {
			sum += overlap(a, b)
		}
	}
	return 1 - 2*sum/float64(h.Len()*(h.Len()-1))
}
