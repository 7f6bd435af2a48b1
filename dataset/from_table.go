package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/internal/table"
	"github.com/sphaera/sphaera/sphere"
)

func fieldsOfTable(text []byte, options Options) (*Fields, error) {
	t, err := table.Parse(text)
	if errors.Is(err, table.ErrNotATable) {
		return nil, fmt.Errorf("this is not a NetCDF, NumPy or IDX file, and %w", err)
	}
	if err != nil {
		return nil, err
	}
	points, err := locateRows(t, options.Grid)
	if errors.Is(err, errRegional) {
		return nil, fmt.Errorf("%w, or the file is cut off", err)
	}
	if err != nil {
		return nil, err
	}
	column, err := chooseColumn(t, points, options.Variable)
	if err != nil {
		return nil, err
	}
	frames, count := framesOf(t)
	size := points.grid.Size()
	if int64(count)*int64(size) > 100*int64(len(t.Lines)) {
		return nil, fmt.Errorf("the grid is irregular: %d rows are too few for %d fields on a %v", len(t.Lines), count, points.grid)
	}

	values, filled := slices.Repeat([]float64{math.NaN()}, count*size), 0
	lines := make([]int, len(values))
	for i, place := range points.places {
		if place == absent {
			continue
		}
		at, v := frames[i]*size+place, column.Values[i]
		if lines[at] == 0 {
			values[at], lines[at], filled = v, t.Lines[i], filled+1
		} else if cmp.Compare(values[at], v) != 0 {
			return nil, fmt.Errorf("lines %d and %d give one point the different values %g and %g", lines[at], t.Lines[i], values[at], v)
		}
	}
	if filled < len(values) && !options.Fill.given {
		return nil, fmt.Errorf("%d of the %d values on the %v are missing, since the file is cut off or has no row for them: %w",
			len(values)-filled, len(values), points.grid, ErrMissingValues)
	}
	f := &Fields{name: column.Name, layout: points.layout, read: withoutMissing(stored.InMemory(values), options.Missing)}
	f.table = &tableOrigin{t, points, frames}
	if count > 1 {
		f.shape = []int{count}
	}
	return f, nil
}

// tablePoints is the grid of a table, and each row's place in it.
type tablePoints struct {
	layout
	places   []int
	lat, lon *table.Column
}

// locateRows tries every pair of the first columns, unless the header names the coordinates.
func locateRows(t *table.Table, kind sphere.Kind) (tablePoints, error) {
	const mostTried = 6
	var named tablePoints
	for _, c := range t.Columns {
		if c.Role == stored.Longitude {
			named.lon = c
		} else if c.Role != stored.NoRole {
			named.lat = c
		}
	}
	if named.lat != nil && named.lon != nil {
		return named.locate(kind)
	}

	full := slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool { return c.Numbers < len(t.Lines) })
	var likeliest error
	for _, lat := range full[:min(len(full), mostTried)] {
		for _, lon := range full[:min(len(full), mostTried)] {
			if lat == lon || checkAngles(lat.Values, lon.Values) != nil {
				continue
			}
			points, err := tablePoints{lat: lat, lon: lon}.locate(kind)
			if err == nil {
				points.notef("latitude in column %q and longitude in column %q", lat.Name, lon.Name)
				return points, nil
			}
			likeliest = cmp.Or(likeliest, fmt.Errorf("with latitude in column %q and longitude in column %q, %w", lat.Name, lon.Name, err))
		}
	}
	return named, cmp.Or(likeliest, errors.New("no two columns hold a latitude and a longitude in degrees: the table needs a row for each point"))
}

func (p tablePoints) locate(kind sphere.Kind) (_ tablePoints, err error) {
	lats := inDegrees(p.lat.Values, p.lat.Role, p.lat.Name)
	p.layout, p.places, err = placePoints(lats, inDegrees(p.lon.Values, p.lon.Role, p.lon.Name), kind)
	return p, err
}

// indexName matches the names that pandas, R and people give to row numbers.
var indexName = regexp.MustCompile(`(?i)^(?:|unnamed: 0|index|id|row|#|no\.?)$`)

func chooseColumn(t *table.Table, points tablePoints, wanted string) (*table.Column, error) {
	candidates := slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool { return c == points.lat || c == points.lon || c.Label })
	if len(candidates) == 0 {
		return nil, errors.New("the table has no column of values beside its coordinates")
	}
	likely := slices.DeleteFunc(slices.Clone(candidates), func(c *table.Column) bool { return c.Numbers == 0 || indexName.MatchString(c.Name) })
	if wanted == "" && len(likely) > 0 {
		candidates = likely
	}
	column, err := choose(candidates, func(c *table.Column) string { return c.Name }, wanted)
	if err != nil {
		return nil, err
	}
	return column, column.Err
}

// framesOf gives each row the number of its field. Rows with the same time and level make one.
func framesOf(t *table.Table) (frames []int, count int) {
	frames, count = make([]int, len(t.Lines)), 1
	for _, c := range t.Columns {
		if !c.Label {
			continue
		}
		known := map[[2]int]int{}
		for i, label := range c.Values {
			key := [2]int{frames[i], int(label)}
			if _, seen := known[key]; !seen {
				known[key] = len(known)
			}
			frames[i] = known[key]
		}
		count = len(known)
	}
	return frames, count
}
