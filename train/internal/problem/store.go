package problem

import (
	"errors"
	"fmt"
	"os"
	"unsafe"
)

// A store keeps samples of one size, in memory or else in a temporary file.
// Any number of goroutines may get them at once.
type store struct {
	size   int
	memory []float64
	file   *os.File
}

func newStore(samples, size int, memory int64) (*store, error) {
	if 8*int64(samples)*int64(size) <= memory {
		return &store{size: size, memory: make([]float64, samples*size)}, nil
	}
	file, err := os.CreateTemp("", "sphaera-samples-")
	if err != nil {
		return nil, needsRoom(err)
	}
	_ = os.Remove(file.Name()) // where the system allows it, not even a kill leaves the file behind
	return &store{size: size, file: file}, nil
}

func needsRoom(err error) error {
	return fmt.Errorf("the samples do not fit in the memory that is allowed, and need room in the temporary folder, "+
		"which TMPDIR sets: %w", err)
}

func bytesOf(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}

func (s *store) offsetOf(sample int) int64 { return 8 * int64(sample) * int64(s.size) }

// put sets a part of a sample, from place first on.
func (s *store) put(sample, first int, values []float64) error {
	if s.file == nil {
		copy(s.memory[sample*s.size+first:], values)
	} else if _, err := s.file.WriteAt(bytesOf(values), s.offsetOf(sample)+8*int64(first)); err != nil {
		return needsRoom(err)
	}
	return nil
}

// get fills the start of dst with a sample.
func (s *store) get(dst []float64, sample int) (err error) {
	if s.file == nil {
		copy(dst[:s.size], s.memory[sample*s.size:])
	} else {
		_, err = s.file.ReadAt(bytesOf(dst[:s.size]), s.offsetOf(sample))
	}
	return err
}

// each visits some samples, and lets visit change its copy of them.
func (s *store) each(samples []int, visit func(sample int, values []float64)) error {
	values := make([]float64, s.size)
	for _, sample := range samples {
		if err := s.get(values, sample); err != nil {
			return err
		}
		visit(sample, values)
	}
	return nil
}

// A walk visits some samples, and lets visit change its copy of them.
type walk func(visit func(values []float64)) error

func (s *store) eachOf(samples []int) walk {
	return func(visit func([]float64)) error {
		return s.each(samples, func(_ int, values []float64) { visit(values) })
	}
}

func (s *store) bytes() int64 { return 8 * int64(len(s.memory)) }

func (s *store) close() error {
	if s == nil || s.file == nil {
		return nil
	}
	if err := s.file.Close(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	_ = os.Remove(s.file.Name())
	return nil
}
