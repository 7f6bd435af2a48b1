package problem

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/train"
)

// The text and the tensors of a [fileRecord].
const (
	filesKey    = "sphaera.files"
	filesPrefix = prefix + "files."
)

// A fileRecord is what a model must know of the files of its training to take plain arrays in their place.
// It is empty for samples in memory, and in a run of an earlier release.
type fileRecord struct {
	Calendar string `json:"calendar,omitempty"`
	// Input is that of the first variable. Target is set only if it is finer.
	Input  *arrangement `json:"input,omitempty"`
	Target *arrangement `json:"target,omitempty"`
	// Forcings has nil for a plain series.
	Forcings []*arrangement `json:"forcings,omitempty"`
}

func (p *Prepared) recordFiles(l Layout) fileRecord {
	if !p.data.Input.isInFiles() {
		return fileRecord{}
	}
	record := fileRecord{Calendar: p.data.Input.times().Calendar, Input: arrangementOf(p.data.Input)}
	if l.Coarse != "" {
		record.Target = arrangementOf(p.problem.Target)
	}
	for _, series := range p.forcings.series() {
		record.Forcings = append(record.Forcings, arrangementOf(series))
	}
	return record
}

// assumedFiles stands in for a record that a run lacks.
func (s *Scheme) assumedFiles() (fileRecord, error) {
	l := s.layout
	if err := l.Grid.Validate(); err != nil {
		return fileRecord{}, fmt.Errorf("the run records no grid for its fields: %w", err)
	}
	p, known := uprightPlacement(l.Grid, 0, false), true
	if l.OnGrid() && l.Points != pointsOf(nil) {
		p, known = placementAt(l.Grid, l.Points)
	}
	if !known || l.Coarse != "" || l.Forcings != nil {
		return fileRecord{}, errors.New("the run does not record where the points of its files lie: train it again")
	}
	return fileRecord{Input: standardArrangement(p)}, nil
}

// lists has those of all arrangements, by the names of their tensors.
func (r fileRecord) lists() map[string]*[]float64 {
	named := map[string]*arrangement{"input": r.Input, "target": r.Target}
	lists := map[string]*[]float64{}
	for i, a := range r.Forcings {
		named[fmt.Sprint("forcing", i)] = a
	}
	for name, a := range named {
		if a == nil {
			continue
		}
		name = filesPrefix + name
		lists[name+".places.rows"] = &a.places.rows
		lists[name+".places.columns"] = &a.places.columns
		lists[name+".points.rows"] = &a.points.rows
		lists[name+".points.columns"] = &a.points.columns
		lists[name+".weights"] = &a.weights
	}
	return lists
}

func (r fileRecord) addTo(a train.Archive) {
	if r.Input == nil {
		return
	}
	text, _ := json.Marshal(r) // texts and finite numbers cannot fail
	a.Texts[filesKey] = string(text)
	for name, list := range r.lists() {
		put(a, name, *list)
	}
}

func (s *Scheme) loadFiles(a train.Archive) error {
	if a.Texts[filesKey] == "" {
		return nil
	}
	r, l := &s.files, s.layout
	if json.Unmarshal([]byte(a.Texts[filesKey]), r) != nil {
		return errMisfit
	}
	for name, list := range r.lists() {
		*list = a.Tensors[name].Data
	}
	frame := r.Input
	if l.Coarse != "" {
		frame = r.Target
	}
	all := append([]*arrangement{r.Input, r.Target}, r.Forcings...)
	if r.Input == nil || frame == nil || len(r.Forcings) != len(l.Forcings) ||
		slices.ContainsFunc(all, (*arrangement).isDamaged) || frame.grid() != l.Grid {
		return errMisfit
	}
	return nil
}
