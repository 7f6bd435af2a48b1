package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// A Variable is a run of channels.
type Variable struct {
	Name     string `json:"name"`
	Units    string `json:"units"`
	Channels int    `json:"channels"`
}

func channelsOf(variables []Variable) (channels int) {
	for _, v := range variables {
		channels += v.Channels
	}
	return channels
}

// A Layout is what a model takes and gives.
type Layout struct {
	Band sphere.Band
	// Grid is that of the input in training, or that of a finer target.
	Grid sphere.Grid
	// Outputs is empty for a Class, and Classes for Fields and Numbers.
	Inputs, Outputs []Variable
	Classes         []string
	Traits
}

// Traits say how a [Layout]'s channels are to be understood. A saved model keeps them as JSON.
type Traits struct {
	Gives Answer `json:"gives,omitempty"`
	// Points is set if fields are values on the Grid, and not coefficients in the Band.
	// It tells how the grid is turned.
	Points string `json:"points,omitempty"`
	// Masked says that points may be missing.
	Masked bool `json:"masked,omitempty"`
	// Alike says that the first outputs are the variables of the input.
	// Any others are diagnostics, which are not fed back.
	Alike bool `json:"alike,omitempty"`
	// InputLevels and OutputLevels have the coordinates of each variable's channels, where those are known.
	InputLevels  [][]string `json:"input_levels,omitempty"`
	OutputLevels [][]string `json:"output_levels,omitempty"`
	// History and Unroll are those of the [Source]. They are 0 unless the model forecasts, by a Step at a time.
	History int          `json:"history,omitempty"`
	Unroll  int          `json:"unroll,omitempty"`
	Step    dataset.Step `json:"step,omitzero"`
	Static  []Variable   `json:"static,omitempty"`
	Clock   bool         `json:"clock,omitempty"`
	Hint    string       `json:"hint,omitempty"`

	// Steady marks a forecast whose model is made for long rollouts, as all are from format 3 on.
	Steady bool `json:"steady,omitempty"`
	// Damped asks a model to bound its hidden fields.
	// That keeps gradients through rollouts finite, and on single steps only costs accuracy.
	Damped bool `json:"damped,omitempty"`
	// Longest, if set, is the steps of the rollouts that its training ends with.
	Longest int `json:"longest,omitempty"`
	// Anomalies says that its fields are normalised by the climatology of their date, and not by their mean.
	Anomalies bool `json:"anomalies,omitempty"`
	// Seasonless says that training spanned less than a year, so that the Clock's time of year is always 0.
	Seasonless bool `json:"seasonless,omitempty"`
	// Ensemble says that it takes noise, and gives one member.
	Ensemble bool       `json:"ensemble,omitempty"`
	Forcings []Variable `json:"forcings,omitempty"`
	// Coarse, if set, names the grid of an input that is interpolated to the Grid, which is then
	// that of a finer target.
	Coarse string `json:"coarse,omitempty"`
}

// OnGrid reports whether fields are values on the Grid. Otherwise they are coefficients in the Band.
func (l Layout) OnGrid() bool { return l.Points != "" }

// StartsFromPersistence reports whether a model on coefficients has damped persistence at each point beside it.
// Anomalies from a climatology fade at a rate that depends on the place, and the edges of a mask lie above any band.
// Other fields go without, since the sampling noise of those rates would put a floor under the
// error of a precise model.
func (l Layout) StartsFromPersistence() bool { return l.Steady && (l.Masked || l.Anomalies) }

// GivesFields reports whether a model's output is (batch, OutputChannels) fields. Otherwise it is that many numbers.
func (l Layout) GivesFields() bool { return l.Gives.isFields() }

// OutputChannels counts the classes, or else the channels of the Outputs.
func (l Layout) OutputChannels() int { return cmp.Or(len(l.Classes), channelsOf(l.Outputs)) }

// InputShape returns that of a batch for one step. Its channels are the Inputs, the latest step first, and then
// those of the following that it has: a channel for each that is 1 at its valid points, the Static fields, the Clock,
// the Forcings at the start of the step and at its end, and last the [Layout.NoiseChannels].
func (l Layout) InputShape(samples int) []int { return l.shapeOf(samples, l.inputChannels(1, 1)) }

// latentChannels is how many fields of noise an ensemble's model can make what it likes of.
const latentChannels = 2

// NoiseChannels counts an ensemble's fields of white noise: the latentChannels, and then one to
// be added to each output.
func (l Layout) NoiseChannels() int {
	if !l.Ensemble {
		return 0
	}
	return latentChannels + l.OutputChannels()
}

