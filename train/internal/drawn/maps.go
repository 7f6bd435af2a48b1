// Package drawn makes the maps of a page from a task's examples.
package drawn

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/internal/page"
	"github.com/sphaera/sphaera/train/task"
)

// Maps draws a test example for a model. Pictures of one quantity take the colours of the first.
func Maps(examples *task.Prepared, predict task.Predictor, model string) (maps []page.Picture, err error) {
	pictures, err := examples.Pictures(predict, "output of "+model)
	colours := map[string][]figure.Ring{}
	for _, p := range pictures {
		if err != nil || !slices.ContainsFunc(p.Values, func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		var rings []figure.Ring
		for _, ring := range p.Grid.Rings() {
			rings = append(rings, figure.Ring{
				Colatitude: ring.Colatitude,
				Longitude:  ring.Longitude,
				Values:     p.Values[ring.Start:][:ring.Points],
			})
		}
		if colours[p.Scale] == nil {
			colours[p.Scale] = rings
		}
		var picture page.Picture
		picture, err = page.Draw(p.Title, figure.Map{
			Title:      p.Title,
			Units:      p.Units,
			Rings:      rings,
			ToRings:    p.ToGrid,
			ColouredAs: colours[p.Scale],
			Small:      true,
		}.Figure)
		maps = append(maps, picture)
	}
	return maps, err
}
