package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// archiveMagic starts every .npz file.
const archiveMagic = "PK"

const (
	// maxInflated bounds a compressed array, which is unpacked in memory.
	maxInflated = 8 << 30
	// bestDeflation is the most that the deflate method can shrink anything.
	bestDeflation = 1032
)

// openArchive describes the numeric arrays in a .npz file of the given size.
func openArchive(r io.ReaderAt, size int64) ([]*stored.Variable, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("%w or damaged, since its list of contents cannot be read (%w)", stored.ErrCutOff, err)
	}
	var variables []*stored.Variable
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			continue
		}
		v, err := openMember(r, size, member)
		if errors.Is(err, errNotNumbers) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
		v.Name, variables = name, append(variables, v)
	}
	if len(variables) == 0 {
		return nil, errors.New("this zip file holds no NumPy array of numbers: if it is a spreadsheet, save it as CSV")
	}
	return variables, nil
}

func openMember(r io.ReaderAt, size int64, member *zip.File) (*stored.Variable, error) {
	most := min(member.CompressedSize64, uint64(size))
	if member.Method != zip.Store {
		most *= bestDeflation
	}
	if member.UncompressedSize64 > most {
		return nil, fmt.Errorf("it claims %d bytes, more than the file can hold", member.UncompressedSize64)
	}
	contents, err := member.Open()
	if err != nil {
		return nil, err
	}
	v, start, err := readHeader(contents, int64(member.UncompressedSize64))
	err = errors.Join(err, contents.Close())
	if err != nil {
		return nil, err
	}
	verified := sync.OnceValues(func() (io.ReaderAt, error) { return verify(r, member) })
	v.Read = func(dst []float64, first int64) error {
		data, err := verified()
		if err != nil {
			return err
		}
		return stored.ReadAt(dst, data, start+first*int64(v.Type.Size), v.Type)
	}
	return v, nil
}

// verify reads a member to its end, which has its checksum checked. It keeps the bytes only if they are compressed.
func verify(r io.ReaderAt, member *zip.File) (io.ReaderAt, error) {
	var inflated bytes.Buffer
	sink := io.Discard
	if member.Method != zip.Store {
		sink = &inflated
		if member.UncompressedSize64 > maxInflated {
			return nil, fmt.Errorf("it unpacks to more than the limit of %d GiB: save it without compression",
				maxInflated>>30)
		}
	}
	contents, err := member.Open()
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(sink, contents)
	err = errors.Join(err, contents.Close())
	if err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	if member.Method != zip.Store {
		return bytes.NewReader(inflated.Bytes()), nil
	}
	offset, err := member.DataOffset()
	return io.NewSectionReader(r, offset, int64(member.UncompressedSize64)), err
}
