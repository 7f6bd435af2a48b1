package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// The names in an archive. Each stack of fields is a tensor (count, values), which is left out if it has none.
const (
	climatologyText = "sphaera.climatology"
	baselinesText   = "sphaera.baselines"
	meanTensor      = "score.mean"
	termsTensor     = "score.terms"
	fieldsTensor    = "score.baselines"
	gainTensor      = "score.gain.%d"
)

// ErrNotSaved marks an archive that has no climatology or no baselines.
var ErrNotSaved = errors.New("none was saved")

var (
	errNoArchive = errors.New("score: the archive must come from train.NewArchive")
	errDamaged   = errors.New("score: the saved climatology or baselines are damaged")
)

type savedClimatology struct {
	Kind sphere.Kind `json:"grid"`
	// Rings has the number of points on each.
	Rings       []int        `json:"rings"`
	Orientation orientation  `json:"orientation"`
	Channels    []Channel    `json:"channels"`
	Calendar    string       `json:"calendar"`
	Step        dataset.Step `json:"step"`
	Cycle       cycle        `json:"cycle"`
}

type savedBaselines struct {
	Powers    [][]float64 `json:"powers"`
	Scales    []float64   `json:"scales"`
	Patterns  int         `json:"patterns"`
	Quantiles int         `json:"quantiles"`
}

// SaveIn adds the climatology to an archive, as a text and some tensors whose names start with "score.".
func (c *Climatology) SaveIn(a train.Archive) error {
	if !c.made() {
		return errNoClimatology
	}
	if a.Tensors == nil || a.Texts == nil {
		return errNoArchive
	}
	l := c.layout
	saved := savedClimatology{l.Grid.Kind(), nil, l.orientation(), l.Channels, l.Calendar, l.Step, c.cycle}
	for _, ring := range l.Grid.Rings() {
		saved.Rings = append(saved.Rings, ring.Points)
	}
	text, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	a.Texts[climatologyText] = string(text)
	a.Tensors[meanTensor] = train.Tensor{Array: graph.NewArray(slices.Clone(c.terms[0]), 1, l.size())}
	putFields(a, termsTensor, c.terms[1:])
	return nil
}

func putFields(a train.Archive, name string, fields [][]float64) {
	delete(a.Tensors, name)
	if len(fields) > 0 {
		array := graph.NewArray(slices.Concat(fields...), len(fields), len(fields[0]))
		a.Tensors[name] = train.Tensor{Array: array, Single: true}
	}
}

// takeFields reports false unless the tensor has so many fields.
func takeFields(a train.Archive, name string, count, size int) (fields [][]float64, whole bool) {
	values := a.Tensors[name].Data
	return slices.Collect(slices.Chunk(slices.Clone(values), size)), len(values)%size == 0 && len(values)/size == count
}

func decodeText[Saved any](a train.Archive, name, what string) (saved Saved, err error) {
	text, found := a.Texts[name]
	if !found {
		return saved, fmt.Errorf("score: there is no %s: %w", what, ErrNotSaved)
	}
	if json.Unmarshal([]byte(text), &saved) != nil {
		return saved, errDamaged
	}
	return saved, nil
}

// LoadClimatology reads what [Climatology.SaveIn] or [Baselines.SaveIn] wrote.
func LoadClimatology(a train.Archive) (*Climatology, error) {
	saved, err := decodeText[savedClimatology](a, climatologyText, "climatology")
	if err != nil {
		return nil, err
	}
	if len(saved.Rings) == 0 {
		return nil, errDamaged
	}
	grid := saved.Kind.Grid(len(saved.Rings), slices.Max(saved.Rings))
	if saved.Kind == sphere.KindReducedGauss {
		grid = sphere.ReducedGauss(saved.Rings)
	}
	l := Layout{grid, saved.Orientation.toGrid, saved.Channels, saved.Calendar, saved.Step}
	if l.validate() != nil {
		return nil, errDamaged
	}
	mean, hasMean := takeFields(a, meanTensor, 1, l.size())
	terms, hasTerms := takeFields(a, termsTensor, len(saved.Cycle.Waves), l.size())
	if !hasMean || !hasTerms {
		return nil, errDamaged
	}
	return &Climatology{layout: l, cycle: saved.Cycle, terms: append(mean, terms...)}, nil
}

// SaveIn adds the baselines to an archive, with their climatology, as [Climatology.SaveIn] does.
func (b *Baselines) SaveIn(a train.Archive) error {
	if !b.made() {
		return errNoBaselines
	}
	if err := b.climatology.SaveIn(a); err != nil {
		return err
	}
	saved := savedBaselines{b.damping.powers, b.linear.scales, len(b.linear.patterns), len(b.quantiles)}
	text, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	a.Texts[baselinesText] = string(text)
	putFields(a, fieldsTensor, b.fields())
	for lead := 1; lead <= mostLags; lead++ {
		name := fmt.Sprintf(gainTensor, lead)
		delete(a.Tensors, name)
		if gain := b.linear.gainAt(lead); gain != nil {
			modes, _ := gain.Dims()
			a.Tensors[name] = train.Tensor{Array: graph.NewArray(mat.DenseCopyOf(gain).RawMatrix().Data, modes, modes)}
		}
	}
	return nil
}

// LoadBaselines reads what [Baselines.SaveIn] wrote.
func LoadBaselines(a train.Archive) (*Baselines, error) {
	saved, err := decodeText[savedBaselines](a, baselinesText, "set of baselines")
	if err != nil {
		return nil, err
	}
	climatology, err := LoadClimatology(a)
	if err != nil {
		return nil, err
	}
	l := climatology.layout
	fields, whole := takeFields(a, fieldsTensor, 1+saved.Patterns+saved.Quantiles, l.size())
	if !whole || !saved.suits(len(l.Channels), len(fields)) {
		return nil, errDamaged
	}
	b := &Baselines{climatology: climatology}
	b.damping.powers, b.linear.scales = saved.Powers, saved.Scales
	b.linear.gains = make([]*mat.Dense, mostLags)
	for i := range b.linear.gains {
		values := a.Tensors[fmt.Sprintf(gainTensor, i+1)].Data
		modes := int(math.Sqrt(float64(len(values))))
		if modes*modes != len(values) || modes > saved.Patterns {
			return nil, errDamaged
		}
		if modes > 0 {
			b.linear.gains[i] = mat.NewDense(modes, modes, slices.Clone(values))
		}
	}
	if b.setFields(fields, saved.Patterns) != nil {
		return nil, errDamaged
	}
	return b, nil
}

func (s savedBaselines) suits(channels, fields int) bool {
	notPositive := func(values []float64) bool { return len(values) == 0 || slices.Min(values) <= 0 }
	return s.Patterns >= 0 && s.Patterns < fields-1 && len(s.Powers) == channels && len(s.Scales) == channels &&
		!notPositive(s.Scales) && !slices.ContainsFunc(s.Powers, notPositive)
}
