package netcdf

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// A file4 is open in libnetcdf.
type file4 struct {
	stored.File
	*functions
	id  int32
	err error // the first failure of a run of calls
	// axes are by their group and their dimension.
	axes map[[2]int32]stored.Axis
}

// superblockOf returns where the HDF5 data starts, or −1. A block of the user's own may come before it.
func superblockOf(s stored.Source) int64 {
	const leastUserBlock = 512
	for offset := int64(0); offset < s.Size; offset = max(2*offset, leastUserBlock) {
		if s.HasAt(offset, HDF5Magic) {
			return offset
		}
	}
	return -1
}

func open4(s stored.Source) (*stored.File, error) {
	start := superblockOf(s)
	if needed := hdf5Size(io.NewSectionReader(s, start, s.Size-start)); needed > s.Size {
		return nil, stored.CutOff(s.Size, needed)
	}
	return openInLibrary(s.Path)
}

// openInLibrary needs an absolute path, since the library would take some others for network addresses.
func openInLibrary(path string) (*stored.File, error) {
	f := &file4{axes: map[[2]int32]stored.Axis{}}
	return &f.File, library.OnThread(func() (err error) {
		f.functions, err = libnetcdf.Load()
		if err != nil {
			return err
		}
		if !f.ok(f.open(path, 0, &f.id)) {
			return f.err
		}
		const global = -1
		var count int32
		f.ok(f.inqNatts(f.id, &count))
		f.Attributes = f.attributes(f.id, global, count)
		f.describeGroup(f.id, "")
		if f.err != nil {
			f.close(f.id)
			return f.err
		}
		f.Release = func() error { return library.OnThread(func() error { return f.failure(f.close(f.id)) }) }
		return nil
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

func (f *file4) failure(status int32) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("libnetcdf cannot read the file, which may be damaged: %s", f.strerror(status))
}

// ok keeps the first failure, and reports whether there has been none.
func (f *file4) ok(status int32) bool {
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

func (f *file4) describeGroup(group int32, prefix string) {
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

func (f *file4) describeVariable(group, id int32, prefix string) {
	var (
		name             nameBuffer
		code             typeCode
		rank, attributes int32
		dimensions       [1024]int32 // the library's own limit
	)
	f.ok(f.inqVar(group, id, &name[0], &code, &rank, &dimensions[0], &attributes))
	t, numeric := types[code]
	if f.err != nil || !numeric && code != stringCode || rank > stored.MaxAxes {
		return
	}
	t.BigEndian = false // the library gives this machine's order, and runs here only on little-endian ones
	v := variable4{&stored.Variable{Name: prefix + name.String(), Type: t, Unwritten: unwritten(code)}, f, group, id}
	for _, dimension := range dimensions[:rank] {
		v.Axes = append(v.Axes, f.axis(group, dimension))
	}
	v.Attributes = f.attributes(group, id, attributes)
	if code == charCode || code == stringCode {
		f.Texts = append(f.Texts, asTexts(v.Variable, code == charCode, func() ([]string, error) {
			return v.strings(code)
		}))
		return
	}
	v.prepare()
	f.Variables = append(f.Variables, v.Variable)
}

// axis asks only once, since for the length of an unlimited dimension the library looks at every variable.
func (f *file4) axis(group, dimension int32) stored.Axis {
	key := [2]int32{group, dimension}
	if _, known := f.axes[key]; !known {
		var name nameBuffer
		var length uint
		f.ok(f.inqDim(group, dimension, &name[0], &length))
		f.axes[key] = stored.Axis{Name: name.String(), ID: int(dimension), Len: int(min(length, math.MaxInt))}
	}
	return f.axes[key]
}

func (f *file4) attributes(group, id, count int32) map[string]stored.Attribute {
	all := map[string]stored.Attribute{}
	for i := range count {
		var name nameBuffer
		if f.ok(f.inqAttname(group, id, i, &name[0])) {
			all[name.String()] = f.attribute(group, id, name.String())
		}
	}
	return all
}

func (f *file4) attribute(group, id int32, name string) stored.Attribute {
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
