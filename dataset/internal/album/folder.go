package album

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sphaera/sphaera/internal/system/atomicfile"
)

// A Folder takes files that appear together, when it is committed. Until then they are in a hidden folder.
type Folder struct {
	path, staging string
	exists        bool
	names         []string
}

// CreateFolder starts one for files of some names, which may have slashes. If it exists, its other files will stay.
func CreateFolder(path string, names []string) (*Folder, error) {
	info, err := os.Stat(path)
	f := &Folder{path: filepath.Clean(path), exists: err == nil, names: names}
	if f.exists && !info.IsDir() {
		return nil, fmt.Errorf("cannot write pictures to %s: it is a file, and they need a folder", path)
	}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(path, name)); err == nil && info.IsDir() {
			return nil, fmt.Errorf("cannot write %s: it is a folder", filepath.Join(path, name))
		}
	}
	// A rename cannot leave its file system, and a folder that exists may be one of its own.
	beside := filepath.Dir(f.path)
	if f.exists {
		beside = f.path
	}
	f.staging = filepath.Join(beside, ".pictures-"+rand.Text()+".partial")
	if err := os.Mkdir(f.staging, fs.ModePerm); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return f, nil
}

// Write fills the file of one of the names.
func (f *Folder) Write(index int, fill func(io.Writer) error) error {
	path := filepath.Join(f.staging, f.names[index])
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return err
	}
	return atomicfile.Write(path, fill)
}

// Commit puts the files in place.
func (f *Folder) Commit() error {
	defer f.Discard()
	if !f.exists {
		return os.Rename(f.staging, f.path)
	}
	// What is likely to fail comes before anything is replaced.
	for _, name := range f.names {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(f.path, name)), fs.ModePerm); err != nil {
			return err
		}
	}
	for _, name := range f.names {
		if err := os.Rename(filepath.Join(f.staging, name), filepath.Join(f.path, name)); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes what has not been committed.
func (f *Folder) Discard() {
	_ = os.RemoveAll(f.staging) // it is hidden, and the failure that led here says more
}
