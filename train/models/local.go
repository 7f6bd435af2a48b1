package models

import (
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// localUNet halves the grid and doubles the channels d.Depth times, or until the grid is too coarse, and comes back up
// with the finer fields added.
var localUNet = Network{
	About: About{Name: "local", Help: "a U-Net of local convolutions on the data's grid", OnGrid: true, Optional: true},
	Fields: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		lifted := graph.LocalConvolution{Neighbourhood: nearby(d.Grid), OutChannels: d.Width}.Apply(s.In("lift"), x)
		return besideMix(s, x, s.ChannelMix("project", unetLevel(s, lifted, d.Grid, d.Depth), d.OutputChannels()), d)
	},
}

func unetLevel(s *graph.Scope, x *graph.Node, grid sphere.Grid, levelsBelow int) *graph.Node {
	const fewestRings = 4
	if rings := evenRings(grid) / 2; levelsBelow > 0 && rings >= fewestRings {
		coarse := sphere.Gauss(rings, 2*rings)
		radius := 2 * math.Pi / float64(rings)
		down := graph.LocalConvolution{
			Neighbourhood: ops.Neighbourhood{From: grid, To: coarse, Radius: radius},
			OutChannels:   2 * x.Dim(1),
		}
		up := graph.LocalConvolution{
			Neighbourhood: ops.Neighbourhood{From: coarse, To: grid, Radius: radius},
			OutChannels:   x.Dim(1),
			Transposed:    true,
		}
		below := unetLevel(s.In("below"), down.Apply(s.In("down"), x.GELU()), coarse, levelsBelow-1)
		x = x.Add(up.Apply(s.In("up"), below.GELU()))
	}
	filtered := graph.LocalConvolution{Neighbourhood: nearby(grid)}.Apply(s.In("mix"), x)
	return x.Add(s.ChannelMLP("", filtered, 2*x.Dim(1), x.Dim(1)))
}

// evenRings counts the rings of a grid with twice as many columns that is as fine as this one.
func evenRings(grid sphere.Grid) int {
	return max(1, min(grid.NLat(), int(math.Round(math.Sqrt(float64(grid.Size())/2)))))
}

// nearby reaches the next two rings on either side, which is the least that tells the nine functions of
// the default basis apart.
func nearby(grid sphere.Grid) ops.Neighbourhood {
	const reach = 2.9
	return ops.Neighbourhood{From: grid, Radius: min(reach*math.Pi/float64(evenRings(grid)), math.Pi)}
}
