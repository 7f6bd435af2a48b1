package grib

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/legendre"
)

// A grid describes a message's points as CF would.
// The coordinates come from its corners, since ecCodes's own do not follow every scanning order.
type grid struct {
	group       string
	axes        []stored.Axis
	coordinates []*stored.Variable
	mapping     *stored.Variable
	// rows has the length of each run of points, and alternates says that every second one goes backwards.
	rows       []int
	alternates bool
	// unreadable says why the fields cannot be used. The file's others still can.
	unreadable error
}

const mostPoints, mostRows = 1 << 29, 1 << 16

func (f *file) gridOf(m message) *grid {
	key := m.text("md5GridSection")
	if f.grids[key] != nil {
		return f.grids[key]
	}
	g := &grid{group: fmt.Sprint("grid", len(f.grids), "/"), alternates: m.has("alternativeRowScanning")}
	kind := m.text("gridType")
	points := m.number("numberOfDataPoints")
	rows := m.number("Nj")
	switch isGaussian := strings.HasSuffix(kind, "_gg"); {
	case !slices.Contains([]string{
		"regular_ll", "regular_gg", "rotated_ll", "rotated_gg", "reduced_gg", "reduced_ll",
	}, kind):
		g.unreadable = fmt.Errorf("the GRIB grid is of the type %q, which is regional, "+
			"spectral or without coordinates: only latitude–longitude and Gaussian grids are read", kind)
	case points < 1 || points > mostPoints || rows < 1 || rows > mostRows:
		g.unreadable = fmt.Errorf("the GRIB grid has %.0f points in %.0f rows, where the limits are %d and %d",
			points, rows, mostPoints, mostRows)
	case isGaussian && rows != 2*m.number("N"):
		g.unreadable = fmt.Errorf("the grid is regional: it has %.0f of a Gaussian grid's %.0f rings",
			rows, 2*m.number("N"))
	case strings.HasPrefix(kind, "reduced"):
		g.unreadable = g.layReduced(f, m, latitudesOf(m, int(rows), isGaussian))
	default:
		g.unreadable = g.layRegular(f, m, latitudesOf(m, int(rows), isGaussian))
	}
	if g.unreadable != nil {
		g.axes, g.coordinates = []stored.Axis{f.newAxis("row", 2), f.newAxis("column", 2)}, nil
	} else if strings.HasPrefix(kind, "rotated") {
		g.unreadable = g.rotate(f, m)
	}
	f.grids[key], f.Variables = g, append(f.Variables, g.coordinates...)
	return g
}

func spread(first, last float64, count int) []float64 {
	if count == 1 {
		return []float64{first}
	}
	return floats.Span(make([]float64, count), first, last)
}

func latitudesOf(m message, rows int, isGaussian bool) []float64 {
	first := m.number("latitudeOfFirstGridPointInDegrees")
	if !isGaussian {
		return spread(first, m.number("latitudeOfLastGridPointInDegrees"), rows)
	}
	latitudes, _ := legendre.Gauss(rows)
	for j, node := range latitudes {
		latitudes[j] = math.Asin(node) * math.Copysign(180/math.Pi, first)
	}
	return latitudes
}

// longitudesOf returns the first, and how far it is to the last. That is negative if the rows run west.
func longitudesOf(m message) (first, extent float64) {
	first, way := m.number("longitudeOfFirstGridPointInDegrees"), 1.0
	if m.has("iScansNegatively") {
		way = -1
	}
	extent = way * (m.number("longitudeOfLastGridPointInDegrees") - first)
	if extent <= 0 {
		extent += 360
	}
	return first, way * extent
}

func (g *grid) addCoordinates(latitudes, longitudes []float64, latitudeAxis, longitudeAxis stored.Axis) {
	g.coordinates = []*stored.Variable{
		coordinate(g.group+"latitude", []stored.Axis{latitudeAxis}, latitudes, "units", "degrees_north",
			"standard_name", "latitude"),
		coordinate(g.group+"longitude", []stored.Axis{longitudeAxis}, longitudes, "units", "degrees_east",
			"standard_name", "longitude"),
	}
}

func (g *grid) layRegular(f *file, m message, latitudes []float64) error {
	columns := m.number("Ni")
	if columns*float64(len(latitudes)) != m.number("numberOfDataPoints") {
		return errors.New("the GRIB grid is damaged: its rows and columns do not make up its points")
	}
	first, extent := longitudesOf(m)
	g.axes = []stored.Axis{f.newAxis("latitude", len(latitudes)), f.newAxis("longitude", int(columns))}
	g.addCoordinates(latitudes, spread(first, first+extent, int(columns)), g.axes[0], g.axes[1])
	if m.has("jPointsAreConsecutive") {
		slices.Reverse(g.axes)
	}
	g.rows = slices.Repeat([]int{g.axes[1].Len}, g.axes[0].Len)
	return nil
}

func (g *grid) layReduced(f *file, m message, rings []float64) error {
	lengths := make([]float64, len(rings))
	if err := m.fill(lengths, "pl"); err != nil {
		return err
	}
	first, extent := longitudesOf(m)
	if floats.Sum(lengths) != m.number("numberOfDataPoints") || math.Abs(extent) < 360*(1-1.5/floats.Max(lengths)) {
		return fmt.Errorf("the grid is regional: its rings span %.4g° of longitude", math.Abs(extent))
	}
	var latitudes, longitudes []float64
	for j, length := range lengths {
		for k := range int(length) {
			latitudes = append(latitudes, rings[j])
			longitudes = append(longitudes, first+math.Copysign(360, extent)*float64(k)/length)
		}
		g.rows = append(g.rows, int(length))
	}
	g.axes = []stored.Axis{f.newAxis("values", len(latitudes))}
	g.addCoordinates(latitudes, longitudes, g.axes[0], g.axes[0])
	return nil
}

// rotate tells where the grid's north pole is. GRIB gives its south pole.
func (g *grid) rotate(f *file, m message) error {
	if m.has("angleOfRotationInDegrees") {
		return errors.New("the GRIB grid is turned about its own rotated pole, which is not read")
	}
	g.mapping = &stored.Variable{
		Name:       g.group + "pole",
		Attributes: stored.Texts("grid_mapping_name", "rotated_latitude_longitude"),
	}
	g.mapping.Attributes["grid_north_pole_latitude"] = stored.Attribute{
		Numbers: []float64{-m.number("latitudeOfSouthernPoleInDegrees")}, Type: stored.Float64,
	}
	g.mapping.Attributes["grid_north_pole_longitude"] = stored.Attribute{
		Numbers: []float64{m.number("longitudeOfSouthernPoleInDegrees") - 180},
		Type:    stored.Float64,
	}
	for _, c := range g.coordinates {
		c.Attributes = stored.Texts("units", "degrees", "standard_name", "grid_"+c.Text("standard_name"))
	}
	f.Texts = append(f.Texts, g.mapping)
	return nil
}

// straighten turns every second row of a field round, if the grid alternates.
func (g *grid) straighten(field []float64) {
	for j := 0; j < len(g.rows) && g.alternates; j++ {
		if j%2 == 1 {
			slices.Reverse(field[:g.rows[j]])
		}
		field = field[g.rows[j]:]
	}
}
