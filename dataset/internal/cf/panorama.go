package cf

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// Colours label the channels of a picture.
var Colours = []string{"red", "green", "blue"}

// mostColours is the number of channels with an opacity.
const mostColours = 4

// PanoramaOrigin describes fields whose columns run east from 180° west, with longitude 0 in the middle.
func PanoramaOrigin(grid sphere.Grid) Origin {
	width := grid.NLon()
	origin := StandardOrigin(grid, 0, false)
	origin.Panorama = true
	longitudes := origin.Coordinates[len(origin.Coordinates)-1].Values
	for k := range width {
		longitudes[k] = -180 + 360*(float64(k)+0.5)/float64(width)
		origin.Layout.Cols[k] = (k + width/2) % width
	}
	origin.Layout.Longitude = longitudes[width/2]
	return origin
}

var channelName = regexp.MustCompile(`(?i)^(?:n_?)?(?:chan(?:nel)?|band|colou?r|rgba?)s?$`)

// endsInChannels reports whether the last axis of an array without coordinates is too short to be longitude: it
// has up to four places, or fewer than the rings of a panorama that lies along the two axes before it.
func (c *Catalog) endsInChannels(v *stored.Variable) bool {
	axes := presented(v)
	if len(axes) < 3 {
		return false
	}
	rings := v.Axes[axes[len(axes)-3]]
	columns := v.Axes[axes[len(axes)-2]]
	last := v.Axes[axes[len(axes)-1]]
	if c.roleOfAxis(v, rings) != axis.Other || c.roleOfAxis(v, columns) != axis.Other {
		return false
	}
	if channelName.MatchString(last.Name) {
		return true
	}
	isShort := last.Len <= mostColours && min(rings.Len, columns.Len) > mostColours
	isPanorama := columns.Len == 2*rings.Len && last.Len < rings.Len
	isUnknown := c.roleOfAxis(v, last) == axis.Other && stored.RoleOfName(last.Name) == stored.NoRole
	return isUnknown && (isShort || isPanorama)
}

// locatePicture takes two axes of an array to be a picture's rows and columns. On another kind of grid than that of
// pictures, they lie as those of any array do.
func locatePicture(grid *Grid, v *stored.Variable, axes []int, options Options) (_ []int, err error) {
	height, width := v.Axes[axes[0]].Len, v.Axes[axes[1]].Len
	switch {
	case options.Flat:
		return nil, fmt.Errorf("an array, such as this one of the shape %v, is not laid out as a flat picture: "+
			"save its pictures as PNG", v.Shape())
	case options.Grid != "" && options.Grid != sphere.KindEquiangularCentres:
		grid.Layout, err = geometry.Bare(height, width, options.Grid)
		return axes, err
	case options.Grid == "" && width != 2*height && !options.Stretched:
		return nil, fmt.Errorf("the array has its channels last, but %d × %d is not twice as wide as high "+
			"like a panorama. If it covers the whole sphere, %w", height, width, geometry.ErrWhichGrid)
	}
	centres := sphere.EquiangularCentres(height, width)
	if err := centres.Validate(); err != nil {
		return nil, err
	}
	grid.Layout, grid.Panorama = PanoramaOrigin(centres).Layout, true
	grid.Layout.Notef("taken as panoramas, with longitude 0 in the middle")
	return axes, nil
}

// markChannels gives its role to a last axis that has the colours, or that follows the grid's and can be nothing else.
func (c *Catalog) markChannels(found *Variable, v *stored.Variable) {
	axes, order := found.Stack.Axes, found.Origin.Order
	if len(axes) == 0 || v.Listed || axes[len(axes)-1].Role != axis.Other {
		return
	}
	last := &axes[len(axes)-1]
	followsGrid := order[len(order)-1] < 0 && order[len(order)-2] >= 0
	isBare := found.Origin.Panorama || !c.isLocated(v)
	if slices.Equal(last.Labels, Colours) || followsGrid && (isBare || channelName.MatchString(last.Name)) {
		last.Role = axis.Channel
	}
}

// asColours makes the bytes of a panorama in colour run from 0 to 1, as those of its PNG would.
func asColours(found *Variable, v *stored.Variable) {
	const white = 255
	axes := found.Stack.Axes
	inBytes := found.Integer && v.Type.Kind == stored.Unsigned && v.Type.Size == 1
	if !inBytes || !found.Origin.Panorama || len(axes) == 0 {
		return
	}
	if last := axes[len(axes)-1]; last.Role != axis.Channel || last.Len < len(Colours) || last.Len > mostColours {
		return
	}
	read := found.Read
	found.Integer, found.ValidRange, found.Stack.Single = false, [2]float64{0, 1}, true
	found.Stack.Notes = append(found.Stack.Notes, "with 255 as 1")
	found.Read = func(dst []float64, index int) error {
		err := read(dst, index)
		for i := range dst {
			dst[i] /= white
		}
		return err
	}
}
