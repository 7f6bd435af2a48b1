package netcdf

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"unsafe"

	"github.com/sphaera/sphaera/internal/stored"
)

// A File is open in libnetcdf.
type File struct {
	// Variables has the numeric ones of all groups. A name starts with the path of its group.
	Variables []*stored.Variable

	*library
	id  int32
	err error // the first failure of a run of calls
}

// Open4 opens a NetCDF-4 file, whose contents and size are also given.
func Open4(path string, r io.ReaderAt, size int64) (*File, error) {
	if needed := hdf5Size(r); needed > size {
		return nil, stored.CutOff(size, needed)
	}
	return openInLibrary(path)
}

func openInLibrary(path string) (*File, error) {
	// The library would take some relative paths for network addresses.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{}
	return f, onLibraryThread(func() (err error) {
		if f.library, err = loadLibrary(); err != nil {
			return err
		}
		if f.ok(f.open(path, 0, &f.id)) {
			if f.describeGroup(f.id, ""); f.err != nil {
				f.close(f.id)
			}
		}
		return f.err
	})
}

// hdf5Size returns the size that the superblock gives, or 0 if it is of a kind that is not known here.
func hdf5Size(r io.ReaderAt) int64 {
	var block [56]byte
	if n, _ := r.ReadAt(block[:], 0); n < len(block) {
		return int64(len(block))
	}
	offsetWidth, end := block[9], block[28:]
	if version := block[8]; version < 2 {
		offsetWidth, end = block[13], block[40+4*version:]
	}
	if offsetWidth != 8 {
		return 0
	}
	var size [1]float64
	stored.Type{Kind: stored.Unsigned, Size: 8}.Decode(size[:], end)
	return int64(min(size[0], stored.TooMany))
}

// Close releases the library's handle.
func (f *File) Close() error {
	return onLibraryThread(func() error { return f.failure(f.close(f.id)) })
}

func (f *File) failure(status int32) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("libnetcdf cannot read the file, which may be damaged: %s", f.strerror(status))
}

// ok keeps the first failure, and reports whether there has been none.
func (f *File) ok(status int32) bool {
	if f.err == nil {
		f.err = f.failure(status)
	}
	return f.err == nil
}

// A nameBuffer takes the longest name that the library returns.
type nameBuffer [257]byte

func (n *nameBuffer) String() string {
	name, _, _ := bytes.Cut(n[:], []byte{0})
	return string(name)
}

func (f *File) describeGroup(group int32, prefix string) {
	var variables, groups int32
	f.ok(f.inqNvars(group, &variables))
	for id := range variables {
		f.describeVariable(group, id, prefix)
	}
	if !f.ok(f.inqGrps(group, &groups, nil)) || groups == 0 {
		return
	}
	ids := make([]int32, groups)
	f.ok(f.inqGrps(group, nil, &ids[0]))
	for _, id := range ids {
		var name nameBuffer
		if f.ok(f.inqGrpname(id, &name[0])) {
			f.describeGroup(id, prefix+name.String()+"/")
		}
	}
}

func (f *File) describeVariable(group, id int32, prefix string) {
	var (
		name             nameBuffer
		code             typeCode
		rank, attributes int32
		dimensions       [1024]int32 // the library's own limit
	)
	f.ok(f.inqVar(group, id, &name[0], &code, &rank, &dimensions[0], &attributes))
	t, numeric := types[code]
	if f.err != nil || !numeric || code == charCode || rank > stored.MaxAxes {
		return
	}
	v := &stored.Variable{Name: prefix + name.String(), Type: t, Attributes: map[string]stored.Attribute{}}
	for _, dimension := range dimensions[:rank] {
		var length uint
		f.ok(f.inqDim(group, dimension, &name[0], &length))
		v.Axes = append(v.Axes, stored.Axis{Name: name.String(), ID: int(dimension), Len: int(min(length, math.MaxInt))})
	}
	for i := range attributes {
		if f.ok(f.inqAttname(group, id, i, &name[0])) {
			v.Attributes[name.String()] = f.attribute(group, id, name.String())
		}
	}
	v.Read = func(dst []float64, first int64) error {
		return onLibraryThread(func() error { return f.read(dst, first, group, id, v.Axes) })
	}
	f.Variables = append(f.Variables, v)
}

func (f *File) attribute(group, id int32, name string) stored.Attribute {
	var code typeCode
	var length uint
	if !f.ok(f.inqAtt(group, id, name, &code, &length)) || length == 0 || length > maxHeader/8 {
		return stored.Attribute{}
	}
	t, numeric := types[code]
	switch {
	case code == charCode:
		text := make([]byte, length)
		f.ok(f.getAttText(group, id, name, &text[0]))
		return stored.Attribute{Text: string(text)}
	case code == stringCode:
		texts := make([]*byte, length)
		if f.ok(f.getAttString(group, id, name, &texts[0])) {
			defer f.freeString(length, &texts[0])
			return stored.Attribute{Text: goString(texts[0])}
		}
	case numeric:
		numbers := make([]float64, length)
		f.ok(f.getAttDouble(group, id, name, &numbers[0]))
		return stored.Attribute{Numbers: numbers, Type: t}
	}
	return stored.Attribute{}
}

func goString(c *byte) string {
	var text []byte
	for ; c != nil && *c != 0; c = (*byte)(unsafe.Add(unsafe.Pointer(c), 1)) {
		text = append(text, *c)
	}
	return string(text)
}

// read covers a run of values with the largest boxes that fit in it.
func (f *File) read(dst []float64, first int64, group, id int32, axes []stored.Axis) error {
	start, count := make([]uint, len(axes)+1), make([]uint, len(axes)+1)
	for len(dst) > 0 {
		place, box, whole := first, 1, true
		for i := len(axes) - 1; i >= 0; i-- {
			at, n := int(place%int64(axes[i].Len)), 1
			if whole {
				n = min(axes[i].Len-at, len(dst)/box)
			}
			start[i], count[i] = uint(at), uint(n)
			place, box, whole = place/int64(axes[i].Len), box*n, whole && n == axes[i].Len
		}
		if err := f.failure(f.getVara(group, id, &start[0], &count[0], &dst[0])); err != nil {
			return err
		}
		dst, first = dst[box:], first+int64(box)
	}
	return nil
}
