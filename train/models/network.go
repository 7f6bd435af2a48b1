package models

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/spin"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/task"
)

// A Builder adds a model to a graph. x is a batch of fields with any number of channels, the latest input first.
// They are (batch, channels, LMax, MMax, 2) in d.Band, or values on d.Grid if the family is OnGrid.
type Builder func(s *graph.Scope, x *graph.Node, d Design) *graph.Node

// A Network is a family that learns by gradient descent.
//
// The Earth has an axis and a map, and a model that commutes with every rotation cannot even tell east from west. So
// unless the design is Equivariant, Fields gets more channels: sin(latitude), two maps that are learnt, and, as
// coefficients, each input's eastward slope.
//
// If a problem is on a grid and the family is not, its input is analysed and its output synthesised.
// What lies above the band goes round it.
type Network struct {
	About
	// Fields returns d.OutputChannels() fields like those of x.
	Fields Builder
	// Numbers returns (batch, d.OutputChannels()), for a class or for numbers. By default, Fields gives d.Width
	// channels, and their means over the sphere go through batch normalisation to a linear layer.
	Numbers Builder
}

// Describe implements [Family].
func (n Network) Describe() About {
	n.Unrolls = true
	return n.About
}

// New implements [Family].
func (n Network) New(d Design) (Model, error) {
	if err := n.Describe().Check(d); err != nil {
		return nil, err
	}
	if n.Fields == nil && (d.GivesFields() || n.Numbers == nil) {
		return nil, fmt.Errorf("the model %s has no function for fields", n.Name)
	}
	layer := d.Unrolled(func(s *graph.Scope, x *graph.Node) (y *graph.Node) {
		if !d.Recompute {
			return n.step(s, x, d)
		}
		s.Recompute(func() { y = n.step(s, x, d) })
		return y
	})
	note := ""
	if n.Invariant && d.Hint == task.RotationHint {
		note = "is invariant, and sees a rotation only through aliasing"
	}
	if d.Dtype == "float64" {
		return newGradientModel[float64](d, layer, note)
	}
	return newGradientModel[float32](d, layer, note)
}

// inputShare is how much of its input a model starts by passing on, if it gives the same variables: half way
// between that and the mean.
const inputShare = 0.5

// step keeps back the noise that an ensemble adds to its outputs.
func (n Network) step(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	if !d.Ensemble {
		return n.inDataSpace(s, withChanges(x, d), d)
	}
	own := x.Dim(1) - d.OutputChannels()
	y := n.inDataSpace(s, withChanges(x.Slice(1, 0, own), d), d)
	return y.Add(shapedNoise(s.In("noise"), x.Slice(1, own, x.Dim(1)), d))
}

func (n Network) inDataSpace(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	if !n.OnGrid && !d.OnGrid() && d.StartsFromPersistence() && !d.Equivariant {
		d.passedRound = true
		return n.build(s, x, d).Add(persistenceInBand(s, x, d))
	}
	if n.OnGrid || !d.OnGrid() {
		return n.build(s, x, d)
	}
	inBand := d
	inBand.Points, inBand.Masked, inBand.passedRound = "", false, d.StartsFromPersistence()
	coeffs := x.SHT(d.Grid, d.Band)
	y := n.build(s, coeffs, inBand)
	switch {
	case !d.GivesFields():
		return y
	case d.StartsFromPersistence():
		// The model starts as damped persistence at each point, and learns the rest within its band.
		return y.InverseSHT(d.Grid).Add(persistence(s, x.Slice(1, 0, d.StateChannels()), d))
	case d.passesOn() == 0:
		return y.InverseSHT(d.Grid)
	}
	// The output is y + gain·(what the band lacks of x), with a single synthesis.
	channels := min(d.StateChannels(), d.OutputChannels())
	gain := s.Param("above_band", graph.Constant(d.passesOn()), channels)
	passed := func(fields *graph.Node) *graph.Node {
		state := fields.Slice(1, 0, channels).Mul(byChannel(gain, fields))
		return state.Pad(1, 0, d.OutputChannels()-channels, ops.PadZeros)
	}
	return y.Sub(passed(coeffs)).InverseSHT(d.Grid).Add(passed(x))
}

// passesOn returns the share of its input that a model starts by giving.
func (d Design) passesOn() float64 {
	switch {
	case d.passedRound:
		return 0
	case d.Coarse != "" && d.StateChannels() == d.OutputChannels():
		return 1
	case d.Alike:
		return inputShare
	}
	return 0
}

