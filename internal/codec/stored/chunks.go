package stored

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// MaxChunkBytes bounds one unpacked chunk.
const MaxChunkBytes = 2<<30 - 1

// Chunks describes a variable that is stored in boxes of one shape, each of which must be unpacked whole.
type Chunks struct {
	Shape []int
	// Clipped says that a chunk at an edge holds only what lies inside the variable. Otherwise it is padded.
	Clipped bool
	// Unpack returns the chunk with the given place along each axis, row by row, in the variable's type.
	// It may use spare's memory.
	Unpack func(place []int, spare []byte) ([]byte, error)
}

// ReadInChunks gives the variable a Read that unpacks each chunk once, when the variable is read in order.
//
// A chunk that spans many times is needed again for each of them. So all the chunks of the present
// span are kept: in memory up to a bound that all variables share, and beyond that in a temporary file.
func (v *Variable) ReadInChunks(c Chunks) {
	v.chunks = &chunkCache{
		Chunks:   c,
		variable: v,
		spanAxes: 1 + slices.IndexFunc(c.Shape, func(n int) bool { return n > 1 }),
	}
	if v.chunks.spanAxes == 0 {
		v.chunks.spanAxes = len(c.Shape)
	}
	v.Read = v.chunks.read
}

var (
	chunkMemory      int64 = 64 << 20
	chunkMemoryInUse atomic.Int64
)

type chunkCache struct {
	Chunks
	variable *Variable
	// A span is the chunks that have the same place on the first spanAxes axes.
	spanAxes int

	lock sync.Mutex
	span []int
	kept map[int64]keptChunk
	// idle is the memory of an earlier span's chunks.
	idle      [][]byte
	held      int64
	overflow  *os.File
	overflown int64
	piece     []byte
}

// A keptChunk is in memory, or else at an offset in the overflow.
type keptChunk struct {
	memory []byte
	offset int64
}

// EachBox covers count values from first on, in row-major order, with the largest boxes that fit.
// at is where a box starts among them.
func EachBox(axes []Axis, first int64, count int, visit func(at int, start, lengths []int) error) error {
	start, lengths := make([]int, len(axes)), make([]int, len(axes))
	for at := 0; at < count; {
		place, box, whole := first+int64(at), 1, true
		for i, axis := range slices.Backward(axes) {
			start[i], lengths[i] = int(place%int64(axis.Len)), 1
			if whole {
				lengths[i] = min(axis.Len-start[i], (count-at)/box)
			}
			place /= int64(axis.Len)
			box *= lengths[i]
			whole = whole && lengths[i] == axis.Len
		}
		if err := visit(at, start, lengths); err != nil {
			return err
		}
		at += box
	}
	return nil
}

// eachPlace visits every index from low up to, but not including, high. The last axis runs fastest.
func eachPlace(low, high []int, visit func(index []int) error) error {
	for index := slices.Clone(low); ; {
		if err := visit(index); err != nil {
			return err
		}
		axis := len(index) - 1
		for ; axis >= 0 && index[axis] == high[axis]-1; axis-- {
			index[axis] = low[axis]
		}
		if axis < 0 {
			return nil
		}
		index[axis]++
	}
}

// offsetIn returns the row-major place of an index in a box.
func offsetIn(index, start, lengths []int) (offset int) {
	for axis, n := range lengths {
		offset = offset*n + index[axis] - start[axis]
	}
	return offset
}

func (c *chunkCache) read(dst []float64, first int64) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	return EachBox(c.variable.Axes, first, len(dst), func(at int, start, lengths []int) error {
		low, high := make([]int, len(start)), make([]int, len(start))
		for axis, n := range c.Shape {
			low[axis], high[axis] = start[axis]/n, (start[axis]+lengths[axis]-1)/n+1
		}
		return eachPlace(low, high, func(place []int) error { return c.copyOut(dst[at:], start, lengths, place) })
	})
}

