package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/album"
	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/labels"
)

// ArePictures reports whether the fields come from PNG or JPEG files.
func (f *Fields) ArePictures() bool { return f.orEmpty().pictures != nil }

// ArePanoramas reports whether the fields come from pictures of the sphere, or from an array that lies as those do.
func (f *Fields) ArePanoramas() bool { return f.orEmpty().origin.Grid != nil && f.origin.Panorama }

// listsPictures reports whether the first axis counts pictures. A lone file has no such axis.
func (f *Fields) listsPictures() bool {
	return f.ArePictures() && len(f.stack.Axes) > 0 && f.stack.Axes[0].Name == fileAxis
}

// pictureNumbers returns the places in the album of the pictures that are selected.
func (f *Fields) pictureNumbers() (numbers []int) {
	if !f.listsPictures() {
		return []int{0}
	}
	for index := 0; index < f.Len(); index += f.Len() / f.stack.Axes[0].Len {
		numbers = append(numbers, f.stack.Source(index)/f.pictures.Channels)
	}
	return numbers
}

func (f *Fields) entries() (entries []album.Entry) {
	for _, number := range f.pictureNumbers() {
		entries = append(entries, f.pictures.Entries[number])
	}
	return entries
}

func (f *Fields) selectedOf(all []string) (selected []string) {
	for _, number := range f.pictureNumbers() {
		selected = append(selected, all[number])
	}
	return selected
}

// FolderLabels returns each picture's class, which is the name of its subfolder. It is an error if one lies in none.
func (f *Fields) FolderLabels() ([]string, error) {
	if !f.ArePictures() {
		return nil, errors.New("dataset: only pictures have folders for their labels")
	}
	classes, err := f.pictures.Subfolders()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f.selectedOf(classes), nil
}

// samplesAlong returns the coordinates that labels may be joined on. Tables name pictures in many ways.
func (f *Fields) samplesAlong(k int) labels.Samples {
	samples := labels.Along(&f.stack, k)
	if k > 0 || !f.listsPictures() {
		return samples
	}
	columns := []string{
		fileAxis, "filename", "file_name", "file name", "path", "filepath", "file_path", "name", "id",
		"image", "image_id", "image_name", "image_path", "img", "picture", "photo", "panorama",
	}
	for _, spelling := range f.pictures.Spellings() {
		names := f.selectedOf(spelling)
		for _, column := range columns {
			samples = append(samples, axis.Axis{Name: column, Role: Other, Len: len(names), Labels: names})
		}
	}
	return samples
}

// PairWith keeps, for each of some other pictures and in their order, the one of these that has its stem, under its
// name. It is an error if there is none. It does nothing unless both are lists of pictures.
// Unlike the other methods, it is not safe for concurrent use.
func (f *Fields) PairWith(others *Fields) error {
	if !f.listsPictures() || !others.listsPictures() {
		return nil
	}
	own := f.entries()
	places, err := album.Partners(others.entries(), own)
	if err != nil {
		return err
	}
	f.stack.Take(0, places)
	f.stack.Axes = slices.Concat(others.stack.Axes[:1], f.stack.Axes[1:])
	note := "paired by their stems"
	if len(own) > len(places) {
		note += fmt.Sprintf(", which leaves %d over", len(own)-len(places))
	}
	f.stack.Notes = append(slices.Clip(f.stack.Notes), fmt.Sprintf("from %s and %s", f.path, note))
	return nil
}
