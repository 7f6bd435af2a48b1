package zarr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A shard is a file of several chunks, with an index of each one's offset and length.
type shard struct {
	// counts is the number of chunks along each axis.
	counts               []int
	indexFirst, hasCheck bool

	// The index of the file that was read last.
	path  string
	index []byte
}

const indexEntryBytes = 16

func shardedPipeline(c codec, shape []int, valueSize int) (p pipeline, err error) {
	const mostChunks = 1 << 24
	inner := c.Settings.ChunkShape
	s := &shard{indexFirst: c.Settings.IndexLocation == "start"}
	total := int64(1)
	for axis := 0; axis < len(inner) && len(inner) == len(shape) && allPositive(inner) &&
		shape[axis]%inner[axis] == 0; axis++ {
		s.counts = append(s.counts, shape[axis]/inner[axis])
		total = stored.Times(total, int64(shape[axis]/inner[axis]))
	}
	if len(s.counts) != len(shape) || total > mostChunks {
		return p, fmt.Errorf("its shards of %v do not hold up to %d whole chunks of %v", shape, mostChunks, inner)
	}
	for _, indexCodec := range c.Settings.IndexCodecs {
		if name := indexCodec.name(); name == "crc32c" {
			s.hasCheck = true
		} else if name != "bytes" || indexCodec.Settings.Endian == "big" {
			return p, fmt.Errorf("the codec %.40q is not read in the index of a shard", name)
		}
	}
	p, err = pipelineOf(c.Settings.Codecs, inner, valueSize)
	if err == nil && p.shard != nil {
		err = errors.New("shards within shards are not read")
	}
	p.shard = s
	return p, err
}

// fromShard returns a packed chunk, or fs.ErrNotExist if it was never written.
func (a *array) fromShard(place []int) (raw []byte, err error) {
	s, outer, entry := a.shard, slices.Clone(place), 0
	for axis, n := range s.counts {
		outer[axis], entry = place[axis]/n, entry*n+place[axis]%n
	}
	path := a.pathOf(outer)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	read := func(offset, length uint64) ([]byte, error) {
		size := uint64(info.Size())
		if !info.Mode().IsRegular() || offset > size || length > min(size-offset, stored.MaxChunkBytes) {
			return nil, stored.ErrCutOff
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		raw := make([]byte, length)
		_, err = file.ReadAt(raw, int64(offset))
		return raw, errors.Join(err, file.Close())
	}
	if s.path != path {
		if err := s.loadIndex(read, uint64(info.Size())); err != nil {
			return nil, err
		}
		s.path = path
	}
	offset := binary.LittleEndian.Uint64(s.index[entry*indexEntryBytes:])
	length := binary.LittleEndian.Uint64(s.index[entry*indexEntryBytes+8:])
	if offset == math.MaxUint64 {
		return nil, fs.ErrNotExist
	}
	return read(offset, length)
}

func (s *shard) loadIndex(read func(offset, length uint64) ([]byte, error), fileSize uint64) (err error) {
	offset, length := uint64(0), uint64(indexEntryBytes)
	for _, n := range s.counts {
		length *= uint64(n)
	}
	s.path = ""
	if s.hasCheck {
		length += crc32.Size
	}
	if !s.indexFirst {
		offset = fileSize - min(length, fileSize)
	}
	s.index, err = read(offset, length)
	if err == nil && s.hasCheck {
		s.index, err = checkCRC(nil, s.index, 0)
	}
	return err
}
