package stored

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// A Format is one way to keep arrays on disk. Package dataset has the list of them.
type Format struct {
	// Holds tells a file of this format by its contents. It is nil, like Open, if the format is only written.
	Holds func(Source) bool
	Open  func(Source) (*File, error)

	// Endings are those of the names that are written in this format, with their dot.
	Endings []string
	// Named is true if the format keeps the names of axes, and coordinates.
	// Otherwise it takes the data variables alone.
	Named bool
	// OwnOrder is true if the points must be written in the order of the grid, and not in that of their source.
	OwnOrder bool
	// Create writes all but the values of the variables that have no Read. The function that it returns takes those.
	Create func(w io.WriterAt, contents *File) (Put, error)
}

// A Put stores values from a place on, in one of the variables that have no Read, counted in their order.
type Put func(variable int, first int64, values []float64) error

// Writes reports whether a name has one of the format's endings.
func (f Format) Writes(path string) bool {
	return slices.Contains(f.Endings, strings.ToLower(filepath.Ext(path)))
}

// A Source is a local file or folder.
type Source struct {
	// Path is absolute, and has no symbolic link.
	Path string
	// ReaderAt is nil for a folder.
	io.ReaderAt
	Size int64
}

// HasAt reports whether the source is a file with these bytes at an offset.
func (s Source) HasAt(offset int64, magic string) bool {
	if s.ReaderAt == nil {
		return false
	}
	found := make([]byte, len(magic))
	n, _ := s.ReadAt(found, offset)
	return string(found[:n]) == magic
}

// A File is what a source holds.
type File struct {
	// Variables are the numeric ones. A name starts with the path of its group.
	Variables []*Variable
	// Texts are the others. They may be labels, or only carry attributes.
	Texts      []*Variable
	Attributes map[string]Attribute
	// Release, if it is set, frees what the format holds beside the source.
	Release func() error
}

// Close frees the file, and the chunks that its variables have unpacked.
func (f *File) Close() (err error) {
	for _, v := range f.Variables {
		if v.chunks != nil {
			err = errors.Join(err, v.chunks.close())
		}
	}
	if release := f.Release; release != nil {
		f.Release = nil
		return errors.Join(err, release())
	}
	return err
}

// PutAt returns the Put for variables of the given types that start at the given offsets.
func PutAt(w io.WriterAt, offsets []int64, types []Type) Put {
	const piece = 1 << 16
	var raw []byte
	return func(variable int, first int64, values []float64) error {
		t := types[variable]
		for part := range slices.Chunk(values, piece) {
			raw = t.Append(raw[:0], part)
			if _, err := w.WriteAt(raw, offsets[variable]+first*int64(t.Size)); err != nil {
				return err
			}
			first += int64(len(part))
		}
		return nil
	}
}
