package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/album"
	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/picture"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A View is what a picture shows. The zero View is the whole sphere, in a picture that is twice as wide as high.
type View string

// The views. Their values are their names on the command line.
const (
	// ViewSphere is the whole sphere, stretched to any proportions.
	ViewSphere View = "sphere"
	// ViewFlat is an ordinary picture, which is laid on the northern hemisphere as [Project] does.
	ViewFlat View = "flat"
)

// PictureOptions say how to read PNG and JPEG files. The zero value suits panoramas.
type PictureOptions struct {
	View View
	// Classes takes the pictures as masks. A class is the index in a palette, the level of a grey,
	// or for any other colour the decimal number 1RRRGGGBBB.
	Classes bool
	// Height and Width are those of the grid that all the pictures are brought to. The Width is twice the Height
	// by default. Without a Height, the grid is that of the median picture, with up to MostHeight rings if that is set.
	Height, Width, MostHeight int
	// Channels is 1 for grey, or 3 for red, green and blue. By default it is 3 if any picture can have colours.
	Channels int
	// Arrays takes arrays that have neither coordinates nor channels to lie as panoramas do.
	Arrays bool
}

// maxPixels bounds a picture.
const maxPixels = picture.MaxPixels

// ErrWhichView marks a picture that is not twice as wide as high. [PictureOptions.View] settles it.
var ErrWhichView = errors.New("say whether it is a whole sphere that was stretched, or a flat picture")

// errPictures marks a path that [openPictures] may be able to read, and nothing else can.
var errPictures = errors.New("it is a picture, or a folder that holds no Zarr, and cannot stand for other files")

func (o PictureOptions) validate() error {
	switch {
	case o.View != "" && o.View != ViewSphere && o.View != ViewFlat:
		return fmt.Errorf("a picture is %s or %s, not %q", ViewSphere, ViewFlat, o.View)
	case o.Channels != 0 && o.Channels != 1 && o.Channels != len(cf.Colours):
		return fmt.Errorf("pictures have 1 or 3 channels, not %d", o.Channels)
	case min(o.Height, o.Width, o.MostHeight) < 0 || float64(o.Height)*float64(cmp.Or(o.Width, 2*o.Height)) > maxPixels:
		return fmt.Errorf("pictures cannot be brought to a height of %d: they have 1 to %d pixels", o.Height, maxPixels)
	}
	return nil
}

// HoldsPictures reports whether a path is a PNG, a JPEG, or a folder that could only be one of those.
func HoldsPictures(path string) bool {
	f, err := openFile(path)
	if err == nil {
		err = f.Close()
	}
	return errors.Is(err, errPictures)
}

// pictures are the source of fields that come from an album. A field's number counts their channels, then them.
type pictures struct {
	*album.Album
	PictureOptions
	grid    sphere.Grid
	missing []float64
	flat    flatTaps
}

// openPictures opens them as the one variable that they are.
func openPictures(paths, variables []string, options Options) ([]*Fields, error) {
	switch {
	case len(variables) > 1 || variables[0] != "":
		return nil, fmt.Errorf("%s: pictures have no variables, such as %q: %w",
			paths[0], variables[len(variables)-1], ErrWhichVariable)
	case options.Nested || options.Grid != "" && options.Grid != sphere.KindEquiangularCentres:
		return nil, fmt.Errorf("%s: pictures have no grid and no order to choose", paths[0])
	}
	all, err := album.Open(paths)
	if err != nil {
		return nil, err
	}
	p := &pictures{Album: all, PictureOptions: options.Pictures, missing: options.Missing}
	p.Classes = p.Classes || !p.Any(func(e album.Entry) bool { return !e.Classes })
	if p.Classes {
		p.Channels, err = 1, p.CheckMasks()
	} else if p.Any(func(e album.Entry) bool { return !e.Grey }) {
		p.Channels = cmp.Or(p.Channels, len(cf.Colours))
	}
	p.Channels, p.grid = max(p.Channels, 1), p.chooseGrid()
	if err := cmp.Or(err, p.checkProportions(), p.grid.Validate(), p.RequireMemory()); err != nil {
		return nil, err
	}
	f := p.fields(paths)
	f.take(options, &plans{})
	if err := axis.Select(options.Select, options.Dates.order(), &f.stack); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return []*Fields{f}, nil
}

func (p *pictures) checkProportions() error {
	for _, e := range p.Entries {
		// Scaling a panorama to an odd width has to round its height. A mask of ours shows the whole sphere.
		if off := e.Width - 2*e.Height; p.View == "" && max(off, -off) > 1 && !e.Classes {
			return fmt.Errorf("%s has %d × %d pixels, and a panorama is twice as wide as high: %w",
				e.Path, e.Width, e.Height, ErrWhichView)
		}
	}
	return nil
}

