package score

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Result is what a judge found. Every number in it is finite.
type Result struct {
	// Results go by channel, region and lead, and then have the model before its baselines.
	Results []Skill  `json:"results"`
	Notes   []string `json:"notes"`
	Members int      `json:"members"`
	// Summary is empty if there was no baseline.
	Summary []Verdict `json:"summary"`
	// Lost has the leads at which starts left the rails.
	Lost    []Loss     `json:"lost"`
	Spectra []Spectrum `json:"spectra"`
	// Facts are the names and values of what a reader needs to repeat the work, such as the command. They are the
	// caller's to set, and end the page.
	Facts [][2]string `json:"-"`

	layout   Layout
	examples []example
}

// A Skill is how one model or baseline does on one channel, in one region, at one lead. The scores of an ensemble's
// error are those of its mean. A score that has no meaning for the row is nil.
type Skill struct {
	Model string `json:"model"`
	Channel
	// Lead counts steps from 1, and LeadTime gives that in words.
	Lead      int    `json:"lead"`
	LeadTime  string `json:"lead_time"`
	Forecasts int    `json:"forecasts"`
	// RMSE is the root of the mean square error of all the forecasts, and Bias the mean of the forecast less the truth.
	RMSE float64 `json:"rmse"`
	Bias float64 `json:"bias"`
	// ACC is the mean of the forecasts' anomaly correlations.
	ACC *float64 `json:"acc"`
	// CRPS is set beside an ensemble. For a baseline that gives one value it is the mean absolute error.
	CRPS *float64 `json:"crps"`
	// Spread is the root of the members' mean variance. SpreadError is that over the RMSE, times √((M+1)/M) for M
	// members, and is 1 if the truth is like any member.
	Spread      *float64 `json:"spread"`
	SpreadError *float64 `json:"spread_error"`
	Region      string   `json:"region"`
	// Lost counts the starts that had left the rails by this lead, and are in none of its rows.
	Lost int `json:"lost"`
	// Ranks has the share of the truths that lay above none of the members, above one, and so on.
	Ranks []float64 `json:"rank_histogram,omitempty"`
}

// A Loss counts the starts that left the rails at a lead.
type Loss struct {
	Lead     int    `json:"lead"`
	LeadTime string `json:"lead_time"`
	Starts   int    `json:"starts"`
}

// A Spectrum is the mean power of one channel's anomalies at one lead, from degree 0 on, over the whole sphere. That
// of an ensemble is its members'.
type Spectrum struct {
	Channel
	Lead     int       `json:"lead"`
	LeadTime string    `json:"lead_time"`
	Forecast []float64 `json:"forecast"`
	Truth    []float64 `json:"truth"`
}

// Result sums up the forecasts so far. It is an error if none was scored or lost.
func (j *Judge) Result() (Result, error) {
	if !j.made() {
		return Result{}, errNoJudge
	}
	s := j.settings
	r := Result{
		Results: []Skill{}, Notes: append([]string{}, j.notes...), Members: s.Members, Summary: []Verdict{},
		Lost: []Loss{}, Spectra: []Spectrum{}, layout: s.Layout, examples: slices.Clone(j.examples),
	}
	for _, lead := range slices.Sorted(maps.Keys(j.lostAt)) {
		r.Lost = append(r.Lost, Loss{lead, s.Step.Times(lead), j.lostAt[lead]})
	}
	leads := slices.Sorted(maps.Keys(j.leads))
	for c, channel := range s.Channels {
		for region := range s.Regions {
			j.addRegion(&r, c, region, leads)
		}
		for _, lead := range leads {
			if sums := j.leads[lead].powers[c]; sums.forecasts > 0 {
				forecast := over(sums.forecast, sums.forecasts)
				truth := over(sums.truth, sums.forecasts)
				r.Spectra = append(r.Spectra, Spectrum{channel, lead, s.Step.Times(lead), forecast, truth})
			}
		}
	}
	if len(r.Results)+len(r.Lost) == 0 {
		return Result{}, errors.New("no forecast has a point in common with the truth and the baselines")
	}
	r.Notes = append(r.Notes, j.caveats(r)...)
	return r, nil
}

