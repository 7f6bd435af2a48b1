package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
)

// channelLabels returns each channel's coordinates, such as "500", or nil unless the file has them all.
// Axes of one value are left out, since a file may as well have those as scalars.
func channelLabels(f *dataset.Fields) (labels []string) {
	labels = []string{""}
	for k, axis := range f.Axes() {
		if axis.Len == 1 || k == f.TimeAxis() || k == 0 && f.TimeAxis() < 0 {
			continue
		}
		if axis.Values == nil && axis.Labels == nil {
			return nil
		}
		var longer []string
		for _, label := range labels {
			for i := range axis.Len {
				longer = append(longer, strings.TrimPrefix(label+", "+axis.Label(i), ", "))
			}
		}
		labels = longer
	}
	if len(labels) == 1 {
		return nil
	}
	return labels
}

// matchChannels orders a variable's channels as in training. Without coordinates on either side, they go by position.
func (s *source) matchChannels(variable int, trained []string) error {
	f := s.fields[variable]
	own := channelLabels(f)
	if axes := f.Axes(); len(axes) == 1 && f.TimeAxis() < 0 && (axes[0].Values != nil || axes[0].Labels != nil) { // one sample
		for i := range axes[0].Len {
			own = append(own, axes[0].Label(i))
		}
	}
	_, timed := s.timeAxis()
	switch {
	case trained == nil || own == nil && (!timed || f.Shape()[sampleAxis(f)] == s.samples):
		return nil
	case own == nil:
		return fmt.Errorf("%q has no levels or other channels, and the model was trained on %s", f.Name(), strings.Join(trained, "; "))
	case slices.Equal(own, trained):
		return nil
	}
	order := make([]int, len(trained))
	for channel, label := range trained {
		if order[channel] = slices.Index(own, label); order[channel] < 0 || len(own) != len(trained) {
			return fmt.Errorf("%q is at %.200s, and the model was trained on %.200s", f.Name(), strings.Join(own, "; "), strings.Join(trained, "; "))
		}
	}
	if s.channelPlaces == nil {
		s.channelPlaces = make([][]int, len(s.fields))
	}
	s.channelPlaces[variable] = order
	return nil
}

// inTrainedOrder reorders variables that have the names of those in training. Any others go by position.
func inTrainedOrder(names []string, trained []Variable) []string {
	ordered, rest := make([]string, len(trained)), slices.Clone(names)
	for i, v := range trained {
		if at := slices.IndexFunc(rest, func(name string) bool { return name != "" && strings.EqualFold(name, v.Name) }); at >= 0 {
			ordered[i] = rest[at]
			rest = slices.Delete(rest, at, at+1)
		}
	}
	for i := range ordered {
		if ordered[i] == "" {
			ordered[i], rest = rest[0], rest[1:]
		}
	}
	return ordered
}
