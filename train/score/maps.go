package score

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/internal/page"
)

// An example is one forecast that the page draws.
type example struct {
	lead        int
	start, date dataset.Date
	// The forecast and the truth are NaN where they were not scored. They are anomalies if there is a climatology.
	forecast, truth []float64
	areAnomalies    bool
}

// keepExample keeps the first lead and the last of the first start to be scored, so that no one picks a good one.
func (j *Judge) keepExample(t *Trial, f Forecast, mean []float64) {
	if j.shown == nil {
		j.shown = t
	}
	if j.shown != t {
		return
	}
	anomalyOf := func(sample []float64) []float64 {
		anomaly := floats.SubTo(make([]float64, len(sample)), sample, j.rivals.normal)
		for i, known := range j.known {
			if known == 0 {
				anomaly[i] = math.NaN()
			}
		}
		return anomaly
	}
	latest := example{f.Lead, t.date, f.Date, anomalyOf(mean), anomalyOf(f.Truth), j.rivals.normals() != nil}
	j.examples = append(j.examples[:min(len(j.examples), 1)], latest)
}

// mapsOf draws the truth, the forecast in the same colours, and the error.
func (r Result) mapsOf(channel Channel) (pictures []page.Picture, err error) {
	l := r.layout
	c := slices.Index(l.Channels, channel)
	for _, e := range r.examples {
		if c < 0 || !slices.ContainsFunc(l.channel(e.truth, c), func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		truth, forecast := l.channel(e.truth, c), l.channel(e.forecast, c)
		miss := floats.SubTo(make([]float64, len(truth)), forecast, truth)
		titles := e.titles(l.Step, r.Members)
		for i, values := range [][]float64{truth, forecast, miss} {
			m := figure.Map{Title: titles[i], Units: channel.Units, Rings: ringsOf(l, values), Small: true}
			m.ToRings = l.ToGrid
			m.Centred = e.areAnomalies || i == 2
			if i == 1 {
				m.ColouredAs = ringsOf(l, truth)
			}
			picture, err := page.Draw(channel.name()+": "+m.Title, m.Figure)
			if err != nil {
				return nil, err
			}
			pictures = append(pictures, picture)
		}
	}
	return pictures, nil
}

// titles are those of the truth, the forecast and the error.
func (e example) titles(step dataset.Step, members int) [3]string {
	truth, forecast := "Truth", "Forecast"
	if e.areAnomalies {
		truth, forecast = "True anomaly", "Forecast anomaly"
	}
	if members > 1 {
		forecast = "Members' mean"
	}
	lead := step.Times(e.lead)
	if e.date == (dataset.Date{}) {
		return [3]string{truth + " after " + lead, forecast + " after " + lead, "Error after " + lead}
	}
	return [3]string{
		fmt.Sprintf("%s, %s", truth, e.date),
		fmt.Sprintf("%s, %s from %s", forecast, lead, e.start),
		fmt.Sprintf("Error after %s, %s", lead, e.date),
	}
}

func ringsOf(l Layout, field []float64) (rings []figure.Ring) {
	for _, ring := range l.Grid.Rings() {
		values := field[ring.Start:][:ring.Points]
		rings = append(rings, figure.Ring{Colatitude: ring.Colatitude, Longitude: ring.Longitude, Values: values})
	}
	return rings
}
