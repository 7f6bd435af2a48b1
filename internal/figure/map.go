package figure

import (
	"errors"
	"image"
	"math"
	"sort"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The pixels of a map.
const (
	MapRows    = 512
	MapColumns = 2 * MapRows
)

// A Ring is values at equal steps round a circle of latitude. The angles are in radians.
type Ring struct {
	Colatitude, Longitude float64
	Values                []float64
}

// Map draws rings, given from north to south, on axes of longitude and latitude with a colour bar.
// Each pixel shows its nearest point. It is an error if a value is not finite.
func Map(title string, rings []Ring) (Figure, error) {
	return mapOf(title, rings, rings, 8.4*vg.Inch, 4.2*vg.Inch)
}

// SmallMap is for comparing: it takes its colours from other rings, and clips what lies beyond them.
func SmallMap(title string, rings, colouredAs []Ring) (Figure, error) {
	if _, err := shadingFor(rings); err != nil {
		return Figure{}, err
	}
	return mapOf(title, rings, colouredAs, 5*vg.Inch, 2.8*vg.Inch)
}

func mapOf(title string, rings, colouredAs []Ring, width, height vg.Length) (Figure, error) {
	shading, err := shadingFor(colouredAs)
	if err != nil {
		return Figure{}, err
	}
	world := newPlot(title, "longitude", "latitude")
	world.Add(plotter.NewImage(raster(rings, shading), -180, -90, 180, 90))
	world.X.Tick.Marker, world.Y.Tick.Marker = compassTicks(180, 60, "W", "E"), compassTicks(90, 30, "S", "N")
	world.X.Padding, world.Y.Padding = 0, 0

	bar := newPlot("", "", "")
	bar.Add(&plotter.ColorBar{ColorMap: shading, Vertical: true})
	bar.HideX()
	bar.Y.Padding, bar.Y.Tick.Marker = 0, shortTicks{}
	return Figure{width, height, func(c draw.Canvas) {
		const barWidth, gap = 14, 12
		labels := bar.DataCanvas(c).Min.X - c.Min.X
		left := draw.Crop(c, 0, -(barWidth + labels + gap), 0, 0)
		world.Draw(left)
		// The bar is as tall as the map itself.
		area := world.DataCanvas(left)
		right := draw.Crop(c, c.Size().X-barWidth-labels, 0, area.Min.Y-c.Min.Y, area.Max.Y-c.Max.Y)
		bar.Draw(right)
	}}, nil
}

// shadingFor centres a diverging scale on zero if the values have both signs.
func shadingFor(rings []Ring) (palette.ColorMap, error) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, ring := range rings {
		for _, v := range ring.Values {
			low, high = min(low, v), max(high, v)
		}
	}
	size := max(math.Abs(low), math.Abs(high))
	if !(size < 1e300) {
		return nil, errors.New("a map needs finite values")
	}
	shading := moreland.Kindlmann()
	switch {
	case size < 1e-300:
		low, high = -1, 1
	case high-low < 1e-9*size: // constant but for rounding
		low, high = low-size/2, high+size/2
	case low < -size/20 && high > size/20:
		shading, low, high = moreland.SmoothBlueRed(), -size, size
	}
	shading.SetMin(low)
	shading.SetMax(high)
	return shading, nil
}

func raster(rings []Ring, shading palette.ColorMap) image.Image {
	const shades = 255
	unit := shading.Max() - shading.Min()
	picture := image.NewPaletted(image.Rect(0, 0, MapColumns, MapRows), nil)
	for i := range shades {
		shade, _ := shading.At(shading.Min() + (float64(i)+0.5)/shades*unit)
		picture.Palette = append(picture.Palette, shade)
	}
	for y := range MapRows {
		colatitude := (float64(y) + 0.5) / MapRows * math.Pi
		ring := rings[sort.Search(len(rings)-1, func(j int) bool { return rings[j].Colatitude+rings[j+1].Colatitude > 2*colatitude })]
		for x := range MapColumns {
			turns := (float64(x)+0.5)/MapColumns + 0.5 - ring.Longitude/(2*math.Pi)
			v := ring.Values[int(math.Round(turns*float64(len(ring.Values))))%len(ring.Values)]
			picture.SetColorIndex(x, y, uint8(min(max((v-shading.Min())/unit*shades, 0), shades-1)))
		}
	}
	return picture
}
