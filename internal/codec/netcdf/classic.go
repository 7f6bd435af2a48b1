package netcdf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

func openClassic(r io.ReaderAt, size int64) (*stored.File, error) {
	h := &headerReader{r: bufio.NewReader(io.NewSectionReader(r, 0, size)), size: size}
	magic := h.bytes(4)
	switch {
	case h.err != nil:
		return nil, h.err
	case string(magic[:3]) != ClassicMagic || magic[3] != 1 && magic[3] != 2 && magic[3] != 5:
		return nil, errors.New("this is not a classic NetCDF file of version 1, 2 or 5")
	}
	h.countWidth, h.offsetWidth = widths(magic[3])
	recordBits := h.bits(h.countWidth)
	dimensions := h.dimensions()
	file := &stored.File{Attributes: h.attributes()}
	all := h.variables(dimensions)
	if h.err != nil {
		return nil, h.err
	}

	firstRecord, recordSize := recordLayout(all)
	records := int64(min(recordBits, stored.TooMany))
	if streamed := recordBits == math.MaxUint64>>(64-8*h.countWidth); streamed && recordSize > 0 {
		records = max(0, size-firstRecord+recordSize-1) / recordSize
	}
	for _, v := range all {
		end := v.begin + v.slabBytes()
		if v.record {
			v.Axes[0].Len = int(min(records, math.MaxInt))
			end += stored.Times(max(records-1, 0), recordSize)
		}
		switch {
		case v.Len() > 0 && end > size:
			return nil, stored.CutOff(size, end)
		case v.begin < h.at:
			return nil, fmt.Errorf("the header is damaged: variable %.40q starts inside it", v.Name)
		case v.code != charCode:
			v.Read, v.Direct = v.reader(r, recordSize), true
			v.Unwritten = unwritten(v.code)
			file.Variables = append(file.Variables, v.Variable)
		default:
			file.Texts = append(file.Texts, asTexts(v.Variable, true, func() ([]string, error) {
				return v.strings(r, recordSize)
			}))
		}
	}
	return file, nil
}

func (v placed) strings(r io.ReaderAt, recordSize int64) ([]string, error) {
	if v.Len() > mostLetters {
		return nil, nil
	}
	letters := make([]float64, v.Len())
	err := v.reader(r, recordSize)(letters, 0)
	return splitLetters(v.Type.Append(nil, letters), v.Axes), err
}

// slabLen returns the number of values that lie together: all of them, or one record's.
func (v placed) slabLen() int64 {
	if v.record {
		return stored.Count(v.Axes[1:])
	}
	return v.Len()
}

func (v placed) slabBytes() int64 { return stored.Times(v.slabLen(), int64(v.Type.Size)) }

func recordLayout(all []placed) (begin, size int64) {
	count, unpadded := 0, int64(0)
	for _, v := range all {
		if !v.record {
			continue
		}
		count++
		if count == 1 {
			begin, unpadded = v.begin, v.slabBytes()
		}
		size = min(size+padded(v.slabBytes()), stored.TooMany)
	}
	if count == 1 { // a lone variable's records have no padding
		return begin, unpadded
	}
	return begin, size
}

func (v placed) reader(r io.ReaderAt, recordSize int64) func(dst []float64, first int64) error {
	slab := v.slabLen()
	return func(dst []float64, first int64) error {
		for len(dst) > 0 {
			count := min(int64(len(dst)), slab-first%slab)
			if err := stored.ReadAt(dst[:count], r, v.begin+first/slab*recordSize+first%slab*int64(v.Type.Size),
				v.Type); err != nil {
				return err
			}
			dst, first = dst[count:], first+count
		}
		return nil
	}
}
