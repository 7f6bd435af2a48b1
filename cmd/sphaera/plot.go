package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/sphere"
)

type plotCommand struct {
	Files      fileArguments `embed:""`
	Var        string        `placeholder:"NAME" help:"The variable, array or column, if there are several."`
	Reading    readingFlags  `embed:""`
	Index      int           `placeholder:"I" help:"Draw this one of the selected fields, counted from 0."`
	Projection string        `default:"equal-area" enum:"equal-area,rectangular,globe" help:"One of: ${enum}."`
	Centre     []float64     `placeholder:"LAT,LON" help:"The middle of the map, in degrees. Only a globe uses the latitude."`
	Limits     []float64     `placeholder:"LOW,HIGH" help:"The ends of the colour bar. By default they leave outliers out."`
	Output     string        `short:"o" required:"" placeholder:"MAP.png" help:"The picture, as .png or .svg."`

	overwriteFlag `embed:""`
}

func (cmd plotCommand) Run(c console) error {
	// A wider range would overflow in the colour bar.
	const widestRange = 1e300
	switch {
	case !figure.Supports(cmd.Output):
		return fmt.Errorf("--output needs a name that ends in .png or .svg, not %s", cmd.Output)
	case cmd.Centre != nil &&
		(len(cmd.Centre) != 2 || !(math.Abs(cmd.Centre[0]) <= 90 && math.Abs(cmd.Centre[1]) <= 360)):
		return fmt.Errorf("--centre takes a latitude from -90 to 90 and a longitude from -360 to 360, not %v",
			cmd.Centre)
	case cmd.Limits != nil &&
		(len(cmd.Limits) != 2 || !(cmd.Limits[0] < cmd.Limits[1] && cmd.Limits[1]-cmd.Limits[0] < widestRange)):
		return fmt.Errorf("--limits takes a number and a higher one, not %v", cmd.Limits)
	}
	if err := cmd.checkOutputs(cmd.Files.paths(), cmd.Output); err != nil {
		return err
	}
	cmd.Reading.masked = true
	return cmd.Reading.opening(cmd.Files.paths(), []string{cmd.Var}, func(all []*dataset.Fields) error {
		return cmd.draw(all[0], c)
	})
}

func (cmd plotCommand) draw(f *dataset.Fields, c console) error {
	if cmd.Index < 0 || cmd.Index >= f.Len() {
		return fmt.Errorf("--index must be from 0 to %d, not %d", f.Len()-1, cmd.Index)
	}
	if err := ofPlot.require(fmt.Sprint("a map of a ", f.Grid()), f.Grid().Size(), sphere.Band{}); err != nil {
		return err
	}
	field, _, err := f.ReadMasked(nil, cmd.Index, 1)
	if err != nil {
		return err
	}
	m := figure.Map{
		Title:      table.Printable(cmd.title(f)),
		Units:      table.Printable(f.Units()),
		Rings:      ringsOf(f.Grid(), field),
		ToRings:    f.ToGrid,
		Projection: figure.Projection(cmd.Projection), Limits: cmd.Limits,
	}
	if cmd.Centre != nil {
		m.Longitude = cmd.Centre[1]
		if m.Projection == figure.Globe {
			m.Latitude = cmd.Centre[0]
		}
	}
	picture, err := m.Figure()
	if err == nil {
		err = picture.Save(cmd.Output)
	}
	if err != nil {
		return err
	}
	c.logFound(f)
	if f.Len() > 1 {
		c.logf("Drew field %d. --select or --index picks another.", cmd.Index)
	}
	return nil
}

func (cmd plotCommand) title(f *dataset.Fields) string {
	var parts []string
	index := cmd.Index
	valid, dated := f.ValidTimes()
	for _, a := range slices.Backward(slices.Concat(f.Axes(), f.Scalars())) {
		part := a.Label(index % a.Len)
		if a.Dates == nil {
			units := strings.TrimPrefix(a.Units+" ", "1 ") // the unit 1 stands for none
			part = strings.TrimSpace(cmp.Or(a.Name, "number") + " " + part + " " + units)
		}
		index /= a.Len
		if a.IsStart && dated && part != valid.Label(valid.PlaceOf(cmd.Index)) {
			part = "from " + part
		}
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if part := valid.Label(valid.PlaceOf(cmd.Index)); dated && len(valid.Along) > 1 && !slices.Contains(parts, part) {
		parts = append(parts, part)
	}
	name := cmp.Or(f.Name(), filepath.Base(cmd.Files.File))
	if long := f.Attribute("long_name"); long != "" && !strings.EqualFold(long, name) {
		name = fmt.Sprintf("%.50s (%s)", long, name)
	}
	slices.Reverse(parts)
	return strings.Join(append([]string{name}, parts...), ", ")
}

func ringsOf(grid sphere.Grid, field []float64) (rings []figure.Ring) {
	for _, ring := range grid.Rings() {
		rings = append(rings, figure.Ring{
			Colatitude: ring.Colatitude,
			Longitude:  ring.Longitude,
			Values:     field[ring.Start:][:ring.Points],
		})
	}
	return rings
}