func (l Layout) shapeOf(samples, channels int) []int {
	if l.OnGrid() {
		return append([]int{samples, channels}, l.Grid.Shape()...)
	}
	return []int{samples, channels, l.Band.LMax, l.Band.MMax, 2}
}

// StateChannels counts those of the Inputs at one step.
func (l Layout) StateChannels() int { return channelsOf(l.Inputs) }

func (l Layout) pastChannels() int { return max(l.History, 1) * channelsOf(l.Inputs) }

// fixedChannels counts those after the past that are the same for every step.
func (l Layout) fixedChannels() int {
	if l.Masked {
		return channelsOf(l.Inputs) + channelsOf(l.Static)
	}
	return channelsOf(l.Static)
}

func (l Layout) forcingChannels() int { return 2 * channelsOf(l.Forcings) }

// timedChannels counts those of a step that its members share.
func (l Layout) timedChannels() int { return l.clockChannels() + l.forcingChannels() }

func (l Layout) inputChannels(steps, members int) int {
	return l.pastChannels() + l.fixedChannels() + steps*(l.timedChannels()+members*l.NoiseChannels())
}

// trainingMembers is the least that a fair CRPS needs.
func (l Layout) trainingMembers() int {
	if l.Ensemble {
		return 2
	}
	return 1
}

func (l Layout) longestRollout() int { return max(l.Unroll, l.Longest, 1) }

func (l Layout) startsWithInputs() bool {
	return len(l.Outputs) >= len(l.Inputs) && slices.Equal(l.Inputs, l.Outputs[:len(l.Inputs)])
}

// Validate returns an error if the parts do not fit each other, or are past a limit.
func (l Layout) Validate() error {
	for _, variables := range [][]Variable{l.Inputs, l.Outputs, l.Static, l.Forcings} {
		if slices.ContainsFunc(variables, func(v Variable) bool {
			return v.Channels < 1 || v.Channels > maxChannels
		}) ||
			channelsOf(variables) > maxChannels {
			return fmt.Errorf("a model takes and gives up to %d channels, got %d", maxChannels, channelsOf(variables))
		}
	}
	classifies := l.Gives == Class || l.Gives == PointClasses
	switch {
	case goals[l.Gives] == nil:
		return fmt.Errorf("a model cannot give %q", l.Gives)
	case l.Band.Validate() != nil || l.Band.LMax > maxBandLimit:
		return fmt.Errorf("the band limit must be from 1 to %d, got %d", maxBandLimit, l.Band.LMax)
	case l.Grid != sphere.Grid{} && l.Grid.Validate() != nil:
		return l.Grid.Validate()
	case l.OnGrid() && l.Grid.CheckBand(l.Band) != nil:
		return l.Grid.CheckBand(l.Band)
	case len(l.Inputs) == 0 || (l.Gives == Class) != (len(l.Outputs) == 0) || l.Alike && !l.startsWithInputs():
		return fmt.Errorf("a model cannot take the variables %s and give %s",
			quoted(namesOf(l.Inputs)), quoted(namesOf(l.Outputs)))
	case classifies && (len(l.Classes) < 2 || len(l.Classes) > maxClasses) || !classifies && len(l.Classes) > 0:
		return fmt.Errorf("a classifier needs 2 to %d classes, and there are %d", maxClasses, len(l.Classes))
	case min(l.History, l.Unroll, l.Longest) < 0 || max(l.History, l.Unroll, l.Longest) > maxSteps ||
		l.History > 0 && !l.Alike:
		return fmt.Errorf("a forecast of its own input has 1 to %d steps, not %d and %d", maxSteps, l.History, l.Unroll)
	case l.History == 0 && (l.Ensemble || l.Anomalies || l.Forcings != nil):
		return errors.New("ensembles, anomalies and forcings are for forecasts")
	case (l.Masked || l.Gives == PointClasses) && !l.OnGrid():
		return errors.New("a mask, or classes at points, need a grid")
	case !levelsFit(l.InputLevels, l.Inputs) || !levelsFit(l.OutputLevels, l.Outputs):
		return errors.New("the levels do not fit the channels")
	}
	return nil
}

func levelsFit(levels [][]string, variables []Variable) bool {
	return levels == nil || slices.EqualFunc(levels, variables, func(own []string, v Variable) bool {
		return own == nil || len(own) == v.Channels
	})
}

func levelsOf(levels [][]string, variable int) []string {
	if levels == nil {
		return nil
	}
	return levels[variable]
}
