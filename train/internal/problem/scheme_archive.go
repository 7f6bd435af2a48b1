package problem

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/score"
)

// The names of a scheme's tensors. The documentation of package job describes them.
const (
	prefix        = "normalization."
	inputPrefix   = prefix + "input."
	outputPrefix  = prefix + "output."
	forcingPrefix = prefix + "forcing"
	cyclePrefix   = prefix + "cycle"
	detailPrefix  = prefix + "detail."
	// climatePrefix has the climatology of the anomalies, if that is not the one of the baselines.
	climatePrefix = prefix + "climate."
	staticName    = prefix + "static"
	envelopeName  = prefix + "envelope"
	boundsName    = prefix + "bounds"
	spreadName    = prefix + "spread"
	// baselinesPrefix keeps the names of package score apart from those of a family's parameters.
	baselinesPrefix = prefix + "baselines."
	// targetKey is that of a text.
	targetKey = "sphaera.target"
)

func put(a train.Archive, name string, values []float64) {
	if len(values) > 0 {
		a.Tensors[name] = train.Tensor{Array: graph.NewArray(values, len(values))}
	}
}

func (d *detail) parts() map[string]*[]float64 {
	return map[string]*[]float64{
		"mean":       &d.mean,
		"input_mean": &d.inputMean,
		"gain":       &d.gain,
		"variance":   &d.variance,
		"deviation":  &d.deviation,
		"spectrum":   &d.spectrum,
	}
}

// Archive returns the scheme's numbers, under names that start with "normalization.".
func (s *Scheme) Archive() (train.Archive, error) {
	if !s.made() {
		return train.Archive{}, errNoScheme
	}
	a := train.NewArchive().With(inputPrefix, s.in.archive())
	if s.out != nil {
		a = a.With(outputPrefix, s.out.archive())
	}
	for i, n := range s.forcings {
		a = a.With(fmt.Sprint(forcingPrefix, i, "."), n.archive())
	}
	if s.static != nil {
		a.Tensors[staticName] = train.Tensor{
			Array: graph.NewArray(s.static, s.layout.shapeOf(1, channelsOf(s.layout.Static))[1:]...),
		}
	}
	s.used.addTo(a)
	s.files.addTo(a)
	put(a, boundsName, s.bounds)
	put(a, spreadName, s.spread)
	if s.envelope != nil {
		put(a, envelopeName, s.envelope.limits)
	}
	if s.detail != nil {
		for name, values := range s.detail.parts() {
			put(a, detailPrefix+name, *values)
		}
	}
	if s.target.grid.Size() > 0 {
		a.Texts[targetKey] = s.target.text()
	}
	return s.withReference(a)
}

// nest adds what save writes, tensors and texts, under a prefix.
func nest(a train.Archive, under string, save func(train.Archive) error) (train.Archive, error) {
	own := train.NewArchive()
	err := save(own)
	for name, text := range own.Texts {
		a.Texts[under+name] = text
	}
	return a.With(under, own), err
}

func nested(a train.Archive, under string) train.Archive {
	own := a.Within(under)
	for name, text := range a.Texts {
		if rest, found := strings.CutPrefix(name, under); found {
			own.Texts[rest] = text
		}
	}
	return own
}

func (s *Scheme) withReference(a train.Archive) (_ train.Archive, err error) {
	if s.baselines == nil {
		return a, nil
	}
	a, err = nest(a, baselinesPrefix, s.baselines.SaveIn)
	if err != nil || !s.layout.Anomalies {
		return a, err
	}
	for k, term := range s.in.cycle.terms {
		put(a, fmt.Sprint(cyclePrefix, k+1), term)
	}
	if s.climate == s.baselines.Climatology() {
		return a, nil
	}
	return nest(a, climatePrefix, s.climate.SaveIn)
}

// SchemeFrom is the inverse of [Scheme.Archive]. It also returns the archive's other tensors.
func SchemeFrom(l Layout, a train.Archive, origin Origin) (s *Scheme, rest train.Archive, err error) {
	if err := l.Validate(); err != nil {
		return nil, rest, err
	}
	size := l.Band.Size()
	if l.OnGrid() {
		size = l.Grid.Size()
	}
	if len(a.Tensors[inputPrefix+"mean"].Data) < size {
		return nil, rest, errors.New("its normalisation does not fit its fields")
	}
	s = &Scheme{layout: l, origin: origin, space: spaceOf(l)}
	for _, load := range []func(train.Archive) error{
		s.loadNormalizations, s.loadLimits, s.loadDetail, s.loadReference, s.loadFiles,
	} {
		if err := load(a); err != nil {
			return nil, rest, err
		}
	}
	rest = a.Within("")
	maps.DeleteFunc(rest.Tensors, func(name string, _ train.Tensor) bool { return isOwn(name) })
	return s, rest, nil
}

