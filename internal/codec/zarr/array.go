package zarr

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// An array finds and unpacks chunks.
type array struct {
	folder            string
	prefix, separator string
	// chunks is the shape of what one file holds, in the order of the metadata.
	chunks []int
	// reversed says that a chunk's values lie in Fortran's order.
	reversed bool
	pipeline
	fill []byte
	// gaps is nil unless an absent chunk is missing data.
	gaps *gaps
}

func (r *reader) addArray(folder, name string, m metadata) error {
	v := &stored.Variable{Name: name, Attributes: attributesOf(m.Attributes)}
	if m.Version == 2 {
		_ = json.Unmarshal(m.Attributes["_ARRAY_DIMENSIONS"], &m.Dimensions) // without them, the axes have no names
	}
	a := &array{folder: folder, chunks: m.Chunks, separator: cmp.Or(m.Separator, "."), reversed: m.Order == "F"}
	codecs := m.Filters
	if m.Compressor != nil {
		codecs = append(codecs, *m.Compressor)
	}
	if m.Version != 2 {
		a.chunks = m.Grid.Settings.ChunkShape
		a.separator = cmp.Or(m.Keys.Settings.Separator, ".")
		codecs = m.Codecs
		if m.Keys.Name != "v2" {
			a.prefix, a.separator = "c", cmp.Or(m.Keys.Settings.Separator, "/")
		}
	}
	switch {
	case m.Version != 2 && m.Version != 3:
		return fmt.Errorf("it has Zarr version %d, and only 2 and 3 are known", m.Version)
	case m.Version == 3 && m.Grid.Name != "regular" || len(m.Transformers) > 0:
		return fmt.Errorf("its chunk grid %.40q, or its storage transformer, is not read", m.Grid.Name)
	case len(m.Shape) > stored.MaxAxes || len(a.chunks) != len(m.Shape) || a.separator != "." && a.separator != "/" ||
		slices.ContainsFunc(m.Shape, func(n int) bool { return n < 0 }) || !allPositive(a.chunks):
		return fmt.Errorf("its metadata is damaged, with the shape %v in chunks of %v", m.Shape, a.chunks)
	}
	for i, n := range m.Shape {
		axis := stored.Axis{Len: n}
		if len(m.Dimensions) == len(m.Shape) {
			axis.Name = m.Dimensions[i]
		}
		if _, known := r.axes[axis]; !known {
			r.axes[axis] = len(r.axes)
		}
		axis.ID = r.axes[axis]
		v.Axes = append(v.Axes, axis)
	}

	var numeric bool
	dtype := m.dtype()
	v.Type, numeric = typeOf(dtype)
	if !numeric {
		v.Strings = func() ([]string, error) { return a.strings(v, dtype, codecs) }
		r.file.Texts = append(r.file.Texts, v)
		return nil
	}
	r.file.Variables = append(r.file.Variables, v)
	// An array that cannot be read must not keep the others from it.
	v.Unreadable = a.prepare(v, m, codecs)
	if v.Unreadable != nil {
		v.Read = func([]float64, int64) error { return v.Unreadable }
	}
	return nil
}

func allPositive(lengths []int) bool {
	return !slices.ContainsFunc(lengths, func(n int) bool { return n < 1 || n > stored.MaxChunkBytes })
}

var numericType = regexp.MustCompile(`^"(?:([<>|])([iuf])([1248])|(int|uint|float)(8|16|32|64))"$`)

func (m metadata) dtype() string { return string(m.Dtype) + string(m.DataType) }

func isBoolean(dtype string) bool { return dtype == `"bool"` || strings.HasSuffix(dtype, `b1"`) }

func typeOf(name string) (t stored.Type, numeric bool) {
	if isBoolean(name) {
		return stored.Type{Kind: stored.Unsigned, Size: 1}, true
	}
	parts := numericType.FindStringSubmatch(name)
	if parts == nil {
		return t, false
	}
	t.Kind, t.BigEndian = stored.Kind((parts[2] + parts[4])[0]), parts[1] == ">"
	t.Size, _ = strconv.Atoi(parts[3] + parts[5])
	if parts[5] != "" {
		t.Size /= 8
	}
	return t, t.Kind != stored.Float || t.Size > 1
}

func (a *array) prepare(v *stored.Variable, m metadata, codecs []codec) (err error) {
	a.pipeline, err = pipelineOf(codecs, a.chunks, v.Type.Size)
	if err != nil {
		return fmt.Errorf("the array %q: %w", v.Name, err)
	}
	v.Type.BigEndian, a.reversed = v.Type.BigEndian || a.bigEndian, a.reversed || a.transposed
	fill, _ := numberOf(m.Fill, v.Type)
	a.fill = v.Type.Append(nil, []float64{fill})
	markMissing(v, m)
	v.ReadInChunks(stored.Chunks{Shape: a.shape, Unpack: func(place []int, spare []byte) ([]byte, error) {
		raw, err := a.unpack(place, spare)
		if err != nil {
			return nil, fmt.Errorf("chunk %v of %q is cut off or damaged: %w", place, v.Name, err)
		}
		return raw, nil
	}})
	if hasGaps(v, m) {
		read := v.Read
		a.gaps = &gaps{axes: v.Axes, chunkShape: a.shape, absent: map[int64]bool{}}
		v.Read = func(dst []float64, first int64) error {
			err := read(dst, first)
			a.gaps.blank(dst, first)
			return err
		}
	}
	return nil
}