// copyOut decodes what one chunk has of a box.
func (c *chunkCache) copyOut(dst []float64, start, lengths, place []int) error {
	rank, t := len(place), c.variable.Type
	corner := make([]int, rank)
	shape := slices.Clone(c.Shape)
	low := make([]int, rank)
	last := make([]int, rank)
	for axis, n := range c.Shape {
		corner[axis] = place[axis] * n
		if c.Clipped {
			shape[axis] = min(n, c.variable.Axes[axis].Len-corner[axis])
		}
		low[axis] = max(start[axis], corner[axis])
		last[axis] = min(start[axis]+lengths[axis], corner[axis]+n) - 1
	}
	from := offsetIn(low, corner, shape)
	raw, err := c.bytesOf(place, from*t.Size, (offsetIn(last, corner, shape)+1)*t.Size)
	if err != nil {
		return err
	}
	width, high := 1, make([]int, rank)
	for axis := range high {
		high[axis] = last[axis] + 1
	}
	if rank > 0 {
		width, high[rank-1] = high[rank-1]-low[rank-1], low[rank-1]+1
	}
	return eachPlace(low, high, func(row []int) error {
		t.Decode(dst[offsetIn(row, start, lengths):][:width], raw[(offsetIn(row, corner, shape)-from)*t.Size:])
		return nil
	})
}

// bytesOf returns a part of a chunk, which is good until the next call.
func (c *chunkCache) bytesOf(place []int, from, to int) ([]byte, error) {
	if c.kept == nil || !slices.Equal(c.span, place[:c.spanAxes]) {
		c.forgetSpan()
		c.span, c.kept = slices.Clone(place[:c.spanAxes]), map[int64]keptChunk{}
	}
	var key int64
	for axis, n := range c.Shape {
		key = key*int64((c.variable.Axes[axis].Len+n-1)/n) + int64(place[axis])
	}
	chunk, known := c.kept[key]
	switch {
	case known && chunk.memory != nil:
		return chunk.memory[from:to], nil
	case known:
		c.piece = slices.Grow(c.piece[:0], to-from)[:to-from]
		_, err := c.overflow.ReadAt(c.piece, chunk.offset+int64(from))
		return c.piece, err
	}

	var spare []byte
	if last := len(c.idle) - 1; last >= 0 {
		spare, c.idle = c.idle[last], c.idle[:last]
	}
	raw, err := c.Unpack(place, spare)
	if err == nil {
		c.kept[key], err = c.keep(raw)
	}
	if err != nil {
		delete(c.kept, key)
		return nil, err
	}
	return raw[from:to], nil
}

func (c *chunkCache) keep(raw []byte) (_ keptChunk, err error) {
	if size := int64(len(raw)); c.held == 0 || chunkMemoryInUse.Load()+size <= chunkMemory {
		c.held += size
		chunkMemoryInUse.Add(size)
		return keptChunk{memory: raw}, nil
	}
	if c.overflow == nil {
		c.overflow, err = os.CreateTemp("", "sphaera-chunks-")
		if err == nil {
			_ = os.Remove(c.overflow.Name()) // where the system allows it, not even a kill leaves the file behind
		}
	}
	if err == nil {
		_, err = c.overflow.WriteAt(raw, c.overflown)
	}
	if err != nil {
		return keptChunk{}, fmt.Errorf("the chunks span many fields, and need room in the temporary folder, "+
			"which TMPDIR sets: %w", err)
	}
	c.idle, c.overflown = append(c.idle, raw), c.overflown+int64(len(raw))
	return keptChunk{offset: c.overflown - int64(len(raw))}, nil
}

func (c *chunkCache) forgetSpan() {
	for _, chunk := range c.kept {
		if chunk.memory != nil && len(c.idle) < len(c.kept) {
			c.idle = append(c.idle, chunk.memory)
		}
	}
	chunkMemoryInUse.Add(-c.held)
	c.kept, c.held, c.overflown = nil, 0, 0
}

func (c *chunkCache) close() (err error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.forgetSpan()
	c.idle = nil
	if c.overflow != nil {
		err = c.overflow.Close()
		if !errors.Is(err, os.ErrClosed) {
			_ = os.Remove(c.overflow.Name())
		}
		c.overflow = nil
	}
	return err
}
