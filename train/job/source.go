package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A source gives the variables of a file as samples of coefficients (channels, LMax, MMax, 2).
type source struct {
	fields    []*dataset.Fields
	variables []Variable
	// inner has, for each variable, the number of fields between one sample and the next.
	inner   []int
	samples int
	// places, if it is set, has each sample's place among those of the file, which has stored of them.
	places []int
	stored int
	// channelPlaces has the same for the channels of each variable whose order differs from that in training.
	channelPlaces [][]int
	band          sphere.Band
	cache         []float64
}

// openSource takes the time axis, or else the first, to count the samples. A model that has
// been trained knows its channels, so for it a file may also have no such axis, or several.
func openSource(in Input, trained []Variable) (_ *source, err error) {
	s, names := &source{}, in.Variables
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if len(names) == 0 {
		names = []string{""}
	}
	if s.fields, err = dataset.OpenVariables(append([]string{in.File}, in.More...), names, in.Options); err != nil {
		return nil, err
	}
	for i, f := range s.fields {
		samples, inner := countSamples(f)
		if trained != nil && (trained[i].Channels == 1 || trained[i].Channels == f.Len()) {
			samples, inner = f.Len()/trained[i].Channels, trained[i].Channels
		}
		v := Variable{f.Name(), f.Units(), f.Len() / samples}
		switch {
		case i > 0 && samples != s.samples:
			return nil, fmt.Errorf("%s: %q has %d samples, but %q has %d", in.File, v.Name, samples, s.variables[0].Name, s.samples)
		case trained != nil && v.Channels != trained[i].Channels:
			return nil, fmt.Errorf("%s: %q has %d fields in each sample, and the model was trained on %d", in.File, v.Name, v.Channels, trained[i].Channels)
		case slices.ContainsFunc(s.variables, func(earlier Variable) bool { return earlier.Name == v.Name }):
			return nil, fmt.Errorf("%s: %q is asked for twice", in.File, v.Name)
		}
		s.samples, s.stored, s.variables, s.inner = samples, samples, append(s.variables, v), append(s.inner, inner)
	}
	return s, nil
}

// labelsFor reads a label for each sample. If some samples were selected, the file may also have labels for them all.
func (s *source) labelsFor(path, variable string) ([]string, error) {
	places, of := s.fields[0].Selected(sampleAxis(s.fields[0]))
	all, err := dataset.ReadLabels(path, variable, max(of, s.samples))
	switch {
	case err != nil && of > s.samples:
		return dataset.ReadLabels(path, variable, s.samples)
	case err != nil || places == nil:
		return all, err
	}
	labels := make([]string, len(places))
	for i, place := range places {
		labels[i] = all[place]
	}
	return labels, nil
}

// fillNotes says what share of each variable has been filled.
func (s *source) fillNotes() (notes []string) {
	for _, f := range s.fields {
		if share := f.Filled(); share > 0 {
			notes = append(notes, fmt.Sprintf("Filled %.3g%% of the values of %s, which were missing.", 100*share, cmp.Or(f.Name(), "the array")))
		}
	}
	return notes
}

func sampleAxis(f *dataset.Fields) int { return max(f.TimeAxis(), 0) }

func countSamples(f *dataset.Fields) (samples, inner int) {
	shape := f.Shape()
	if len(shape) == 0 {
		return 1, 1
	}
	inner = 1
	for _, n := range shape[sampleAxis(f)+1:] {
		inner *= n
	}
	return shape[sampleAxis(f)], inner
}

func (s *source) close() (err error) {
	for _, f := range s.fields {
		err = errors.Join(err, f.Close())
	}
	return err
}

// mostDegrees returns the largest band limit that all variables hold, and their usual one.
func (s *source) mostDegrees() (most, usual int) {
	most, usual = MaxBandLimit, MaxBandLimit
	for _, f := range s.fields {
		most, usual = min(most, f.Grid().MaxBand().MMax), min(usual, f.UsualBand().MMax)
	}
	return most, usual
}

func (s *source) sampleSize() int { return channelsOf(s.variables) * s.band.Size() }

// keepSamples leaves the samples at some places of the file, in that order.
func (s *source) keepSamples(places []int) {
	if s.samples, s.places = len(places), places; len(places) == s.stored && slices.IsSorted(places) {
		s.places = nil
	}
}

func (s *source) placeOf(sample int) int {
	if s.places == nil {
		return sample
	}
	return s.places[sample]
}

// fieldOf returns the number, in its file, of one channel of a variable.
func (s *source) fieldOf(variable, sample, channel int) int {
	if s.channelPlaces != nil && s.channelPlaces[variable] != nil {
		channel = s.channelPlaces[variable][channel]
	}
	inner := s.inner[variable]
	return (channel/inner*s.stored+s.placeOf(sample))*inner + channel%inner
}

// readOneByOne is read for fields that do not lie in the file's order.
func (s *source) readOneByOne(dst []float64, first int) error {
	for sample := first; len(dst) > 0; sample++ {
		for i, f := range s.fields {
			for channel := range s.variables[i].Channels {
				if _, _, err := f.Analyze(dst[:s.band.Size()], s.fieldOf(i, sample, channel), 1, s.band); err != nil {
					return err
				}
				dst = dst[s.band.Size():]
			}
		}
	}
	return nil
}

// read fills dst with samples from first on.
func (s *source) read(dst []float64, first int) error {
	size, one := s.sampleSize(), s.band.Size()
	if s.cache != nil {
		copy(dst, s.cache[first*size:])
		return nil
	}
	if s.places != nil || s.channelPlaces != nil {
		return s.readOneByOne(dst, first)
	}
	count, offset := len(dst)/size, 0
	for i, f := range s.fields {
		for channel := 0; channel < s.variables[i].Channels; channel += s.inner[i] {
			coeffs, _, err := f.Analyze(nil, s.fieldOf(i, first, channel), count*s.inner[i], s.band)
			if err != nil {
				return err
			}
			for sample := range count {
				copy(dst[sample*size+offset:][:s.inner[i]*one], coeffs[sample*s.inner[i]*one:])
			}
			offset += s.inner[i] * one
		}
	}
	return nil
}

// each goes through this rank's share of the samples in order, a batch at a time.
func (s *source) each(ctx context.Context, ranks *team.Team, visit func(first int, batch []float64) error) error {
	const batchValues = 1 << 19
	if ctx == nil {
		return errors.New("job: the context is nil")
	}
	size := s.sampleSize()
	count := min(s.samples, max(1, batchValues/size))
	memory := make([]float64, count*size)
	for first, end := ranks.Share(s.samples); first < end; first += count {
		batch := memory[:min(count, end-first)*size]
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.read(batch, first); err != nil {
			return err
		}
		if err := visit(first, batch); err != nil {
			return err
		}
	}
	return nil
}

// keep reads all coefficients into memory if they fit in that many bytes, and returns the bytes that it took.
func (s *source) keep(ctx context.Context, ranks *team.Team, memory int64) (int64, error) {
	bytes := 8 * int64(s.samples) * int64(s.sampleSize())
	if bytes > memory {
		return 0, nil
	}
	cache := make([]float64, bytes/8)
	if err := s.each(ctx, ranks, func(first int, batch []float64) error {
		copy(cache[first*s.sampleSize():], batch)
		return nil
	}); err != nil {
		return 0, err
	}
	s.cache = cache
	return bytes, team.Sum(ranks, "the coefficients", cache)
}
