package geometry

import (
	"fmt"
	"math"
	"strings"

	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// IsHEALPix reports whether a HEALPix grid has that many pixels.
func IsHEALPix(pixels int) bool { return healpixOf(pixels).Validate() == nil }

// IsOctahedral reports whether an octahedral grid has that many points.
func IsOctahedral(points int) bool { return octahedralOf(points).Validate() == nil }

// healpixOf returns the grid with that many pixels, which is not valid if there is none.
func healpixOf(pixels int) sphere.Grid {
	if grid := sphere.HEALPix(int(math.Sqrt(float64(pixels) / 12))); grid.Size() == pixels {
		return grid
	}
	return sphere.HEALPix(0)
}

// octahedralOf is like healpixOf. With n rings such a grid has (n + 9)² − 81 points.
func octahedralOf(points int) sphere.Grid {
	if grid := sphere.Octahedral(int(math.Round(math.Sqrt(float64(points)+81))) - 9); grid.Size() == points {
		return grid
	}
	return sphere.Octahedral(0)
}

// Octahedral returns the layout of that many points in the order of package sphere.
func Octahedral(points int) (Layout, error) {
	if !IsOctahedral(points) {
		return Layout{}, fmt.Errorf("an octahedral grid with an even number n of rings has n·(n + 18) points, "+
			"but the last axis has %d", points)
	}
	return Standard(octahedralOf(points)), nil
}

// Bare takes an array without coordinates to be in the layout of package sphere.
func Bare(nlat, nlon int, kind sphere.Kind) (Layout, error) {
	const longestRing = 16 // times the number of rings, in any grid that is in use
	if kind == "" && nlon > max(longestRing*nlat, 256) && !IsHEALPix(nlon) {
		return Layout{}, fmt.Errorf("there are no coordinates, and %d × %d is no shape of latitudes and "+
			"longitudes, so %w",
			nlat, nlon, Unstructured(nlon))
	}
	if kind == "" {
		return Layout{}, fmt.Errorf("there are no coordinates, and the shape %d × %d fits several grids (%s): %w",
			nlat, nlon, kindsFor(nlat, nlon), ErrWhichGrid)
	}
	grid := kind.Grid(nlat, nlon)
	if err := grid.Validate(); err != nil {
		return Layout{}, err
	}
	l := Standard(grid)
	l.Notef("taken to run from north to south and east from longitude 0")
	return l, nil
}

// Unstructured returns the error for points that nothing locates.
func Unstructured(points int) error {
	return fmt.Errorf("the grid is unstructured: its %d points lie along one axis, "+
		"have no latitudes and longitudes to fit them by, and are not HEALPix's. "+
		"Interpolate it to latitudes and longitudes first, for example with cdo remapcon", points)
}

func kindsFor(nlat, nlon int) string {
	var names []string
	for _, kind := range sphere.Kinds() {
		if kind == sphere.KindHEALPix && IsHEALPix(nlon) ||
			!kind.Ragged() && kind.Grid(min(nlat, 2), 1).Validate() == nil {
			names = append(names, string(kind))
		}
	}
	return strings.Join(names, ", ")
}

// HEALPix returns the layout of that many pixels in ring or in nested order.
func HEALPix(pixels int, nested bool) (Layout, error) {
	if !IsHEALPix(pixels) {
		return Layout{}, fmt.Errorf("a healpix grid has 12·nside² pixels with an nside up to %d, but the last "+
			"axis has %d",
			sphere.MaxNSide, pixels)
	}
	l := Layout{Grid: healpixOf(pixels), Rows: []int{0}, Cols: permute.Identity(pixels)}
	if !nested {
		return l, nil
	}
	l.Notef("in nested order")
	places := make([]float64, pixels)
	for i := range places {
		places[i] = float64(i)
	}
	places, err := sphere.NestedToRing(nil, places, l.Grid)
	for i, place := range places {
		l.Cols[i] = int(place)
	}
	return l, err
}
