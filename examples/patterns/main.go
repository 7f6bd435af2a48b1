// Command patterns draws what three untrained attention layers attend to in Earth's
// relief: go run ./examples/patterns [FOLDER]. A trained model is probed the same way.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

const heads, degrees = 3, 64

var grid = sphere.EquiangularCentres(degrees, 2*degrees)

func network(s *graph.Scope, metres *graph.Node) *graph.Node {
	x := s.DegreeMix("lift", metres.Scale(1.0/6000), heads)
	layer := attention.SphericalMultiHeadAttention{InChannels: heads, OutChannels: heads, Heads: heads, Grid: grid}
	x = x.Add(layer.Apply(s.In("elementwise"), x))
	layer.Form, layer.Grid = attention.Equivariant, sphere.Grid{}
	x = x.Add(layer.Apply(s.In("equivariant"), x))
	rings := s.LayerNorm("norm", x.InverseSHT(grid).Mean(1))
	return attention.MultiHeadAttention{Width: grid.NLon(), Heads: 1, Causal: true}.Apply(s.In("standard"), rings)
}

func main() {
	flag.Parse()
	relief, err := samples.Relief()
	check(err)
	model := graph.NewModel[float32](1, network)
	pattern := func(layer string) []float32 {
		array, err := model.Probe(layer + "." + attention.Pattern).Predict(relief)
		check(err)
		return array.Data
	}

	p := newPlot("Causal attention among rings", "key", "query")
	p.Add(heatMap(matrix{pattern("standard"), degrees, degrees, 0, 1, 0, 1}))
	p.Y.Scale = plot.InvertedScale{Normalizer: p.Y.Scale}
	save(p, "tokens.png", 5, 5)

	p = newPlot("Elementwise pattern of the first channel", "longitude", "colatitude")
	p.Add(heatMap(matrix{
		pattern("elementwise"), grid.NLat(), grid.NLon(), 90.0 / degrees, 180.0 / degrees, 0, 180.0 / degrees,
	}))
	p.Y.Scale = plot.InvertedScale{Normalizer: p.Y.Scale}
	save(p, "map.png", 7, 4)

	p = newPlot("Equivariant patterns", "angle between two points, in degrees", "weight")
	weights := pattern("equivariant")
	for head := range heads {
		var profile plotter.XYs
		for j, ring := range sphere.Gauss(degrees, 1).Rings() {
			profile = append(profile, plotter.XY{
				X: ring.Colatitude * 180 / math.Pi, Y: float64(weights[head*degrees+j]),
			})
		}
		line, err := plotter.NewLine(profile)
		check(err)
		line.Color, p.Legend.Top = plotutil.DarkColors[head], true
		p.Add(line)
		p.Legend.Add(fmt.Sprint("head ", head), line)
	}
	save(p, "angles.png", 6, 4)
}

// A matrix is the first rows × cols of values, on evenly spaced axes.
// It shows their square roots, to bring out small weights.
type matrix struct {
	values         []float32
	rows, cols     int
	y0, dy, x0, dx float64
}

func (m matrix) Dims() (cols, rows int) { return m.cols, m.rows }
func (m matrix) Z(col, row int) float64 { return math.Sqrt(float64(m.values[row*m.cols+col])) }
func (m matrix) X(col int) float64      { return m.x0 + m.dx*float64(col) }
func (m matrix) Y(row int) float64      { return m.y0 + m.dy*float64(row) }

func heatMap(m matrix) *plotter.HeatMap {
	return plotter.NewHeatMap(m, moreland.ExtendedBlackBody().Palette(255))
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	return p
}

func save(p *plot.Plot, name string, width, height vg.Length) {
	path := filepath.Join(cmp.Or(flag.Arg(0), "."), name)
	check(p.Save(width*vg.Inch, height*vg.Inch, path))
	fmt.Println("wrote", path)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
