package score

import (
	"io"
	"slices"

	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/internal/page"
)

// WriteHTML writes one page that needs no other file. Each field has its summary, charts and maps, and then its table.
// After the first 12 fields, only a variable's first level has pictures.
func (r Result) WriteHTML(w io.Writer) error {
	const mostDrawn = 12
	if w == nil {
		return errNoWriter
	}
	p := page.Page{
		Title:        "Sphaera evaluation",
		Introduction: "Scores are weighted by area. All rows of a lead have the same starts and points.",
		Notes:        r.Notes,
		Facts:        r.Facts,
	}
	drawn := map[string]bool{}
	for i, skills := range groupBy(r.Results, func(s Skill) Channel { return s.Channel }) {
		channel := skills[0].Channel
		section := page.Section{Title: channel.name(), Rows: tableOf(skills)}
		for _, v := range r.Summary {
			if v.Channel == channel {
				section.Summary = append(section.Summary, v.Text)
			}
		}
		if i < mostDrawn || !drawn[channel.Variable] {
			drawn[channel.Variable] = true
			var err error
			section.Maps, err = r.mapsOf(channel)
			if err != nil {
				return err
			}
			for _, regional := range groupBy(skills, func(s Skill) string { return s.Region }) {
				section.Charts = append(section.Charts, r.chartsOf(regional)...)
			}
			section.Charts = append(section.Charts, r.spectrumChart(channel))
		}
		p.Sections = append(p.Sections, section)
	}
	return p.Write(w)
}

// groupBy keeps the order in which the keys first come.
func groupBy[Key comparable](skills []Skill, keyOf func(Skill) Key) (groups [][]Skill) {
	places := map[Key]int{}
	for _, s := range skills {
		place, seen := places[keyOf(s)]
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places[keyOf(s)] = place
		}
		groups[place] = append(groups[place], s)
	}
	return groups
}

// leadAxis returns the label of an axis of leads, and the length of a step on it.
func (r Result) leadAxis() (label string, perStep float64) {
	const secondsPerHour = 3600
	switch step := r.layout.Step; {
	case step.Months != 0:
		return "lead, months", float64(step.Months)
	case step.Seconds >= secondsPerDay:
		return "lead, days", step.Seconds / secondsPerDay
	case step.Seconds != 0:
		return "lead, hours", step.Seconds / secondsPerHour
	}
	return "lead, steps", 1
}

// chartsOf is for the rows of one channel and region.
func (r Result) chartsOf(skills []Skill) []figure.Chart {
	first := skills[0]
	label, perStep := r.leadAxis()
	byLead := func(title, units string, score func(Skill) *float64) figure.Chart {
		chart := figure.Chart{Title: title, X: label, Y: units}
		for _, own := range groupBy(skills, func(s Skill) string { return s.Model }) {
			line := figure.Series{Name: own[0].Model, Bold: own[0].Model == first.Model}
			for _, s := range own {
				if score(s) != nil {
					line.X, line.Y = append(line.X, perStep*float64(s.Lead)), append(line.Y, *score(s))
				}
			}
			chart.Series = append(chart.Series, line)
		}
		return chart
	}
	spread := byLead("Spread over error", "", func(s Skill) *float64 { return s.SpreadError })
	spread.Mark = new(1.0)
	charts := []figure.Chart{
		byLead("Root mean square error", first.Units, func(s Skill) *float64 { return &s.RMSE }),
		r.gainChart(first.Channel, first.Region),
		byLead("Fair CRPS", first.Units, func(s Skill) *float64 { return s.CRPS }),
		spread,
		byLead("Anomaly correlation", "", func(s Skill) *float64 { return s.ACC }),
		byLead("Bias", first.Units, func(s Skill) *float64 { return &s.Bias }),
		rankChart(skills),
	}
	for i := range charts {
		if first.Region != globalName {
			charts[i].Title += " in " + first.Region
		}
	}
	return charts
}

func (r Result) gainChart(channel Channel, region string) figure.Chart {
	label, perStep := r.leadAxis()
	chart := figure.Chart{Title: "Gain over the best baseline, with 95% intervals", X: label, Y: "%", Mark: new(0.0)}
	for _, v := range r.Summary {
		if v.Channel != channel || v.Region != region {
			continue
		}
		line := figure.Series{Name: v.Score}
		for _, m := range v.Leads {
			if m.Gain != nil && m.Low != nil && m.High != nil {
				line.X = append(line.X, perStep*float64(m.Lead))
				line.Y = append(line.Y, 100**m.Gain)
				line.Low = append(line.Low, 100**m.Low)
				line.High = append(line.High, 100**m.High)
			}
		}
		chart.Series = append(chart.Series, line)
	}
	return chart
}

// someLeads keeps the first, the last and two between, which lie nearer to the first since scores change fastest there.
func someLeads[Item any](items []Item) (kept []Item) {
	if len(items) == 0 {
		return nil
	}
	last := len(items) - 1
	for _, i := range distinct([]int{0, last / 5, last / 2, last}) {
		kept = append(kept, items[i])
	}
	return kept
}

func rankChart(skills []Skill) figure.Chart {
	chart := figure.Chart{Title: "Rank histogram", X: "members below the truth", Y: "share, over an even one"}
	chart.Mark = new(1.0)
	for _, s := range someLeads(slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return s.Ranks == nil })) {
		line := figure.Series{Name: s.LeadTime}
		for rank, share := range s.Ranks {
			line.X = append(line.X, float64(rank))
			line.Y = append(line.Y, share*float64(len(s.Ranks)))
		}
		chart.Series = append(chart.Series, line)
	}
	return chart
}

func (r Result) spectrumChart(channel Channel) figure.Chart {
	chart := figure.Chart{Title: "Spectrum of the anomalies", X: "degree", Y: "power", LogX: true, LogY: true}
	if r.Members > 1 {
		chart.Title = "Spectrum of the members' anomalies"
	}
	ofAnother := func(s Spectrum) bool { return s.Channel != channel }
	shown := someLeads(slices.DeleteFunc(slices.Clone(r.Spectra), ofAnother))
	for _, s := range shown {
		chart.Series = append(chart.Series, figure.PowerLine(s.LeadTime, s.Forecast))
	}
	if len(shown) > 0 {
		truth := figure.PowerLine("truth", shown[0].Truth)
		truth.Bold = true
		chart.Series = append(chart.Series, truth)
	}
	return chart
}
