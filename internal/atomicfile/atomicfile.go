// Package atomicfile writes a file so that it appears whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const partPrefix, partSuffix = ".sphaera-", ".part"

// A File is written under a temporary name beside its target.
type File struct {
	temporary *os.File
	target    string
}

// Create starts a file. One that is there already stays as it is until Commit, and passes on its permissions.
func Create(path string) (*File, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	existing, err := os.Stat(path)
	exists := err == nil
	switch {
	case exists && !existing.Mode().IsRegular():
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	case exists && existing.Mode().Perm()&0o200 == 0:
		return nil, fmt.Errorf("cannot write %s: it is read-only", path)
	}
	f := &File{target: path}
	name := filepath.Join(filepath.Dir(path), partPrefix+rand.Text()[:10]+partSuffix)
	if f.temporary, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, f.failure(err)
	}
	if exists {
		_ = f.temporary.Chmod(existing.Mode().Perm()) // some file systems have no permissions
	}
	return f, nil
}

// failure names the target, since the temporary name means nothing to the user.
func (f *File) failure(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", f.target, err)
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.temporary.Write(data)
	return n, f.failure(err)
}

// WriteAt writes at an offset from the start.
func (f *File) WriteAt(data []byte, offset int64) (int, error) {
	n, err := f.temporary.WriteAt(data, offset)
	return n, f.failure(err)
}

// Commit puts the file in place, or removes it and returns the reason.
func (f *File) Commit() error {
	err := errors.Join(f.temporary.Sync(), f.temporary.Close())
	if err == nil {
		err = os.Rename(f.temporary.Name(), f.target)
	}
	if err != nil {
		f.Discard()
	} else if folder, openErr := os.Open(filepath.Dir(f.target)); openErr == nil {
		_, _ = folder.Sync(), folder.Close() // so that the new name outlasts a power cut, where the system allows
	}
	return f.failure(err)
}

// Discard removes the file. After Commit it does nothing.
func (f *File) Discard() {
	_ = f.temporary.Close()
	_ = os.Remove(f.temporary.Name())
}

// Write creates a file with what fill writes, unless that fails.
func Write(path string, fill func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := fill(f); err != nil {
		return err
	}
	return f.Commit()
}

// Sweep removes what killed writers left in a folder. No other writer may be at work there.
func Sweep(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partPrefix) && strings.HasSuffix(entry.Name(), partSuffix) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
