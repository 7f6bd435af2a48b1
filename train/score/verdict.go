package score

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Verdict says how far ahead the model is of use, for one channel and region.
type Verdict struct {
	Channel
	Region string `json:"region"`
	// Score is "rmse" or "crps".
	Score string `json:"score"`
	// BeatsUntil is the last lead up to which the model wins at every one, or 0.
	BeatsUntil int `json:"beats_until"`
	// Text says that in a sentence or two.
	Text  string   `json:"text"`
	Leads []Margin `json:"leads"`
}

// A Margin compares the model with the baseline that does best at a lead.
type Margin struct {
	Lead     int    `json:"lead"`
	LeadTime string `json:"lead_time"`
	Baseline string `json:"baseline"`
	// Gain is 1 less the model's score over the baseline's, or nil if the baseline is perfect. Low and High are the
	// ends of its 95% interval, or nil if the starts are too few.
	Gain *float64 `json:"gain"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// Wins is set if the interval is above 0, and no start has been lost.
	Wins bool `json:"wins"`
}

// addLead takes a timeline of the model and then the baselines, and turns a ratio of their sums to one of scores.
func (v *Verdict) addLead(at Skill, baselines []string, scores *timeline, toScore func(float64) float64) {
	if len(baselines) == 0 {
		return
	}
	totals := make([]float64, len(baselines))
	for i := range totals {
		totals[i] = floats.Sum(scores.series(1 + i))
	}
	best, model := floats.MinIdx(totals), scores.series(0)
	m := Margin{Lead: at.Lead, LeadTime: at.LeadTime, Baseline: baselines[best]}
	ratio := floats.Sum(model) / totals[best]
	m.Gain = finite(1 - toScore(ratio))
	if m.Gain != nil {
		margin, found := logMargin(model, scores.series(1+best))
		low := finite(1 - toScore(ratio*math.Exp(margin)))
		high := finite(1 - toScore(ratio*math.Exp(-margin)))
		if found && low != nil && high != nil {
			// A copy of a baseline must not beat it by rounding.
			const leastGain = 1e-6
			m.Low, m.High, m.Wins = low, high, *low > leastGain && at.Lost == 0
		}
	}
	v.Leads = append(v.Leads, m)
}

func (v *Verdict) conclude(model string, baselines []string, lost []Loss) {
	rival := "the best baseline"
	if len(baselines) == 1 {
		rival = "the only baseline"
	}
	v.Text = v.name()
	if v.Region != globalName {
		v.Text += " in " + v.Region
	}
	v.Text += fmt.Sprintf(", by %s: ", v.Score)
	wins := slices.IndexFunc(v.Leads, func(m Margin) bool { return !m.Wins })
	if wins < 0 {
		wins = len(v.Leads)
	}
	if wins == 0 {
		v.Text += fmt.Sprintf("%s is not shown to beat %s at the first lead.", model, rival)
	} else {
		last := v.Leads[wins-1]
		v.BeatsUntil = last.Lead
		v.Text += fmt.Sprintf("%s beats %s up to %s, where %s.", model, rival, last.LeadTime, last.words())
	}
	switch {
	case len(lost) > 0 && (wins == len(v.Leads) || lost[0].Lead <= v.Leads[wins].Lead):
		v.Text += fmt.Sprintf(" At %s, %d of its starts left the rails.", lost[0].LeadTime, lost[0].Starts)
	case wins < len(v.Leads):
		v.Text += fmt.Sprintf(" At %s %s.", v.Leads[wins].LeadTime, v.Leads[wins].words())
	default:
		v.Text += " No longer lead was scored."
	}
	if later := slices.IndexFunc(v.Leads[wins:], func(m Margin) bool { return m.Wins }); later >= 0 {
		v.Text += fmt.Sprintf(" It wins at %s.", v.Leads[wins+later].LeadTime)
	}
}

func (m Margin) words() string {
	switch {
	case m.Gain == nil:
		return m.Baseline + " has no error"
	case m.Low == nil:
		return fmt.Sprintf("its gain over %s is %s, from too few starts for an interval", m.Baseline, percent(*m.Gain))
	}
	return fmt.Sprintf("its gain over %s is %s (95%% interval %s to %s)",
		m.Baseline, percent(*m.Gain), percent(*m.Low), percent(*m.High))
}

func percent(share float64) string {
	const mostInFull = 100
	if share < -mostInFull {
		return fmt.Sprintf("%+.2g%%", 100*share)
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}