func (n Network) build(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	switch {
	case d.GivesFields() && d.Equivariant:
		return n.Fields(s, x, d)
	case d.GivesFields():
		return n.Fields(s, withPlace(s.In("place"), x, d), d)
	case n.Numbers != nil:
		return n.Numbers(s, x, d)
	}
	body := d
	body.Gives, body.Classes, body.Outputs = task.Fields, nil, []task.Variable{{Channels: d.Width}}
	features := n.Fields(s.In("body"), x, body)
	if n.OnGrid {
		features = features.SHT(d.Grid, sphere.BandLimit(1))
	}
	return readOut(s, features, d)
}

// readOut maps coefficients to numbers that no rotation changes.
func readOut(s *graph.Scope, coeffs *graph.Node, d Design) *graph.Node {
	return s.Linear("head", s.BatchNorm("norm", coeffs.SphereMean()), d.OutputChannels())
}

// withPlace adds the channels that [Network] describes.
func withPlace(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	const maps = 2
	band := d.Band
	latitude := make([]float64, band.Size())
	sizes := make([]float64, band.Size())
	slopes := make([]float64, band.Size())
	for l := range band.LMax {
		for m := range band.Orders(l) {
			// The maps start smooth, and change most quickly at the largest scales. ∂/∂λ multiplies by i·m.
			at := band.Index(l, m)
			sizes[at], sizes[at+1] = 1/float64(l+1), min(float64(m), 1)/float64(l+1)
			slopes[at], slopes[at+1] = -float64(m)/float64(l+1), float64(m)/float64(l+1)
		}
	}
	if band.LMax > 1 {
		latitude[band.Index(1, 0)] = math.Sqrt(4 * math.Pi / 3)
	}
	fixed := func(values []float64) *graph.Node { return s.Constant(values, 1, 1, band.LMax, band.MMax, 2) }
	place := graph.Concat(1, fixed(latitude),
		s.Param("map", graph.Normal(0.3), 1, maps, band.LMax, band.MMax, 2).Mul(fixed(sizes)))
	parts := []*graph.Node{x}
	if d.OnGrid() {
		place = place.InverseSHT(d.Grid)
	} else {
		parts = append(parts, x.Flip(-1).Mul(fixed(slopes)))
	}
	return graph.Concat(1, append(parts, place.BroadcastTo(append([]int{x.Dim(0)}, place.Shape()[1:]...)...))...)
}

// networkShare keeps a new network from drowning the input that goes round it.
const networkShare = 0.1

// passingOn starts matrices (outputs, in) so that they pass on a share of the input, if the outputs are its variables.
func passingOn(in int, d Design) graph.Init {
	out := d.OutputChannels()
	return func(_ *rand.Rand, i int) float64 {
		if channel := i % in; channel == i/in%out && channel < d.StateChannels() {
			return d.passesOn()
		}
		return 0
	}
}

// besideMix is besideFilter for fields on a grid, with one matrix for all points.
func besideMix(s *graph.Scope, x, network *graph.Node, d Design) *graph.Node {
	weight := s.Param("static.weight", passingOn(x.Dim(1), d), d.OutputChannels(), x.Dim(1))
	return s.Must(ops.ChannelMix(x.Raw(), weight.Raw(), nil)).Add(network.Scale(networkShare))
}

// smoothFilter is a filter of each degree, from knots.
func smoothFilter(s *graph.Scope, x *graph.Node, out, knots int) *graph.Node {
	return spin.Filter(s, spin.Fields{Coeffs: x, Channels: spin.Channels{x.Dim(1)}}, spin.Channels{out}, knots).Coeffs
}

// besideFilter adds the output of a network, which starts small, to that of a filter of each degree.
// That starts by passing on a share of the input.
func besideFilter(s *graph.Scope, x, network *graph.Node, d Design) *graph.Node {
	in, out := x.Dim(1), d.OutputChannels()
	filtered := s.Must(ops.DegreeMix(x.Raw(), s.Param("static.filter", passingOn(in, d), d.Band.LMax, out, in).Raw()))
	if d.passedRound && d.Anomalies {
		// Damped persistence is hard to beat, so the model starts as just that. The filter then has little to add,
		// and at the full rate its steps would be mostly noise.
		share := s.Param("network_share", graph.Constant(0), 1)
		return filtered.Add(network.Mul(share)).Scale(networkShare)
	}
	return filtered.Add(network.Scale(networkShare))
}
