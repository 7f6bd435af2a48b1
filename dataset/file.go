package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/idx"
	"github.com/sphaera/sphaera/internal/codec/picture"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A file is open for reading. Its format is known by its contents, not by its name.
type file struct {
	stored.Source
	// handle is nil for a folder. arrays is nil for a file of none of the formats, which is read as a stream.
	handle *os.File
	arrays *stored.File
}

func openFile(path string) (*file, error) {
	// Opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular() && !info.IsDir():
		return nil, errors.New("it is not a regular file")
	case info.Size() == 0 && !info.IsDir():
		return nil, errors.New("the file is empty")
	}
	f := &file{Source: stored.Source{Size: info.Size()}}
	f.Path, err = resolved(path)
	if err == nil && !info.IsDir() {
		f.handle, err = os.Open(path)
		f.ReaderAt = f.handle
	}
	if err != nil {
		return nil, withoutPath(err)
	}
	if i := slices.IndexFunc(formats, func(format stored.Format) bool { return format.Holds(f.Source) }); i >= 0 {
		f.arrays, err = formats[i].Open(f.Source)
		if err != nil {
			f.arrays = nil
			return nil, errors.Join(err, f.Close())
		}
	} else if info.IsDir() || f.HasAt(0, picture.PNGMagic) || f.HasAt(0, picture.JPEGMagic) {
		return nil, errors.Join(errPictures, f.Close())
	}
	return f, nil
}

// resolved does not use [filepath.Abs], which would cancel ".." against a link in the working directory.
func resolved(path string) (string, error) {
	switch {
	case runtime.GOOS == "windows": // where the system cancels them so too
		return filepath.Abs(path)
	case filepath.IsAbs(path):
		return filepath.EvalSymlinks(path)
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(here + "/" + path)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (f *file) Close() (err error) {
	if f.arrays != nil {
		err = f.arrays.Close()
	}
	if f.handle != nil {
		err = errors.Join(err, f.handle.Close())
	}
	return err
}

// stream reads a file that holds no arrays, and undoes any gzip.
func (f *file) stream() (*bufio.Reader, error) {
	contents, err := idx.Decompressed(f.handle)
	if err != nil {
		return nil, fmt.Errorf("the file is cut off or damaged: %w", err)
	}
	stream := bufio.NewReader(contents)
	start, _ := stream.Peek(16)
	return stream, unsupported(start)
}

var errTextTooLong = fmt.Errorf("a table may have up to %d bytes: convert it to NetCDF", maxTextBytes)

// A textLimit ends a stream with an error at maxTextBytes.
type textLimit struct {
	stream io.Reader
	// known is the size of the file, and seen what has been read from the stream.
	known, seen int64
}

func (t *textLimit) Read(p []byte) (int, error) {
	n, err := t.stream.Read(p)
	t.seen += int64(n)
	switch {
	case max(t.known, t.seen) > maxTextBytes:
		return 0, errTextTooLong
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, stored.ErrCutOff
	}
	return n, err
}
