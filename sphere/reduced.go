package sphere

import (
	"encoding/binary"
	"math"
	"slices"
	"unique"
)

// Octahedral returns the reduced Gauss grid of ECMWF's models with nlat rings, an even number. The rings next to
// the poles have 20 points, and each ring has 4 more than the one before. ECMWF's O1280 is Octahedral(2560).
func Octahedral(nlat int) Grid {
	nlat = min(max(nlat, -1<<28), 1<<28)
	return gridOf(KindOctahedral, nlat, 2*nlat+16)
}

// ReducedGauss returns the grid with rings at the Gauss–Legendre nodes that have the given numbers of points, from
// north to south, each from longitude 0. If those are all alike it is a [Gauss] grid, and if they are those of an
// [Octahedral] one it is that.
func ReducedGauss(lengths []int) Grid {
	if len(lengths) == 0 || len(lengths) > MaxRings || slices.Min(lengths) < 1 || slices.Max(lengths) > MaxLongitudes {
		return gridOf(KindReducedGauss, len(lengths), 0)
	}
	g := gridOf(KindReducedGauss, len(lengths), slices.Max(lengths))
	if slices.Min(lengths) == g.nlon {
		return Gauss(g.nlat, g.nlon)
	}
	var table ringLengths
	var packed []byte
	octahedral := g.nlat%2 == 0
	for j, length := range lengths {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(length))
		table.points += length
		octahedral = octahedral && length == Octahedral(g.nlat).ringLength(j)
	}
	if octahedral {
		return Octahedral(g.nlat)
	}
	table.packed = string(packed)
	g.lengths = unique.Make(table)
	return g
}

// ringLengths are packed into a string, four bytes to each, which unlike a slice can be compared.
type ringLengths struct {
	packed string
	points int
}

func (g Grid) table() ringLengths {
	if g.lengths == (unique.Handle[ringLengths]{}) {
		return ringLengths{}
	}
	return g.lengths.Value()
}

// ringLength is for any grid but HEALPix.
func (g Grid) ringLength(j int) int {
	switch g.kind {
	case KindOctahedral:
		return 20 + 4*min(j, g.nlat-1-j)
	case KindReducedGauss:
		return int(binary.LittleEndian.Uint32([]byte(g.table().packed[4*j:][:4])))
	}
	return g.nlon
}

// mostOnShortRings returns the band limit of a reduced grid. The functions of degree l die away at orders
// above l·sin θ, so a ring needs twice that many points. Beyond this the fit soon becomes ill-conditioned.
func (g Grid) mostOnShortRings() int {
	if g.Validate() != nil {
		return 0
	}
	most := min(g.nlat, MaxBandLimit, (g.nlon+1)/2)
	for j := range g.nlat {
		sin := math.Sin(math.Pi * (float64(j) + 0.75) / (float64(g.nlat) + 0.5)) // nearly that of the node
		most = min(most, int(float64(g.ringLength(j)+1)/(2*sin)))
	}
	return most
}
