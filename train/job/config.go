package job

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// A Config is all that is needed, beside the stored numbers, to build a model again.
type Config struct {
	Task      Task   `json:"task"`
	Model     string `json:"model"`
	Dtype     string `json:"dtype"`
	BandLimit int    `json:"bandlimit"`
	Width     int    `json:"width"`
	Depth     int    `json:"depth"`
	Heads     int    `json:"heads"`
	Vectors   bool   `json:"vectors,omitempty"`

	Inputs []Variable `json:"inputs"`
	// InputLabels has, for each of the Inputs that has them, the coordinates of its channels, such as their levels.
	InputLabels [][]string `json:"input_labels,omitempty"`
	// Outputs is empty for Classify, and Classes for the other tasks.
	Outputs []Variable `json:"outputs,omitempty"`
	Classes []string   `json:"classes,omitempty"`
	// The grid that the model was trained on. It is assumed for an array of that shape without coordinates.
	Grid sphere.Kind `json:"grid"`
	NLat int         `json:"nlat"`
	NLon int         `json:"nlon"`
}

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

func (c Config) band() sphere.Band { return sphere.BandLimit(c.BandLimit) }

// shapeOf returns that of a batch of coefficients.
func (c Config) shapeOf(samples int, variables []Variable) []int {
	return []int{samples, channelsOf(variables), c.BandLimit, c.BandLimit, 2}
}

func (c Config) isStacks() bool {
	_, is := zoo.Rules[c.Model]
	return is
}

func (c Config) validateModel() error {
	models := []string{zoo.SMHAEquivariant, zoo.SMHA, zoo.MHA, zoo.Static}
	if c.Task == Classify {
		models = append(models, zoo.QuaternionTransport, zoo.QuaternionConsume)
	}
	switch tasks := []Task{Denoise, Forecast, Regress, Classify}; {
	case !slices.Contains(tasks, c.Task):
		return fmt.Errorf("there is no task %q: the tasks are %v", c.Task, tasks)
	case !slices.Contains(models, c.Model):
		return fmt.Errorf("there is no model %q for the task %s: its models are %v", c.Model, c.Task, models)
	case c.Vectors && (c.Model == zoo.MHA || c.isStacks()):
		return fmt.Errorf("vector fields are for the spherical models, not for %s", c.Model)
	case c.Dtype != "float32" && c.Dtype != "float64":
		return fmt.Errorf("the dtype is float32 or float64, got %q", c.Dtype)
	case c.BandLimit < 1 || c.BandLimit > MaxBandLimit || c.Depth < 1 || c.Depth > MaxDepth:
		return fmt.Errorf("the band limit must be from 1 to %d and the depth from 1 to %d, got %d and %d", MaxBandLimit, MaxDepth, c.BandLimit, c.Depth)
	case c.Heads < 1 || c.Width < 1 || c.Width > MaxWidth || c.Width%c.Heads != 0:
		return fmt.Errorf("the width must be a multiple of the heads, from 1 to %d, got width %d and %d heads", MaxWidth, c.Width, c.Heads)
	}
	return nil
}

func (c Config) validate() error {
	if err := c.validateModel(); err != nil {
		return err
	}
	for _, variables := range [][]Variable{c.Inputs, c.Outputs} {
		if slices.ContainsFunc(variables, func(v Variable) bool { return v.Channels < 1 || v.Channels > MaxChannels }) || channelsOf(variables) > MaxChannels {
			return fmt.Errorf("a model takes and gives up to %d channels, got %v", MaxChannels, variables)
		}
	}
	for i, labels := range c.InputLabels {
		if len(c.InputLabels) != len(c.Inputs) || labels != nil && len(labels) != c.Inputs[i].Channels {
			return fmt.Errorf("the labels of input %d do not fit its channels", i)
		}
	}
	if classifies := c.Task == Classify; len(c.Inputs) == 0 || classifies != (len(c.Outputs) == 0) || classifies && (len(c.Classes) < 2 || len(c.Classes) > MaxClasses) {
		return fmt.Errorf("a model needs inputs, and either outputs or 2 to %d classes: it has %d, %d and %d", MaxClasses, len(c.Inputs), len(c.Outputs), len(c.Classes))
	}
	return nil
}

func (c Config) network() graph.Layer {
	a := zoo.Architecture{Model: c.Model, Band: c.band(), Width: c.Width, Depth: c.Depth, Heads: c.Heads, Vectors: c.Vectors}
	switch c.Task {
	case Classify:
		return a.Classifier(len(c.Classes))
	case Regress:
		return a.Mapper(channelsOf(c.Outputs), 0)
	}
	return a.Mapper(channelsOf(c.Outputs), 0.5) // half way between the mean and the input
}
