package axis

import (
	"slices"
)

// forecastKeys are the keys of forecasts. There is one lead, or none.
type forecastKeys struct {
	valid, start key
	lead, rest   []key
}

// ordered decides whether forecasts lie along their valid times, or along their starts and leads.
//
// Several starts that each have the same leads keep those as axes, unless they only continue each other, as the runs
// of a reanalysis do. All else goes by valid time if that makes a box, as a lagged ensemble does.
func (f forecastKeys) ordered(items int) []key {
	isAnalysis := f.start.Use == Counts && f.start.at(f.start.firsts()).SameAs(f.valid.at(f.start.firsts()))
	if isAnalysis && f.valid.by(f.start.split).groups == f.start.groups {
		f.valid.Use = Follows
		return slices.Concat([]key{f.start}, f.rest, f.lead, []key{f.valid})
	}
	byValid := f.byValidTime()
	if f.lead == nil || f.start.groups == 1 || f.lead[0].groups == 1 {
		return byValid
	}
	lead := f.lead[0]
	pairs := f.start.by(lead.split).groups
	if int64(pairs) == int64(f.start.groups)*int64(lead.groups) {
		filesSayBox := f.start.Use == Counts && lead.Use == Counts
		if !filesSayBox && pairs == f.valid.groups && f.validTimesAreEven() {
			return byValid
		}
		return f.byStart()
	}
	counted, _ := count(byValid, items)
	_, listed := separate(counted, items)
	if pairs > f.valid.groups && slices.ContainsFunc(listed, func(k key) bool { return k.Role == Lead }) {
		return f.byStart()
	}
	return byValid
}

func (f forecastKeys) validTimesAreEven() bool {
	runs, _, err := f.valid.at(f.valid.firsts()).Runs()
	return err == nil && len(runs) == 1
}

func (f forecastKeys) byValidTime() []key {
	valid, start, lead := f.valid, f.start, slices.Clone(f.lead)
	isAxis := valid.Use == Counts || start.Use == Counts
	valid.Use, start.Use = MayCount, MayCount
	if isAxis {
		valid.Use = Counts
		valid.position = min(valid.position, start.position)
	}
	for i := range lead {
		lead[i].Use = MayCount
	}
	return slices.Concat([]key{valid}, f.rest, lead, []key{start})
}

func (f forecastKeys) byStart() []key {
	valid, start, lead := f.valid, f.start, f.lead[0]
	valid.Use, start.Use, lead.Use = Follows, Counts, Counts
	// The first axis of forecasts is called time, whichever times it has.
	if valid.Name == timeName {
		valid.Name, start.Name = validName, timeName
	}
	return slices.Concat([]key{start, lead}, f.rest, []key{valid})
}
