package dataset

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/album"
	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/remap"
	"github.com/sphaera/sphaera/internal/codec/picture"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/internal/system/outputs"
	"github.com/sphaera/sphaera/sphere"
)

const pngEnding = ".png"

func namesPNG(path string) bool { return strings.EqualFold(filepath.Ext(path), pngEnding) }

// asPictures reports whether results go to a PNG, or to a folder of them, whose name has no ending.
func asPictures(path string, first result) bool {
	info, err := os.Stat(path)
	namesFolder := filepath.Ext(path) == "" || err == nil && info.IsDir()
	return namesPNG(path) || namesFolder && (first.from.ArePictures() || first.from.ArePanoramas())
}

// A pictureSink gathers the channels of each picture, and writes it once it has them all.
type pictureSink struct {
	layout geometry.Layout
	sizes  []album.Size
	// Each of the variables gives a picture perVariable of its channels.
	variables, perVariable int
	deep                   bool
	// mask is nil for colours.
	mask *picture.MaskForm

	write   func(index int, fill func(io.Writer) error) error
	pending map[int][][]float64
}

// createPictures gives the mirror a sink of them, for fields that lie in a layout. Without a grid, they lie as their
// source does.
func (rw *ResultWriter) createPictures(path string, onto geometry.Layout, results []result) error {
	s, err := newPictureSink(onto, results)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	rw.sink = s
	for i := range rw.variables {
		rw.variables[i].layout = &s.layout
	}
	if namesPNG(path) && len(s.sizes) > 1 {
		return fmt.Errorf("cannot write %d pictures to %s: name a folder, without an ending", len(s.sizes), path)
	}
	if namesPNG(path) {
		return rw.createPicture(path, s, results[0].from)
	}
	names, err := pictureNames(path, results[0].from, len(s.sizes))
	if err != nil {
		return err
	}
	folder, err := album.CreateFolder(path, names)
	if err == nil {
		rw.file, s.write = folder, folder.Write
	}
	return err
}

func (rw *ResultWriter) createPicture(path string, s *pictureSink, from *Fields) error {
	if from.ArePictures() {
		if err := outputs.CheckDistinct([]string{path}, []string{from.entries()[0].Path}); err != nil {
			return err
		}
	}
	file, err := atomicfile.Create(path)
	if err == nil {
		rw.file = file
		s.write = func(_ int, fill func(io.Writer) error) error { return fill(file) }
	}
	return err
}

func newPictureSink(onto geometry.Layout, results []result) (*pictureSink, error) {
	first, from := results[0], results[0].from
	s := &pictureSink{
		layout: from.layout.Layout, variables: len(results), perVariable: 1, pending: map[int][][]float64{},
	}
	if onto.Grid != (sphere.Grid{}) {
		s.layout = onto
	}
	if axes := first.stack.Axes; len(axes) > 0 && axes[len(axes)-1].Role == Channel {
		s.perVariable = axes[len(axes)-1].Len
	}
	differs := func(r result) bool { return !slices.Equal(axis.Shape(r.stack.Axes), axis.Shape(first.stack.Axes)) }
	switch channels := s.variables * s.perVariable; {
	case channels != 1 && channels != len(cf.Colours) || slices.ContainsFunc(results, differs):
		return nil, fmt.Errorf("a PNG takes 1 or 3 channels of one shape, not %d: write .nc or .npy", channels)
	case first.classes != nil && channels == 1:
		form, err := picture.FormFor(first.classes)
		if err != nil {
			return nil, fmt.Errorf("%w: write .nc or .npy", err)
		}
		s.mask = &form
	case !from.ArePictures() && !from.ArePanoramas():
		return nil, errors.New("a PNG takes classes or the colours of pictures: write .nc or .npy, and plot that")
	}
	s.findSizes(first, onto.Grid)
	return s, s.layout.Grid.Validate()
}

