package page

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/task"
)

// MapsOf draws a test example for a model. Pictures of one quantity take the colours of the first.
func MapsOf(examples *task.Prepared, predict task.Predictor, model string) (maps []Picture, err error) {
	pictures, err := examples.Pictures(predict, "output of "+model)
	colours := map[string][]figure.Ring{}
	for _, p := range pictures {
		if err != nil || !slices.ContainsFunc(p.Values, func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		var rings []figure.Ring
		for _, ring := range p.Grid.Rings() {
			rings = append(rings, figure.Ring{Colatitude: ring.Colatitude, Longitude: ring.Longitude, Values: p.Values[ring.Start:][:ring.Points]})
		}
		if colours[p.Scale] == nil {
			colours[p.Scale] = rings
		}
		var drawn Picture
		drawn, err = draw(p.Title, figure.Map{Title: p.Title, Units: p.Units, Rings: rings, ToRings: p.ToGrid, ColouredAs: colours[p.Scale], Small: true}.Figure)
		maps = append(maps, drawn)
	}
	return maps, err
}
