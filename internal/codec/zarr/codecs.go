package zarr

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A codec has an ID in version 2, with its settings beside it. In version 3 it has a Name, with its Settings below.
type codec struct {
	ID          string      `json:"id"`
	ElementSize json.Number `json:"elementsize"`
	Name        string      `json:"name"`
	Settings    struct {
		ChunkShape    []int           `json:"chunk_shape"`
		Separator     string          `json:"separator"`
		Endian        string          `json:"endian"`
		Order         json.RawMessage `json:"order"`
		ElementSize   json.Number     `json:"elementsize"`
		Codecs        []codec         `json:"codecs"`
		IndexCodecs   []codec         `json:"index_codecs"`
		IndexLocation string          `json:"index_location"`
	} `json:"configuration"`
}

func (c codec) name() string { return strings.TrimPrefix(c.ID+c.Name, "numcodecs.") }

// shuffleWidth is 4 unless it is given, as in numcodecs. libnetcdf writes 0 for the size of a value, at times as text.
func (c codec) shuffleWidth(valueSize int) int {
	width, err := strconv.Atoi(string(cmp.Or(c.ElementSize, c.Settings.ElementSize, "4")))
	if err != nil || width < 1 {
		return valueSize
	}
	return width
}

// A decoder undoes one codec. It appends to dst, and gives up past most bytes.
type decoder func(dst, src []byte, most int) ([]byte, error)

var decoders = map[string]decoder{
	"blosc": unblosc, "zstd": unzstd, "crc32c": checkCRC,
	"zlib": streamed(func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }),
	"gzip": streamed(func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }),
	"bz2":  streamed(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }),
	"lz4": func(dst, src []byte, most int) ([]byte, error) {
		return unlz4(dst, src[min(4, len(src)):], most) // after the unpacked size
	},
	// It rounds when it writes, and leaves nothing to undo.
	"bitround": func(_, src []byte, _ int) ([]byte, error) { return src, nil },
}

// A pipeline is an array's codecs.
type pipeline struct {
	// shape and size, in bytes, are those of what is unpacked at once: a chunk, or a part of a shard.
	shape                 []int
	size                  int
	decoders              []decoder
	bigEndian, transposed bool
	shard                 *shard
}

func pipelineOf(codecs []codec, shape []int, valueSize int) (p pipeline, err error) {
	if len(codecs) == 1 && codecs[0].name() == "sharding_indexed" {
		return shardedPipeline(codecs[0], shape, valueSize)
	}
	size := int64(valueSize)
	for _, n := range shape {
		size = stored.Times(size, int64(n))
	}
	if size > stored.MaxChunkBytes {
		return p, fmt.Errorf("its chunks of %v are above the limit of %d bytes", shape, stored.MaxChunkBytes)
	}
	p.shape, p.size = shape, int(size)
	for _, c := range slices.Backward(codecs) {
		switch name := c.name(); {
		case name == "bytes":
			p.bigEndian = c.Settings.Endian == "big"
		case name == "transpose":
			var order []int
			_ = json.Unmarshal(c.Settings.Order, &order)
			if !slices.IsSorted(order) {
				slices.Reverse(order)
				p.transposed = !p.transposed
			}
			if len(order) != len(shape) || !slices.IsSorted(order) {
				return p, fmt.Errorf("the codec \"transpose\" is read only if it reverses the axes, "+
					"not with the order %s", c.Settings.Order)
			}
		case name == "shuffle":
			width := c.shuffleWidth(valueSize)
			p.decoders = append(p.decoders, func(dst, src []byte, _ int) ([]byte, error) {
				return unshuffle(dst, src, width), nil
			})
		case decoders[name] != nil:
			p.decoders = append(p.decoders, decoders[name])
		default:
			return p, fmt.Errorf("the codec %.40q is not read: save the data with zstd, blosc, gzip or none", name)
		}
	}
	return p, nil
}

func (p *pipeline) decode(raw, spare []byte) (_ []byte, err error) {
	const checksums = 64
	for i, undo := range p.decoders {
		var dst []byte
		if i == len(p.decoders)-1 {
			dst = spare[:0]
		}
		raw, err = undo(dst, raw, p.size+checksums)
		if err != nil {
			return nil, err
		}
	}
	return raw, nil
}

var errTooLong = errors.New("it unpacks to more than its shape holds")

func streamed(open func(io.Reader) (io.Reader, error)) decoder {
	return func(dst, src []byte, most int) ([]byte, error) {
		r, err := open(bytes.NewReader(src))
		if err != nil {
			return nil, err
		}
		result := bytes.NewBuffer(slices.Grow(dst, most+bytes.MinRead))
		if n, err := result.ReadFrom(io.LimitReader(r, int64(most)+1)); err != nil || n > int64(most) {
			return nil, cmp.Or(err, errTooLong)
		}
		return result.Bytes(), nil
	}
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
})

func unzstd(dst, src []byte, most int) ([]byte, error) {
	d, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return d.DecodeAll(src, slices.Grow(dst, most))
}

func unlz4(dst, src []byte, most int) ([]byte, error) {
	dst = slices.Grow(dst, most)
	n, err := lz4.UncompressBlock(src, dst[len(dst):len(dst)+most])
	return dst[:len(dst)+n], err
}

func checkCRC(_, src []byte, _ int) ([]byte, error) {
	end := len(src) - crc32.Size
	if end < 0 || crc32.Checksum(src[:end],
		crc32.MakeTable(crc32.Castagnoli)) != binary.LittleEndian.Uint32(src[end:]) {
		return nil, errors.New("its checksum does not match")
	}
	return src[:end], nil
}

// unshuffle appends values of the given width, from their first bytes, then their second bytes, and so on.
func unshuffle(dst, src []byte, width int) []byte {
	start, count := len(dst), len(src)/width
	dst = append(dst, src...) // what is left over after whole values stays as it is
	for b := 0; b < width && count > 0; b++ {
		values := dst[start+b:]
		for i, v := range src[b*count:][:count] {
			values[i*width] = v
		}
	}
	return dst
}