// findSizes gives the results for panoramas the sizes of those, so that they can be laid over them.
func (s *pictureSink) findSizes(r result, grid sphere.Grid) {
	size := album.Size{Height: s.layout.Grid.NLat(), Width: 2 * s.layout.Grid.NLat()}
	if s.layout.Grid.Kind() == sphere.KindEquiangularCentres {
		size.Width = s.layout.Grid.NLon()
	}
	s.sizes = slices.Repeat([]album.Size{size}, r.stack.Len()/s.perVariable)
	if !r.from.ArePictures() {
		return
	}
	const byteDepth = 8
	entries := r.from.entries()
	s.deep = slices.ContainsFunc(entries, func(e album.Entry) bool { return e.Depth > byteDepth })
	for i := 0; i < len(s.sizes) && r.atOwnSize && grid == (sphere.Grid{}) && r.from.ArePanoramas(); i++ {
		s.sizes[i] = entries[i%len(entries)].Size()
	}
}

// pictureNames are the stems of the pictures that the results are for, or else their numbers.
func pictureNames(folder string, from *Fields, count int) (names []string, err error) {
	if !from.ArePictures() || len(from.entries()) != count {
		for i := range count {
			names = append(names, strconv.Itoa(i)+pngEnding)
		}
		return names, nil
	}
	// Many file systems take names that differ in case for one.
	a, b, clash := album.FirstClash(from.entries(), func(e album.Entry) string { return strings.ToLower(e.Stem()) })
	if clash {
		return nil, fmt.Errorf("%s and %s have one stem, so their results would have one name: rename one",
			a.Path, b.Path)
	}
	inputs := map[string]bool{}
	for _, e := range from.pictures.Entries {
		if path, err := resolved(e.Path); err == nil {
			inputs[strings.ToLower(path)] = true
		}
	}
	for _, e := range from.entries() {
		names = append(names, e.Stem()+pngEnding)
		output := filepath.Join(folder, e.Stem()+pngEnding)
		if path, err := resolved(output); err == nil && inputs[strings.ToLower(path)] {
			return nil, fmt.Errorf("%s is an input: choose another folder for the output", output)
		}
	}
	return names, nil
}

// aimAtPixels moves a new grid by half a step, onto the pixels of the pictures that it is written as.
// They then need no second regridding.
func (r *regridding) aimAtPixels() {
	s, isPictures := r.out.sink.(*pictureSink)
	if isPictures && r.Grid.Kind() == sphere.KindEquiangularCentres {
		s.layout = cf.PanoramaOrigin(r.Grid).Layout
		r.pixels, r.targetFrame = &s.layout, remap.FrameOf(s.layout.ToGrid).After(r.Rotation)
	}
}

// Put implements sink.
func (s *pictureSink) Put(variable, index int, field []float64) error {
	number := index / s.perVariable
	if s.pending[number] == nil {
		s.pending[number] = make([][]float64, s.variables*s.perVariable)
	}
	size, planes := s.sizes[number], s.pending[number]
	plane := make([]float64, size.Height*size.Width)
	planes[variable*s.perVariable+index%s.perVariable] = plane
	err := size.Resize(plane, field, s.layout.Grid, remap.FrameOf(s.layout.ToGrid), s.mask != nil)
	if err != nil || slices.ContainsFunc(planes, func(p []float64) bool { return p == nil }) {
		return err
	}
	delete(s.pending, number)
	return s.write(number, func(w io.Writer) error {
		if s.mask != nil {
			return picture.WriteMask(w, plane, size.Width, *s.mask)
		}
		return picture.WriteColours(w, planes, size.Width, s.deep)
	})
}

// Finish implements sink.
func (s *pictureSink) Finish() error { return nil }

// classesOfMasks lists those of pictures that are masks, by reading them all. It returns nil for other fields.
func (f *Fields) classesOfMasks() (classes []float64, err error) {
	if !f.ArePictures() || !f.pictures.Classes {
		return nil, nil
	}
	field, seen := make([]float64, f.layout.size()), map[float64]bool{}
	classes = []float64{}
	for index := range f.Len() {
		if _, _, err := f.ReadMasked(field, index, 1); err != nil {
			return nil, err
		}
		for _, class := range field {
			if !math.IsNaN(class) && !seen[class] {
				seen[class], classes = true, append(classes, class)
			}
		}
	}
	return classes, nil
}