func isOwn(name string) bool {
	const monthPrefix = prefix + "month" // the climatology of format 2
	startsWith := func(own string) bool { return strings.HasPrefix(name, own) }
	names := []string{staticName, envelopeName, boundsName, spreadName, sketchesName, timesName, digestsName}
	prefixes := []string{
		inputPrefix, outputPrefix, forcingPrefix, cyclePrefix, detailPrefix, climatePrefix, baselinesPrefix,
		monthPrefix, filesPrefix,
	}
	return slices.Contains(names, name) || slices.ContainsFunc(prefixes, startsWith)
}

var errMisfit = errors.New("its stored fields do not fit its channels")

func (s *Scheme) loadNormalizations(a train.Archive) (err error) {
	l := s.layout
	s.in, err = normalizationFrom(a.Within(inputPrefix), s.space, channelsOf(l.Inputs))
	if err != nil {
		return err
	}
	if len(l.Classes) == 0 {
		s.out, err = normalizationFrom(a.Within(outputPrefix), s.outputSpace(), channelsOf(l.Outputs))
		if err != nil {
			return err
		}
	}
	for i, v := range l.Forcings {
		n, err := normalizationFrom(a.Within(fmt.Sprint(forcingPrefix, i, ".")), s.space, v.Channels)
		if err != nil {
			return err
		}
		s.forcings = append(s.forcings, n)
	}
	s.static = a.Tensors[staticName].Data
	if len(s.static) != channelsOf(l.Static)*s.space.Size() {
		return errMisfit
	}
	s.used, err = usedFrom(a)
	return err
}

// isEmptyOr reports whether a stored part is absent or has a length.
func isEmptyOr(values []float64, length int) bool { return values == nil || len(values) == length }

func (s *Scheme) loadLimits(a train.Archive) error {
	limits, channels := a.Tensors[envelopeName].Data, s.layout.OutputChannels()
	s.bounds, s.spread = a.Tensors[boundsName].Data, a.Tensors[spreadName].Data
	if limits != nil {
		s.envelope = &envelope{s.space, limits}
	}
	fits := isEmptyOr(limits, channelsOf(s.layout.Inputs)*s.space.measureCount()) && isEmptyOr(s.bounds, 2*channels) &&
		isEmptyOr(s.spread, channels)
	if !fits || limits != nil && s.layout.History == 0 {
		return errMisfit
	}
	return nil
}

func (s *Scheme) loadDetail(a train.Archive) (err error) {
	s.target, err = placementFrom(a.Texts[targetKey])
	if err != nil {
		return err
	}
	if s.layout.Coarse != "" && s.target.grid != s.layout.Grid {
		return errMisfit
	}
	if a.Tensors[detailPrefix+"gain"].Data == nil {
		return nil
	}
	d := &detail{}
	for name, values := range d.parts() {
		*values = a.Tensors[detailPrefix+name].Data
	}
	channels := s.layout.OutputChannels()
	size := channels * s.target.grid.Size()
	fits := size > 0 && len(d.gain) == channels && len(d.variance) == channels &&
		(s.layout.Anomalies || len(d.mean) == size) &&
		isEmptyOr(d.inputMean, size) && isEmptyOr(d.deviation, size) &&
		(d.deviation == nil || len(d.spectrum) >= channels)
	if !fits || s.layout.OnGrid() {
		return errMisfit
	}
	s.detail = d
	return nil
}

func (s *Scheme) loadReference(a train.Archive) (err error) {
	s.baselines, err = score.LoadBaselines(nested(a, baselinesPrefix))
	if errors.Is(err, score.ErrNotSaved) && !s.layout.Anomalies {
		return nil
	}
	if err != nil || !s.layout.Anomalies {
		return err
	}
	own := nested(a, climatePrefix)
	s.climate = s.baselines.Climatology()
	if len(own.Tensors) > 0 {
		s.climate, err = score.LoadClimatology(own)
		if err != nil {
			return err
		}
	}
	c := &cycle{weights: s.usualWeights}
	for k, term := range s.climate.Terms()[1:] {
		c.terms = append(c.terms, a.Tensors[fmt.Sprint(cyclePrefix, k+1)].Data)
		if len(c.terms[k]) != len(s.out.mean) || len(term) != len(s.out.scale)*s.target.grid.Size() {
			return errMisfit
		}
	}
	s.in.cycle, s.out.cycle = c, c
	return nil
}
