package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/sphere"
)

// Points is the grid of a table, and each row's place in it.
type Points struct {
	Layout   geometry.Layout
	Places   []int32
	Lat, Lon *table.Column
}

// locateRows tries every pair of the first columns, unless the header names the coordinates.
func locateRows(t *table.Table, options Options) (Points, error) {
	var named Points
	for _, c := range t.Columns {
		if c.Role == stored.Longitude {
			named.Lon = c
		} else if c.Role != stored.NoRole {
			named.Lat = c
		}
	}
	if named.Lat == nil || named.Lon == nil {
		return locateUnnamed(t, options.Grid)
	}
	lats, lons := named.angles()
	var err error
	named.Layout, named.Places, err = geometry.PlacePoints(lats, lons, options.Grid)
	if err != nil && options.Fit {
		named.Layout, named.Places, err = geometry.ScatterPoints(lats, lons)
		return named, err
	}
	return named, geometry.SuggestFit(err, options.Grid)
}

func locateUnnamed(t *table.Table, kind sphere.Kind) (Points, error) {
	const mostTried = 6
	full := slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool {
		return c.Label || c.Numbers < len(c.Values)
	})
	full = full[:min(len(full), mostTried)]
	var likeliest error
	for _, lat := range full {
		for _, lon := range full {
			if lat == lon || geometry.CheckAngles(lat.Values, lon.Values) != nil {
				continue
			}
			var err error
			p := Points{Lat: lat, Lon: lon}
			lats, lons := p.angles()
			p.Layout, p.Places, err = geometry.PlacePoints(lats, lons, kind)
			columns := fmt.Sprintf("latitude in column %q and longitude in column %q", lat.Name, lon.Name)
			if err == nil {
				p.Layout.Notef("%s", columns)
				return p, nil
			}
			likeliest = cmp.Or(likeliest, fmt.Errorf("with %s, %w", columns, err))
		}
	}
	none := errors.New("no two columns hold a latitude and a longitude in degrees: the table needs a row " +
		"for each point")
	return Points{}, cmp.Or(likeliest, none)
}

// angles returns the coordinates in degrees. Without units in the header they may be radians.
func (p Points) angles() (lats, lons geometry.Listed) {
	inRadians := geometry.SpanTheSphereInRadians(p.Lat.Values, p.Lon.Values)
	of := func(c *table.Column) geometry.Listed {
		units := c.Name
		if inRadians && WithoutUnits(c.Name) == c.Name && stored.RoleOfUnits(c.Name) == stored.NoRole {
			units = "radians"
		}
		return geometry.Listed{Degrees: geometry.InDegrees(c.Values, c.Role, units), Codes: c.Codes}
	}
	return of(p.Lat), of(p.Lon)
}
