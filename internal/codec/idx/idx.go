// Package idx reads arrays of unsigned bytes in the format of MNIST, compressed with gzip or not.
package idx

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/sphaera/sphaera/internal/value"
)

// Read returns the shape and the values of a file that must have so many axes.
func Read(r io.Reader, axes int) (shape []int, data []byte, err error) {
	r, err = Decompressed(r)
	if err != nil {
		return nil, nil, err
	}
	shape, err = readHeader(r, axes)
	if err != nil {
		return nil, nil, err
	}
	size, err := value.Size(shape)
	if err != nil {
		return nil, nil, err
	}
	// The buffer grows with what arrives, so a header's claim alone takes no memory.
	// Asking for one byte more finds trailing data, and has gzip verify its checksum.
	data, err = io.ReadAll(io.LimitReader(r, int64(size)+1))
	switch {
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, err
	case err != nil || len(data) < size:
		return nil, nil, fmt.Errorf("the file is cut off, after %d of its %d values", len(data), size)
	case len(data) > size:
		return nil, nil, fmt.Errorf("the file holds more than the %d values that its header gives", size)
	}
	return shape, data, nil
}

func readHeader(r io.Reader, axes int) ([]int, error) {
	const unsignedByte = 0x08
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return nil, fmt.Errorf("cannot read the header: %w", err)
	}
	switch {
	case magic[0] != 0 || magic[1] != 0:
		return nil, errors.New("this is not an IDX file")
	case magic[2] != unsignedByte:
		return nil, fmt.Errorf("the values have type %#02x, and only unsigned bytes (0x08) are read", magic[2])
	case int(magic[3]) != axes:
		return nil, fmt.Errorf("the file has %d axes where %d are needed: images have 3 and labels 1", magic[3], axes)
	}
	lengths, shape := make([]int32, axes), make([]int, axes)
	if err := binary.Read(r, binary.BigEndian, lengths); err != nil {
		return nil, fmt.Errorf("cannot read the header: %w", err)
	}
	for i, n := range lengths {
		shape[i] = int(n)
	}
	return shape, nil
}

// Decompressed unpacks r if it starts as gzip does.
func Decompressed(r io.Reader) (io.Reader, error) {
	if r == nil {
		return nil, errors.New("the reader is nil")
	}
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// Holds reports whether a stream starts with the two zeros and the type of an IDX file.
func Holds(stream *bufio.Reader) bool {
	start, _ := stream.Peek(3)
	return len(start) == 3 && start[0] == 0 && start[1] == 0 && start[2] >= 0x08 && start[2] <= 0x0e
}
