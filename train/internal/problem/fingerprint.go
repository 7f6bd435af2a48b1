package problem

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
)

// DataKey names the entry of [Prepared.Settings] that changes with any value of any example.
const DataKey = "data's hash"

// Settings returns all that a resumed run must share, by name. The examples must have been read.
func (p *Prepared) Settings() map[string]string {
	if p.ready() != nil {
		return nil
	}
	l, data, labels := p.scheme.layout, fnv.New64a(), fnv.New64a()
	var classes []int
	for _, e := range p.problem.Examples {
		for _, sample := range e.Inputs {
			_, _ = fmt.Fprint(data, p.data.Input.digests[sample], " ")
			if date, dated := p.data.Input.Date(sample); dated {
				_, _ = fmt.Fprint(data, date)
			}
		}
		for i := 0; i < len(e.Targets) && l.GivesFields(); i++ {
			_, _ = fmt.Fprint(data, p.problem.Target.digests[e.Targets[i]], " ")
		}
		_, _ = fmt.Fprint(data, e.Numbers)
		if l.Gives == Class {
			classes = append(classes, slices.Index(l.Classes, e.Label))
		}
	}
	if p.static != nil {
		_, _ = fmt.Fprint(data, p.static.digests)
	}
	for _, series := range p.forcings.series() {
		_, _ = fmt.Fprint(data, series.digests)
	}
	_, _ = fmt.Fprint(labels, l.Classes, classes)
	traits, _ := json.Marshal(l.Traits) // texts and finite numbers cannot fail
	settings := map[string]string{
		"task":              p.about.Name,
		"band limit":        fmt.Sprint(l.Band.LMax),
		"input":             fmt.Sprint(l.Inputs),
		"output":            fmt.Sprint(l.Outputs),
		"layout":            string(traits),
		"number of samples": fmt.Sprint(p.data.Input.Len()),
		"split":             p.split,
		"labels' hash":      fmt.Sprintf("%x", labels.Sum64()),
		DataKey:             fmt.Sprintf("%x", data.Sum64()),
		"scoring": fmt.Sprintf("%d and %d held out, on validation %v, seed %d, varied %v",
			len(p.validation), len(p.test), p.data.Source.OnValidation, p.seed, p.varied),
	}
	if p.weights != nil {
		settings["weighting of the channels"] = fmt.Sprint(p.weights)
	}
	maps.Copy(settings, p.problem.Settings)
	return settings
}
