package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// pictureHeight is the most rings that pictures keep by default: at least two for each degree of the band.
func pictureHeight(bandLimit int) int {
	const usualHeight = 128
	return max(usualHeight, 2*bandLimit)
}

// withPictureSizes keeps large pictures from filling the memory.
func (s Source) withPictureSizes() Source {
	for _, in := range []*Input{&s.Input, &s.Target, &s.Static} {
		in.Options.Pictures.MostHeight = cmp.Or(in.Options.Pictures.MostHeight, pictureHeight(s.BandLimit))
	}
	return s
}

// Meets reports whether the source has one of the options that a task needs. Pictures bring their labels with them.
func (s Source) Meets(needs []Option) bool {
	given := s.Options()
	if len(needs) == 0 || slices.ContainsFunc(needs, func(o Option) bool { return slices.Contains(given, o) }) {
		return true
	}
	return slices.Equal(needs, []Option{LabelsOption}) && dataset.HoldsPictures(s.Input.File)
}

// hasFolderLabels reports whether the classes are the subfolders that the input's pictures are in.
func (d *Data) hasFolderLabels() bool {
	return d.Source.Labels == "" && d.Source.LabelVariable == "" && d.Input.parts[0].fields.ArePictures()
}

// openBeside opens fields that go with an input's samples. Beside panoramas, arrays lie as those do, and pictures
// go by their stems. Masks are brought to the input's very grid.
func openBeside(input *Series, in Input, arrange arranger) (*Series, error) {
	first, pictures := input.parts[0].fields, &in.Options.Pictures
	pictures.Arrays = first.ArePanoramas()
	if pictures.Classes && (first.ArePictures() || first.ArePanoramas()) {
		pictures.Height, pictures.Width = first.Grid().NLat(), first.Grid().NLon()
	}
	return openSeries(in, input.notef, func(f *dataset.Fields, i int) (*Series, error) {
		if err := f.PairWith(first); err != nil {
			return nil, err
		}
		return arrange(f, i)
	})
}

// asMasks takes any pictures of an input as classes.
func (in Input) asMasks() Input {
	in.Options.Pictures.Classes = true
	return in
}

// targetAsMasks opens a target again if it is pictures, since only the task knows that they hold classes.
func (d *Data) targetAsMasks() (_ *Series, err error) {
	if !d.Target.parts[0].fields.ArePictures() {
		return d.Target, nil
	}
	colours := d.Target
	d.Target, err = openBeside(d.Input, d.Source.Target.asMasks(), byCoordinates)
	err = errors.Join(err, colours.close())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInTarget, err)
	}
	return d.Target, nil
}

// picturesFor brings pictures to a model's channels. They also get the size that it was trained on, unless it gives
// fields on any grid.
func picturesFor(l Layout, o dataset.PictureOptions) dataset.PictureOptions {
	const colours = 3
	if channels := l.Inputs[0].Channels; channels == 1 || channels == colours {
		o.Channels = channels
	}
	kind := sphere.KindEquiangularCentres
	if o.View == dataset.ViewFlat {
		kind = sphere.KindGauss
	}
	switch {
	case o.Height > 0 || l.GivesFields() && !l.OnGrid():
	case l.Grid.Kind() == kind:
		o.Height, o.Width = l.Grid.NLat(), l.Grid.NLon()
	default:
		o.MostHeight = pictureHeight(l.Band.LMax)
	}
	return o
}

// isOtherwiseLaid reports whether an array was taken for panoramas, though the model was trained on arrays of its
// shape that were said to be on another grid.
func isOtherwiseLaid(f *dataset.Fields, in Input, l Layout) bool {
	isGuess := f.ArePanoramas() && !f.ArePictures() && in.Options.Grid == ""
	return isGuess && f.Grid() != l.Grid && slices.Equal(f.Grid().Shape(), l.Grid.Shape())
}

func isChannels(a dataset.Axis) bool { return a.Role == dataset.Channel }

func isPictureName(a dataset.Axis) bool { return a.Name == "file" && a.Labels != nil }

// codes returns the classes of a model that gives one at each point, as numbers.
func (l Layout) codes() (codes []float64) {
	for i := 0; i < len(l.Classes) && l.Gives == PointClasses; i++ {
		code, _ := strconv.ParseFloat(l.Classes[i], 64) // they were written from numbers
		codes = append(codes, code)
	}
	return codes
}
