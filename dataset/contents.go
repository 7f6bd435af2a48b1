package dataset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/codec/idx"
	"github.com/sphaera/sphaera/sphere"
)

// contents are the variables of an open file, whatever its format.
type contents struct {
	path    string
	file    *file
	options Options
	// names are the variables that lie on a grid, and all has any others too.
	names, all []string
	describe   func(wanted string) (*variable, error)
	table      *tabular.Table

	lock  sync.Mutex
	known map[string]*variable
}

// A variable is the fields that one file has of it.
type variable struct {
	*cf.Variable
	layout *geometry.Layout
	band   sphere.Band
	table  *tabular.Table
}

// openContents opens a file of which some variables are going to be read.
func openContents(path string, wanted []string, options Options) (*contents, error) {
	source, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := &contents{path: path, file: source, options: options, known: map[string]*variable{}}
	if source.arrays != nil {
		err = c.findArrays(wanted)
	} else {
		err = c.findInStream(wanted)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), source.Close())
	}
	return c, nil
}

func (c *contents) findArrays(wanted []string) (err error) {
	o, catalog := c.options, cf.NewCatalog(c.file.arrays)
	c.describe = func(wanted string) (*variable, error) {
		v, err := catalog.Fields(wanted, cf.Options{
			Grid: o.Grid, Nested: o.Nested, Fit: o.Fit, Missing: o.Missing,
			Stretched: o.Pictures.View == ViewSphere, Flat: o.Pictures.View == ViewFlat, Panoramas: o.Pictures.Arrays,
		})
		if err != nil {
			return nil, err
		}
		return &variable{Variable: v, layout: &v.Origin.Layout, band: v.Origin.Layout.UsualBand()}, nil
	}
	for _, v := range c.file.arrays.Variables {
		c.all = append(c.all, v.Name)
	}
	c.names, err = catalog.Names()
	if wanted != nil {
		return nil // what is wrong with the variable that is wanted says more
	}
	return err
}

func (c *contents) findInStream(wanted []string) error {
	stream, err := c.file.stream()
	if err != nil {
		return err
	}
	o := c.options
	if idx.Holds(stream) {
		images, err := readImages(stream)
		c.names = []string{""}
		c.describe = func(wanted string) (*variable, error) {
			if wanted != "" || o.Grid != "" {
				return nil, errors.New("IDX images have no variables and no grid to choose")
			}
			return variableOfImages(images)
		}
		return err
	}
	text := &textLimit{stream: stream, known: c.file.Size}
	c.table, err = tabular.Read(text, min(c.file.Size, maxTextBytes), tabular.Options{
		Grid: o.Grid, Fit: o.Fit, Missing: o.Missing, Dates: o.Dates.order(), Wanted: wanted,
		MayLackRows: o.Fill.given || o.Masked || o.Fit,
	})
	if err == nil {
		c.findColumns(wanted)
	}
	return err
}

// findColumns makes fields of the columns that are wanted at once, so that the table need not keep any values.
func (c *contents) findColumns(wanted []string) {
	t, found, failures := c.table, map[string]*variable{}, map[string]error{}
	c.names = t.Names()
	for _, column := range t.Columns {
		c.all = append(c.all, column.Name)
	}
	for _, name := range wanted {
		v, err := t.Fields(name)
		found[name], failures[name] = &variable{v, &t.Layout, t.Layout.UsualBand(), t}, err
	}
	t.DropValues()
	c.describe = func(wanted string) (*variable, error) { return found[wanted], failures[wanted] }
}

// endings returns those of the names that a variable of the file could be asked for by. No name is one of them.
func (c *contents) endings() []string {
	endings := map[string]bool{ending(""): true}
	for _, name := range c.all {
		endings[ending(name)] = true
	}
	return slices.Sorted(maps.Keys(endings))
}

// variable describes one, once.
func (c *contents) variable(wanted string) (*variable, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.known[wanted] != nil {
		return c.known[wanted], nil
	}
	v, err := c.describe(wanted)
	if err == nil && c.options.Nested && v.layout.Grid.Kind() != sphere.KindHEALPix {
		err = fmt.Errorf("only HEALPix has a nested order, and this is a %v", v.layout.Grid)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	c.known[wanted] = v
	return v, nil
}

// errLacks says why a variable is not among the contents.
func (c *contents) errLacks(wanted string) error {
	if _, err := c.variable(wanted); err != nil {
		return err
	}
	return fmt.Errorf("%s has changed since it was opened", c.path)
}

// rows returns those of a table, which is held whole, and 0 for any other file.
func (c *contents) rows() int {
	if c.table == nil {
		return 0
	}
	return c.table.Rows
}

func (c *contents) close() error { return c.file.Close() }
