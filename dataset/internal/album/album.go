// Package album takes pictures in files and folders as one set, names them, and brings them to one size.
package album

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/sphaera/sphaera/internal/codec/picture"
	"github.com/sphaera/sphaera/internal/system/memory"
)

// An Album is pictures whose headers have been read. It keeps no file open, and is safe for concurrent use.
type Album struct {
	Entries []Entry

	lock sync.Mutex
	// last is the picture of entry lastIndex, whose other channels are likely to be wanted next.
	last      *picture.Picture
	lastIndex int
	plane     []float64
}

// Open takes pictures, and folders of them.
func Open(paths []string) (*Album, error) {
	entries, err := find(paths)
	for i := 0; i < len(entries) && err == nil; i++ {
		entries[i].Header, err = reading(entries[i].Path, picture.ReadHeader)
	}
	if err != nil {
		return nil, err
	}
	return &Album{Entries: entries}, nil
}

func reading[T picture.Header | *picture.Picture](path string, read func(*io.SectionReader) (T, error)) (T, error) {
	var none T
	// Opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	if err != nil {
		return none, err
	}
	if !info.Mode().IsRegular() {
		return none, fmt.Errorf("%s: it is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return none, err
	}
	result, err := read(io.NewSectionReader(file, 0, info.Size()))
	if err := errors.Join(err, file.Close()); err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// Use decodes a picture, and lends it with room for one of its planes.
func (a *Album) Use(index int, use func(p *picture.Picture, plane []float64) error) error {
	a.lock.Lock()
	defer a.lock.Unlock()
	e := a.Entries[index]
	if a.last == nil || a.lastIndex != index {
		a.last = nil
		decoded, err := reading(e.Path, picture.Decode)
		if err != nil {
			return err
		}
		if decoded.Width != e.Width || decoded.Height != e.Height {
			return fmt.Errorf("%s has changed since it was opened", e.Path)
		}
		a.last, a.lastIndex = decoded, index
	}
	a.plane = slices.Grow(a.plane[:0], e.Width*e.Height)
	return use(a.last, a.plane[:e.Width*e.Height])
}

// Release frees the picture that was decoded last.
func (a *Album) Release() {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.last, a.plane = nil, nil
}

// RequireMemory returns an error if the largest picture is too much for this process to decode.
func (a *Album) RequireMemory() error {
	const bytesPerValue = 8
	largest := slices.MaxFunc(a.Entries, compareSizes)
	plane := bytesPerValue * float64(largest.Width) * float64(largest.Height)
	return memory.Require(largest.DecodingBytes()+plane, "decoding "+largest.Path)
}

func compareSizes(a, b Entry) int {
	if difference := a.Width*a.Height - b.Width*b.Height; difference != 0 {
		return difference
	}
	return a.Width - b.Width
}

// UsualSize returns that of the median picture, and whether they all have it.
func (a *Album) UsualSize() (size Size, shared bool) {
	sorted := slices.SortedFunc(slices.Values(a.Entries), compareSizes)
	return sorted[len(sorted)/2].Size(), compareSizes(sorted[0], sorted[len(sorted)-1]) == 0
}

// Size returns the picture's.
func (e Entry) Size() Size { return Size{Height: e.Height, Width: e.Width} }

// Any reports whether some picture is of a sort.
func (a *Album) Any(is func(Entry) bool) bool { return slices.ContainsFunc(a.Entries, is) }

// CheckMasks returns an error unless the pictures hold exact classes, and a class means the same in them all.
func (a *Album) CheckMasks() error {
	type use struct {
		index int
		path  string
	}
	var paletted, coloured string
	uses := map[color.Color]use{}
	for _, e := range a.Entries {
		switch {
		case e.Lossy:
			return fmt.Errorf("%s: a JPEG blurs the classes of a mask: export the masks from their source as PNG",
				e.Path)
		case e.Palette != nil:
			paletted = e.Path
		case !e.Grey:
			coloured = e.Path
		}
		for colour, index := range indicesOf(e.Palette) {
			if earlier, known := uses[colour]; known && earlier.index != index {
				return fmt.Errorf("one colour has the index %d in %s and %d in %s, so their classes would not agree: "+
					"give the masks one palette, or save them all as RGB", earlier.index, earlier.path, index, e.Path)
			}
			uses[colour] = use{index, e.Path}
		}
	}
	if paletted != "" && coloured != "" {
		return fmt.Errorf("the classes of %s are indices, and those of %s are colours: save all the masks as RGB",
			paletted, coloured)
	}
	return nil
}

// indicesOf has the opaque colours that a palette lists once. Those that it repeats only pad it.
func indicesOf(palette color.Palette) map[color.Color]int {
	indices, counts := map[color.Color]int{}, map[color.Color]int{}
	for index, entry := range palette {
		colour := color.RGBAModel.Convert(entry)
		indices[colour] = index
		counts[colour]++
		if counts[colour] > 1 || colour == (color.RGBA{}) {
			delete(indices, colour)
		}
	}
	return indices
}
