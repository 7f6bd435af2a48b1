package cf

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A Grid is a layout with the variables that describe it, so that results can be written as their source was.
// It holds their values, and outlives its file.
type Grid struct {
	Layout geometry.Layout
	// Axes are those of latitude and longitude, or one of points.
	Axes        []stored.Axis
	Coordinates []GridCoordinate
	// Mapping is the grid mapping, or nil. If it has axes, it is also one of the coordinates.
	Mapping *stored.Variable
	// Panorama says that the points lie as the pixels of one do.
	Panorama bool
}

// A GridCoordinate lies along a grid's axes alone.
type GridCoordinate struct {
	*stored.Variable
	// Values are unpacked. Bounds has two for each of them, if the file does.
	Values, Bounds []float64
}

// An Origin is a grid, and where one variable has its axes.
type Origin struct {
	*Grid
	// Order has, for each of the variable's axes as its users see them, its place among the grid's, or −1.
	Order []int
}

// IsHEALPix reports whether the grid has a mapping that says so.
func (g *Grid) IsHEALPix() bool { return isHEALPix(g.Mapping) }

// describeGrid reads the latitude and longitude, and the other coordinates that lie along the grid's axes alone.
func (c *Catalog) describeGrid(grid *Grid, v *stored.Variable, axes []int) error {
	p, _ := c.pair(v)
	candidates := slices.Clone(p.variables[:])
	for _, k := range axes {
		grid.Axes = append(grid.Axes, v.Axes[k])
		candidates = append(candidates, c.coordinateOf(v, v.Axes[k]), c.coordinatesAlong(v.Axes[k]).cellIndex)
	}
	offGrid := func(a stored.Axis) bool { return !slices.Contains(grid.Axes, a) }
	var taken []*stored.Variable
	for _, found := range append(candidates, c.listed(v)...) {
		if found == nil || found == v || found.Read == nil || len(found.Axes) == 0 ||
			found.Type.Kind == stored.Complex {
			continue
		}
		if slices.Contains(taken, found) || slices.ContainsFunc(found.Axes, offGrid) {
			continue
		}
		coordinate := GridCoordinate{Variable: found}
		var err error
		coordinate.Values, err = unpackedValues(found)
		if bounds := c.boundsOf(found); bounds != nil && err == nil {
			coordinate.Bounds, err = unpackedValues(bounds)
		}
		if err != nil {
			return err
		}
		taken = append(taken, found)
		grid.Coordinates = append(grid.Coordinates, coordinate)
	}
	return nil
}

// StandardOrigin describes fields in the layout of package sphere, but for the first longitude and the way up.
func StandardOrigin(grid sphere.Grid, longitude float64, upsideDown bool) Origin {
	lats, lons := anglesOf(grid, longitude, upsideDown)
	g := &Grid{Layout: geometry.Standard(grid)}
	g.Axes = []stored.Axis{{Name: "lat", Len: len(lats)}, {Name: "lon", Len: len(lons)}}
	g.Layout.Longitude, g.Layout.UpsideDown = longitude, upsideDown
	order := []int{0, 1}
	if grid.Ragged() {
		g.Axes, order = []stored.Axis{{Name: "cell", Len: len(lats)}}, []int{0}
	}
	add := func(name string, along stored.Axis, t stored.Type, values []float64, attributes ...string) {
		v := &stored.Variable{Name: name, Axes: []stored.Axis{along}, Type: t, Attributes: stored.Texts(attributes...)}
		g.Coordinates = append(g.Coordinates, GridCoordinate{Variable: v, Values: values})
	}
	if grid.Kind() == sphere.KindHEALPix {
		g.Mapping = healpixMapping(grid, "ring")
		add("cell", g.Axes[0], stored.Int32, axis.Counting("", len(lats)).Values, "standard_name", "healpix_index")
	}
	add("lat", g.Axes[0], stored.Float64, lats, "units", "degrees_north", "standard_name", "latitude")
	add("lon", g.Axes[len(g.Axes)-1], stored.Float64, lons, "units", "degrees_east", "standard_name", "longitude")
	return Origin{g, order}
}

// anglesOf returns the latitudes and longitudes of a grid's axes, or those of each point if it is ragged.
func anglesOf(grid sphere.Grid, longitude float64, upsideDown bool) (lats, lons []float64) {
	for j, ring := range grid.Rings() {
		// Angles like 87.5 should read as that, and the grid's fit does not need the last digits.
		lat := math.Round(graticule.LatitudeOf(ring)*1e12) / 1e12
		if upsideDown {
			lat = -lat
		}
		lats = append(lats, lat)
		if grid.Ragged() {
			lats = append(lats, slices.Repeat([]float64{lat}, ring.Points-1)...)
		}
		for k := 0; k < ring.Points && (j == 0 || grid.Ragged()); k++ {
			lons = append(lons, ring.Longitude*180/math.Pi+360*float64(k)/float64(ring.Points)+longitude)
		}
	}
	return lats, lons
}