func (a *array) pathOf(place []int) string {
	var parts []string
	if a.prefix != "" {
		parts = append(parts, a.prefix)
	}
	for _, i := range place {
		parts = append(parts, strconv.Itoa(i))
	}
	return filepath.Join(a.folder, cmp.Or(strings.Join(parts, a.separator), "0"))
}

// unpack gives a chunk that was never written the fill value, as the format says.
func (a *array) unpack(place []int, spare []byte) (raw []byte, err error) {
	if a.shard != nil {
		raw, err = a.fromShard(place)
	} else {
		raw, err = readFile(a.pathOf(place), stored.MaxChunkBytes)
	}
	if errors.Is(err, fs.ErrNotExist) {
		if a.gaps != nil {
			a.gaps.add(place)
		}
		return slices.Repeat(a.fill, a.size/len(a.fill)), nil
	}
	if err == nil {
		raw, err = a.decode(raw, spare)
	}
	switch {
	case err != nil:
		return nil, err
	case len(raw) != a.size:
		return nil, fmt.Errorf("it has %d bytes, not %d", len(raw), a.size)
	case a.reversed:
		return rowMajor(raw, a.shape, len(a.fill)), nil
	}
	return raw, nil
}

// rowMajor reorders values that lie with the first axis fastest.
func rowMajor(raw []byte, shape []int, size int) []byte {
	ordered := make([]byte, len(raw))
	for i := range len(raw) / size {
		place, rest := 0, i
		for _, n := range shape {
			place, rest = place*n+rest%n, rest/n
		}
		copy(ordered[place*size:][:size], raw[i*size:])
	}
	return ordered
}

var fixedText = regexp.MustCompile(`^"<U(\d+)"$|fixed_length_utf32.*"length_bytes": ?(\d+)`)

// strings reads one label, or a list of them.
func (a *array) strings(v *stored.Variable, dtype string, codecs []codec) (texts []string, err error) {
	const mostLabels, longestLabel = 1 << 20, 1 << 10
	width := longestLabel
	varying := slices.ContainsFunc(codecs, func(c codec) bool { return c.name() == "vlen-utf8" })
	if parts := fixedText.FindStringSubmatch(strings.Join(strings.Fields(dtype), " ")); parts != nil {
		letters, _ := strconv.Atoi(parts[1])
		bytes, _ := strconv.Atoi(parts[2])
		width = 4*min(letters, longestLabel) + min(bytes, longestLabel)
	} else if !varying {
		width = 0
	}
	if len(v.Axes) > 1 || v.Len() > mostLabels || width == 0 {
		return nil, nil
	}
	a.pipeline, err = pipelineOf(slices.DeleteFunc(slices.Clone(codecs), func(c codec) bool {
		return c.name() == "vlen-utf8"
	}), a.chunks, width)
	perChunk := append(slices.Clone(a.chunks), 1)[0]
	for chunk := 0; err == nil && len(texts) < int(v.Len()); chunk++ {
		var raw []byte
		raw, err = readFile(a.pathOf([]int{chunk}[:len(v.Axes)]), stored.MaxChunkBytes)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil // the labels are empty
		} else if err == nil {
			raw, err = a.decode(raw, nil)
		}
		texts = append(texts, splitTexts(raw, width, varying)...)
		if err == nil && len(texts) != (chunk+1)*perChunk {
			err = fmt.Errorf("chunk %d of %q is damaged", chunk, v.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	return texts[:v.Len()], nil
}

// splitTexts takes UTF-32 of a fixed width, or else a count and then each text's length and UTF-8.
func splitTexts(raw []byte, width int, varying bool) (texts []string) {
	for !varying && len(raw) >= width {
		var letters []rune
		for letter := range slices.Chunk(raw[:width&^3], 4) {
			letters = append(letters, rune(binary.LittleEndian.Uint32(letter)))
		}
		texts, raw = append(texts, strings.TrimRight(string(letters), "\x00")), raw[width:]
	}
	for raw = raw[min(4, len(raw)):]; varying && len(raw) >= 4; {
		length := int(min(int64(binary.LittleEndian.Uint32(raw)), int64(len(raw)-4)))
		texts, raw = append(texts, string(raw[4:4+length])), raw[4+length:]
	}
	return texts
}
