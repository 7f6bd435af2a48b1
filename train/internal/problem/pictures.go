package problem

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// A Picture is one field to look at, in the data's own units.
type Picture struct {
	Title, Units string
	Grid         sphere.Grid
	// Values are NaN where they are missing.
	Values []float64
	// ToGrid, if it is set, is [dataset.Fields.ToGrid].
	ToGrid func(latitude, longitude float64) (float64, float64)
	// Scale is the same for pictures that can share their colours.
	Scale string
}

// Pictures shows the first channel of one test example: its truth and a model's output if those are fields, and its
// input. The output's title is the given one.
func (p *Prepared) Pictures(predict Predictor, title string) (pictures []Picture, err error) {
	const candidates = 9
	if err := p.ready(); err != nil {
		return nil, err
	}
	// Noise can drown an input or hardly touch it, so this is the draw of middling strength.
	var b Batch
	var power [candidates]float64
	sampleOf := func(i int) []train.Sample { return p.withNoise(p.test[:1], uint64(i)) }
	for i := range power {
		draws, err := p.draw(&b, sampleOf(i), oneStep, nil)
		if err != nil {
			return nil, err
		}
		power[i] = p.scheme.space.mean(draws[0].Input, draws[0].Input)
	}
	order := make([]int, candidates)
	floats.Argsort(power[:], order)
	draws, err := p.draw(&b, sampleOf(order[candidates/2]), oneStep, nil)
	if err != nil {
		return nil, err
	}
	s, d := p.scheme, draws[0]
	output, err := p.memberOf(predict)(b, draws)
	if err != nil {
		return nil, err
	}
	start, _ := p.data.Input.Date(d.Inputs[0])
	valid, _ := p.data.Input.dateAfter(d.Inputs[0], s.layout.Step, 1)
	if err := s.finish(output, b.Inputs.Data, valid); err != nil {
		return nil, err
	}
	s.in.restore(d.Input, start)
	for i, valid := range s.valid(b.Inputs.Data) {
		if valid == 0 {
			d.Input[i] = math.NaN()
		}
	}
	input := s.layout.Inputs[0]
	pictures = []Picture{{Title: "input", Units: input.Units, Values: d.Input, Scale: input.Name}}
	if s.layout.GivesFields() {
		truth, v := s.truthOf(d, valid), s.layout.Outputs[0]
		if s.layout.Gives == PointClasses {
			output = s.codesOf(output)
		}
		scale := "output " + v.Name
		if s.layout.Alike {
			scale = input.Name
		}
		pictures = []Picture{
			{Title: "truth", Units: v.Units, Values: truth, Scale: scale}, pictures[0],
			{Title: title, Units: v.Units, Values: output, Scale: scale},
		}
	}
	for i := 0; i < len(pictures) && err == nil; i++ {
		err = p.layOnGrid(&pictures[i])
	}
	return pictures, err
}

func (s *Scheme) truthOf(d *Draw, date dataset.Date) []float64 {
	if s.out != nil {
		s.out.restore(d.Target, date)
		return d.Target
	}
	for i, class := range d.Target {
		if class >= 0 && int(class) < len(s.layout.Classes) {
			d.Target[i], _ = strconv.ParseFloat(s.layout.Classes[int(class)], 64)
		}
	}
	return d.Target
}

// layOnGrid keeps a picture's first field, and draws coefficients on a grid that is fine enough to look smooth.
func (p *Prepared) layOnGrid(picture *Picture) error {
	const leastRings = 96
	l := p.scheme.layout
	picture.Values = slices.Clone(picture.Values[:p.scheme.space.Size()])
	if l.OnGrid() {
		picture.Grid = l.Grid
		if p.frame != nil {
			picture.ToGrid = p.frame.ToGrid
		}
		return nil
	}
	rings := max(leastRings, l.Band.LMax)
	picture.Grid = sphere.EquiangularCentres(rings, 2*rings)
	plan, err := sphere.NewPlan[float64](picture.Grid, l.Band)
	if err == nil {
		picture.Values, err = plan.Synthesize(nil, picture.Values)
	}
	return err
}