func over(sums []float64, count int) []float64 {
	return floats.ScaleTo(make([]float64, len(sums)), 1/float64(count), sums)
}

func (r Result) lostBy(lead int) (starts int) {
	for _, loss := range r.Lost {
		if loss.Lead <= lead {
			starts += loss.Starts
		}
	}
	return starts
}

// addRegion adds the rows and the verdicts of one channel in one region.
func (j *Judge) addRegion(r *Result, channel, region int, leads []int) {
	s := j.settings
	common := Skill{Channel: s.Channels[channel], Region: s.Regions[region].String()}
	byError := Verdict{Channel: common.Channel, Region: common.Region, Score: "rmse"}
	byCRPS := Verdict{Channel: common.Channel, Region: common.Region, Score: "crps"}
	before := len(r.Results)
	for _, lead := range leads {
		own := &j.leads[lead].cells[channel*len(s.Regions)+region]
		if own.forecasts == 0 {
			continue
		}
		common.Lead, common.LeadTime = lead, s.Step.Times(lead)
		common.Forecasts, common.Lost = own.forecasts, r.lostBy(lead)
		for row := range own.rows {
			r.Results = append(r.Results, j.skill(common, own, row))
		}
		byError.addLead(common, j.rivals.names, &own.squares, math.Sqrt)
		if j.normalCRPS != nil {
			byCRPS.addLead(common, j.rivals.names, &own.crps, func(ratio float64) float64 { return ratio })
		}
	}
	if len(r.Results) == before && len(r.Lost) == 0 {
		note := fmt.Sprintf("%s has no values to score in the region %s.", common.name(), common.Region)
		r.Notes = append(r.Notes, note)
	}
	for _, v := range []Verdict{byError, byCRPS} {
		if len(v.Leads) > 0 {
			v.conclude(s.Model, j.rivals.names, r.Lost)
			r.Summary = append(r.Summary, v)
		}
	}
}

func (j *Judge) skill(s Skill, c *cell, row int) Skill {
	sums, count := c.rows[row], float64(c.forecasts)
	s.Model = j.settings.Model
	if row > 0 {
		s.Model = j.rivals.names[row-1]
	}
	s.RMSE, s.Bias = math.Sqrt(sums.square/count), sums.bias/count
	if sums.correlations > 0 && j.rivals.normals() != nil {
		s.ACC = finite(sums.correlation / float64(sums.correlations))
	}
	if j.ensemble == nil {
		return s
	}
	// A climatology without a distribution would be too easy to beat.
	if row != j.normalRow() || j.normalCRPS != nil {
		s.CRPS = finite(sums.crps / count)
	}
	if row == 0 {
		members, spread := float64(j.settings.Members), math.Sqrt(c.variance/count)
		s.Spread = finite(spread)
		s.SpreadError = finite(math.Sqrt((members+1)/members) * spread / s.RMSE)
		s.Ranks = over(c.ranks, c.forecasts)
	}
	return s
}

func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func (j *Judge) caveats(r Result) (notes []string) {
	const worthANote = 0.001
	if len(r.Lost) > 0 {
		notes = append(notes, fmt.Sprintf(
			"Warning: %d of the starts left the rails, the first at %s. "+
				"From there on they are in no row, which flatters the model.",
			r.lostBy(maxLead), r.Lost[0].LeadTime))
	}
	if left := 1 - j.scoredArea/j.truthArea; left > worthANote {
		notes = append(notes, fmt.Sprintf(
			"%.1f%% of the truth's area is in no row, since the forecast, the start or the climatology is "+
				"missing there.",
			100*left))
	}
	return notes
}
