package job

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/format1"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// A Config is all that is needed, beside the stored numbers and the family, to build a model again.
// It is a [models.Design] as a file has it.
type Config struct {
	// Format is the version that the run began under.
	Format    int    `json:"format,omitempty"`
	Task      string `json:"task"`
	Model     string `json:"model"`
	BandLimit int    `json:"bandlimit"`
	Orders    int    `json:"orders,omitempty"`
	models.Options
	BatchSize int `json:"batch,omitempty"`

	Inputs []task.Variable `json:"inputs"`
	// Outputs is empty for a classifier, and Classes for a model of fields or numbers.
	Outputs []task.Variable `json:"outputs,omitempty"`
	Classes []string        `json:"classes,omitempty"`
	// The grid is the one that the model was trained on. It is assumed for an array of that shape without coordinates.
	problem.GridDescription

	Traits task.Traits `json:"traits,omitzero"`
}

// Config returns what a job would train on some examples, with the defaults filled in.
func (s Settings) Config(examples *task.Prepared) (Config, error) {
	const usualHeads = 4
	family, err := s.family(examples.About())
	if err != nil {
		return Config{}, err
	}
	own, usual, l := family.Describe(), examples.About(), examples.Layout()
	c := Config{
		Format:          train.FormatVersion,
		Task:            usual.Name,
		Model:           own.Name,
		BandLimit:       l.Band.LMax,
		Options:         s.Options,
		BatchSize:       s.BatchSize,
		Inputs:          l.Inputs,
		Outputs:         l.Outputs,
		Classes:         l.Classes,
		GridDescription: problem.DescribeGrid(l.Grid),
		Traits:          l.Traits,
	}
	if l.Band.MMax < l.Band.LMax {
		c.Orders = l.Band.MMax
	}
	c.Dtype, c.Heads = cmp.Or(own.Dtype, s.Dtype, "float32"), cmp.Or(s.Heads, usualHeads)
	c.BFloat16, c.Recompute = false, false
	heads := max(c.Heads, 1)
	c.Width = cmp.Or(s.Width, (cmp.Or(own.Width, usual.Width)+heads-1)/heads*heads)
	c.Depth = cmp.Or(s.Depth, own.Depth, usual.Depth)
	return c, nil
}

// Design returns the same for package models, with a seed of 0.
func (c Config) Design() models.Design {
	layout := task.Layout{
		Band: sphere.Band{LMax: c.BandLimit, MMax: cmp.Or(c.Orders, c.BandLimit)}, Grid: c.Grid(),
		Inputs: c.Inputs, Outputs: c.Outputs, Classes: c.Classes, Traits: c.Traits,
	}
	return models.Design{Layout: layout, Options: c.Options, BatchSize: c.BatchSize}
}

func configOf(a train.Archive) (c Config, err error) {
	if json.Unmarshal([]byte(a.Texts[configKey]), &c) != nil {
		return c, errors.New("it has no configuration")
	}
	if c.Format <= 1 {
		c.Format, c.Equivariant, c.Traits = 1, true, format1.TraitsOf(c.Task)
	}
	return c, nil
}

// origin is what the examples and the scheme of a stored run must know of it.
func (c Config) origin() problem.Origin {
	origin := problem.Origin{Earlier: c.Format > 0 && c.Format < train.FormatVersion}
	if c.Format == 1 {
		origin.Positions = format1.Positions{Inputs: c.Inputs, Outputs: c.Outputs}
	}
	return origin
}

// newModel builds a family's model as the run's format had it.
func (c Config) newModel(family models.Family, design models.Design) (models.Model, error) {
	if c.Format == 1 {
		family = format1.Family(family)
	}
	return family.New(design)
}
