package sphere

import (
	"fmt"

	"github.com/sphaera/sphaera/internal/simd/fft"
)

// MaxBandLimit is the largest LMax.
const MaxBandLimit = 8192

// A Band is a set of coefficients: degrees 0 to LMax−1 and orders 0 to MMax−1.
// Both are counts, and MMax ≤ LMax.
type Band struct{ LMax, MMax int }

// BandLimit returns the band with every order of the degrees below lmax.
func BandLimit(lmax int) Band { return Band{lmax, lmax} }

// Size returns the number of floats in one field's coefficients.
func (b Band) Size() int { return 2 * b.LMax * b.MMax }

// Index returns the place of a_lm's real part. Its imaginary part follows.
func (b Band) Index(l, m int) int { return 2 * (l*b.MMax + m) }

// Orders returns the number of orders that degree l has in the band.
func (b Band) Orders(l int) int { return min(l+1, b.MMax) }

// Grid returns the usual grid for the band: Gauss, LMax × 2·MMax.
func (b Band) Grid() Grid { return Gauss(b.LMax, 2*b.MMax) }

// ProductGrid returns a Gauss grid 3/2 as fine as the band, in a size that is quick to transform.
// The product of two fields of the band is analysed there without aliasing.
func (b Band) ProductGrid() Grid {
	if b.Validate() != nil {
		return b.Grid()
	}
	return Gauss((3*b.LMax+2)/4*2, fft.QuickLength(3*b.MMax-2))
}

// Validate returns an error unless 1 ≤ MMax ≤ LMax ≤ [MaxBandLimit].
func (b Band) Validate() error {
	if b.MMax < 1 || b.MMax > b.LMax || b.LMax > MaxBandLimit {
		return fmt.Errorf("sphere: a band needs 1 ≤ MMax ≤ LMax ≤ %d, got LMax %d and MMax %d",
			MaxBandLimit, b.LMax, b.MMax)
	}
	return nil
}
