package problem

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset"
)

// asInFormat2 arranges fields as a run of that format had them, so that it can go on.
// Forecasts lay along their starts or their leads, and not along their valid times.
func asInFormat2(f *dataset.Fields, _ int) (*Series, error) {
	if err := f.PadLevels(); err != nil {
		return nil, err
	}
	fromGRIB := f.Attribute("GRIB_stepType") != ""
	if !fromGRIB && f.TimeAxis() >= 0 && f.Axes()[f.TimeAxis()].Name == "time" && !f.Axes()[f.TimeAxis()].IsStart {
		// The file's own axis has the valid times.
		return seriesOf(f, sampleAxesOf(f)), nil
	}
	s, err := withLeadsAsChannels(f)
	if err != nil {
		return nil, err
	}
	p := s.parts[0]
	s.valid, p.levels = nil, inWholeHectopascals(f, p.levels)
	for _, c := range f.Coordinates() {
		isStartOrLead := c.IsStart || c.Role == dataset.Lead
		if isStartOrLead && !s.along.IsStart && slices.Equal(c.Along, []int{f.TimeAxis()}) && c.Len == s.along.Len {
			s.along = c.Axis
			for sample, field := range p.samples {
				s.placeOf[sample] = c.PlaceOf(field)
			}
			break
		}
	}
	return s, nil
}

// withLeadsAsChannels arranges forecasts from several starts as format 2 did.
func withLeadsAsChannels(f *dataset.Fields) (*Series, error) {
	if err := f.PadLeads(); err != nil {
		return nil, err
	}
	isLead := func(k int) bool { return k != alongOf(f) && f.Axes()[k].Role == dataset.Lead }
	return seriesOf(f, slices.DeleteFunc(sampleAxesOf(f), isLead)), nil
}

// inWholeHectopascals returns levels that may be in pascals as runs of format 2 had those of GRIB.
func inWholeHectopascals(f *dataset.Fields, levels []string) []string {
	const pascals = 100
	isInPascals := func(a dataset.Axis) bool {
		return a.Name == "isobaricInPa" && len(a.Values) > 0 && slices.Max(a.Values) >= pascals
	}
	if f.Attribute("GRIB_stepType") == "" || !slices.ContainsFunc(slices.Concat(f.Axes(), f.Scalars()), isInPascals) {
		return levels
	}
	whole := slices.Clone(levels)
	for i, level := range levels {
		// The level is the last of a channel's coordinates.
		at := strings.LastIndex(level, " ") + 1
		if pressure, err := strconv.ParseFloat(level[at:], 64); err == nil {
			whole[i] = level[:at] + strconv.FormatFloat(math.Floor(pressure/pascals), 'f', -1, 64)
		}
	}
	return whole
}
