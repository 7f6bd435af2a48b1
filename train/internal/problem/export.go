package problem

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/train/internal/interpolate"
)

// A Pipeline is one step of [Scheme.PredictFile] as a graph, from arrays as the files of training held them to the
// same. It needs nothing of a task, and of a family only its layer. docs/export.md describes its inputs and outputs.
//
// Whatever does not depend on the input is worked out here, in float64 and by the code that predicts from files.
// Any number of goroutines may use it at once.
type Pipeline struct {
	*Scheme
	record fileRecord
	// output is the arrangement of the fields that it gives, and frame has their points.
	output *arrangement
	frame  storedFrame
	// refine is nil unless the input is coarser than the frame.
	refine            graph.Layer
	usualIn, usualOut usual
	carrier           *carrier
	noise             *detailNoise
	// era and clockAtNewYear are nil without a clock.
	era            era
	clockAtNewYear []float64

	inputs, outputs map[string]port
}

// usual is a normalisation at the frame's points, with any usual detail. Taking the mean away there, and not
// from coefficients, keeps a large one from drowning the rest in the rounding of a transform.
type usual struct {
	scale, mean []float64
	// cycle has the other terms of the climatology, one after another.
	cycle []float64
}

// mostPoints is the number of indices that are exact in float32.
const mostPoints = 1 << 24

// Pipeline returns an error if the scheme lacks what one needs, or if that would not fit in memory.
func (s *Scheme) Pipeline() (_ *Pipeline, err error) {
	if !s.made() {
		return nil, errNoScheme
	}
	p := &Pipeline{Scheme: s, record: s.files}
	if s.files.Input == nil {
		p.record, err = s.assumedFiles()
		if err != nil {
			return nil, err
		}
	}
	p.findFrame()
	p.describePorts()
	for name, input := range p.inputs {
		if input.Grid != nil && max(input.Grid.size(), float64(s.layout.Grid.Size())) > mostPoints {
			return nil, fmt.Errorf("the fields of %q have more than the limit of %d points", name, mostPoints)
		}
	}
	if err := memory.Require(p.Bytes(1), "a model of plain fields on a "+s.layout.Grid.String()); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.findUsual(), p.findClock()); err != nil {
		return nil, err
	}
	p.findRefinement()
	p.describeNoise()
	return p, nil
}

// Notes returns what a user must know of the pipeline's arrays.
func (p *Pipeline) Notes() []string {
	if p.files.Input != nil {
		return nil
	}
	return []string{"The run does not record the order of a file's points, so the model's fields run " +
		"from north to south and eastward from longitude 0, with HEALPix in ring order. " +
		"The metadata has their coordinates."}
}

func (p *Pipeline) findFrame() {
	p.output = cmp.Or(p.record.Target, p.record.Input)
	if p.output.weights != nil { // a projection cannot be undone
		p.output = standardArrangement(p.output.placement())
	}
	if p.layout.History > 0 { // so that a forecast can be fed back
		p.record.Input = p.output
	}
	p.frame = earthFrame(p.output.placement())
	if p.layout.Coarse != "" {
		p.frame = storedFrame{finerFrame: newFinerFrame(p.target)}
	}
}

func (p *Pipeline) findRefinement() {
	if p.layout.Coarse == "" {
		return
	}
	coarse := p.record.Input.placement()
	var places []interpolate.Place
	// At a pole the longitude is decided by rounding, so these must be the very numbers of a prediction from a file.
	for _, point := range placementOf(p.frame).onEarth() {
		places = append(places, coarse.placeOf(point))
	}
	p.refine = interpolate.NewBicubic(coarse.grid, places).Layer(p.layout.Masked)
}

func (p *Pipeline) findUsual() (err error) {
	p.carrier, err = p.carrierAt(p.frame)
	if err != nil {
		return err
	}
	p.noise = p.carrier.noise()
	var inputDetail [][]float64
	switch {
	case p.carrier.usualInput != nil:
		inputDetail = [][]float64{p.carrier.usualInput}
	case p.layout.Alike:
		inputDetail = p.carrier.usual
	}
	p.usualIn, err = p.usualOf(p.in, inputDetail)
	if err != nil || p.layout.Gives != Fields {
		return err
	}
	p.usualOut, err = p.usualOf(p.out, p.carrier.usual)
	return err
}

// usualOf takes the detail of each term, or of none.
func (p *Pipeline) usualOf(n *normalization, detail [][]float64) (_ usual, err error) {
	terms := [][]float64{n.mean}
	if n.cycle != nil {
		terms = append(terms, n.cycle.terms...)
	}
	for k := range terms {
		terms[k] = terms[k][:len(n.mean)]
		if p.layout.OnGrid() {
			continue
		}
		terms[k], err = p.frame.SynthesizeValues(nil, terms[k], p.layout.Band)
		if err != nil {
			return usual{}, err
		}
		if k < len(detail) {
			floats.Add(terms[k], detail[k][:len(terms[k])])
		}
	}
	return usual{scale: n.scale, mean: terms[0], cycle: slices.Concat(terms[1:]...)}, nil
}

// findClock reads the clock when all its angles are 0. At any other time, each pair of its channels is turned by one.
func (p *Pipeline) findClock() error {
	if !p.layout.Clock {
		return nil
	}
	p.era = eraOf(calendar.Calendar(p.record.Calendar))
	newYear := dataset.Axis{Role: dataset.Time, Len: 1, Dates: []dataset.Date{{Year: 1, Month: 1, Day: 1}}}
	c, err := newClock(&Series{along: newYear, placeOf: []int{0}}, p.layout, p.space, p.frame)
	if err != nil {
		return err
	}
	p.clockAtNewYear = make([]float64, p.layout.clockChannels()*p.space.Size())
	c.fill(p.clockAtNewYear, 0, 0)
	return nil
}

// Bytes estimates the memory of the pipeline's tables while it is written out, and of the arrays of some samples.
func (p *Pipeline) Bytes(samples int) float64 {
	// A table is held here, in the graph, and several times while it is encoded. A stencil has 16 nodes and 4 more.
	const bytesPerValue, copiesOfTable, copiesOfArray, perRefinedPoint = 8, 5, 2, 2 * (16 + 4)
	l, band, terms := p.layout, p.layout.Band, 1
	if p.in.cycle != nil {
		terms += len(p.in.cycle.terms)
	}
	fields := terms*(l.StateChannels()+l.OutputChannels()) + l.inputChannels(1, 1)
	if l.Coarse != "" {
		fields += perRefinedPoint
	}
	if l.Ensemble || l.Forcings != nil {
		band = l.Grid.UsualBand()
	}
	if l.Grid.Ragged() { // each length of ring has a Fourier table of its own
		fields += band.MMax
	}
	tables := float64(fields)*float64(l.Grid.Size()) + float64(band.Size())*float64(l.Grid.NLat())
	if p.frame.rotation.Beta != 0 {
		tables += 4 * float64(band.Size()) * float64(band.MMax)
	}
	var arrays float64
	for _, ports := range []map[string]port{p.inputs, p.outputs} {
		for _, own := range ports {
			arrays += own.size()
		}
	}
	return bytesPerValue * (copiesOfTable*tables + copiesOfArray*arrays*float64(samples))
}