func (p *pictures) chooseGrid() sphere.Grid {
	size, shared := p.UsualSize()
	most := cmp.Or(p.MostHeight, sphere.MaxRings)
	switch {
	case p.View == ViewFlat:
		rings := cmp.Or(p.Height, min(flatRings(size), most))
		return sphere.Gauss(rings, cmp.Or(p.Width, 2*rings))
	case p.Height > 0:
		size = album.Size{Height: p.Height, Width: cmp.Or(p.Width, 2*p.Height)}
	case !shared || size.Height > most || size.Width > min(4*most, sphere.MaxLongitudes):
		size.Height = min(size.Height, most)
		size.Width = 2 * size.Height
	}
	return size.Grid()
}

// fileAxis names the coordinate that has the pictures' names.
const fileAxis = "file"

func (p *pictures) fields(paths []string) *Fields {
	f := &Fields{pictures: p, path: paths[0], validRange: [2]float64{0, 1}}
	if len(paths) > 1 {
		f.path = fmt.Sprintf("%s and %d more", paths[0], len(paths)-1)
	}
	f.origin, f.band = cf.PanoramaOrigin(p.grid), p.grid.UsualBand()
	if p.View == ViewFlat {
		f.origin = cf.StandardOrigin(p.grid, 0, false)
		f.band = sphere.BandLimit(max(p.grid.NLat()/oversampling, 1))
	}
	f.layout = layout{f.origin.Layout}
	p.describe(&f.layout.Layout)

	f.stack = axis.Stack{Single: true, Attributes: stored.Texts("long_name", "fraction of full brightness")}
	if p.Classes {
		f.stack = axis.Stack{Attributes: stored.Texts("long_name", "class")}
		f.validRange[1] = math.Inf(1)
	}
	files := axis.Axis{Name: fileAxis, Role: Other, Len: len(p.Entries), Labels: p.names()}
	if len(paths) == 1 && p.Entries[0].Path == paths[0] {
		f.stack.Others = []axis.Coordinate{{Axis: files}}
	} else {
		f.stack.Axes = []axis.Axis{files}
	}
	if p.Channels > 1 {
		channels := axis.Axis{Name: "channel", Role: Channel, Len: p.Channels, Labels: cf.Colours}
		f.stack.Axes = append(f.stack.Axes, channels)
	}
	f.origin.Order = slices.Concat(slices.Repeat([]int{-1}, len(f.stack.Axes)), f.origin.Order)
	f.readFrom(p.read)
	f.release = func() error {
		p.Release()
		return nil
	}
	return f
}

func (p *pictures) names() (names []string) {
	for _, e := range p.Entries {
		names = append(names, e.Name)
	}
	return names
}

func (p *pictures) describe(l *geometry.Layout) {
	size, shared := p.UsualSize()
	sizes := fmt.Sprintf("%d × %d pixels", size.Width, size.Height)
	if !shared {
		sizes = "several sizes"
	}
	if p.View == ViewFlat {
		l.Notef("projected from pictures of %s", sizes)
	} else if !shared || size.Grid() != p.grid {
		l.Notef("brought there from %s", sizes)
	}
	if p.Classes {
		l.Notef("taken as classes")
	}
}

func (p *pictures) read(dst []float64, index int) error {
	size := p.Entries[index/p.Channels].Size()
	return p.Use(index/p.Channels, func(decoded *picture.Picture, plane []float64) error {
		switch {
		case p.Classes:
			decoded.Codes(plane)
		case p.Channels == 1:
			decoded.Brightness(plane)
		default:
			decoded.Channel(plane, index%p.Channels)
		}
		for i := 0; i < len(plane) && p.missing != nil; i++ {
			if slices.Contains(p.missing, plane[i]) {
				plane[i] = math.NaN()
			}
		}
		if p.View == ViewFlat {
			p.layFlat(dst, plane, size)
			return nil
		}
		return p.layPanorama(dst, plane, size)
	})
}

// layPanorama brings a plane to the grid, whose rings start at the middle of the picture.
func (p *pictures) layPanorama(dst, plane []float64, size album.Size) error {
	target := album.Size{Height: p.grid.NLat(), Width: p.grid.NLon()}
	if err := target.Resize(dst, plane, size.Grid(), size.Frame(), p.Classes); err != nil {
		return err
	}
	left := make([]float64, target.Width/2)
	for ring := range slices.Chunk(dst, target.Width) {
		copy(left, ring)
		copy(ring[copy(ring, ring[len(left):]):], left)
	}
	return nil
}
