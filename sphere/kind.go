package sphere

import (
	"fmt"
	"slices"
)

// A Kind is a family of grids. Its value is its name on the command line.
type Kind string

// The kinds of grid. The functions with the same names describe them.
const (
	KindGauss               Kind = "gauss"
	KindEquiangularPoles    Kind = "equiangular-poles"
	KindEquiangularCentres  Kind = "equiangular-centres"
	KindEquiangularInterior Kind = "equiangular-interior"
	KindDriscollHealy       Kind = "driscoll-healy"
	KindLobatto             Kind = "lobatto"
	KindHEALPix             Kind = "healpix"
	KindOctahedral          Kind = "octahedral"
	KindReducedGauss        Kind = "reduced-gauss"
)

// Kinds lists every kind of grid that its size describes.
// That leaves out KindReducedGauss, which needs the length of each ring.
func Kinds() []Kind {
	return []Kind{
		KindGauss, KindEquiangularPoles, KindEquiangularCentres, KindEquiangularInterior,
		KindDriscollHealy, KindLobatto, KindHEALPix, KindOctahedral,
	}
}

// Ragged reports whether the rings of such grids differ in length.
func (k Kind) Ragged() bool { return k == KindHEALPix || k == KindOctahedral || k == KindReducedGauss }

// Grid returns the grid with nlat rings, the longest of which has nlon points.
// For HEALPix those are 4·nside − 1 and 4·nside, and an octahedral grid has 2·nlat + 16 points.
func (k Kind) Grid(nlat, nlon int) Grid { return gridOf(k, nlat, nlon) }

// GridFor returns the usual grid of this kind for the band. That is the one with
// 2·MMax longitudes and the fewest rings that hold it, except for three kinds.
// Driscoll–Healy and octahedral grids have twice the rings, as other libraries expect, and HEALPix has
// the least power of two that is at least LMax/2 as its nside.
func (k Kind) GridFor(band Band) Grid {
	switch k {
	case KindHEALPix:
		nside := 1
		for 2*nside < min(band.LMax, MaxBandLimit) {
			nside *= 2
		}
		return HEALPix(nside)
	case KindOctahedral:
		return Octahedral(2 * band.LMax)
	case KindDriscollHealy:
		return gridOf(k, 2*band.LMax, 2*band.MMax)
	}
	return gridOf(k, band.LMax+k.spareRings(), 2*band.MMax)
}

// spareRings returns how many more rings a grid has than degrees that it holds.
func (k Kind) spareRings() int {
	if k == KindEquiangularPoles || k == KindLobatto {
		return 1
	}
	return 0
}

func (k Kind) validate() error {
	if !slices.Contains(Kinds(), k) && k != KindReducedGauss {
		return fmt.Errorf("sphere: there is no grid of kind %q: the kinds are %v", k, Kinds())
	}
	return nil
}
