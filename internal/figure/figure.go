// Package figure draws the command's plots and maps.
package figure

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sphaera/sphaera/internal/system/atomicfile"
)

// A Figure is a drawing of a fixed size.
type Figure struct{ png, svg func(io.Writer) error }

// Supports reports whether Save knows the path's format.
func Supports(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".png" || extension == ".svg"
}

// Save writes a PNG or an SVG file, as the name says, whole or not at all.
func (f Figure) Save(path string) error {
	if !Supports(path) {
		return fmt.Errorf("cannot draw %s: the name must end in .png or .svg", path)
	}
	if strings.EqualFold(filepath.Ext(path), ".png") {
		return atomicfile.Write(path, f.WritePNG)
	}
	return atomicfile.Write(path, f.svg)
}

// WritePNG writes the figure as a PNG file.
func (f Figure) WritePNG(w io.Writer) error { return f.png(w) }

// A Chart is lines on common axes.
type Chart struct {
	Title, X, Y string
	LogX, LogY  bool
	// Names, if set, label the whole numbers of the x axis, and the points are then not joined.
	Names  []string
	Series []Series
	// Mark, if set, is a value of y that gets a rule across the chart, such as the ideal one.
	Mark *float64
}

// A Series is one line. Low and High, if set, are the ends of each point's error bar.
type Series struct {
	Name            string
	X, Y, Low, High []float64
	// Bold marks the line that the others are there to be compared with.
	Bold bool
}

// Len returns the number of points.
func (s Series) Len() int { return len(s.X) }

// XY returns point i.
func (s Series) XY(i int) (x, y float64) { return s.X[i], s.Y[i] }

// YError returns how far the error bar reaches below and above point i.
func (s Series) YError(i int) (below, above float64) { return s.Y[i] - s.Low[i], s.High[i] - s.Y[i] }

// The pixels of a map.
const (
	MapRows    = 512
	MapColumns = 2 * MapRows
)

// A Ring is values at equal steps round a circle of latitude, with NaN where they are missing.
// The angles are in radians.
type Ring struct {
	Colatitude, Longitude float64
	Values                []float64
}

// A Map draws rings, given from north to south, with a colour bar.
// Each pixel shows its nearest point, and missing ones are blank.
type Map struct {
	Title, Units string
	Rings        []Ring
	// Projection is EqualArea by default. Its centre is in degrees.
	Projection          Projection
	Latitude, Longitude float64
	// ToRings, if it is set, returns where a latitude and a longitude in degrees lie among the rings.
	ToRings func(latitude, longitude float64) (float64, float64)
	// Limits are the ends of the colour bar.
	// By default they come from ColouredAs, or else from the rings, without outliers.
	Limits     []float64
	ColouredAs []Ring
	// Centred puts 0 in the middle of the default limits, as anomalies and errors need.
	Centred bool
	Small   bool
}
