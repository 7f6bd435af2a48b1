package problem

import "github.com/sphaera/sphaera/sphere"

// A GridDescription is a grid as a saved model has it.
type GridDescription struct {
	Kind sphere.Kind `json:"grid"`
	NLat int         `json:"nlat"`
	NLon int         `json:"nlon"`
	// RingLengths are those of a reduced Gauss grid.
	RingLengths []int `json:"ring_lengths,omitempty"`
}

// DescribeGrid is the inverse of [GridDescription.Grid].
func DescribeGrid(grid sphere.Grid) GridDescription {
	d := GridDescription{Kind: grid.Kind(), NLat: grid.NLat(), NLon: grid.NLon()}
	for _, ring := range grid.Rings() {
		if d.Kind == sphere.KindReducedGauss {
			d.RingLengths = append(d.RingLengths, ring.Points)
		}
	}
	return d
}

// Grid returns the grid that is described.
func (d GridDescription) Grid() sphere.Grid {
	if d.RingLengths != nil {
		return sphere.ReducedGauss(d.RingLengths)
	}
	return d.Kind.Grid(d.NLat, d.NLon)
}
