package netcdf

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// A variable4 reads the values of one variable through the library.
type variable4 struct {
	*stored.Variable
	file      *file4
	group, id int32
}

// unsigned has one more element than it needs, so that even a scalar's has an address.
func unsigned(numbers []int) []uint {
	converted := make([]uint, len(numbers)+1)
	for i, n := range numbers {
		converted[i] = uint(n)
	}
	return converted
}

// readBox fills memory with a box of values in the variable's own type.
func (v variable4) readBox(into unsafe.Pointer, start, lengths []int) error {
	return library.OnThread(func() error {
		return v.failure(v.file.getVara(v.group, v.id, &unsigned(start)[0], &unsigned(lengths)[0], into))
	})
}

// failure tells a missing plugin from damage.
func (v variable4) failure(status int32) error {
	const filterFailed, noSuchFilter = -132, -136
	if status != filterFailed && status != noSuchFilter {
		return v.file.failure(status)
	}
	var id uint32
	var settings uint
	v.file.inqVarFilter(v.group, v.id, &id, &settings, nil)
	name := map[uint32]string{32015: "zstd", 32001: "blosc", 307: "bzip2", 32004: "lz4", 4: "szip"}[id]
	if name == "" {
		name = "an HDF5 filter"
	}
	return fmt.Errorf("%q is compressed with %s, for which the system's libnetcdf lacks the plugin: "+
		"set HDF5_PLUGIN_PATH to a folder that has it, "+
		"or %s to a library that does, such as conda-forge's", v.Name, name, libnetcdf.Variable())
}

// prepare gives the variable its Read. It runs on the library's thread.
func (v variable4) prepare() {
	const chunked = 0
	var storage int32
	lengths := unsigned(v.Shape())
	v.file.ok(v.file.inqVarChunking(v.group, v.id, &storage, &lengths[0]))
	v.Read = v.read
	// The library's own cache serves chunks that lie within one field.
	spansFields := slices.ContainsFunc(lengths[:max(len(v.Axes)-2, 1)], func(n uint) bool { return n > 1 })
	if storage != chunked || len(v.Axes) < 2 || !spansFields {
		return
	}
	chunks, size := stored.Chunks{Clipped: true}, int64(v.Type.Size)
	for axis := range v.Axes {
		chunks.Shape = append(chunks.Shape, int(max(1, min(lengths[axis], uint(v.Axes[axis].Len)))))
		size = stored.Times(size, int64(chunks.Shape[axis]))
	}
	chunks.Unpack = func(place []int, spare []byte) ([]byte, error) {
		start, shape, size := slices.Clone(place), slices.Clone(chunks.Shape), v.Type.Size
		for axis, n := range chunks.Shape {
			start[axis] *= n
			shape[axis] = min(n, v.Axes[axis].Len-start[axis])
			size *= shape[axis]
		}
		raw := slices.Grow(spare[:0], size)[:size]
		return raw, v.readBox(unsafe.Pointer(&raw[0]), start, shape)
	}
	if size <= stored.MaxChunkBytes {
		v.ReadInChunks(chunks)
	}
}

func (v variable4) read(dst []float64, first int64) error {
	return stored.EachBox(v.Axes, first, len(dst), func(at int, start, lengths []int) error {
		count := 1
		for _, n := range lengths {
			count *= n
		}
		// The stored values go to the end of their own place in dst, from where decoding never overtakes them.
		box := dst[at : at+count]
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&box[0])), 8*count)[(8-v.Type.Size)*count:]
		err := v.readBox(unsafe.Pointer(&raw[0]), start, lengths)
		v.Type.Decode(box, raw)
		return err
	})
}

func (v variable4) strings(code typeCode) (texts []string, err error) {
	if v.Len() == 0 || v.Len() > mostLetters {
		return nil, nil
	}
	start := make([]int, len(v.Axes))
	if code == charCode {
		raw := make([]byte, v.Len())
		err = v.readBox(unsafe.Pointer(&raw[0]), start, v.Shape())
		return splitLetters(raw, v.Axes), err
	}
	pointers := make([]*byte, v.Len())
	if err := v.readBox(unsafe.Pointer(&pointers[0]), start, v.Shape()); err != nil {
		return nil, err
	}
	for _, pointer := range pointers {
		texts = append(texts, goString(pointer))
	}
	return texts, library.OnThread(func() error {
		return v.file.failure(v.file.freeString(uint(len(pointers)), &pointers[0]))
	})
}
