package zarr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
)

// Blosc, in version 1, cuts its data into blocks, shuffles each, and compresses it whole or as one stream for each
// byte of a value. After a header of 16 bytes come the offsets of the blocks. Each stream starts with its length.
const (
	bloscHeader = 16

	byteShuffled = 1 << 0
	uncompressed = 1 << 1
	bitShuffled  = 1 << 2
	unsplit      = 1 << 4
)

var errBlosc = errors.New("its Blosc frame is not consistent")

// bloscCompressors are in the order of the header's numbers for them.
var bloscCompressors = []decoder{
	unbloscLZ, unlz4, unsnappy, streamed(func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }), unzstd,
}

func uint32At(raw []byte, offset int) int {
	if offset < 0 || offset > len(raw)-4 {
		return -1
	}
	return int(int32(binary.LittleEndian.Uint32(raw[offset:])))
}

func unblosc(dst, src []byte, most int) ([]byte, error) {
	total, blockSize := uint32At(src, 4), uint32At(src, 8)
	if uint32At(src, 12) != len(src) || total < 0 || total > most || blockSize < 1 || src[3] == 0 {
		return nil, errBlosc
	}
	flags, width := src[2], int(src[3])
	switch {
	case src[0] > 2 || int(flags>>5) >= len(bloscCompressors):
		return nil, fmt.Errorf("its Blosc format %d or compressor %d is not read", src[0], flags>>5)
	case flags&uncompressed != 0:
		return append(dst, src[bloscHeader:]...), nil
	}
	dst = slices.Grow(dst, total)
	var block []byte
	for i := 0; i*blockSize < total; i++ {
		const widestSplit, shortestStream = 16, 128
		size, streams := min(blockSize, total-i*blockSize), 1
		if flags&unsplit == 0 && size == blockSize && width <= widestSplit && size/width >= shortestStream {
			streams = width
		}
		var err error
		block, err = unpackBlock(block[:0], src, uint32At(src, bloscHeader+4*i), size, streams)
		if err != nil {
			return nil, err
		}
		switch {
		case flags&byteShuffled != 0 && width > 1:
			dst = unshuffle(dst, block, width)
		case flags&bitShuffled != 0 && size/width%8 == 0:
			dst = unshuffleBits(dst, block, width)
		default:
			dst = append(dst, block...)
		}
	}
	return dst, nil
}

func unpackBlock(block, frame []byte, at, size, streams int) (_ []byte, err error) {
	for stream := range streams {
		length := uint32At(frame, at)
		if length < 0 || length > len(frame)-at-4 {
			return nil, errBlosc
		}
		if packed := frame[at+4:][:length]; length == size/streams {
			block = append(block, packed...) // it would not have shrunk
		} else {
			block, err = bloscCompressors[frame[2]>>5](block, packed, size/streams)
		}
		at += 4 + length
		if err != nil || len(block) != (stream+1)*size/streams {
			return nil, cmp.Or(err, errBlosc)
		}
	}
	return block, nil
}

// unshuffleBits is unshuffle for bits: src has bit 0 of every value, eight to a byte, then bit 1, and so on.
func unshuffleBits(dst, src []byte, width int) []byte {
	start, groups := len(dst), len(src)/width/8
	dst = append(dst, src...)
	for b := range width {
		for group := range groups {
			// Byte k of the matrix is bit k of eight values, and three swaps transpose that.
			var matrix uint64
			for bit := range 8 {
				matrix |= uint64(src[(8*b+bit)*groups+group]) << (8 * bit)
			}
			for i, mask := range [...]uint64{0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0} {
				swapped := (matrix ^ matrix>>(7<<i)) & mask
				matrix ^= swapped ^ swapped<<(7<<i)
			}
			for value := range 8 {
				dst[start+(8*group+value)*width+b] = byte(matrix >> (8 * value))
			}
		}
	}
	return dst
}

func unsnappy(dst, src []byte, most int) ([]byte, error) {
	if n, err := snappy.DecodedLen(src); err != nil || n > most {
		return nil, cmp.Or(err, errTooLong)
	}
	unpacked, err := snappy.Decode(nil, src)
	return append(dst, unpacked...), err
}

// unbloscLZ undoes Blosc's own compressor, for which Go has no library. A control byte below 32 starts that many
// literal bytes and one more. Any other has a match's length in its top three bits, and its distance's high bits below.
func unbloscLZ(dst, src []byte, most int) ([]byte, error) {
	const longMatch, farMatch = 7, 31<<8 | 255
	start, at := len(dst), 0
	next := func() int {
		at++
		if at > len(src) {
			return 0
		}
		return int(src[at-1])
	}
	for control := next() & 31; at <= len(src); control = next() {
		if control < 32 {
			if at+control >= len(src) {
				return nil, errBlosc
			}
			dst, at = append(dst, src[at:at+control+1]...), at+control+1
			continue
		}
		length := control>>5 + 2
		for more := control>>5 == longMatch; more; {
			extra := next()
			length, more = length+extra, extra == 255
		}
		distance := control&31<<8 | next()
		if distance == farMatch {
			distance += next() << 8
			distance += next()
		}
		if at > len(src) || distance >= len(dst)-start || len(dst)-start+length > most {
			return nil, errBlosc
		}
		for range length {
			dst = append(dst, dst[len(dst)-1-distance])
		}
	}
	return dst, nil
}
