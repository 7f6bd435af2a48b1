package problem

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

// The names of a pipeline's inputs and outputs. Those are listed in alphabetical order, so "output" comes first.
const (
	inputPort     = "input"
	timePort      = "time"
	noisePort     = "noise"
	pastNoisePort = "past_noise"
	outputPort    = "output"
	// updated starts the name of an output that is an input of the next step.
	updated = "updated_"
)

func forcingPort(v Variable) string {
	if v.Name == "" {
		return "forcing"
	}
	return "forcing_" + v.Name
}

// A port is an input or an output, as the metadata describes it.
type port struct {
	Meaning   string         `json:"meaning"`
	Variables []portVariable `json:"variables,omitempty"`
	Grid      *portGrid      `json:"grid,omitempty"`
	// channels is the length of the axis after the batch.
	channels int
}

type portVariable struct {
	Variable
	Levels []string `json:"levels,omitempty"`
}

type portGrid struct {
	Kind   sphere.Kind `json:"kind"`
	Nested bool        `json:"nested,omitempty"`
	Axes   []fileAxis  `json:"axes"`
}

func (g *portGrid) size() float64 {
	size := 1.0
	for i := 0; g != nil && i < len(g.Axes); i++ {
		size *= float64(g.Axes[i].Length)
	}
	return size
}

func (p port) size() float64 { return float64(p.channels) * p.Grid.size() }

func (p port) shape(samples int) []int {
	shape := []int{samples, p.channels}
	for i := 0; p.Grid != nil && i < len(p.Grid.Axes); i++ {
		shape = append(shape, p.Grid.Axes[i].Length)
	}
	return shape
}

func portGridOf(a *arrangement) *portGrid {
	if a == nil {
		return nil
	}
	return &portGrid{a.Placement.Kind, a.Nested, a.Axes}
}

func portVariablesOf(variables []Variable, levels [][]string) (all []portVariable) {
	for i, v := range variables {
		all = append(all, portVariable{v, levelsOf(levels, i)})
	}
	return all
}

func (p *Pipeline) describePorts() {
	l := p.layout
	p.inputs = map[string]port{}
	p.outputs = map[string]port{outputPort: p.describeOutput()}
	input := port{
		Meaning:   "The channels of each variable in turn, in their own units. NaN marks a missing point.",
		Variables: portVariablesOf(l.Inputs, l.InputLevels), Grid: portGridOf(p.record.Input),
		channels: l.pastChannels(),
	}
	if l.History > 1 {
		input.Meaning += fmt.Sprintf(" They come again for each of %d steps, the latest first.", l.History)
	}
	p.addCarried(inputPort, input)
	if l.Clock {
		const meaning = "The year, month, day, hour, minute and second of the latest input, in UTC."
		p.addCarried(timePort, port{Meaning: meaning, channels: dateParts})
	}
	for i, v := range l.Forcings {
		p.inputs[forcingPort(v)] = port{
			Meaning:   "Its channels at the time of the latest input, and then one step later, in its own units.",
			Variables: []portVariable{{Variable: v}}, Grid: portGridOf(p.record.Forcings[i]),
			channels: 2 * v.Channels,
		}
	}
}

// addCarried adds an input, which a forecast also gives for its next step.
func (p *Pipeline) addCarried(name string, input port) {
	p.inputs[name] = input
	if p.layout.History > 0 {
		input.Meaning = fmt.Sprintf("What the next step takes as %q.", name)
		p.outputs[updated+name] = input
	}
}

func (p *Pipeline) describeOutput() port {
	l := p.layout
	output := port{channels: l.OutputChannels()}
	if l.GivesFields() {
		output.Grid = portGridOf(p.output)
	}
	if l.Classes != nil {
		output.Meaning = "The probability of each class."
		return output
	}
	output.Variables = portVariablesOf(l.Outputs, l.OutputLevels)
	output.Meaning = "The channels of each variable in turn, in their own units."
	if l.History > 0 {
		output.Meaning += " They are for one step after the latest input."
	}
	return output
}

func (p *Pipeline) describeNoise() {
	if !p.layout.Ensemble {
		return
	}
	const meaning = "Standard normal numbers, drawn afresh for each member and each step."
	p.inputs[noisePort] = port{Meaning: meaning, channels: p.modelDraws() + p.detailDraws()}
	if p.noise != nil {
		p.addCarried(pastNoisePort, port{
			Meaning: "What is left of the noise that earlier steps added above the band limit: 0 at the first step.",
			Grid:    portGridOf(p.output), channels: p.layout.OutputChannels(),
		})
	}
}

// Shapes returns those of the inputs, for a batch of some samples.
func (p *Pipeline) Shapes(samples int) graph.Shapes {
	shapes := graph.Shapes{}
	for name, input := range p.inputs {
		shapes[name] = input.shape(samples)
	}
	return shapes
}

// Check returns an error unless the arrays are the pipeline's inputs, in any number of samples.
func (p *Pipeline) Check(inputs graph.Shapes) error {
	names, given := slices.Sorted(maps.Keys(p.inputs)), slices.Sorted(maps.Keys(inputs))
	if !slices.Equal(names, given) {
		return fmt.Errorf("the model takes the inputs %q, got %q", names, given)
	}
	for _, name := range names {
		want, got := p.inputs[name].shape(1)[1:], inputs[name]
		if len(got) == 0 || !slices.Equal(want, got[1:]) {
			return fmt.Errorf("%q needs an axis of samples and then the shape %v, got %v", name, want, got)
		}
	}
	return nil
}

// Metadata describes the inputs and the outputs.
func (p *Pipeline) Metadata() map[string]string {
	asJSON := func(v any) string {
		text, _ := json.Marshal(v) // texts and finite numbers cannot fail
		return string(text)
	}
	l := p.layout
	metadata := map[string]string{"inputs": asJSON(p.inputs), "outputs": asJSON(p.outputs)}
	if l.Classes != nil {
		metadata["classes"] = asJSON(l.Classes)
	}
	if l.History > 0 {
		metadata["step"] = l.Step.String()
	}
	if l.Clock {
		metadata["calendar"] = cmp.Or(p.record.Calendar, string(calendar.Standard))
	}
	return metadata
}
